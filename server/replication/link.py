"""A replica's link to its primary: the handshake, a full sync if one is needed, and then the stream."""

from __future__ import annotations

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, NoReturn

from protocol.values import ReplyError, to_bytes
from protocol.writer import encode
from server.network import tls
from server.replication import full_sync
from server.replication.full_sync import DriftError, StopError
from server.replication.history import History
from server.replication.replica import OUR_CAPABILITY
from server.requests.client import Client

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

CHUNK_BYTES = 256 << 10
RETRY_SECONDS = 0.5
MARKER_BYTES = 40
LINK_FAILURES = (OSError, EOFError, ValueError, asyncio.LimitOverrunError)


class Link:
    def __init__(self, server: Server, host: str, port: int) -> None:
        self._server, self.host, self.port = server, host, port
        self.state = "connect"  # then connecting, sync and connected, as ROLE names them; or stopped
        self.error = ""  # why the link is down
        self.is_ordered = False  # by REPLICAOF, and not yet up: the data here may be replaced by any other
        self.has_drifted = False
        self.last_heard = time.monotonic()
        self.down_since: float | None = None  # None if it has never been up
        self._writer: asyncio.StreamWriter | None = None
        self._task = asyncio.create_task(self._keep_up())

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def close(self) -> None:
        self._task.cancel()

    def cut(self) -> bool:
        """Break the connection, which is then made again. Return whether there was one."""
        if self._writer:
            self._writer.transport.abort()
        return self._writer is not None

    def acknowledge(self) -> None:
        """Tell the primary how much of the stream is applied, and in this server's own log."""
        history, journal, writer = self._server.replication.history, self._server.journal, self._writer
        if writer and self.state == "sync":
            writer.write(b"\n")  # a sign of life, as loading may take longer than the primary's repl-timeout
        if not (history and writer and self.state == "connected"):
            return
        journal.flush()
        applied, logged = history.offset, journal.offset()

        def send() -> None:
            if journal.gates_replies and journal.confirmed < logged:
                journal.on_next_confirmation(send)
            elif not writer.is_closing():
                writer.write(encode((b"REPLCONF", b"ACK", b"%d" % applied)))

        send()

    async def _keep_up(self) -> None:
        while True:
            try:
                await self._connect_and_follow()
            except StopError as reason:
                log.error("Replication from %s has stopped: %s. REPLICAOF starts it again", self, reason)
                self.state, self.error = "stopped", str(reason)
                if isinstance(reason, DriftError):
                    self.has_drifted = True
                    self._server.replication.set_history(None)
                return
            except Exception as failure:
                if not isinstance(failure, LINK_FAILURES):
                    # Commands may have been applied and not counted, and going on from there would apply them twice.
                    self._server.replication.set_history(None)
                error = getattr(failure, "strerror", None) or str(failure) or type(failure).__name__
                if error != self.error:
                    log.warning("The link to the primary %s is down: %s", self, error)
                self.state, self.error = "connect", error
            await asyncio.sleep(RETRY_SECONDS)

    async def _connect_and_follow(self) -> NoReturn:
        settings = self._server.settings
        self.state = "connecting"
        context = tls.context(settings, server_side=False) if settings.tls_replication else None
        async with asyncio.timeout(settings.repl_timeout):
            self._reader, self._writer = await asyncio.open_connection(
                self.host, self.port, ssl=context, limit=CHUNK_BYTES
            )
        try:
            await self._introduce()
            await self._synchronize()
            log.info("Following the primary %s", self)
            self.state, self.error, self.is_ordered = "connected", "", False
            await self._follow()
        finally:
            if self.state == "connected":
                self.down_since = time.monotonic()
            self.cut()
            self._writer = None

    async def _introduce(self) -> None:
        settings = self._server.settings
        if settings.masterauth:
            user = (to_bytes(settings.masteruser),) if settings.masteruser else ()
            await self._ask(b"AUTH", *user, to_bytes(settings.masterauth))
        if cluster := self._server.cluster:  # any other primary refuses this, before its data can replace ours
            await self._ask(b"REPLCONF", b"shard", cluster.place.shard_id.encode())
        port = settings.replica_announce_port or (settings.tls_replication and settings.tls_port) or settings.port
        await self._ask(b"REPLCONF", b"listening-port", b"%d" % port)
        if settings.replica_announce_ip:
            await self._ask(b"REPLCONF", b"ip-address", to_bytes(settings.replica_announce_ip))
        await self._ask(b"REPLCONF", b"capa", b"eof", b"capa", b"psync2", b"capa", OUR_CAPABILITY)

    async def _synchronize(self) -> None:
        replication = self._server.replication
        history = replication.history
        position = (history.id.encode(), b"%d" % (history.offset + 1)) if history else (b"?", b"-1")
        answer = await self._ask(b"PSYNC", *position)
        if history and (partial := re.fullmatch(r"\+CONTINUE(?: (\w{40}))?", answer)):
            if partial[1] not in (None, history.id):
                history.rename(partial[1])
                replication.replicas.drop_all()
        elif full := re.fullmatch(r"\+FULLRESYNC (\w{40}) ([0-9]+)", answer):
            self.state = "sync"
            is_same_stream = history is not None and history.id == full[1]
            snapshot = self._receive_snapshot()
            await full_sync.take(self._server, snapshot, even_if_unrelated=self.is_ordered or is_same_stream)
            replication.set_history(History(self._server.settings.repl_backlog_size, full[1], int(full[2])))
        else:
            raise ConnectionError(f"it answered PSYNC with {answer[:200]}")

    async def _receive_snapshot(self) -> AsyncIterator[bytes]:
        """It comes with a length or, when the primary sends it as it is made, ends with a marker."""
        header = re.fullmatch(r"\$(?:([0-9]+)|EOF:(.{40}))", await self._read_line())
        if not header:
            raise ConnectionError("it sent no snapshot")
        if header[1]:
            missing = int(header[1])
            while missing:
                yield (chunk := await self._read(min(missing, CHUNK_BYTES)))
                missing -= len(chunk)
        else:
            # Nothing follows the marker until we acknowledge.
            tail = b""
            while tail != header[2].encode():
                yield (chunk := await self._read(CHUNK_BYTES))
                tail = (tail + chunk[-MARKER_BYTES:])[-MARKER_BYTES:]

    async def _follow(self) -> NoReturn:
        server, replication = self._server, self._server.replication
        client = Client(server, replaying=True)
        client.parser.allow_inline = False
        client.database = server.keyspace.databases[replication.stream_database]
        unapplied, applied = bytearray(), 0
        self.acknowledge()
        while True:
            while server.storage.log_error:  # the primary keeps the stream meanwhile
                await asyncio.sleep(RETRY_SECONDS)
            unapplied += (data := await self._read(CHUNK_BYTES))
            client.parser.feed(data)
            done = False
            while not done:
                try:
                    done = server.dispatcher.run(client, CHUNK_BYTES)
                except ReplyError as error:
                    raise DriftError(f"it sent a command that fails here: {ascii(str(error))[1:-1]}") from None
                client.reply.clear()
                # An open transaction is not applied yet. If the link breaks now, it must be sent again from its start.
                reached = client.transaction.offset if client.transaction else client.parser.offset
                replication.relay(bytes(unapplied[: reached - applied]))
                del unapplied[: reached - applied]
                applied, replication.stream_database = reached, client.database.number
                await asyncio.sleep(0)

    async def _ask(self, *command: bytes) -> str:
        assert self._writer
        self._writer.write(encode(command))
        answer = await self._read_line()
        if answer.startswith("-"):
            raise ConnectionError(f"it refused {command[0].decode()}: {answer[1:300]}")
        return answer

    async def _read_line(self) -> str:
        """Return the next line that is not a keep-alive newline, as printable text."""
        line = b""
        while not line:
            async with asyncio.timeout(self._server.settings.repl_timeout):
                line = (await self._reader.readuntil(b"\n")).strip()
            self.last_heard = time.monotonic()
        return repr(line)[2:-1]

    async def _read(self, most: int) -> bytes:
        async with asyncio.timeout(self._server.settings.repl_timeout):
            data = await self._reader.read(most)
        if not data:
            raise ConnectionError("it closed the connection")
        self.last_heard = time.monotonic()
        return data
