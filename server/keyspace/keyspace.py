"""All the databases, and the work on them that no request waits for."""

import asyncio
import time
from collections.abc import Iterator
from typing import NoReturn

from server.journal import Journal
from server.keyspace.clock import Clock
from server.keyspace.database import Database
from server.keyspace.key_rules import KeyRule
from server.keyspace.table import Table
from server.monitoring.stats import Stats

TIDY_INTERVAL = 0.1  # seconds between looks for expired keys
TIDY_TURN = 0.001  # seconds of work before clients are served again
KEYS_PER_STEP = 100


class Keyspace:
    def __init__(self, databases: int, clock: Clock, journal: Journal, stats: Stats) -> None:
        self._clock, self._journal, self._stats = clock, journal, stats
        self.databases = [self.new_database(number) for number in range(databases)]
        self.discarded: list[Table] = []  # flushed, and still to be freed

    def new_database(self, number: int) -> Database:
        return Database(number, self._clock, self._journal, self._stats)

    def set_sparse_max_bytes(self, limit: int) -> None:
        for database in self.databases:
            database.sparse_max_bytes = limit

    def set_key_rules(self, rules: tuple[KeyRule, ...]) -> None:
        for database in self.databases:
            database.key_rules = rules

    def flush(self, database: Database, *, lazily: bool) -> None:
        """Empty a database, and free its memory now or in the background."""
        old = self.new_database(database.number)
        database.swap(old)
        if lazily and len(old):
            self.discarded.append(old.table)

    def free_discarded(self) -> None:
        """Free a few of the keys that were flushed, if there are any."""
        if self.discarded and not self.discarded[-1].drain(KEYS_PER_STEP):
            self.discarded.pop()

    async def tidy_forever(self) -> NoReturn:
        while True:
            await asyncio.sleep(TIDY_INTERVAL)
            self._clock.tick()
            turn_ends = time.monotonic() + TIDY_TURN
            for _ in self._tidy():
                if time.monotonic() > turn_ends:
                    await asyncio.sleep(0)
                    self._clock.tick()
                    turn_ends = time.monotonic() + TIDY_TURN

    def _tidy(self) -> Iterator[None]:
        """Free expired and flushed keys, yielding after each small step."""
        while any([database.expire_due(KEYS_PER_STEP) for database in self.databases]) or self.discarded:  # noqa: C419
            self.free_discarded()
            yield
