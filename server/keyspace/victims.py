"""Which key to evict. Each function returns its database and its name, or None if no key qualifies."""

from random import getrandbits

import cython
from cython import NULL, Py_ssize_t, bint, cast, longlong, pointer, uint

from server.keyspace.database import Database

if not cython.compiled:
    from hll.kernel.types import Blob
    from server.keyspace.types import SHARDS, Shard


def idlest(databases: list[Database], samples: Py_ssize_t, volatile: bint) -> tuple[Database, bytes] | None:
    """Sample each database's keys, or only those with a deadline."""
    start: Py_ssize_t = getrandbits(48)
    chosen: Blob = cast(Blob, NULL)
    database: Database
    for database in databases:
        if database.deadlines.size if volatile else database.table.size:
            found: Blob = _among_timed(database, samples, start) if volatile else _among_all(database, samples, start)
            if _idler(chosen, found) == found:
                home, chosen = database, found
    return None if chosen == NULL else (home, chosen.name[: chosen.name_size])


def soonest_to_expire(databases: list[Database]) -> tuple[Database, bytes] | None:
    chosen: Blob = cast(Blob, NULL)
    soonest: longlong = 0
    database: Database
    for database in databases:
        if database.deadlines.size and (chosen == NULL or database.deadlines.timers[1].deadline < soonest):
            home, chosen, soonest = database, _timed(database, 1), database.deadlines.timers[1].deadline
    return None if chosen == NULL else (home, chosen.name[: chosen.name_size])


def _among_all(database: Database, samples: Py_ssize_t, start: Py_ssize_t) -> Blob:
    """Take neighbours in the table as the sample: their hashes placed them there at random."""
    samples = min(samples, database.table.size)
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
                    return chosen
    return chosen


def _among_timed(database: Database, samples: Py_ssize_t, start: Py_ssize_t) -> Blob:
    size: Py_ssize_t = database.deadlines.size
    samples = max(1, min(samples, size))
    chosen: Blob = cast(Blob, NULL)
    step: Py_ssize_t
    for step in range(samples):
        chosen = _idler(chosen, _timed(database, (start + step * size // samples) % size + 1))
    return chosen


def _timed(database: Database, timer: uint) -> Blob:
    return database.table.find_timer(database.deadlines.timers[timer].hash, timer).blob


def _idler(chosen: Blob, other: Blob) -> Blob:
    """Stamps wrap around, so it is their difference that counts."""
    return other if chosen == NULL or cast(cython.int, other.stamp - chosen.stamp) < 0 else chosen
