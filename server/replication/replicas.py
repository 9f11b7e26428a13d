"""Feeding this server's replicas: a snapshot or the backlog first, and then the stream."""

from __future__ import annotations

import asyncio
import logging
import tempfile
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

from protocol.values import ReplyError
from server.replication.replica import Replica
from server.requests.client import Client

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

# Redis skips a command that it cannot apply, and acknowledges it all the same. Only the primary can prevent that.
UNREADABLE = "this primary holds sketches that only hll-server can read, so any other replica would drift"


class Replicas:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._known: dict[int, Replica] = {}  # by client id
        self._forking = asyncio.Lock()
        self.full_syncs = self.partial_syncs = self.refused_partial_syncs = 0

    def __iter__(self) -> Iterator[Replica]:
        """Yield those that have asked for the stream."""
        attached = [replica for replica in self._known.values() if replica.state != "handshake"]
        return (replica for replica in attached if not replica.connection.client.closing)

    def of(self, client: Client) -> Replica:
        if client.id not in self._known:
            self._known[client.id] = Replica(self._server.connections[client.id])
        return self._known[client.id]

    def forget(self, client: Client) -> None:
        replica = self._known.pop(client.id, None)
        if replica and replica.state != "handshake":
            log.info("The replica %s is gone", replica)
            if replica.syncing:
                replica.syncing.cancel()

    def attach(self, client: Client, position: tuple[str, int] | None) -> None:
        """Start feeding a replica from where it says it is. One that says nothing is not told where it is, either."""
        replica, replication = self.of(client), self._server.replication
        if replica.would_drift():
            log.warning("Refusing the replica %s: %s", replica, UNREADABLE)
            raise ReplyError(f"NOMASTERLINK {UNREADABLE}")
        if self._server.cluster and not (replica.is_in_shard or replica.snapshot_only):
            raise ReplyError("NOMASTERLINK this primary holds only one shard, so its replicas must be in its cluster")
        replication.check_link()
        replica.connection.set_role("replica")
        replica.acknowledges = position is not None
        missed = replication.start_history().since(*position) if position else None
        if missed is not None and replication.history and replica.can_go_on_with(missed):
            log.info("The replica %s goes on, %d bytes behind", replica, len(missed))
            self.partial_syncs += 1
            name = b" " + replication.history.id.encode() if b"psync2" in replica.capabilities else b""
            replica.go_online(b"+CONTINUE%s\r\n%s" % (name, missed))
            return
        log.info("The replica %s needs a full sync", replica)
        self.refused_partial_syncs += bool(position and position[0] != "?")
        self.full_syncs += 1
        replica.state = "wait_bgsave"
        replica.syncing = asyncio.create_task(self._sync_in_full(replica))

    def send(self, stream: bytes) -> None:
        for replica in self:
            if replica.would_drift(stream):
                replica.connection.drop(UNREADABLE)
            else:
                replica.send(stream)

    def drop_all(self) -> None:
        """Make the replicas connect again, and so learn that the stream has changed."""
        for replica in self:
            replica.connection.abort()

    def check_pulses(self) -> None:
        for replica in self:
            # While it loads a snapshot, a replica sends only empty lines.
            idle = (self._server.clock.now - replica.connection.client.last_active) / 1000
            silent = min(idle, time.monotonic() - replica.last_heard) > self._server.settings.repl_timeout
            if replica.state == "wait_bgsave":
                replica.connection.push(b"\n")
                replica.last_heard = time.monotonic()
            elif silent and (replica.acknowledges or replica.state == "send_bulk"):
                replica.connection.drop("the replica has been silent for longer than repl-timeout")

    async def _sync_in_full(self, replica: Replica) -> None:
        server = self._server
        try:
            with tempfile.TemporaryFile(dir=server.settings.dir) as file:
                async with self._forking:  # one child at a time, so that many replicas cannot exhaust memory
                    if replica.would_drift():
                        replica.connection.drop(UNREADABLE)
                        return
                    server.replication.check_link()
                    if replica.acknowledges:
                        history = server.replication.start_history()
                        replica.connection.push(b"+FULLRESYNC %s %d\r\n" % (history.id.encode(), history.offset))
                    elif not replica.snapshot_only:
                        server.replication.start_history()
                    replica.start_collecting()
                    notes = {b"repl-stream-db": b"%d" % server.replication.stream_database}
                    await server.storage.background.fill(file, server.storage.snapshot(notes))
                await replica.send_snapshot(file)
        except OSError as error:
            replica.connection.drop(f"its snapshot could not be written: {error.strerror}")
        except ReplyError:
            replica.connection.drop("this server lost its own primary before the replica's turn came")
