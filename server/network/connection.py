"""A client's socket: read, run every complete request, write once. It is an asyncio.BufferedProtocol."""

from __future__ import annotations

import asyncio
import logging
from typing import TYPE_CHECKING

import cython
from cython import Py_ssize_t, bint, cast, declare, p_uchar

from protocol.values import ProtocolError, ReplyError, Value
from server import errors
from server.network.outbox import Outbox, Sender
from server.requests.client import Client
from server.requests.dispatch import Dispatcher

if TYPE_CHECKING:
    from server.config.kinds import OutputLimit
    from server.state import Server

log = logging.getLogger(__name__)

# Most libraries send a whole pipeline before they read any of it. So a client that is not reading is still served
# until this many replies wait, and still listened to until this many requests do. After that, or before AUTH, it is
# left to TCP.
REPLY_BACKLOG = declare(cython.const[Py_ssize_t], 16 << 20)
REQUEST_BACKLOG = declare(cython.const[Py_ssize_t], 128 << 20)
REPLY_BATCH = declare(cython.const[Py_ssize_t], 256 << 10)

# The limit on unsent replies where the settings give none. Only a single request's reply can reach it.
LARGEST_REPLY = declare(cython.const[Py_ssize_t], 1 << 30)

# All connections receive here, because each is done with it before the next one reads.
# The room in front is for the start of a request that an earlier read left unfinished.
INBOX_BYTES = declare(cython.const[Py_ssize_t], 256 << 10)
_storage = declare(bytearray, bytearray(2 * INBOX_BYTES))
_inbox = declare(object, memoryview(_storage)[INBOX_BYTES:])


