"""UltraLogLog (Ertl, arXiv:2308.16862). Beside the highest rank u, a register notes which of the next two were seen:

    | u, 6 bits | u - 1 was seen | u - 2 was seen |

The loops over registers are written so that the C compiler turns them into vector code.
"""

import cython
from cython import Py_ssize_t, bint, declare, double, p_double, p_uchar, p_uint, pointer, uchar
from cython.cimports.libc.math import INFINITY, expm1
from cython.cimports.libc.string import memset

if not cython.compiled:
    from hll.kernel.types import unaliased, vectorised

BIAS = declare(cython.const[double], 0.48147)  # the estimate is too high by this, over the number of registers
TOLERANCE = declare(cython.const[double], 1e-5)  # Newton's method leaves the square of its last step

# A union in progress. Combining registers pair by pair takes a shift by a different amount in each byte, which vector
# units do badly. So one pass over the sources finds each register's top rank, and a second what lies just below it.
_top = declare("unsigned char[MOST_REGISTERS]")  # the highest value
_top_but_one = declare("unsigned char[MOST_REGISTERS]")  # the same, were "u - 1 was seen" never set
_gap_1 = declare("unsigned char[MOST_REGISTERS]")  # the least distance down from the highest value of rank u - 1
_gap_2 = declare("unsigned char[MOST_REGISTERS]")  # and from that of rank u - 2


def combine(first: uchar, second: uchar) -> uchar:
    """Return the register that has seen what either of two has."""
    high: Py_ssize_t = max(first, second)
    low: Py_ssize_t = min(first, second)
    ranks: Py_ssize_t = (low & 3) | (low != 0) << 2
    return high | ranks >> min((high >> 2) - (low >> 2), 3) & 3


def is_possible(value: Py_ssize_t) -> bint:
    """Say whether a value claims no rank below 1."""
    return value >= 12 or value in (0, 4, 8, 10)


def start_union(count: Py_ssize_t) -> None:
    memset(_top, 0, count)
    memset(_top_but_one, 0, count)
    memset(_gap_1, 255, count)
    memset(_gap_2, 255, count)


def find_tops(sources: pointer[p_uchar], count: Py_ssize_t) -> None:
    """Make the first pass over four sources, which need not all differ."""
    _find_tops(sources[0], sources[1], sources[2], sources[3], count)


def find_runners_up(sources: pointer[p_uchar], count: Py_ssize_t) -> None:
    """Make the second pass over four sources."""
    _find_runners_up(sources[0], sources[1], sources[2], sources[3], count)


def finish_union(registers: p_uchar, count: Py_ssize_t) -> None:
    _finish_union(registers, count)


def estimate(histogram: p_uint, precision: Py_ssize_t) -> double:
    """Return the count that makes the registers most likely."""
    top_rank: Py_ssize_t = 65 - precision
    seen = declare("double[HISTOGRAM_SLOTS]")  # how many registers are known to have seen each rank
    chances = declare("double[HISTOGRAM_SLOTS]")  # of an element having each rank
    unseen: double = histogram[0]  # the total chance of the ranks that are known not to have been seen
    lowest: Py_ssize_t = top_rank
    highest: Py_ssize_t = 0
    chance: double = 1
    rank: Py_ssize_t
    for rank in range(1, top_rank + 1):
        chance *= 0.5 if rank < top_rank else 1.0
        tally: p_uint = histogram + 4 * rank
        seen[rank], chances[rank] = tally[0] + tally[1] + tally[2] + tally[3], chance
        if seen[rank] == 0:
            continue
        lowest, highest = min(lowest, max(rank - 2, 1)), rank
        if rank < top_rank:
            unseen += seen[rank] * chance
        if rank > 1:
            seen[rank - 1] += tally[2] + tally[3]
            unseen += (tally[0] + tally[1]) * chances[rank - 1]
        if rank > 2:
            seen[rank - 2] += tally[1] + tally[3]
            unseen += (tally[0] + tally[2]) * chances[rank - 2]
    if highest == 0 or unseen == 0:
        return INFINITY if highest else 0
    registers: double = 1 << precision
    return registers * _solve(seen, chances, lowest, highest, unseen) / (1 + BIAS / registers)


def _solve(seen: p_double, chances: p_double, lowest: Py_ssize_t, highest: Py_ssize_t, unseen: double) -> double:
    """Find the load x at which the sum of seen * y / (exp(y) - 1), with y = x * chance, equals x * unseen.

    The sum is convex and falling, so Newton's method climbs straight to the root from a start that is too low.
    """
    total: double = 0
    weighted: double = 0
    rank: Py_ssize_t
    for rank in range(lowest, highest + 1):
        total += seen[rank]
        weighted += seen[rank] * chances[rank]
    load: double = total / (unseen + weighted / 2)
    step: double = 1
    while step > TOLERANCE:
        excess: double = -load * unseen
        fall: double = load * unseen
        growth: double = expm1(load * chances[highest])
        for rank in range(highest, lowest - 1, -1):
            y: double = load * chances[rank]
            if rank < highest and chances[rank] != chances[rank + 1]:
                growth *= growth + 2  # expm1 of twice the argument
            share: double = y / growth
            excess += seen[rank] * share
            fall += seen[rank] * share * (y + share - 1)
        step = excess / fall
        load += load * step
    return load


@cython.cfunc
@cython.exceptval(check=False)
def _find_tops(a: unaliased, b: unaliased, c: unaliased, d: unaliased, count: Py_ssize_t) -> vectorised:
    at: Py_ssize_t
    for at in range(count):
        _top[at] = max(_top[at], _highest(a[at], b[at], c[at], d[at]))
        _top_but_one[at] = max(_top_but_one[at], _highest(a[at] & 0xFD, b[at] & 0xFD, c[at] & 0xFD, d[at] & 0xFD))
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def _find_runners_up(a: unaliased, b: unaliased, c: unaliased, d: unaliased, count: Py_ssize_t) -> vectorised:
    at: Py_ssize_t
    for at in range(count):  # a value above the mark wraps around to a large gap
        mark: uchar = (_top[at] | 3) - 4
        _gap_1[at] = min(_gap_1[at], _lowest(mark - a[at], mark - b[at], mark - c[at], mark - d[at]))
        mark -= 4
        _gap_2[at] = min(_gap_2[at], _lowest(mark - a[at], mark - b[at], mark - c[at], mark - d[at]))
    return 0


def _highest(a: uchar, b: uchar, c: uchar, d: uchar) -> uchar:
    return max(a, b, c, d)


def _lowest(a: uchar, b: uchar, c: uchar, d: uchar) -> uchar:
    return min(a, b, c, d)


@cython.cfunc
@cython.exceptval(check=False)
def _finish_union(registers: p_uchar, count: Py_ssize_t) -> vectorised:
    at: Py_ssize_t
    for at in range(count):
        top: uchar = _top[at]
        saw_1: uchar = (_gap_1[at] < 4) & (top >= 8)
        saw_2: uchar = (_top_but_one[at] | (_gap_1[at] < 2) | (_gap_2[at] < 4)) & (top >= 12)
        registers[at] = top | saw_1 << 1 | saw_2
    return 0
