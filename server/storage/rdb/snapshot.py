"""Whole snapshots."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from server.keyspace.database import Database
from server.storage.errors import UnreadableError
from server.storage.files import Contents
from server.storage.rdb import encoder, versions
from server.storage.rdb.reader import Reader
from server.version import REDIS_VERSION, VERSION

SLOT_SIZES, NOTE, TABLE_SIZES, SELECT, END = 244, 250, 251, 254, 255
UNSUPPORTED = {245: "a Lua function", 246: "a Lua function", 247: "a module's data"}
STEP_BYTES = 128 << 10

Notes: TypeAlias = dict[bytes, bytes]  # Redis calls them auxiliary fields
OUR_NOTE = b"hll-server-ver"


def save(databases: Sequence[Database], notes: Notes) -> Iterator[bytes]:
    """Yield a snapshot in chunks. The databases are read as the chunks are taken."""
    checksum = 0
    for chunk in _body(databases, notes):
        checksum = versions.checksum(chunk, checksum)
        yield chunk
    yield checksum.to_bytes(8, "little")


def _body(databases: Sequence[Database], notes: Notes) -> Iterator[bytes]:
    yield b"REDIS%04d" % versions.WRITTEN
    ours = {b"redis-ver": REDIS_VERSION.encode(), OUR_NOTE: VERSION.encode(), b"ctime": b"%d" % time.time()}
    for name, value in (ours | notes).items():
        yield bytes([NOTE]) + encoder.string(name) + encoder.string(value)
    for database in filter(len, databases):
        yield bytes([SELECT]) + encoder.length(database.number)
        yield bytes([TABLE_SIZES]) + encoder.length(len(database)) + encoder.length(database.deadlines.size)
        yield from encoder.keys(database)
    yield bytes([END])


def is_snapshot(contents: Contents) -> bool:
    return contents[:6].startswith(tuple(versions.READABLE))


def read_notes(contents: Contents) -> Notes:
    """Return the notes at the start, without loading anything."""
    reader = Reader(contents)
    _read_version(reader)
    notes = {}
    while reader.take(1)[0] == NOTE:
        name = reader.string()
        notes[name] = reader.string()
    return notes


def load(contents: Contents, databases: Sequence[Database]) -> int:
    """Load a snapshot into empty databases, and return its size. Keys keep their deadlines even if those are past."""
    return max(load_in_steps(contents, databases))


def load_in_steps(contents: Contents, databases: Sequence[Database]) -> Iterator[int]:
    """Load, and yield how far that has got after about every millisecond of it, and at the end."""
    reader = Reader(contents)
    version = _read_version(reader)
    database, checksum, summed = databases[0], 0, 0
    while (opcode := reader.keys_into(database, reader.offset + STEP_BYTES)) != END:
        start = reader.offset - 1
        if opcode is None:
            checksum, summed = versions.checksum(memoryview(contents)[summed:start], checksum), start
            yield reader.offset
        elif opcode == SELECT:
            if (number := reader.length()) >= len(databases):
                raise UnreadableError(f"it has database {number}, but `databases` is {len(databases)}", start)
            database = databases[number]
        elif opcode == NOTE:
            reader.string()
            reader.string()
        elif opcode in (TABLE_SIZES, SLOT_SIZES):
            for _ in range(2 if opcode == TABLE_SIZES else 3):
                reader.length()
        else:
            what = UNSUPPORTED.get(opcode, f"the unknown opcode {opcode}")
            raise UnreadableError(f"it has {what}, which this server cannot hold", start)
    if version >= versions.FIRST_WITH_CHECKSUM:
        end = reader.offset
        expected = int.from_bytes(reader.take(8), "little")  # zero if the writer did not compute one
        if expected and expected != versions.checksum(memoryview(contents)[summed:end], checksum):
            raise UnreadableError("the checksum is wrong, so something before it is damaged", end)
    yield reader.offset


def _read_version(reader: Reader) -> int:
    header = re.fullmatch(rb"(REDIS|VALKEY)([0-9]+)", reader.take(9))
    if not header:
        raise UnreadableError("this is not an RDB file", 0)
    if int(header[2]) not in versions.READABLE[header[1]]:
        raise UnreadableError(f"the RDB version {header[0].decode()} is unknown", 0)
    return int(header[2])
