"""Sketches beyond Redis's: another precision, kind or hash. docs/formats.md specifies their bytes:

    | H L L X | version | encoding | kind | precision | hash | 3 zeros | length, 4 bytes | tokens or registers ... |

A sketch holds tokens until they would take more room than its registers. Its bytes depend only on the set of elements
that it has seen. What makes counting fast, a histogram and the last count, is kept in the blob's index instead.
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
    sizeof,
    uint,
    ulonglong,
)
from cython.cimports.libc.string import memcmp, memcpy, memmove, memset

from hll.kernel import blobs, bytewise, estimator, tokens, ultra, union

if not cython.compiled:
    from hll.kernel.types import (
        BYTEWISE,
        DENSE,
        HASHES,
        HEADER_BYTES,
        HIGHEST_PRECISION,
        LOWEST_PRECISION,
        PLAIN,
        PRECISION,
        REDIS_HASH,
        TILE,
        TILE_SOURCES,
        TOKENS,
        UNCHECKED,
        Blob,
        Header,
        Shape,
        Summary,
        Token,
    )

STALE = declare(cython.const[longlong], -1)
WORTH_SORTING = declare(cython.const[Py_ssize_t], 512)  # fewer tokens than this are quicker to insert one by one

_registers = declare("unsigned char[MOST_REGISTERS]")


def is_redis(shape: Shape) -> bint:
    return not shape.ultra and shape.precision == PRECISION and shape.hash == REDIS_HASH


def shape_of(blob: Blob) -> Shape:
    return _header(blob)[0].shape if blob.form > DENSE else Shape(0, PRECISION, REDIS_HASH)


def tokens_of(blob: Blob) -> pointer[Token]:
    return cast(pointer[Token], blobs.value(blob) + HEADER_BYTES)


def token_count(blob: Blob) -> Py_ssize_t:
    return (blob.size - HEADER_BYTES) // sizeof(Token)


def create(name: p_uchar, name_size: Py_ssize_t, shape: Shape) -> Blob:
    return _allocate(name, name_size, shape, TOKENS, 0)


def form_of(blob: Blob) -> Py_ssize_t:
    """Return the form that a blob's header claims, if the header is sound and fits the blob's size."""
    if blob.size < HEADER_BYTES or memcmp(blobs.value(blob), b"HLLX\1", 5) != 0:
        return PLAIN
    header: Header = _header(blob)[0]
    shape: Shape = header.shape
    if shape.ultra > 1 or not LOWEST_PRECISION <= shape.precision <= HIGHEST_PRECISION or shape.hash >= HASHES:
        return PLAIN
    if is_redis(shape) or memcmp(header.zeros, b"\0\0\0", 3) != 0:
        return PLAIN
    body: Py_ssize_t = blob.size - HEADER_BYTES
    length: Py_ssize_t = header.length
    if header.encoding == 0 and body == length == 1 << shape.precision:
        return BYTEWISE | UNCHECKED
    if header.encoding == 1 and length <= _most_tokens(shape) and body == 4 * length:
        return TOKENS | UNCHECKED
    return PLAIN


def is_sound(blob: Blob) -> bint:
    if blob.form & ~UNCHECKED == TOKENS:
        return tokens.are_sound(tokens_of(blob), token_count(blob))
    return bytewise.are_sound(blobs.value(blob) + HEADER_BYTES, shape_of(blob))


def add(owner: pointer[Blob], hashes: p_ulonglong, count: Py_ssize_t, risen: pointer[Py_ssize_t]) -> None:
    """Add hashes. Stand-ins for those that change the sketch move to the front, and `risen` counts them."""
    at: Py_ssize_t = 0
    if count >= WORTH_SORTING and owner[0].form == TOKENS:
        at = _add_many_tokens(owner, hashes, count, risen)
    while at < count and owner[0].form == TOKENS:
        token: uint = tokens.of_hash(hashes[at])
        if _add_token(owner, token):
            hashes[risen[0]] = bytewise.stand_in_for_token(token)
            risen[0] += 1
        at += 1
    if at == count:
        return
    header: pointer[Header] = _header(owner[0])
    summary = cast(pointer[Summary], blobs.index(owner[0]))
    histogram: p_uint = cast(p_uint, summary + (summary != NULL))
    rose: Py_ssize_t = bytewise.add(
        cast(p_uchar, header) + HEADER_BYTES, histogram, header[0].shape, hashes + at, count - at
    )
    if rose and summary != NULL:
        summary[0].count = STALE
    if at != risen[0]:
        memmove(hashes + risen[0], hashes + at, rose * sizeof(ulonglong))
    risen[0] += rose


def count(owner: pointer[Blob]) -> longlong:
    """Return the count. From now on the sketch keeps a summary, unless that would add a quarter to its size."""
    if owner[0].form == TOKENS:
        return estimator.rounded(tokens.estimate(token_count(owner[0])))
    shape: Shape = shape_of(owner[0])
    summary = cast(pointer[Summary], blobs.index(owner[0]))
    if summary == NULL:
        words: Py_ssize_t = 2 + bytewise.slots(shape)
        if 16 * words > 1 << shape.precision:
            return _count_registers(blobs.value(owner[0]) + HEADER_BYTES, shape)
        blobs.set_index_length(owner, words)
        summary = cast(pointer[Summary], blobs.index(owner[0]))
        summary[0].count = STALE
        bytewise.tally(blobs.value(owner[0]) + HEADER_BYTES, shape, cast(p_uint, summary + 1))
    if summary[0].count == STALE:
        summary[0].count = estimator.rounded(bytewise.estimate(cast(p_uint, summary + 1), shape))
    return summary[0].count


def count_union(inputs: pointer[Blob], count: Py_ssize_t, shape: Shape) -> longlong:
    length: Py_ssize_t = _unite_tokens(inputs, count, shape)
    if length >= 0:
        return estimator.rounded(tokens.estimate(length))
    return _count_registers(unite(inputs, count, shape), shape)


def merge(owner: pointer[Blob], inputs: pointer[Blob], count: Py_ssize_t) -> None:
    shape: Shape = shape_of(owner[0])
    length: Py_ssize_t = _unite_tokens(inputs, count, shape)
    if length >= 0:
        _finish_tokens(owner, length)
    else:
        assign(owner, unite(inputs, count, shape))


def assign(owner: pointer[Blob], values: p_uchar) -> None:
    """Replace what a sketch holds by these registers."""
    shape: Shape = shape_of(owner[0])
    blobs.replace(owner, _allocate(owner[0].name, owner[0].name_size, shape, BYTEWISE, 1 << shape.precision))
    memcpy(blobs.value(owner[0]) + HEADER_BYTES, values, 1 << shape.precision)


def unite(inputs: pointer[Blob], count: Py_ssize_t, shape: Shape) -> p_uchar:
    """Return the registers of a union of any sketches, in a shape that none is below. They last until the next call."""
    _unite_alike_ultras(inputs, count, shape)
    any_redis: bint = False
    at: Py_ssize_t
    for at in range(count):
        blob: Blob = inputs[at]
        any_redis |= blob.form <= DENSE
        if blob.form == TOKENS:
            bytewise.absorb_tokens(_registers, shape, tokens_of(blob), token_count(blob))
        elif blob.form == BYTEWISE and not _is_alike_ultra(blob, shape):
            bytewise.absorb(_registers, shape, blobs.value(blob) + HEADER_BYTES, shape_of(blob))
    if any_redis:
        bytewise.absorb(_registers, shape, union.unite(inputs, count), Shape(0, PRECISION, REDIS_HASH))
    return _registers


def _header(blob: Blob) -> pointer[Header]:
    return cast(pointer[Header], blobs.value(blob))


def _most_tokens(shape: Shape) -> Py_ssize_t:
    return (1 << shape.precision) // sizeof(Token)


def _allocate(name: p_uchar, name_size: Py_ssize_t, shape: Shape, form: Py_ssize_t, length: Py_ssize_t) -> Blob:
    """Return a blob with a header, whose tokens or registers the caller must fill in."""
    blob: Blob = blobs.allocate(name, name_size, HEADER_BYTES + length * (sizeof(Token) if form == TOKENS else 1), form)
    header: pointer[Header] = _header(blob)
    memset(header, 0, HEADER_BYTES)
    memcpy(header, b"HLLX\1", 5)
    header[0].encoding, header[0].shape, header[0].length = form == TOKENS, shape, length
    return blob


def _add_token(owner: pointer[Blob], token: uint) -> Py_ssize_t:
    """Return 1 if the token is new, and 0 if not. One too many turns the sketch to registers."""
    length: Py_ssize_t = token_count(owner[0])
    held: pointer[Token] = tokens_of(owner[0])
    place: Py_ssize_t = tokens.seek(held, length, token)
    if place < length and held[place].bits == token:
        return 0
    shape: Shape = shape_of(owner[0])
    if length == _most_tokens(shape):
        unite(owner, 1, shape)
        bytewise.absorb_tokens(_registers, shape, cast(pointer[Token], address(token)), 1)
        assign(owner, _registers)
        return 1
    blobs.resize(owner, owner[0].size + sizeof(Token))
    _header(owner[0])[0].length += 1
    held = tokens_of(owner[0]) + place
    memmove(held + 1, held, (length - place) * sizeof(Token))
    held[0].bits = token
    return 1


def _add_many_tokens(
    owner: pointer[Blob], hashes: p_ulonglong, count: Py_ssize_t, risen: pointer[Py_ssize_t]
) -> Py_ssize_t:
    """Add hashes by way of a union, until the sketch is full of tokens, and return how many that used."""
    shape: Shape = shape_of(owner[0])
    old_length: Py_ssize_t = token_count(owner[0])
    most: Py_ssize_t = min(old_length + count, _most_tokens(shape))
    tokens.start_union(most)
    length: Py_ssize_t = tokens.add_to_union(tokens_of(owner[0]), old_length, most)
    at: Py_ssize_t = 0
    while at < count and length < most:
        token: Token = Token(tokens.of_hash(hashes[at]))
        hashes[length - old_length] = bytewise.stand_in_for_token(token.bits)
        length = tokens.add_to_union(address(token), 1, most)
        at += 1
    if length > old_length:
        _finish_tokens(owner, length)
        risen[0] = length - old_length
    return at


def _finish_tokens(owner: pointer[Blob], length: Py_ssize_t) -> None:
    blobs.replace(owner, _allocate(owner[0].name, owner[0].name_size, shape_of(owner[0]), TOKENS, length))
    tokens.finish_union(tokens_of(owner[0]))


def _count_registers(values: p_uchar, shape: Shape) -> longlong:
    histogram = declare("unsigned int[BYTE_VALUES]")
    bytewise.tally(values, shape, histogram)
    return estimator.rounded(bytewise.estimate(histogram, shape))


def _unite_tokens(inputs: pointer[Blob], count: Py_ssize_t, shape: Shape) -> Py_ssize_t:
    """Leave a union for `tokens` to finish, and return its length, or -1 if it needs registers."""
    total: Py_ssize_t = 0
    at: Py_ssize_t
    for at in range(count):
        if inputs[at].form != TOKENS:
            return -1
        total += token_count(inputs[at])
    most: Py_ssize_t = min(total, _most_tokens(shape))
    length: Py_ssize_t = 0
    tokens.start_union(most)
    for at in range(count):
        length = tokens.add_to_union(tokens_of(inputs[at]), token_count(inputs[at]), most)
        if length > most:
            return -1
    return length


def _is_alike_ultra(blob: Blob, shape: Shape) -> bint:
    """Say whether `ultra.unite` can take a sketch as it is."""
    fits: bint = shape.ultra != 0 and 1 << shape.precision >= TILE
    return fits and blob.form == BYTEWISE and shape_of(blob).precision == shape.precision


def _unite_alike_ultras(inputs: pointer[Blob], count: Py_ssize_t, shape: Shape) -> None:
    """Fill the registers with the union of those inputs alone, or with zeros if there are none."""
    sources = declare("unsigned char*[TILE_SOURCES]")
    waiting: Py_ssize_t = 0
    at: Py_ssize_t
    for at in range(count):
        if _is_alike_ultra(inputs[at], shape):
            if waiting == TILE_SOURCES:
                ultra.unite(sources, waiting, _registers, 1 << shape.precision)
                sources[0], waiting = _registers, 1
            sources[waiting] = blobs.value(inputs[at]) + HEADER_BYTES
            waiting += 1
    if waiting > 1:
        ultra.unite(sources, waiting, _registers, 1 << shape.precision)
    elif waiting:
        memcpy(_registers, sources[0], 1 << shape.precision)
    else:
        memset(_registers, 0, 1 << shape.precision)
