"""One function for each parser. It takes any bytes, and raises only if something is wrong with the parser."""

import asyncio
from contextlib import suppress
from itertools import accumulate, product
from string import digits

import hiredis

from hll import Form, Sketch, SketchError, compare, postgres
from hll.cli.files import scans
from protocol.values import ReplyError
from server.replication.full_sync import StopError
from server.replication.link import LINK_FAILURES, Link
from server.storage import rdb
from server.storage.errors import StorageError, UnreadableError
from server.storage.log import Log
from server.storage.manifest import Manifest
from server.storage.rdb import versions
from server.storage.replay import replay
from tests.fuzz.sandbox import Wire, contents, converse, empty_servers, run

SEPARATOR = b"\n--\n"  # between the parts of an input that has several
LONGEST_JOURNAL = 4 << 20  # replaying more could fail only because the fuzzer caps allocations


def requests(data):
    """The replies are RESP, and the journal leads to the same keys."""
    size = 1 + len(data) // (1 + len(data) % 7)
    with empty_servers() as (server, follower):
        journal = bytearray()
        server.journal.cut()
        server.journal.readers[:] = [lambda commands: journal.extend(commands[: LONGEST_JOURNAL - len(journal)])]
        replies = run(converse(server, [data[at : at + size] for at in range(0, len(data), size)]))
        server.journal.flush()
        server.journal.readers.clear()
        reader = hiredis.Reader(notEnoughData=...)
        reader.feed(replies)
        while reader.gets() is not ...:
            pass
        assert not reader.has_data()
        if len(journal) < LONGEST_JOURNAL:
            assert replay(bytes(journal), follower, base=False) == len(journal)
            assert contents(follower) == contents(server)


def sketches(data):
    """The first part is a sketch. The second is hashes to add to it, and perhaps a sketch to merge with it."""
    first, _, second = data.partition(SEPARATOR)
    try:
        sketch = Sketch.from_bytes(first)
    except SketchError:
        return
    _check(sketch)
    with suppress(SketchError):
        other = Sketch.from_bytes(second)
        union = sketch | other
        assert union == other | sketch
        _check(union)
        if len(data) % 8 == 0:  # it is slow
            assert all(0 <= low <= high for _, low, high in compare(sketch, other))
    hashes = [int.from_bytes(second[at : at + 8], "little") for at in range(0, min(len(second), 1024), 8)]
    added = Sketch.empty(sketch.form)
    added.add_hashes(hashes)
    added.merge(sketch)
    sketch.add_hashes(hashes)
    assert sketch.registers() == added.registers()
    _check(sketch)
    _check(sketch.fold(min(sketch.precision, 4 + len(data) % 15), "hll" if len(data) % 2 else None))


def postgres_imports(data):
    try:
        sketch = postgres.loads(data, "pg-text")
    except SketchError:
        return
    _check(sketch)
    if sketch.precision <= 8:  # it is slow
        exported = postgres.dumps(sketch)
        assert postgres.dumps(postgres.loads(exported, "pg-text")) == exported


def snapshots(data):
    """What loads can be saved, and loads again as the same keys."""
    with empty_servers() as (server, follower):
        try:
            rdb.read_notes(data)
            assert rdb.load(data, server.keyspace.databases) <= len(data)
        except UnreadableError:
            return
        rdb.load(b"".join(server.storage.snapshot()), follower.keyspace.databases)
        assert contents(follower) == contents(server)


def restore_payloads(data):
    """The checksum is made right, or hardly any input would get past it."""
    try:
        value = rdb.restore(data + versions.checksum(data).to_bytes(8, "little"))
    except ReplyError:
        return
    assert rdb.restore(rdb.dump(value)) == value


def logs(data):
    """The parts are the manifest, and the files that it may name: a, b, and b's checksum."""
    with empty_servers() as (server, _):
        folder = server.settings.dir
        (folder / "b.crc").unlink(missing_ok=True)
        parts = data.split(SEPARATOR)
        for name, part in zip(("manifest", "a", "b", "b.crc"), parts + [b""] * (3 - len(parts)), strict=False):
            (folder / name).write_bytes(part)
        with suppress(StorageError):
            Log(Manifest.read(folder / "manifest")).load(server)
        contents(server)


def replication(data):
    """What a primary sends, from its answer to PSYNC on."""

    async def follow(server):
        link = BytesLink(server, "primary.invalid", 0)
        link._reader, link._writer = asyncio.StreamReader(limit=256), Wire()
        link._reader.feed_data(data)
        link._reader.feed_eof()
        with suppress(StopError, MemoryError, *LINK_FAILURES):
            await link._synchronize()
            await link._follow()

    with empty_servers() as (server, _):
        server.replication.set_history(None)
        run(follow(server))
        contents(server)


def event_files(data):
    """The compiled passes of the `hll` command, with each line taken for a time."""
    lines = data.split(b"\n")
    offsets, text = scans.split_lines(data + b"\n")
    assert (memoryview(offsets).cast("Q").tolist(), text) == ([0, *accumulate(map(len, lines))], b"".join(lines))
    for bounds, may_be_unix in product((bytes(offsets), data), (False, True)):
        rounded = text.copy()
        scans.zero_seconds(bounds, rounded, may_be_unix)
        assert all(
            new == old or (chr(old) in digits and chr(new) == "0") for old, new in zip(text, rounded, strict=True)
        )


class BytesLink(Link):
    async def _keep_up(self):
        """It connects to nothing."""


def _check(sketch):
    """What a sketch keeps up to date as it changes is what reading it afresh gives."""
    again = Sketch.from_bytes(sketch.to_bytes())
    assert again == sketch
    assert 0 <= again.count() == sketch.count() < 2**63
    low, high = sketch.interval()
    assert 0 <= low <= high
    assert sketch.form == Form(sketch.kind, sketch.precision, sketch.hash)


TARGETS = {
    target.__name__: target
    for target in (requests, sketches, snapshots, logs, replication, restore_payloads, postgres_imports, event_files)
}
