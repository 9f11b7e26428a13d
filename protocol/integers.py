"""Signed 64-bit integers in decimal, as strictly as Redis reads them: no plus sign, space or leading zero."""

import cython
from cython import NULL, Py_ssize_t, address, bint, cast, declare, longlong, p_uchar, pointer, uint, ulonglong

if not cython.compiled:
    from protocol.types import Slice

LARGEST = declare(cython.const[ulonglong], 0x7FFFFFFFFFFFFFFF)
MOST_DIGITS = declare(cython.const[Py_ssize_t], 19)
ZERO = declare(cython.const[uint], 48)
MINUS = declare(cython.const[uint], 45)


def parse(text: bytes) -> int | None:
    """Return the integer that the whole text spells, if it does."""
    number: longlong = 0
    return number if read(Slice(cast(p_uchar, text), len(text)), address(number)) else None


def read(text: Slice, number: pointer[longlong]) -> bint:
    return text.size > 0 and scan(text.data, text.data + text.size, number) == text.data + text.size


def scan(at: p_uchar, end: p_uchar, number: pointer[longlong]) -> p_uchar:
    """Read an integer and return the place after it, or NULL if none starts here."""
    negative: bint = at < end and at[0] == MINUS
    digits: p_uchar = at + negative
    magnitude: ulonglong = 0
    at = digits
    while at < end and at[0] - ZERO < 10 and at[0] >= ZERO:
        magnitude = 10 * magnitude + (at[0] - ZERO)
        at += 1
    if not 0 < at - digits <= MOST_DIGITS or magnitude > LARGEST + negative:
        return cast(p_uchar, NULL)
    if digits[0] == ZERO and (negative or at - digits > 1):
        return cast(p_uchar, NULL)
    number[0] = 0 - magnitude if negative else magnitude
    return at


def write(number: longlong, text: p_uchar) -> Py_ssize_t:
    """Write at most 20 bytes, and return how many."""
    magnitude: ulonglong = number
    size: Py_ssize_t = 1
    if number < 0:
        text[0] = MINUS
        magnitude = 0 - magnitude
        size += 1
    power: ulonglong = 10
    while power <= magnitude:
        power *= 10
        size += 1
    at: Py_ssize_t = size - 1
    while True:
        text[at] = ZERO + magnitude % 10
        magnitude //= 10
        if magnitude == 0:
            return size
        at -= 1
