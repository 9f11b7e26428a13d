"""Staying within `maxmemory`.

Only keys and their tables count. Buffers have limits of their own, so a slow client never costs anyone a key.
"""

import asyncio
import math
import time
from functools import partial
from typing import NoReturn

from hll.kernel import memory
from server.config.settings import Settings
from server.journal import Journal
from server.keyspace import victims
from server.keyspace.database import Database
from server.keyspace.keyspace import TIDY_INTERVAL, TIDY_TURN, Keyspace
from server.stats import Stats


class Evictor:
    def __init__(self, keyspace: Keyspace, settings: Settings, journal: Journal, stats: Stats) -> None:
        self._keyspace, self._settings, self._journal, self._stats = keyspace, settings, journal, stats
        self.paused = False  # while the keys follow a log or a primary, which says what to delete

    def make_room(self) -> bool:
        """Free memory until the keys fit, or for one turn. Return False if they do not fit and nothing more can go."""
        turn_ends = time.monotonic() + TIDY_TURN
        while self._is_over():
            if self._keyspace.discarded:
                self._keyspace.free_discarded()
            elif self.paused or not self._evict_one():
                return False
            if time.monotonic() > turn_ends:
                break
        return True

    async def evict_forever(self) -> NoReturn:
        """Catch up when the limit has been lowered, or a turn was not enough."""
        while True:
            await asyncio.sleep(0 if self.make_room() and self._is_over() else TIDY_INTERVAL)

    def _is_over(self) -> bool:
        return 0 < self._settings.maxmemory < memory.used()

    def _evict_one(self) -> bool:
        policy, samples = self._settings.maxmemory_policy, self._settings.maxmemory_samples
        if policy == "noeviction":
            return False
        candidates = [
            (database, name)
            for database in filter(None, self._keyspace.databases)
            if (name := _nominate(database, policy, samples)) is not None
        ]
        if not candidates:
            return False
        database, name = min(candidates, key=partial(_worth, policy)) if len(candidates) > 1 else candidates[0]
        if database.delete(name):  # or else it has just expired
            self._journal.record(database.number, b"DEL", name)
            self._stats.evicted += 1
        return True


def _nominate(database: Database, policy: str, samples: int) -> bytes | None:
    if policy == "volatile-ttl":
        return victims.soonest_to_expire(database)
    return (victims.idlest if policy == "allkeys-lru" else victims.idlest_volatile)(database, samples)


def _worth(policy: str, candidate: tuple[Database, bytes]) -> float:
    database, name = candidate
    description = database.describe(name)
    if description is None:
        return -math.inf
    return (description.deadline or 0) if policy == "volatile-ttl" else -description.idle_milliseconds
