"""The sparse encoding: runs of equal registers, which must cover all 16,384 exactly.

    ZERO   |00llllll|            1 to 64 empty registers
    XZERO  |01llllll|llllllll|   1 to 16,384 empty registers
    VAL    |1vvvvvll|            1 to 4 registers that hold 1 to 32

Each field is stored as its number minus one. `tally` is the validator; every other function trusts what it has passed.

The index of a longer sketch is a row of checkpoints, each a place shortly before an equal share of the registers, so
that an add scans only a few opcodes.
"""

import cython
from cython import Py_ssize_t, address, bint, cast, declare, p_uchar, p_uint, pointer, uint, ulonglong, ushort
from cython.cimports.libc.string import memcpy, memmove, memset

from hll.kernel import blobs

if not cython.compiled:
    from hll.kernel.types import (
        HEADER_BYTES,
        HISTOGRAM_SLOTS,
        PRECISION,
        REGISTERS,
        Blob,
        Place,
        leading_zeros,
        trailing_zeros,
    )

LONGEST_ZERO = declare(cython.const[Py_ssize_t], 64)
LONGEST_VAL = declare(cython.const[Py_ssize_t], 4)
DENSE_FROM_RANK = declare(cython.const[Py_ssize_t], 32)
JOIN_TRIES = declare(cython.const[Py_ssize_t], 5)
BYTES_PER_CHECKPOINT = declare(cython.const[Py_ssize_t], 32)
FEWEST_CHECKPOINTS = declare(cython.const[Py_ssize_t], 4)
MOST_CHECKPOINTS = declare(cython.const[Py_ssize_t], 32)

# What a byte means, as | value, 8 bits | flag, 8 bits | length, 16 bits |. The table's upper half is for the second
# byte of an XZERO, which adds the rest of the length. So a loop can take a byte at a time, with no branch on the kind
# of opcode for the processor to mispredict.
LENGTH = declare(cython.const[uint], 0xFFFF)
IS_REPEATED = declare(cython.const[uint], 0x10000)
VALUE_SHIFT = declare(cython.const[uint], 24)
MEANINGS = declare("unsigned int[512]")
STARTS_XZERO = declare("unsigned short[256]")  # the offset of that upper half, or 0
for _field in range(256):
    MEANINGS[256 | _field] = _field
for _field in range(64):
    MEANINGS[_field] = _field + 1
    MEANINGS[0x40 | _field] = (_field << 8) + 1
    STARTS_XZERO[0x40 | _field] = 256
for _field in range(128):
    MEANINGS[0x80 | _field] = (_field >> 2) + 1 << VALUE_SHIFT | (IS_REPEATED if _field & 3 else 0) | (_field & 3) + 1


def tally(runs: p_uchar, size: Py_ssize_t, histogram: p_uint) -> bint:
    """Fill in the histogram of register values, and say whether the runs are sound."""
    if size > 2 * REGISTERS:
        return False
    # Every other opcode is for zeros. Four partial histograms keep those increments from waiting for each other.
    partial = declare("unsigned int[4][HISTOGRAM_SLOTS]")
    memset(partial, 0, cython.sizeof(partial))
    covered: Py_ssize_t = 0
    second_byte: Py_ssize_t = 0
    at: Py_ssize_t
    for at in range(size):
        meaning: uint = MEANINGS[runs[at] | second_byte]
        second_byte = STARTS_XZERO[runs[at]] & ~second_byte
        partial[at & 3][meaning >> VALUE_SHIFT] += meaning & LENGTH
    for at in range(HISTOGRAM_SLOTS):
        histogram[at] = partial[0][at] + partial[1][at] + partial[2][at] + partial[3][at]
        covered += histogram[at]
    return covered == REGISTERS and not second_byte


