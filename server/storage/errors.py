"""Why stored data cannot be used."""


class StorageError(Exception):
    """What is wrong with the data folder, in one line for its operator."""


class UnreadableError(Exception):
    """Bytes that are damaged, or that hold something which this server cannot."""

    def __init__(self, reason: str, offset: int) -> None:
        super().__init__(f"offset {offset}: {reason}")
