"""The one interface to a sketch of any shape. In the default shape, a blob's value is Redis's string, byte for byte:

    | H Y L L | encoding | 3 unused | cached count, 8 bytes | registers ... |

The encoding is 0 for dense and 1 for sparse. The count is little-endian, and its top bit marks it as stale.
Sketches of any other shape are passed on to `extended`.

Bytes from outside go through `classify`, and through `check` before any other function sees them.
"""

import cython
from cython import (
    NULL,
    Py_ssize_t,
    address,
    bint,
    cast,
    declare,
    longlong,
    p_uchar,
    p_uint,
    p_ulonglong,
    pointer,
    ulonglong,
)
from cython.cimports.libc.string import memcmp, memcpy

from hll.errors import CorruptSketchError, NotASketchError
from hll.kernel import blobs, bytewise, dense, estimator, extended, murmur, sparse, union

if not cython.compiled:
    from hll.kernel.types import (
        BYTEWISE,
        DENSE,
        HEADER_BYTES,
        HISTOGRAM_SLOTS,
        MAX_RANK,
        PACKED_BYTES,
        PLAIN,
        PRECISION,
        REGISTERS,
        SPARSE,
        TOKENS,
        UNCHECKED,
        Blob,
        Shape,
        prefetch,
        trailing_zeros,
    )

ENCODING_AT = declare(cython.const[Py_ssize_t], 4)
COUNT_AT = declare(cython.const[Py_ssize_t], 8)
STALE_AT = declare(cython.const[Py_ssize_t], 15)
STALE = declare(cython.const[Py_ssize_t], 0x80)

ENCODINGS = ("plain", "sparse", "dense", "tokens", "registers")  # the names of the forms of a blob

_promotions = declare(longlong, 0)
_histogram = declare("unsigned int[HISTOGRAM_SLOTS]")
_runs = declare("unsigned char[REGISTERS]")


def create(name: p_uchar, name_size: Py_ssize_t, shape: Shape) -> Blob:
    """Return an empty sketch. Redis's has a stale count of zero, and one run of empty registers."""
    if not extended.is_redis(shape):
        return extended.create(name, name_size, shape)
    blob: Blob = blobs.allocate(name, name_size, HEADER_BYTES + 2, SPARSE)
    memcpy(blobs.value(blob), b"HYLL\1\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff", HEADER_BYTES + 2)
    return blob


def classify(blob: Blob) -> None:
    """Set the form of a blob, which must have no index, by its header alone."""
    value: p_uchar = blobs.value(blob)
    form: Py_ssize_t = PLAIN
    if blob.size >= HEADER_BYTES and memcmp(value, b"HYLL", 4) == 0:
        if value[ENCODING_AT] == 1:
            form = SPARSE | UNCHECKED
        elif value[ENCODING_AT] == 0 and blob.size == HEADER_BYTES + PACKED_BYTES:
            form = DENSE | UNCHECKED
    else:
        form = extended.form_of(blob)
    if form != blob.form:
        blobs.set_form(blob, form)


def check(blob: Blob) -> None:
    """Raise a SketchError unless the blob is a sound sketch. Only the first call on new bytes reads them."""
    if blob.form == PLAIN:
        raise NotASketchError("these bytes are not a sketch")
    if blob.form & UNCHECKED:
        is_redis: bint = blob.form & ~UNCHECKED <= DENSE
        if not (_tally(blob, _histogram) if is_redis else extended.is_sound(blob)):
            raise CorruptSketchError("the sketch's registers are damaged")
        if is_redis and _cached_count(blob) >= 0:
            _cache_count(blob, estimator.estimate(_histogram, PRECISION))
        blobs.set_form(blob, blob.form & ~UNCHECKED)