def add_to_union(runs: p_uchar, size: Py_ssize_t, registers: p_uchar) -> None:
    """Raise registers, a byte each, to this sketch's. The array needs one spare byte at its end."""
    second_byte: Py_ssize_t = 0
    at: Py_ssize_t
    repeat: Py_ssize_t
    for at in range(size):
        meaning: uint = MEANINGS[runs[at] | second_byte]
        second_byte = STARTS_XZERO[runs[at]] & ~second_byte
        value: uint = meaning >> VALUE_SHIFT
        registers[0] = max(cast(uint, registers[0]), value)
        if meaning & IS_REPEATED:
            for repeat in range(1, LONGEST_VAL):
                if repeat < meaning & LENGTH:
                    registers[repeat] = max(cast(uint, registers[repeat]), value)
        registers += meaning & LENGTH


def encode(registers: p_uchar, runs: p_uchar) -> Py_ssize_t:
    """Write at most 16,384 bytes of runs and return their size, or -1 if a register is too high for them."""
    size: Py_ssize_t = 0
    start: Py_ssize_t = 0
    eight: ulonglong = 0
    while start < REGISTERS:
        value: Py_ssize_t = registers[start]
        if value >= DENSE_FROM_RANK:
            return -1
        end: Py_ssize_t = start + 1
        while value == 0 and end + 8 <= REGISTERS:
            memcpy(address(eight), registers + end, 8)
            if eight:
                end += trailing_zeros(eight) >> 3
                break
            end += 8
        while end < REGISTERS and registers[end] == value and (value == 0 or end - start < LONGEST_VAL):
            end += 1
        size += _write_run(runs + size, value, end - start)
        start = end
    return size


def raise_register(owner: pointer[Blob], index: Py_ssize_t, rank: Py_ssize_t, max_bytes: Py_ssize_t) -> Py_ssize_t:
    """Raise a register to a rank. Return 1 if it rose, 0 if it did not need to, and -1 if only a dense sketch can."""
    if rank >= DENSE_FROM_RANK:
        return -1
    _place_checkpoints(owner)
    runs: p_uchar = blobs.value(owner[0]) + HEADER_BYTES
    count: Py_ssize_t = blobs.index_length(owner[0])
    before: Place = Place(0, 0)
    if count:
        checkpoints = cast(pointer[Place], blobs.index(owner[0]))
        before = _advance_checkpoint(runs, checkpoints, count, index * count >> PRECISION)
    place: Place = _seek(runs, address(before), index)
    old_value: Py_ssize_t = MEANINGS[runs[place.offset]] >> VALUE_SHIFT
    if old_value >= rank:
        return 0

    # The run splits into what lies before the register, the register, and what lies after it.
    split = declare("unsigned char[5]")
    width: Py_ssize_t = _write_run(split, old_value, index - place.first)
    width += _write_run(split + width, rank, 1)
    width += _write_run(split + width, old_value, place.first + _length(runs + place.offset) - index - 1)
    growth: Py_ssize_t = width - _width(runs + place.offset)
    size: Py_ssize_t = owner[0].size - HEADER_BYTES + growth
    if growth > 0:
        if HEADER_BYTES + size > max_bytes:
            return -1
        blobs.resize(owner, HEADER_BYTES + size)
        runs = blobs.value(owner[0]) + HEADER_BYTES
    rest: Py_ssize_t = place.offset + width
    memmove(runs + rest, runs + rest - growth, size - rest)
    memcpy(runs + place.offset, split, width)

    checkpoints = cast(pointer[Place], blobs.index(owner[0]))
    _shift_checkpoints(checkpoints, count, place.offset, growth)
    size = HEADER_BYTES + _join(runs, size, before.offset, checkpoints, count)
    if size != owner[0].size:
        blobs.resize(owner, size)
    return 1


def _write_run(runs: p_uchar, value: Py_ssize_t, length: Py_ssize_t) -> Py_ssize_t:
    """Write a run's opcode and return its width. An empty run has none."""
    if length == 0:
        return 0
    if value:
        runs[0] = 0x80 | (value - 1) << 2 | (length - 1)
        return 1
    if length <= LONGEST_ZERO:
        runs[0] = length - 1
        return 1
    runs[0] = 0x40 | (length - 1) >> 8
    runs[1] = (length - 1) & 0xFF
    return 2


