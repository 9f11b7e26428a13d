"""From an element to its bytes, which are those that redis-py would send, and to postgresql-hll's hashes of them."""

import numbers
import re
from collections.abc import Callable
from functools import partial
from typing import SupportsIndex, TypeAlias

import mmh3

from hll.errors import ElementError

Element: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex | float

_INTEGER = re.compile(rb"[-+]?[0-9]{1,20}")


def encode(element: object) -> bytes:
    if isinstance(element, str):
        return element.encode()
    if isinstance(element, bytes | bytearray | memoryview):
        return bytes(element)
    if isinstance(element, numbers.Integral) and not isinstance(element, bool):
        return b"%d" % int(element)
    if isinstance(element, float):
        return repr(float(element)).encode()
    raise TypeError(f"an element must be text, bytes or a number, not {type(element).__name__}")


def is_null(element: object) -> bool:
    """Know None, and the two ways in which pandas marks a gap."""
    return element is None or (isinstance(element, float) and element != element) or type(element).__name__ == "NAType"


def _pg_text(element: bytes) -> int:
    return mmh3.mmh3_x64_128_utupledigest(element, 0)[0]


def _pg_whole_number(width: int, element: bytes) -> int:
    limit = 1 << (8 * width - 1)
    if not _INTEGER.fullmatch(element) or not -limit <= int(element) < limit:
        raise ElementError(f"this sketch's hash takes only whole numbers from {-limit} to {limit - 1}")
    return _pg_text(int(element).to_bytes(width, "little", signed=True))


PG_HASHES: dict[str, Callable[[bytes], int]] = {
    "pg-text": _pg_text,
    "pg-integer": partial(_pg_whole_number, 4),
    "pg-bigint": partial(_pg_whole_number, 8),
}
