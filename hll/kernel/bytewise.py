"""Registers of a byte each, at any precision: a rank for HyperLogLog, or what `ultra` describes for UltraLogLog."""

import cython
from cython import (
    NULL,
    Py_ssize_t,
    bint,
    cast,
    declare,
    double,
    p_uchar,
    p_uint,
    p_ulonglong,
    pointer,
    uchar,
    uint,
    ulonglong,
)

from hll.kernel import estimator, ultra

if not cython.compiled:
    from hll.kernel.types import (
        BYTE_VALUES,
        LOWEST_PRECISION,
        REDIS_HASH,
        TOKEN_PRECISION,
        Shape,
        Token,
        trailing_zeros,
        vectorised,
    )

# HyperLogLog's estimate is too high by these, over the number of registers, when it is nearly empty and when full.
BIAS_WHEN_EMPTY = declare(cython.const[double], 0.5)
BIAS_WHEN_FULL = declare(cython.const[double], 1.079)

RAISED = declare("unsigned char[2][HISTOGRAM_SLOTS][BYTE_VALUES]")  # by kind, rank minus one, and old value


def stand_in(hashed: ulonglong, precision: Py_ssize_t) -> ulonglong:
    """Return the smallest hash with this one's register and rank, which tells nothing else about it."""
    rest: ulonglong = hashed >> precision
    return (rest & (~rest + 1)) << precision | hashed & ((1 << precision) - 1)


def stand_in_for_token(token: uint) -> ulonglong:
    """The same for a token, which is a register and its rank at a far higher precision."""
    return cast(ulonglong, 1) << ((token & 63) - 1) << TOKEN_PRECISION | token >> 6


def add(registers: p_uchar, histogram: p_uint, shape: Shape, hashes: p_ulonglong, count: Py_ssize_t) -> Py_ssize_t:
    """Add hashes, move stand-ins for those that change a register to the front, and return how many do.

    A histogram, unless NULL, is kept current.
    """
    risen: Py_ssize_t = 0
    at: Py_ssize_t
    for at in range(count):
        register: p_uchar = registers + (hashes[at] & ((1 << shape.precision) - 1))
        old: uchar = register[0]
        new: uchar = _raised(old, hashes[at], shape)
        if new == old:
            continue
        register[0] = new
        if histogram != NULL:
            histogram[old] -= 1
            histogram[new] += 1
        hashes[risen] = stand_in(hashes[at], shape.precision)
        risen += 1
    return risen


def absorb_tokens(registers: p_uchar, shape: Shape, held: pointer[Token], count: Py_ssize_t) -> None:
    """Raise registers by tokens, with no branch on whether one changes, which in a union is a coin toss."""
    at: Py_ssize_t
    for at in range(count):
        hashed: ulonglong = stand_in_for_token(held[at].bits)
        register: p_uchar = registers + (hashed & ((1 << shape.precision) - 1))
        register[0] = _raised(register[0], hashed, shape)


def absorb(registers: p_uchar, shape: Shape, source: p_uchar, source_shape: Shape) -> None:
    """Raise registers by those of a sketch that has at least their kind and precision. The result is exact."""
    count: Py_ssize_t = 1 << shape.precision
    dropped: Py_ssize_t = source_shape.precision - shape.precision
    unused_bits: Py_ssize_t = 2 * (source_shape.ultra - shape.ultra)
    if not dropped and not shape.ultra:
        _raise_ranks(registers, source, count, unused_bits)
        return
    # The index bits that are dropped become the first bits of the rank. Only if all are zero does the old rank count.
    index: Py_ssize_t
    for index in range(count << dropped):
        if source[index] == 0:
            continue
        value: Py_ssize_t = (source[index] >> unused_bits) + (dropped << 2 * shape.ultra)
        if index >= count:
            value = trailing_zeros(index >> shape.precision) + 1 << 2 * shape.ultra
        registers[index & (count - 1)] = _combine(registers[index & (count - 1)], value, shape)


def slots(shape: Shape) -> Py_ssize_t:
    """Return one more than the highest value that a register can hold."""
    return 66 - shape.precision << 2 * shape.ultra


def tally(registers: p_uchar, shape: Shape, histogram: p_uint) -> None:
    estimator.tally(registers, 1 << shape.precision, histogram, slots(shape))


def are_sound(registers: p_uchar, shape: Shape) -> bint:
    histogram = declare("unsigned int[BYTE_VALUES]")
    estimator.tally(registers, 1 << shape.precision, histogram, BYTE_VALUES)
    value: Py_ssize_t
    for value in range(BYTE_VALUES):
        if histogram[value] and (value >= slots(shape) or (shape.ultra and not ultra.is_possible(value))):
            return False
    return True


def estimate(histogram: p_uint, shape: Shape) -> double:
    if shape.ultra:
        return ultra.estimate(histogram, shape.precision)
    count: double = 1 << shape.precision
    bias: double = BIAS_WHEN_FULL - (BIAS_WHEN_FULL - BIAS_WHEN_EMPTY) * histogram[0] / count
    return estimator.ertl(histogram, shape.precision) / (1 + bias / count)


def _raised(value: uchar, hashed: ulonglong, shape: Shape) -> uchar:
    """Return what a register holds once it has seen a hash."""
    rest: ulonglong = hashed >> shape.precision
    if rest == 0 and shape.hash != REDIS_HASH:  # postgresql-hll ignores such a hash, which the empty string has
        return value
    outcomes: p_uchar = RAISED[shape.ultra][trailing_zeros(rest | cast(ulonglong, 1) << (64 - shape.precision))]
    return outcomes[value]


def _tabulate() -> None:
    kind: Py_ssize_t
    zeros: Py_ssize_t
    value: Py_ssize_t
    for kind in range(2):
        for zeros in range(65 - LOWEST_PRECISION):
            for value in range(BYTE_VALUES):
                RAISED[kind][zeros][value] = _combine(value, zeros + 1 << 2 * kind, Shape(kind, 0, 0))


def _combine(first: uchar, second: uchar, shape: Shape) -> uchar:
    return ultra.combine(first, second) if shape.ultra else max(first, second)


@cython.cfunc
@cython.exceptval(check=False)
def _raise_ranks(registers: p_uchar, source: p_uchar, count: Py_ssize_t, unused_bits: Py_ssize_t) -> vectorised:
    index: Py_ssize_t
    for index in range(count):
        rank: uchar = source[index] >> 2 if unused_bits else source[index]
        registers[index] = max(registers[index], rank)
    return 0


_tabulate()
