"""Everything that a running server holds, which commands reach as `client.server`."""

import asyncio
import secrets
import time
from functools import partial

from server.clock import Clock
from server.commands import COMMANDS
from server.config.settings import Settings
from server.connection import Connection, Outbox
from server.dispatch import Dispatcher
from server.journal import Journal
from server.keyspace.eviction import Evictor
from server.keyspace.keyspace import Keyspace
from server.monitoring.gauges import Gauges
from server.monitoring.slowlog import SlowLog
from server.network.gate import Gate
from server.stats import Stats


class Server:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.clock = Clock()
        self.stats = Stats()
        self.journal = Journal()
        self.keyspace = Keyspace(settings.databases, self.clock, self.journal, self.stats)
        self.dispatcher = Dispatcher(COMMANDS.values())
        self.outbox = Outbox(self.journal)
        self.connections: dict[int, Connection] = {}  # by client id
        self.gate = Gate(self)
        self.evictor = Evictor(self.keyspace, settings, self.journal, self.stats)
        self.slowlog = SlowLog(self)
        self.gauges = Gauges(self)
        self.run_id = secrets.token_hex(20)
        self.started = time.monotonic()
        self.stopping = asyncio.Event()
        settings.follow("hll-sparse-max-bytes", self.keyspace.set_sparse_max_bytes)
        settings.follow("maxmemory", partial(setattr, self.dispatcher, "memory_limit"))
        settings.follow("hll-key-rule", self.keyspace.set_key_rules)
