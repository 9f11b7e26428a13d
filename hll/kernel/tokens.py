"""Tokens, which keep a small sketch nearly exact. A token is a hash's low 26 bits and the rank of its other 38:

    | low bits, 26 | rank, 6 |

That is enough to find the hash's register and rank at any precision. A sketch holds its tokens in ascending order.
"""

import os

import cython
from cython import Py_ssize_t, bint, cast, declare, double, p_uint, pointer, uint, ulonglong
from cython.cimports.libc.string import memcpy, memset

if not cython.compiled:
    from hll.kernel.types import TOKEN_PRECISION, Token, leading_zeros, trailing_zeros

TOP_RANK = declare(cython.const[Py_ssize_t], 39)
SAME_TOKEN_CHANCE = declare(cython.const[double], 1.0 / (3 << 26))  # for two elements

# A union in progress: a hash set, at most a quarter full, and a list of its members. Clients can choose their tokens,
# so the set's hash is keyed.
_set = declare("unsigned int[MOST_REGISTERS]")
_set_bits = declare(Py_ssize_t, 0)
_set_key = declare(ulonglong, int.from_bytes(os.urandom(8)) | 1)
_members = declare("unsigned int[(MOST_REGISTERS >> 2) + 1]")
_member_count = declare(Py_ssize_t, 0)


def of_hash(hashed: ulonglong) -> uint:
    rank: uint = trailing_zeros(hashed >> TOKEN_PRECISION | cast(ulonglong, 1) << (TOP_RANK - 1)) + 1
    return cast(uint, hashed) << 6 | rank


def seek(tokens: pointer[Token], count: Py_ssize_t, token: uint) -> Py_ssize_t:
    """Return the place where a token is, or belongs."""
    if count == 0:
        return 0
    place: Py_ssize_t = 0
    while count > 1:  # with no branch on the comparison, which is a coin toss
        half: Py_ssize_t = count >> 1
        place += half & -cast(Py_ssize_t, tokens[place + half - 1].bits < token)
        count -= half
    return place + (tokens[place].bits < token)


def are_sound(tokens: pointer[Token], count: Py_ssize_t) -> bint:
    previous: uint = 0
    at: Py_ssize_t
    for at in range(count):
        if tokens[at].bits <= previous or not 1 <= tokens[at].bits & 63 <= TOP_RANK:
            return False
        previous = tokens[at].bits
    return True


def estimate(count: Py_ssize_t) -> double:
    """Add the few elements that are expected to hide behind another's token."""
    return count + 0.5 * count * (count - 1) * SAME_TOKEN_CHANCE


def start_union(most: Py_ssize_t) -> None:
    global _set_bits, _member_count
    _set_bits, _member_count = 64 - leading_zeros(4 * max(most, 1) - 1), 0
    memset(_set, 0, cython.sizeof(uint) << _set_bits)


def add_to_union(tokens: pointer[Token], count: Py_ssize_t, most: Py_ssize_t) -> Py_ssize_t:
    """Return the size of the union so far, giving up as soon as that is more than `most`."""
    global _member_count
    size: Py_ssize_t = _member_count
    key: ulonglong = _set_key
    shift: Py_ssize_t = 64 - _set_bits
    last: Py_ssize_t = (1 << _set_bits) - 1
    at: Py_ssize_t
    for at in range(count):
        token: uint = tokens[at].bits
        place: Py_ssize_t = token * key >> shift
        while min(_set[place], _set[place] ^ token):  # neither free nor this token's
            place = (place + 1) & last
        _members[size] = token
        size += _set[place] == 0
        _set[place] = token
        if size > most:
            break
    _member_count = size
    return size


def finish_union(tokens: pointer[Token]) -> None:
    """Write out the union, in order."""
    _sort_by_byte(_members, _set, 0)
    _sort_by_byte(_set, _members, 8)
    _sort_by_byte(_members, _set, 16)
    _sort_by_byte(_set, _members, 24)
    memcpy(tokens, _members, _member_count * cython.sizeof(uint))


def _sort_by_byte(source: p_uint, target: p_uint, shift: Py_ssize_t) -> None:
    """Make one pass of a radix sort."""
    places = declare("unsigned int[257]")
    memset(places, 0, cython.sizeof(places))
    at: Py_ssize_t
    for at in range(_member_count):
        places[(source[at] >> shift & 255) + 1] += 1
    for at in range(256):
        places[at + 1] += places[at]
    for at in range(_member_count):
        byte: uint = source[at] >> shift & 255
        target[places[byte]] = source[at]
        places[byte] += 1