def _width(opcode: p_uchar) -> Py_ssize_t:
    return 1 + (opcode[0] >> 6 == 1)


def _length(opcode: p_uchar) -> Py_ssize_t:
    last: Py_ssize_t = _width(opcode) - 1
    meaning: uint = MEANINGS[opcode[0]]
    return (meaning & LENGTH) + (opcode[last] & -last)


def _seek(runs: p_uchar, before: pointer[Place], index: Py_ssize_t) -> Place:
    """Scan from `before` to the opcode that covers a register. `before` moves up to the last opcode passed."""
    offset: Py_ssize_t = before[0].offset
    first: Py_ssize_t = before[0].first
    passed_offset: Py_ssize_t = offset
    passed_first: Py_ssize_t = first
    while True:
        end: Py_ssize_t = first + _length(runs + offset)
        if end > index:
            before[0] = Place(passed_offset, passed_first)
            return Place(offset, first)
        passed_offset, passed_first = offset, first
        offset += _width(runs + offset)
        first = end


def _place_checkpoints(owner: pointer[Blob]) -> None:
    """Give a sketch more checkpoints once it has outgrown those that it has."""
    count: Py_ssize_t = min(owner[0].size // BYTES_PER_CHECKPOINT, MOST_CHECKPOINTS)
    if count < FEWEST_CHECKPOINTS or count < 2 * blobs.index_length(owner[0]):
        return
    count = 1 << (63 - leading_zeros(count))
    blobs.set_index_length(owner, count)
    checkpoints = cast(pointer[Place], blobs.index(owner[0]))
    reached: Place = Place(0, 0)
    number: Py_ssize_t
    for number in range(count):
        checkpoints[number] = reached
        reached = _advance_checkpoint(blobs.value(owner[0]) + HEADER_BYTES, checkpoints, count, number)


def _advance_checkpoint(runs: p_uchar, checkpoints: pointer[Place], count: Py_ssize_t, number: Py_ssize_t) -> Place:
    """Move a checkpoint up past the opcodes that adds have put between it and its share, and return it.

    It stays a whole VAL short, so that no join can stretch its opcode into the share: an add must pass at least one
    opcode, because joining starts at the one before the edit.
    """
    share_start: Py_ssize_t = number << (PRECISION - trailing_zeros(count))
    _seek(runs, checkpoints + number, share_start - LONGEST_VAL)
    return checkpoints[number]


def _shift_checkpoints(checkpoints: pointer[Place], count: Py_ssize_t, offset: ushort, growth: Py_ssize_t) -> None:
    """Account for the opcode at an offset having grown."""
    number: Py_ssize_t
    for number in range(count):
        checkpoints[number].offset += growth * (checkpoints[number].offset > offset)


def _join(
    runs: p_uchar, size: Py_ssize_t, at: Py_ssize_t, checkpoints: pointer[Place], count: Py_ssize_t
) -> Py_ssize_t:
    """Join neighbouring VALs exactly where Redis would, so that the bytes stay its own. Return the new size."""
    number: Py_ssize_t
    for _ in range(JOIN_TRIES):
        if at + 1 >= size:
            break
        same_value: bint = (runs[at] >= 0x80) & (runs[at] >> 2 == runs[at + 1] >> 2)
        if not same_value or _length(runs + at) + _length(runs + at + 1) > LONGEST_VAL:
            at += _width(runs + at)
            continue
        for number in range(1, count):
            if checkpoints[number].offset == at + 1:
                checkpoints[number] = checkpoints[number - 1]
        runs[at] += _length(runs + at + 1)
        size -= 1
        memmove(runs + at + 1, runs + at + 2, size - at - 1)
        _shift_checkpoints(checkpoints, count, at, -1)
    return size
