"""Which of a database's keys to evict. Each function returns a name, or None if no key qualifies."""

from random import getrandbits

import cython
from cython import NULL, Py_ssize_t, cast, pointer, uint

from server.keyspace.database import Database

if not cython.compiled:
    from hll.kernel.types import Blob
    from server.keyspace.types import SHARDS, Shard


def idlest(database: Database, samples: Py_ssize_t) -> bytes | None:
    """Take neighbours in the table as the sample: their hashes placed them there at random."""
    if database.table.size == 0:
        return None
    start: Py_ssize_t = getrandbits(48)
    chosen: Blob = cast(Blob, NULL)
    number: Py_ssize_t
    at: Py_ssize_t
    for number in range(start, start + SHARDS):
        shard: pointer[Shard] = database.table.shards + number % SHARDS
        for at in range(start // SHARDS, start // SHARDS + shard[0].capacity):
            blob: Blob = shard[0].slots[at % shard[0].capacity].blob
            if blob != NULL:
                chosen = _idler(chosen, blob)
                samples -= 1
                if samples <= 0:
                    return chosen.name[: chosen.name_size]
    return chosen.name[: chosen.name_size]


def idlest_volatile(database: Database, samples: Py_ssize_t) -> bytes | None:
    size: Py_ssize_t = database.deadlines.size
    if size == 0:
        return None
    samples = max(1, min(samples, size))
    start: Py_ssize_t = getrandbits(48)
    chosen: Blob = cast(Blob, NULL)
    step: Py_ssize_t
    for step in range(samples):
        chosen = _idler(chosen, _timed(database, (start + step * size // samples) % size + 1))
    return chosen.name[: chosen.name_size]


def soonest_to_expire(database: Database) -> bytes | None:
    if database.deadlines.size == 0:
        return None
    chosen: Blob = _timed(database, 1)
    return chosen.name[: chosen.name_size]


def _timed(database: Database, timer: uint) -> Blob:
    return database.table.find_timer(database.deadlines.timers[timer].hash, timer).blob


def _idler(chosen: Blob, other: Blob) -> Blob:
    """Stamps wrap around, so it is their difference that counts."""
    return other if chosen == NULL or cast(cython.int, other.stamp - chosen.stamp) < 0 else chosen
