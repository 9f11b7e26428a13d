"""Redis's hash of Python objects and of whole arrays. Many hashes travel as a bytearray of native 64-bit words."""

import cython
from cython import Py_ssize_t, address, bint, cast, declare, longlong, p_uchar, p_ulonglong, ulonglong
from cython.cimports.cpython.long import PyLong_AsLongLongAndOverflow

from hll.elements import encode, is_null
from hll.kernel import murmur

if not cython.compiled:
    from hll.kernel.types import PyUnicode_AsUTF8AndSize, trailing_zeros
    from hll.kernel.views import byte_array, integer_array, word_array

ASCII_ZEROS = declare(cython.const[ulonglong], 0x3030303030303030)
EVERY_32_BITS = declare(cython.const[ulonglong], 0x0000007F0000007F)
EVERY_16_BITS = declare(cython.const[ulonglong], 0x000F000F000F000F)


def hash_element(element: object) -> ulonglong:
    if type(element) is str:
        size: Py_ssize_t = 0
        text = cast(p_uchar, PyUnicode_AsUTF8AndSize(element, address(size)))
        return murmur.hash64(text, size)
    if type(element) is int:
        overflow: cython.int = 0
        number: longlong = PyLong_AsLongLongAndOverflow(element, address(overflow))
        if not overflow:
            return _hash_integer(number)
    encoded: bytes = cast(bytes, element) if type(element) is bytes else encode(element)
    return murmur.hash64(cast(p_uchar, encoded), len(encoded))


def hash_list(elements: list[object], start: Py_ssize_t, most: Py_ssize_t) -> bytearray:
    """Hash a stretch of a list, skipping nulls."""
    hashes: bytearray = bytearray(8 * max(0, min(most, len(elements) - start)))
    words = cast(p_ulonglong, cast(p_uchar, hashes))
    count: Py_ssize_t = 0
    at: Py_ssize_t
    for at in range(start, start + len(hashes) // 8):
        element = elements[at]
        if type(element) is str or type(element) is bytes or type(element) is int or not is_null(element):
            words[count] = hash_element(element)
            count += 1
    del hashes[8 * count :]
    return hashes


def holds_floats(elements: list[object]) -> bool:
    for element in elements:  # noqa: SIM110 (a generator would be ten times as slow)
        if type(element) is not str and isinstance(element, float) and not is_null(element):
            return True
    return False


def hash_integers(numbers: word_array, signed: bint) -> bytearray:
    hashes: bytearray = bytearray(8 * len(numbers))
    words = cast(p_ulonglong, cast(p_uchar, hashes))
    at: Py_ssize_t
    for at in range(len(numbers)):
        words[at] = _hash_integer(numbers[at]) if signed else _hash_decimal(numbers[at], False)
    return hashes


def hash_strings(starts: integer_array, ends: integer_array, data: byte_array) -> bytearray:
    """Hash strings that lie in one buffer, as those of Arrow and numpy do."""
    hashes: bytearray = bytearray(8 * len(starts))
    words = cast(p_ulonglong, cast(p_uchar, hashes))
    size: Py_ssize_t = len(data)
    first: p_uchar = cast(p_uchar, address(data[0])) if size else cast(p_uchar, words)
    at: Py_ssize_t
    for at in range(len(starts)):
        start: Py_ssize_t = starts[at]
        end: Py_ssize_t = ends[at]
        if not 0 <= start <= end <= size:
            raise ValueError("the array's offsets are damaged")
        words[at] = murmur.hash64(first + start, end - start)
    return hashes


def _hash_integer(number: longlong) -> ulonglong:
    return _hash_decimal(0 - cast(ulonglong, number) if number < 0 else cast(ulonglong, number), number < 0)


def _hash_decimal(magnitude: ulonglong, negative: bint) -> ulonglong:
    words = declare("unsigned long long[3]")  # the digits, padded with zeros on the left
    end = cast(p_uchar, words + 3)
    at: Py_ssize_t = 2
    while magnitude >= 100_000_000:
        words[at] = _eight_digits(magnitude % 100_000_000) | ASCII_ZEROS
        magnitude //= 100_000_000
        at -= 1
    first: ulonglong = _eight_digits(magnitude)
    words[at] = first | ASCII_ZEROS
    start: p_uchar = cast(p_uchar, words + at) + (trailing_zeros(first | cast(ulonglong, 1) << 56) >> 3)
    if negative:
        start += -1
        start[0] = ord("-")
    return murmur.hash64(start, end - start)


def _eight_digits(number: ulonglong) -> ulonglong:
    """Return a number's digits, a byte each, by halving it into fours, pairs and ones side by side in one word."""
    fours: ulonglong = number // 10_000 | number % 10_000 << 32
    high: ulonglong = fours * 10486 >> 20 & EVERY_32_BITS  # divides by 100
    pairs: ulonglong = high | (fours - 100 * high) << 16
    high = pairs * 103 >> 10 & EVERY_16_BITS  # and by 10
    return high | (pairs - 10 * high) << 8
