"""Registers of a byte each, at any precision: a rank for HyperLogLog, or what `ultra` describes for UltraLogLog."""

import cython
from cython import NULL, Py_ssize_t, bint, cast, declare, double, p_uchar, p_uint, p_ulonglong, uchar, ulonglong

from hll.kernel import estimator, ultra

if not cython.compiled:
    from hll.kernel.types import BYTE_VALUES, REDIS_HASH, Shape, trailing_zeros, vectorised

# HyperLogLog's estimate is too high by these, over the number of registers, when it is nearly empty and when full.
BIAS_WHEN_EMPTY = declare(cython.const[double], 0.5)
BIAS_WHEN_FULL = declare(cython.const[double], 1.079)


def stand_in(hashed: ulonglong, precision: Py_ssize_t) -> ulonglong:
    """Return the smallest hash with this one's register and rank, which tells nothing else about it."""
    rest: ulonglong = hashed >> precision
    return (rest & (~rest + 1)) << precision | hashed & ((1 << precision) - 1)


def add(registers: p_uchar, histogram: p_uint, shape: Shape, hashes: p_ulonglong, count: Py_ssize_t) -> Py_ssize_t:
    """Add hashes, move stand-ins for those that change a register to the front, and return how many do.

    A histogram, unless NULL, is kept current.
    """
    precision: Py_ssize_t = shape.precision
    flag_bits: Py_ssize_t = 2 * shape.ultra
    reach: Py_ssize_t = 12 if shape.ultra else 0  # a register this far above a new value has no use for it
    risen: Py_ssize_t = 0
    at: Py_ssize_t
    for at in range(count):
        rest: ulonglong = hashes[at] >> precision
        index: Py_ssize_t = hashes[at] & ((1 << precision) - 1)
        value: Py_ssize_t = trailing_zeros(rest | cast(ulonglong, 1) << (64 - precision)) + 1 << flag_bits
        old: uchar = registers[index]
        # postgresql-hll ignores a hash whose rest is zero, such as the empty string's.
        if old >= value + reach or (rest == 0 and shape.hash != REDIS_HASH):
            continue
        new: uchar = _combine(old, value, shape)
        registers[index] = new
        if histogram != NULL:
            histogram[old] -= 1
            histogram[new] += 1
        hashes[risen] = stand_in(hashes[at], precision)
        risen += new != old
    return risen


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
