"""Whether this server is a primary or a replica, and what changes with that.

A primary's stream is its journal's. A replica passes its primary's stream on as it came, so that offsets mean the same
on every server, while its own journal records the effects for its own log.
"""

from __future__ import annotations

import asyncio
import itertools
import logging
import time
from typing import TYPE_CHECKING, NoReturn

from protocol.values import ReplyError
from protocol.writer import encode
from server.replication import full_sync
from server.replication.history import History
from server.replication.link import Link
from server.replication.replicas import Replicas
from server.replication.waiting import Waiting
from server.requests.client import Client

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

CATCH_UP_POLL_SECONDS = 0.01
READ_ONLY = "READONLY You can't write against a read only replica."
DEMOTED = "UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)"


class Replication:
    def __init__(self, server: Server) -> None:
        self._server, self._journal = server, server.journal
        self.link: Link | None = None  # None on a primary
        self.history: History | None = None  # None until there is a primary or a replica to share it with
        self.stream_database = 0  # the one that a primary's stream has selected
        self.replicas = Replicas(server)
        self.waiting = Waiting(server)
        self._restrict(following=server.settings.replicaof is not None)  # loading must expire nothing either

    def start(self) -> None:
        full_sync.remove_leftovers(self._server.settings.dir)
        self._server.settings.follow("replicaof", self.follow)
        self._server.settings.follow("repl-backlog-size", self._resize_backlog)

    def follow(self, primary: tuple[str, int] | None) -> None:
        """Become a replica of a server or, given None, a primary."""
        if primary is None and self.link is None:
            return
        self._journal.cut()
        if self.link:
            self.link.close()
        self.link = Link(self._server, *primary) if primary else None
        self._restrict(following=primary is not None)
        self.replicas.drop_all()
        if self.link:
            log.info("This server is now a replica of %s", self.link)
            self.waiting.answer_all(ReplyError(DEMOTED))
        else:
            log.info("This server is now a primary")
            if self.history:
                self.history.rename()
        self._read_journal()

    def check_link(self) -> None:
        if self.link and (self.link.state != "connected" or not self.history):
            raise ReplyError("NOMASTERLINK Can't SYNC while not connected with my master")

    def start_history(self) -> History:
        """Return the history, up to date, for a replica that wants it."""
        self._journal.cut()
        if self.history is None:
            self.history = History(self._server.settings.repl_backlog_size)
            self._read_journal()
        return self.history

    def set_history(self, history: History | None) -> None:
        """Declare that the data has left the stream that this server, and its own replicas, were following."""
        self.history = history
        self.replicas.drop_all()
        self._read_journal()

    def offset(self) -> int:
        self._journal.flush()
        return self.history.offset if self.history else 0

    def relay(self, stream: bytes) -> None:
        if self.history and stream:
            self.history.extend(stream)
            self.replicas.send(stream)

    def _relay_journal(self, commands: memoryview) -> None:
        try:
            self.relay(bytes(commands))
        except MemoryError:
            log.warning("There is no memory for the replicas' stream, so they must sync again")
            self.set_history(History(self._server.settings.repl_backlog_size))

    def tell_replicas(self, *command: bytes) -> None:
        """Put a command that has no place in the log in a primary's stream."""
        if self.link is None and any(self.replicas):
            self._journal.flush()
            self.relay(encode(command))

    def forget(self, client: Client) -> None:
        self.replicas.forget(client)
        self.waiting.forget(client)

    async def let_replicas_catch_up(self) -> None:
        """Before an exit, so that a planned failover loses nothing."""
        offset = self.offset()
        self.tell_replicas(b"REPLCONF", b"GETACK", b"*")
        deadline = time.monotonic() + self._server.settings.shutdown_timeout
        while behind := [
            each
            for each in self.replicas
            if each.state == "online" and each.acknowledges and each.acknowledged < offset
        ]:
            if time.monotonic() >= deadline:
                log.warning("Exiting while these replicas are behind: %s", ", ".join(map(str, behind)))
                break
            await asyncio.sleep(CATCH_UP_POLL_SECONDS)
        self.replicas.drop_all()

    async def beat_forever(self) -> NoReturn:
        seconds, unwanted_seconds = itertools.count(1), 0
        while True:
            await asyncio.sleep(1)
            if self.link:
                self.link.acknowledge()
            if next(seconds) % self._server.settings.repl_ping_replica_period == 0:
                self.tell_replicas(b"PING")
            self.replicas.check_pulses()
            unwanted_seconds = 0 if self.link or not self.history or any(self.replicas) else unwanted_seconds + 1
            if 0 < self._server.settings.repl_backlog_ttl < unwanted_seconds:
                self.set_history(None)

    def _restrict(self, *, following: bool) -> None:
        """Only the primary decides what is written, what expires and what is evicted."""
        server = self._server
        server.clock.following = server.evictor.paused = following
        if following:
            server.dispatcher.write_refusals["replica"] = READ_ONLY
        else:
            server.dispatcher.write_refusals.pop("replica", None)

    def _read_journal(self) -> None:
        readers = self._journal.readers
        if self._relay_journal in readers:
            readers.remove(self._relay_journal)
        if self.history and not self.link:
            readers.append(self._relay_journal)

    def _resize_backlog(self, limit: int) -> None:
        if self.history:
            self.history.backlog_limit = limit
