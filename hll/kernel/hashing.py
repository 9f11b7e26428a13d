"""Redis's hash of Python objects and of whole arrays. Many hashes travel as a bytearray of native 64-bit words."""

import cython
from cython import Py_ssize_t, address, bint, cast, declare, longlong, p_uchar, p_ulonglong, ulonglong
from cython.cimports.cpython.long import PyLong_AsLongLongAndOverflow
from cython.cimports.libc.string import memcpy

from hll.elements import encode, is_null
from hll.kernel import murmur

if not cython.compiled:
    from hll.kernel.types import PyUnicode_AsUTF8AndSize
    from hll.kernel.views import byte_array, integer_array, word_array

DIGIT_PAIRS = declare("unsigned char[200]")
for _number in range(100):
    DIGIT_PAIRS[2 * _number], DIGIT_PAIRS[2 * _number + 1] = b"%02d" % _number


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


def hash_strings(offsets: integer_array, data: byte_array) -> bytearray:
    """Hash the stretches of data between neighbouring offsets, which is how Arrow lays out strings."""
    hashes: bytearray = bytearray(8 * (len(offsets) - 1))
    words = cast(p_ulonglong, cast(p_uchar, hashes))
    size: Py_ssize_t = len(data)
    first: p_uchar = cast(p_uchar, address(data[0])) if size else cast(p_uchar, words)
    at: Py_ssize_t
    for at in range(len(offsets) - 1):
        start: Py_ssize_t = offsets[at]
        end: Py_ssize_t = offsets[at + 1]
        if not 0 <= start <= end <= size:
            raise ValueError("the array's offsets are damaged")
        words[at] = murmur.hash64(first + start, end - start)
    return hashes


def _hash_integer(number: longlong) -> ulonglong:
    return _hash_decimal(0 - cast(ulonglong, number) if number < 0 else cast(ulonglong, number), number < 0)


def _hash_decimal(magnitude: ulonglong, negative: bint) -> ulonglong:
    text = declare("unsigned char[24]")
    start: Py_ssize_t = 24
    while True:
        start -= 2
        memcpy(text + start, DIGIT_PAIRS + 2 * (magnitude % 100), 2)
        if magnitude < 100:
            break
        magnitude //= 100
    start += magnitude < 10
    text[start - 1] = ord("-")
    start -= negative
    return murmur.hash64(text + start, 24 - start)
