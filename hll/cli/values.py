"""What a key's value is: a sketch, a damaged one, or something else."""

from hll import CorruptSketchError, NotASketchError, Sketch


def sketch_in(key: str, value: object) -> Sketch:
    """Read what GET answered."""
    try:
        return Sketch.from_bytes(value if isinstance(value, bytes) else b"")
    except (NotASketchError, CorruptSketchError) as error:
        if isinstance(error, CorruptSketchError) or looks_like_a_sketch(value):
            raise CorruptSketchError(f"key '{key}' holds a damaged sketch") from None
        raise NotASketchError(f"key '{key}' is not a sketch") from None


def looks_like_a_sketch(start: object) -> bool:
    """Know the first five bytes of Redis's two encodings, and of our other forms."""
    return isinstance(start, bytes) and start.startswith((b"HYLL\0", b"HYLL\1", b"HLLX\1"))
