"""PFADD, PFCOUNT and PFMERGE."""

import cython
from cython import NULL, Py_ssize_t, address, bint, cast, declare, p_uchar, p_ulonglong, p_void, pointer, ulonglong

from hll.kernel import murmur, sketch
from protocol.buffer import Buffer
from protocol.writer import Writer
from server.client import Client
from server.commands.registry import command
from server.keyspace.database import Database

if not cython.compiled:
    from hll.kernel.types import Blob
    from server.keyspace.table import key_of
    from server.keyspace.types import Key, Slot

_words = declare(Buffer, Buffer(retained=1 << 20))


@command("PFADD key [element ...]", "write denyoom fast", in_kernel=True)
def pfadd(client: Client) -> None:
    """Add elements to a sketch, creating it if needed. The reply is 1 if the sketch changed."""
    database: Database = client.database
    count: Py_ssize_t = client.argc - 2
    hashes = cast(p_ulonglong, _scratch(count))
    key: Key = key_of(client.args[1])
    at: Py_ssize_t
    for at in range(count):
        hashes[at] = murmur.hash64(client.args[2 + at].data, client.args[2 + at].size)
    created: bint = False
    slot: Slot = _find_or_create(database, key, address(created))
    risen: Py_ssize_t = 0
    try:
        sketch.add(address(slot.blob), hashes, count, database.sparse_max_bytes, address(risen))
    finally:
        if created or risen:
            database.changed(key)
            _record_add(client, hashes, risen)
    client.stats.adds += count
    client.reply.integer(created or risen > 0)


@command("PFCOUNT key [key ...]", "readonly", in_kernel=True)
def pfcount(client: Client) -> None:
    """Estimate how many distinct elements a sketch, or the union of several, has seen."""
    client.stats.counts += 1
    if client.argc > 2:
        count: Py_ssize_t = 0
        inputs: pointer[Blob] = _gather(client, address(count))
        client.reply.integer(sketch.count_union(inputs, count))
        return
    slot: Slot = client.database.read(key_of(client.args[1]))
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
    inputs: pointer[Blob] = _gather(client, address(count))
    key: Key = key_of(client.args[1])
    created: bint = False
    slot: Slot = _find_or_create(database, key, address(created))
    try:
        sketch.merge(address(slot.blob), inputs, count, database.sparse_max_bytes)
    except MemoryError:
        if created:
            database.remove(key, slot)
        raise
    database.changed(key)
    client.record_request()
    client.stats.merges += 1
    client.reply.ok()


def _find_or_create(database: Database, key: Key, created: pointer[bint]) -> Slot:
    slot: Slot = database.find(key)
    created[0] = slot == NULL
    if slot == NULL:
        return database.insert(key, sketch.create(key.data, key.size))
    sketch.check(slot.blob)
    return slot


def _gather(client: Client, count: pointer[Py_ssize_t]) -> pointer[Blob]:
    """Return the checked sketches that the arguments name, leaving out the missing ones."""
    inputs = cast(pointer[Blob], _scratch(client.argc))
    position: Py_ssize_t
    for position in range(1, client.argc):
        slot: Slot = client.database.read(key_of(client.args[position]))
        if slot != NULL:
            sketch.check(slot.blob)
            inputs[count[0]] = slot.blob
            count[0] += 1
    return inputs


def _record_add(client: Client, hashes: p_ulonglong, count: Py_ssize_t) -> None:
    """Record stand-ins for the elements that raised a register, so that no user's identifier leaves the process."""
    if client.record_start(cast(cython.p_char, b"PFADD"), 2 + count):
        client.record_argument(1)
        stream: Writer = client.journal.stream
        at: Py_ssize_t
        for at in range(count):
            element: ulonglong = sketch.stand_in(hashes[at])
            stream.bulk(cast(p_uchar, address(element)), 8)


def _scratch(words: Py_ssize_t) -> p_void:
    """Return room for 64-bit words, which lasts until the next call."""
    _words.clear()
    room: p_uchar = _words.reserve(8 * words + 8)
    if room == NULL:
        raise MemoryError
    return room
