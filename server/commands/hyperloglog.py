"""PFADD, PFCOUNT, PFMERGE and HLL.ADDHASH, on sketches of every form.

What they record depends on no key rule, holds no element, and for a sketch of Redis's form is a command of Redis's.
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
    p_ulonglong,
    p_void,
    pointer,
    ulonglong,
)
from cython.cimports.libc.string import memcmp

from hll import forms
from hll.elements import PG_HASHES
from hll.kernel import blobs, extended, murmur, sketch
from hll.kernel.handle import Handle
from protocol.buffer import Buffer
from protocol.values import ReplyError
from protocol.writer import Writer
from server.commands.registry import command
from server.commands.sketch_forms import form_of_union, reservation
from server.keyspace.database import Database
from server.requests.client import Client

if not cython.compiled:
    from hll.kernel.handle import to_form, to_shape
    from hll.kernel.types import DENSE, PRECISION, REDIS_HASH, Blob, Shape
    from protocol.types import Slice
    from server.keyspace.types import Key, Slot

NOT_A_HASH = "ERR a hash must be a whole number from 0 to 18446744073709551615"

SCRATCH_BYTES = declare(cython.const[Py_ssize_t], 1 << 20)  # what is kept between commands

_words = declare(Buffer, Buffer(retained=SCRATCH_BYTES))


@command("PFADD key [element ...]", "write denyoom fast", in_kernel=True)
def pfadd(client: Client) -> None:
    """Add elements to a sketch, creating it if needed. The reply is 1 if the sketch changed."""
    _add(client, False)


@command("HLL.ADDHASH key hash [hash ...]", "write denyoom fast", in_kernel=True)
def hll_addhash(client: Client) -> None:
    """Add elements by their unsigned 64-bit hashes, which must be the key's own. The reply is PFADD's."""
    _add(client, True)


@command("PFCOUNT key [key ...]", "readonly", in_kernel=True)
def pfcount(client: Client) -> None:
    """Estimate how many distinct elements a sketch, or the union of several, has seen."""
    client.stats.counts += 1
    if client.argc > 2:
        count: Py_ssize_t = 0
        inputs: pointer[Blob] = _gather(client, 1, client.argc, address(count))
        client.reply.integer(sketch.count_union(inputs, count, _shape_of_union(client, inputs, count, False)))
        return
    slot: Slot = client.database.read(client.key(1))
    if slot == NULL:
        client.reply.integer(0)
    else:
        sketch.check(slot.blob)
        client.reply.integer(sketch.count(address(slot.blob)))


@command("PFMERGE destkey [sourcekey ...]", "write denyoom", in_kernel=True)
def pfmerge(client: Client) -> None:
    """Make a sketch the union of itself and others."""
    database: Database = client.database
    count: Py_ssize_t = 0
    inputs: pointer[Blob] = _gather(client, 1, client.argc, address(count))
    key: Key = client.key(1)
    slot: Slot = database.find(key)
    created: bint = slot == NULL
    shape: Shape = _shape_of_union(client, inputs, count, not created)
    redis_could_not: bint = extended.is_redis(shape) and not sketch.are_redis(inputs, count)
    if created:
        slot = database.insert(key, sketch.create(key.data, key.size, shape))
    try:
        sketch.merge(address(slot.blob), inputs, count, database.sparse_max_bytes)
    except MemoryError:
        if created:
            database.remove(key, slot)
        raise
    database.changed(key)
    if redis_could_not:
        client.record(b"SET", client.argument(1), blobs.value(slot.blob)[: slot.blob.size], b"KEEPTTL")
    else:
        client.record_request()
    client.stats.merges += 1
    client.reply.ok()


def form_for_new_key(client: Client, name: bytes) -> forms.Form:
    shape: Shape = _shape_for_new_key(client, Slice(cast(p_uchar, name), len(name)))
    return forms.of_shape(shape.ultra, shape.precision, shape.hash)


def unite_into(target: Handle, client: Client, first: Py_ssize_t, stop: Py_ssize_t) -> None:
    """Fill an empty sketch with the union of the keys between two positions, which `form_of_union` has allowed."""
    count: Py_ssize_t = 0
    inputs: pointer[Blob] = _gather(client, first, stop, address(count))
    sketch.merge(address(target.blob), inputs, count, target.sparse_max_bytes)


def _add(client: Client, prehashed: bint) -> None:
    database: Database = client.database
    key: Key = client.key(1)
    slot: Slot = database.find(key)
    created: bint = slot == NULL
    shape: Shape = Shape(0, PRECISION, REDIS_HASH)
    if not created:
        sketch.check(slot.blob)
        if slot.blob.form > DENSE:
            shape = sketch.shape_of(slot.blob)
    elif database.key_rules:
        shape = _shape_for_new_key(client, client.args[1])

    count: Py_ssize_t = client.argc - 2
    hashes = cast(p_ulonglong, _scratch(count))
    at: Py_ssize_t
    if prehashed:
        for at in range(count):
            hashes[at] = _parse_hash(client.args[2 + at])
    elif shape.hash == REDIS_HASH:
        for at in range(count):
            hashes[at] = murmur.hash64(client.args[2 + at].data, client.args[2 + at].size)
    else:
        pg_hash = PG_HASHES[forms.HASHES[shape.hash]]
        for at in range(count):
            hashes[at] = pg_hash(client.argument(2 + at))

    if created:
        slot = database.insert(key, sketch.create(key.data, key.size, shape))
    risen: Py_ssize_t = 0
    try:
        sketch.add(address(slot.blob), hashes, count, database.sparse_max_bytes, address(risen))
    finally:
        if created or risen:
            database.changed(key)
            if slot.blob.form <= DENSE:
                _record_pfadd(client, hashes, risen)
            else:
                _record_addhash(client, slot.blob, created, hashes, risen)
    client.stats.adds += count
    client.reply.integer(created or risen > 0)


def _shape_for_new_key(client: Client, name: Slice) -> Shape:
    prefix: bytes
    for rule in () if client.replaying else client.database.key_rules:
        prefix, matches, (kind, precision, hash), _ = cast(tuple, rule)
        if len(prefix) > name.size or memcmp(name.data, cast(p_uchar, prefix), len(prefix)) != 0:
            continue
        if matches is None or matches(name.data[: name.size]):
            return Shape(kind, precision, hash)
    return Shape(0, PRECISION, REDIS_HASH)


def _parse_hash(text: Slice) -> ulonglong:
    hashed: ulonglong = 0
    at: Py_ssize_t
    for at in range(text.size):
        digit: ulonglong = text.data[at] - ord("0")
        if digit > 9 or hashed > (~digit) // 10:
            raise ReplyError(NOT_A_HASH)
        hashed = 10 * hashed + digit
    if text.size == 0:
        raise ReplyError(NOT_A_HASH)
    return hashed


def _gather(client: Client, first: Py_ssize_t, stop: Py_ssize_t, count: pointer[Py_ssize_t]) -> pointer[Blob]:
    """Return the checked sketches that some arguments name, leaving out the missing ones."""
    inputs = cast(pointer[Blob], _scratch(client.argc))
    position: Py_ssize_t
    for position in range(first, stop):
        slot: Slot = client.database.read(client.key(position))
        if slot != NULL:
            sketch.check(slot.blob)
            inputs[count[0]] = slot.blob
            count[0] += 1
    return inputs


def _shape_of_union(client: Client, inputs: pointer[Blob], count: Py_ssize_t, into_first: bint) -> Shape:
    if sketch.are_redis(inputs, count):
        return Shape(0, PRECISION, REDIS_HASH)
    if sketch.are_alike(inputs, count):
        return sketch.shape_of(inputs[0])
    return to_shape(form_of_union(client, client.arguments(1), into_first))


def _record_pfadd(client: Client, hashes: p_ulonglong, count: Py_ssize_t) -> None:
    """Record stand-ins for the elements that raised a register, so that no user's identifier leaves the process."""
    if client.record_start(cast(cython.p_char, b"PFADD"), 2 + count):
        client.record_argument(1)
        stream: Writer = client.journal.stream
        at: Py_ssize_t
        for at in range(count):
            element: ulonglong = sketch.stand_in(hashes[at])
            stream.bulk(cast(p_uchar, address(element)), 8)


def _record_addhash(client: Client, blob: Blob, created: bint, stand_ins: p_ulonglong, count: Py_ssize_t) -> None:
    stream: Writer = client.journal.stream
    if created and client.record_start(cast(cython.p_char, b"HLL.RESERVE"), 8):
        client.record_argument(1)
        for word in reservation(to_form(blob)):
            stream.value(word)
    if count and client.record_start(cast(cython.p_char, b"HLL.ADDHASH"), 2 + count):
        client.record_argument(1)
        at: Py_ssize_t
        for at in range(count):
            if cast(longlong, stand_ins[at]) >= 0:
                stream.bulk_integer(stand_ins[at])
            else:
                stream.value(b"%d" % stand_ins[at])


def _scratch(words: Py_ssize_t) -> p_void:
    """Return room for 64-bit words, which lasts until the next call."""
    if not 8 * words < _words.capacity <= SCRATCH_BYTES:
        _words.clear()
        _words.make_room(8 * words + 8)
    return _words.data
