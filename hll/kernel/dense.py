"""The dense encoding: 16,384 registers of six bits, packed from the low bit up.

Each group of three bytes holds four registers, a to d:

    |bbaaaaaa|ccccbbbb|ddddddcc|

The loops here are written so that the C compiler turns them into vector code. Check its output after changing one.
"""

import cython
from cython import NULL, Py_ssize_t, address, bint, declare, p_uchar, p_uint, pointer, uchar, ushort
from cython.cimports.libc.string import memcpy, memset

if not cython.compiled:
    from hll.kernel.types import REGISTERS, inlined, unaliased, vectorised

GROUPS = declare(cython.const[Py_ssize_t], 4096)

# A union in progress: all the a's, then the b's, c's and d's, each in the top six bits of a byte. Whatever lands in
# the low two bits cannot change which register is the larger, which saves masking them.
_planes = declare("unsigned char[REGISTERS]")


def raise_register(packed: p_uchar, histogram: p_uint, index: Py_ssize_t, rank: Py_ssize_t) -> bint:
    """Raise a register to a rank, and say whether it was lower. A histogram, unless NULL, is kept current."""
    # Of the two bytes that end with the register, the first may be the header's last, but neither is past the end.
    offset: Py_ssize_t = ((6 * index + 5) >> 3) - 1
    shift: Py_ssize_t = 6 * index - 8 * offset
    pair: ushort = 0
    memcpy(address(pair), packed + offset, 2)
    old: Py_ssize_t = pair >> shift & 63
    if old >= rank:
        return False
    pair += (rank - old) << shift
    memcpy(packed + offset, address(pair), 2)
    if histogram != NULL:
        histogram[old] -= 1
        histogram[rank] += 1
    return True


def start_union() -> None:
    memset(_planes, 0, REGISTERS)


def add_to_union(sources: pointer[p_uchar], count: Py_ssize_t) -> None:
    """Add one to four sketches to the union, in one pass."""
    if count <= 2:
        _raise_by_two(sources[0], sources[count - 1])
    else:
        _raise_by_four(sources[0], sources[1], sources[2], sources[count - 1])


def finish_union(registers: p_uchar) -> None:
    """Write out the union, a byte for each register."""
    _interleave(registers)


def pack(registers: p_uchar, packed: p_uchar) -> None:
    _pack(registers, packed)


@cython.cfunc
@cython.exceptval(check=False)
def _raise_by_two(first: unaliased, second: unaliased) -> vectorised:
    _raise_planes(first, second, first, second)  # the compiler drops the repeated half
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def _raise_by_four(first: unaliased, second: unaliased, third: unaliased, fourth: unaliased) -> vectorised:
    _raise_planes(first, second, third, fourth)
    return 0


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _raise_planes(first: p_uchar, second: p_uchar, third: p_uchar, fourth: p_uchar) -> inlined:
    group: Py_ssize_t
    for group in range(GROUPS):
        at: Py_ssize_t = 3 * group
        a: uchar = max(max(_a(first + at), _a(second + at)), max(_a(third + at), _a(fourth + at)))
        b: uchar = max(max(_b(first + at), _b(second + at)), max(_b(third + at), _b(fourth + at)))
        c: uchar = max(max(_c(first + at), _c(second + at)), max(_c(third + at), _c(fourth + at)))
        d: uchar = max(max(_d(first + at), _d(second + at)), max(_d(third + at), _d(fourth + at)))
        _planes[group] = max(_planes[group], a)
        _planes[group + GROUPS] = max(_planes[group + GROUPS], b)
        _planes[group + 2 * GROUPS] = max(_planes[group + 2 * GROUPS], c)
        _planes[group + 3 * GROUPS] = max(_planes[group + 3 * GROUPS], d)
    return 0


def _a(group: p_uchar) -> uchar:
    return group[0] << 2


def _b(group: p_uchar) -> uchar:
    return (group[1] << 4) + (group[0] >> 4)


def _c(group: p_uchar) -> uchar:
    return (group[2] << 6) + (group[1] >> 2)


def _d(group: p_uchar) -> uchar:
    return group[2]


@cython.cfunc
@cython.exceptval(check=False)
def _interleave(registers: p_uchar) -> vectorised:
    group: Py_ssize_t
    plane: Py_ssize_t
    for group in range(GROUPS):
        for plane in range(4):
            registers[4 * group + plane] = _planes[group + plane * GROUPS] >> 2
    return 0


@cython.cfunc
@cython.exceptval(check=False)
def _pack(registers: p_uchar, packed: p_uchar) -> vectorised:
    group: Py_ssize_t
    for group in range(GROUPS):
        a: uchar = registers[4 * group]
        b: uchar = registers[4 * group + 1]
        c: uchar = registers[4 * group + 2]
        d: uchar = registers[4 * group + 3]
        packed[3 * group] = a | b << 6
        packed[3 * group + 1] = b >> 2 | c << 4
        packed[3 * group + 2] = c >> 4 | d << 2
    return 0
