"""The values that a reply can carry, beyond Python's own."""

from collections.abc import Mapping, Sequence, Set
from enum import Enum
from typing import TypeAlias


class Status(str):
    """A simple string, such as OK."""


class Verbatim(str):
    """Text that a RESP3 client should show as it is."""


class Push(tuple["Value", ...]):
    """A message that answers no request."""


class Null(Enum):
    ARRAY = "a missing array, which RESP2 spells differently from a missing string (None)"
    NO_REPLY = "nothing at all: the reply has been written, comes later, or is not wanted"


class ReplyError(Exception):
    """An error reply. Its text starts with a code, such as ERR, and clients match on it."""


class ProtocolError(ReplyError):
    """The bytes are not RESP, so nothing after them can be read."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"ERR Protocol error: {reason}")


Value: TypeAlias = (
    "bytes | str | int | float | Null | ReplyError | Sequence[Value] | Set[Value] | Mapping[str, Value] | None"
)

OK = Status("OK")


def to_text(data: bytes) -> str:
    """Decode bytes so that writing the text in a reply gives the same bytes back."""
    return data.decode("utf-8", "surrogateescape")


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")
