"""What can be wrong with the bytes of a sketch."""


class SketchError(ValueError):
    """The bytes cannot be used as a sketch."""


class NotASketchError(SketchError):
    """The header, or the length that it implies, is not a sketch's."""


class CorruptSketchError(SketchError):
    """The header is a sketch's, but the registers are damaged."""