def add(
    owner: pointer[Blob], hashes: p_ulonglong, count: Py_ssize_t, max_bytes: Py_ssize_t, risen: pointer[Py_ssize_t]
) -> None:
    """Add hashes. Those that raise a register move to the front, and `risen` counts them even if memory runs out.

    In a sketch that is not Redis's, what moves is a stand-in hash: one that tells no more than the sketch keeps.
    """
    if owner[0].form > DENSE:
        extended.add(owner, hashes, count, risen)
        return
    at: Py_ssize_t = 0
    while at < count and owner[0].form == SPARSE:
        rose: Py_ssize_t = sparse.raise_register(owner, hashes[at] & (REGISTERS - 1), _rank(hashes[at]), max_bytes)
        if rose < 0:
            promote(owner)
            break
        if rose:
            blobs.value(owner[0])[STALE_AT] |= STALE
            hashes[risen[0]] = hashes[at]
            risen[0] += 1
        at += 1
    if at == count:
        return
    value: p_uchar = blobs.value(owner[0])
    histogram = cast(p_uint, blobs.index(owner[0]))
    while at < count:
        if dense.raise_register(value + HEADER_BYTES, histogram, hashes[at] & (REGISTERS - 1), _rank(hashes[at])):
            value[STALE_AT] |= STALE
            hashes[risen[0]] = hashes[at]
            risen[0] += 1
        at += 1