class Connection(Sender):
    def __init__(self, server: Server) -> None:
        self.client = Client(server)
        super().__init__(self.client.id)
        self._dispatcher: Dispatcher = server.dispatcher
        self._outbox: Outbox = server.outbox
        self._done: bint = True  # no complete request is waiting
        self._reading: bint = True
        self._input_ended: bint = False
        self._backed_up: bint = False  # the socket takes no more
        self._turn_scheduled: bint = False
        self._held: bint = False  # the replies wait for the journal
        self._closed: bint = False
        self._request_limit: Py_ssize_t = 0  # on unread requests, transactions included

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport, self._write = transport, transport.write
        # Replies that must wait do so in our one buffer, not as an object each in the transport's.
        transport.set_write_buffer_limits(high=1, low=0)
        if refusal := self.client.server.gate.admit(self):
            self._closed = True
            self.client.reply.value(refusal)
            transport.write(self.client.reply.take())
            transport.close()

    def connection_lost(self, error: Exception | None) -> None:
        self._closed = self.client.closing = True
        self.client.unwatch()
        self.client.server.channels.forget(self.client)
        self.client.server.replication.forget(self.client)
        self.client.server.connections.pop(self.client.id, None)
        self._write = self.transport = None  # type: ignore[assignment]

    def get_buffer(self, size_hint: int) -> object:
        return _inbox

    def buffer_updated(self, size: Py_ssize_t) -> None:
        if self._closed:  # TLS still delivers what it has decrypted
            return
        self.client.stats.bytes_in += size
        try:
            self.client.parser.lend(cast(p_uchar, _storage) + INBOX_BYTES, size, INBOX_BYTES)
        except MemoryError:
            self._hang_up_with(ReplyError(errors.OUT_OF_MEMORY))
        self._serve(size == INBOX_BYTES)

    def eof_received(self) -> bool:
        self._input_ended = True
        if self._closed:
            return False
        self._serve(False)
        if self.transport.can_write_eof():
            return True  # the last replies may be still to come
        self.send()  # TLS cannot stay half open
        return False

    def pause_writing(self) -> None:
        self._backed_up = True

    def resume_writing(self) -> None:
        self._backed_up = False
        self._schedule_turn()

    def set_role(self, role: str) -> None:
        self.client.role = role
        self.apply_limits()

    def apply_limits(self) -> None:
        self._request_limit = self.client.server.settings.client_query_buffer_limit
        self.client.reply.limit = self.output_limit().hard or LARGEST_REPLY

    def output_limit(self) -> OutputLimit:
        limits = self.client.server.settings.client_output_buffer_limit
        return limits.get(self.client.role) or limits["normal"]

    def unsent(self) -> int:
        return self.client.reply.size + self.transport.get_write_buffer_size()

    def is_kept_waiting(self) -> bool:
        """Say whether the client's silence is the server's doing."""
        return self._held or self.client.blocked

    def push(self, data: bytes) -> None:
        """Send bytes that answer no request."""
        self.client.reply.append(cast(p_uchar, data), len(data))
        if self.client.reply.overflowed and not self._closed:
            self.drop_for_output()
        self.send()

    def unblock(self, reply: Value) -> None:
        self.client.reply.value(reply)
        self.client.blocked = False
        self._schedule_turn()

    def finish(self) -> None:
        """Hang up once the replies have left."""
        self.client.closing = True
        self.send()

    def is_jammed(self) -> bool:
        """Say whether the client has to read before anything more is taken from it."""
        return self._backed_up and not (self._reading or self._turn_scheduled or self.client.closing)

    def _serve(self, busy: bint) -> None:
        """Take a turn. `busy` says that the socket probably holds more, which must wait for the next one."""
        wants_another: bint = False
        self._outbox.begin_turn()
        try:
            self._run_requests()
            wants_another = not self._closed and self._pace(busy)
        finally:
            self._outbox.end_turn(self, wants_another)
        if wants_another:
            self._schedule_turn()

    def _reply_limit(self) -> Py_ssize_t:
        if self._held:  # or else a client that keeps writing would keep putting off its earlier replies
            return 0
        return REPLY_BACKLOG if self._backed_up and self.client.parser.trusted else REPLY_BATCH

    def _run_requests(self) -> None:
        client: Client = self.client
        try:
            try:
                self._done = self._dispatcher.run(client, self._reply_limit())
            finally:
                client.parser.keep()
        except ProtocolError as error:
            self._hang_up_with(error)
        except MemoryError:
            self._hang_up_with(ReplyError(errors.OUT_OF_MEMORY))
        if self._input_ended and (self._done or client.blocked):
            client.closing = True
        queued: Py_ssize_t = 0 if client.transaction is None else client.transaction.requests.size
        if client.parser.unread() + queued > self._request_limit:
            client.stats.query_overflows += 1
            self.drop("its requests outgrew client-query-buffer-limit")
        elif client.reply.overflowed:
            self.drop_for_output()

    def _pace(self, busy: bint) -> bint:
        """Decide whether to go on reading, and return whether to take another turn without waiting for anything."""
        client: Client = self.client
        stalled: bint = (self._backed_up or self._held) and client.reply.size >= self._reply_limit()
        if client.closing:
            self._read(False)
            return False
        if client.blocked or (stalled and not self._done):  # the next turn comes when the replies can leave
            backlog: Py_ssize_t = min(REQUEST_BACKLOG, self._request_limit // 2)
            self._read(client.parser.trusted and client.parser.unread() < backlog)
            return False
        self._read(self._done and not busy)
        return busy or not self._done

    def _hang_up_with(self, error: ReplyError) -> None:
        self.client.reply.value(error)
        self.client.closing = True

    def send(self) -> None:
        client: Client = self.client
        if self._held or self._backed_up or self._closed:
            return
        if client.journal.gates_replies and client.must_confirm > client.journal.confirmed:
            self._held = True
            client.journal.on_next_confirmation(self._release)
            return
        if client.reply.size:
            client.stats.bytes_out += client.reply.size
            try:
                self._write(client.reply.take())
            except MemoryError:
                self.drop("there is no memory for its replies")
        if client.closing:
            self.transport.close()

    def _read(self, wanted: bint) -> None:
        if wanted != self._reading and not self._input_ended:
            self._reading = wanted
            if wanted:
                self.transport.resume_reading()
            else:
                self.transport.pause_reading()

    def drop_for_output(self) -> None:
        self.client.stats.output_overflows += 1
        self.drop("its unsent replies outgrew client-output-buffer-limit, or the memory")

    def drop(self, reason: str) -> None:
        log.warning("Closing client %d: %s", self.client.id, reason)
        self.abort()

    def abort(self) -> None:
        """Hang up now, dropping any replies."""
        if not self._closed:
            self._closed = self.client.closing = True
            del self.client.server.connections[self.client.id]
            self.transport.abort()

    def _release(self) -> None:
        self._held = False
        self.send()
        if not self._done:
            self._schedule_turn()

    def _schedule_turn(self) -> None:
        if not self._turn_scheduled:
            self._turn_scheduled = True
            asyncio.get_running_loop().call_soon(self._take_turn)

    def _take_turn(self) -> None:
        self._turn_scheduled = False
        if not self._closed:
            self._serve(False)
