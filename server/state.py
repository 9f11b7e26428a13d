"""Everything that a running server holds, which commands reach as `client.server`."""

import asyncio
import logging
import secrets
import time
from functools import partial

from server.channels import Channels
from server.cluster import place
from server.cluster.cluster import Cluster
from server.commands import COMMANDS
from server.config.settings import Settings
from server.journal import Journal
from server.keyspace.clock import Clock
from server.keyspace.eviction import Evictor
from server.keyspace.headroom import Headroom
from server.keyspace.keyspace import Keyspace
from server.monitoring.gauges import Gauges
from server.monitoring.slowlog import SlowLog
from server.monitoring.stats import Stats
from server.network.connection import Connection
from server.network.gate import Gate
from server.network.outbox import Outbox
from server.replication.replication import Replication
from server.requests.dispatch import Dispatcher
from server.storage.storage import Storage

log = logging.getLogger(__name__)


class Server:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.clock = Clock()
        self.stats = Stats()
        self.journal = Journal()
        self.keyspace = Keyspace(settings.databases, self.clock, self.journal, self.stats)
        self.dispatcher = Dispatcher(COMMANDS.values())
        self.outbox = Outbox(self.journal)
        self.storage = Storage(self)
        self.connections: dict[int, Connection] = {}  # by client id
        self.gate = Gate(self)
        self.evictor = Evictor(self.keyspace, settings, self.journal, self.stats)
        self.headroom = Headroom(settings, partial(setattr, self.dispatcher, "memory_limit"))
        self.channels = Channels(self.connections)
        self.replication = Replication(self)
        self.cluster = Cluster(self, *settled) if (settled := place.settle(settings)) else None
        self.slowlog = SlowLog(self)
        self.gauges = Gauges(self)
        self.run_id = secrets.token_hex(20)
        self.started = time.monotonic()
        self.stopping = asyncio.Event()
        settings.follow("hll-sparse-max-bytes", self.keyspace.set_sparse_max_bytes)
        settings.follow("hll-key-rule", self.keyspace.set_key_rules)

    def shut_down(self, *, save: bool | None = None, force: bool = False, now: bool = False) -> bool:
        """Make the data safe and stop serving. If it cannot be made safe, keep serving it and return False.

        Unless it is to be `now`, the replicas stay connected, so that they can take the last writes.
        """
        if self.stopping.is_set():
            return True
        try:
            self.storage.close(save)
        except OSError as error:
            log.error("Cannot save before exiting: %s. SHUTDOWN NOSAVE FORCE exits all the same", error.strerror)
            if not force:
                return False
        self.dispatcher.write_refusals["shutdown"] = "ERR the server is shutting down"
        if self.replication.link:
            self.replication.link.close()
        for connection in list(self.connections.values()):
            if now or connection.client.role != "replica":
                connection.abort()
        self.stopping.set()
        return True