def expect_add(blob: Blob, element: p_uchar, size: Py_ssize_t) -> None:
    """Start fetching the memory that adding an element will touch. The blob need not have been checked."""
    value: p_uchar = blobs.value(blob)
    prefetch(value)
    if blob.form == DENSE:
        prefetch(value + HEADER_BYTES + (murmur.hash64(element, size) & (REGISTERS - 1)) * 6 // 8)
    elif blob.form == BYTEWISE:  # a wasted fetch, but a harmless one, if the sketch has another hash
        prefetch(value + HEADER_BYTES + (murmur.hash64(element, size) & (blob.size - HEADER_BYTES - 1)))


def stand_in(hashed: ulonglong) -> ulonglong:
    """Return an 8-byte element with this hash's register and rank, which tells nothing else about the hash."""
    return murmur.invert(bytewise.stand_in(hashed, PRECISION))


def count(owner: pointer[Blob]) -> Py_ssize_t:
    """Return the count, and cache it. A dense sketch keeps its histogram from now on, to count again in O(1)."""
    if owner[0].form > DENSE:
        return extended.count(owner)
    estimate: longlong = _cached_count(owner[0])
    if estimate >= 0:
        return estimate
    if owner[0].form == SPARSE:
        _tally(owner[0], _histogram)
        estimate = estimator.estimate(_histogram, PRECISION)
    else:
        if blobs.index(owner[0]) == NULL:
            blobs.set_index_length(owner, MAX_RANK + 1)
            _tally(owner[0], _histogram)
            memcpy(blobs.index(owner[0]), _histogram, (MAX_RANK + 1) * cython.sizeof(cython.uint))
        estimate = estimator.estimate(cast(p_uint, blobs.index(owner[0])), PRECISION)
    _cache_count(owner[0], estimate)
    return estimate


def shape_of(blob: Blob) -> Shape:
    return extended.shape_of(blob)


def are_redis(inputs: pointer[Blob], count: Py_ssize_t) -> bint:
    highest: Py_ssize_t = DENSE
    at: Py_ssize_t
    for at in range(count):
        highest = max(highest, inputs[at].form)
    return highest == DENSE


def are_alike(inputs: pointer[Blob], count: Py_ssize_t) -> bint:
    """Say whether one or more sketches all have the same shape."""
    first: Shape = shape_of(inputs[0])
    at: Py_ssize_t
    for at in range(1, count):
        other: Shape = shape_of(inputs[at])
        if memcmp(address(first), address(other), cython.sizeof(Shape)) != 0:
            return False
    return True


def unite(inputs: pointer[Blob], count: Py_ssize_t, shape: Shape) -> p_uchar:
    """Return a union's registers, a byte each, until the next call. No input may be below its kind or precision."""
    if extended.is_redis(shape) and are_redis(inputs, count):
        return union.unite(inputs, count)
    return extended.unite(inputs, count, shape)


def count_union(inputs: pointer[Blob], count: Py_ssize_t, shape: Shape) -> longlong:
    if not extended.is_redis(shape):
        return extended.count_union(inputs, count, shape)
    estimator.tally(unite(inputs, count, shape), REGISTERS, _histogram, HISTOGRAM_SLOTS)
    return estimator.estimate(_histogram, PRECISION)


def merge(owner: pointer[Blob], inputs: pointer[Blob], count: Py_ssize_t, max_bytes: Py_ssize_t) -> None:
    """Replace a sketch's registers by the union of the inputs, which should include the sketch itself."""
    if owner[0].form > DENSE:
        extended.merge(owner, inputs, count)
    else:
        _store(owner, unite(inputs, count, shape_of(owner[0])), union.any_dense(inputs, count), max_bytes)


def assign(owner: pointer[Blob], registers: p_uchar, max_bytes: Py_ssize_t) -> None:
    """Replace a sketch's registers by these, which are a byte each."""
    if owner[0].form > DENSE:
        extended.assign(owner, registers)
    else:
        _store(owner, registers, False, max_bytes)


def promote(owner: pointer[Blob]) -> None:
    """Turn a sparse sketch dense, for good."""
    registers: p_uchar = union.unite(owner, 1)
    dense.pack(registers, _rewrite(owner, DENSE, PACKED_BYTES))


def promotions() -> int:
    """Return how many sketches have turned dense in this process."""
    return _promotions


def beyond_redis() -> int:
    """Return how many sketches in this process Redis could not read."""
    return blobs.census(TOKENS)[0] + blobs.census(BYTEWISE)[0]


def _store(owner: pointer[Blob], registers: p_uchar, as_dense: bint, max_bytes: Py_ssize_t) -> None:
    size: Py_ssize_t = -1 if as_dense else sparse.encode(registers, _runs)
    if size >= 0 and HEADER_BYTES + size <= max(max_bytes, owner[0].size):
        memcpy(_rewrite(owner, SPARSE, size), _runs, size)
    else:
        dense.pack(registers, _rewrite(owner, DENSE, PACKED_BYTES))
    blobs.value(owner[0])[STALE_AT] |= STALE


def _rank(hashed: ulonglong) -> Py_ssize_t:
    """Return one plus the trailing zeros of the bits that the register's index does not use."""
    return trailing_zeros(hashed >> PRECISION | cast(ulonglong, 1) << (MAX_RANK - 1)) + 1


def _tally(blob: Blob, histogram: p_uint) -> bint:
    """Fill in the histogram of register values, and say whether the registers are sound."""
    if blob.form & ~UNCHECKED == SPARSE:
        return sparse.tally(blobs.value(blob) + HEADER_BYTES, blob.size - HEADER_BYTES, histogram)
    estimator.tally(union.unite(address(blob), 1), REGISTERS, histogram, HISTOGRAM_SLOTS)
    impossible: Py_ssize_t = 0
    rank: Py_ssize_t
    for rank in range(MAX_RANK + 1, HISTOGRAM_SLOTS):
        impossible += histogram[rank]
    return impossible == 0


def _rewrite(owner: pointer[Blob], form: Py_ssize_t, body_size: Py_ssize_t) -> p_uchar:
    """Move the header to a new blob, and return the place of its registers for the caller to fill in."""
    global _promotions
    blob: Blob = blobs.allocate(owner[0].name, owner[0].name_size, HEADER_BYTES + body_size, form)
    value: p_uchar = blobs.value(blob)
    memcpy(value, blobs.value(owner[0]), HEADER_BYTES)
    value[ENCODING_AT] = form == SPARSE
    _promotions += form != owner[0].form
    blobs.replace(owner, blob)
    return value + HEADER_BYTES


def _cached_count(blob: Blob) -> longlong:
    """Return the header's count, which is negative if it is stale."""
    cached: longlong = 0
    memcpy(address(cached), blobs.value(blob) + COUNT_AT, 8)
    return cached


def _cache_count(blob: Blob, count: longlong) -> None:
    memcpy(blobs.value(blob) + COUNT_AT, address(count), 8)
