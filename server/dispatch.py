"""From a parsed request to its command: look it up, check it, and queue it or call it."""

from __future__ import annotations

import logging
from collections.abc import Iterable

import cython
from cython import Py_ssize_t, bint, cast, declare, longlong, p_uchar, uchar

from hll.errors import CorruptSketchError, NotASketchError, SketchError
from hll.kernel import memory
from protocol.parser import Parser
from protocol.values import ReplyError
from server import errors
from server.client import Client, Transaction
from server.cluster.router import Router, RoutingError
from server.command import Command

if not cython.compiled:
    from protocol.types import Slice
    from server.clock import nanoseconds
    from server.lookahead import look_ahead

log = logging.getLogger(__name__)

PLACES = declare(cython.const[Py_ssize_t], 1024)
TURN_NANOSECONDS = declare(cython.const[longlong], 1_000_000)  # how long one client may keep the others waiting

# Reading the clock twice costs as much as a small kernel command. Only one in so many of those is timed, and it
# stands for the rest.
SAMPLING = declare(cython.const[Py_ssize_t], 32)
SMALL_REQUEST = declare(cython.const[Py_ssize_t], 128)
SMALL_NANOSECONDS = declare(cython.const[longlong], 1_000_000)  # a slow log that wants less has every command timed

# A web page can make a browser post commands to this port. One of these words then comes before them.
HTTP_WORDS = (b"post", b"host:")

# In RESP2, other commands' replies could not be told from messages.
ALLOWED_TO_SUBSCRIBERS = {"subscribe", "unsubscribe", "ping", "quit", "reset"}


class Dispatcher:
    def __init__(self, commands: Iterable[Command]) -> None:
        self._commands: list[Command | None] = [None] * PLACES
        self.write_refusals: dict[str, str] = {}  # the errors that writes get for now, by who asked for that
        self._turn_ends: longlong = 0
        self._turn_over: bint = False
        self._executing: bint = False
        self.slow_nanoseconds: longlong = 1 << 62  # a command that takes this long is shown to the slow log
        self.memory_limit: Py_ssize_t = 0
        self.router: Router | None = None  # in a cluster
        command: Command
        for command in commands:
            at: Py_ssize_t = _place(Slice(cast(p_uchar, command.spelling), len(command.spelling)))
            while self._commands[at] is not None:
                at = (at + 1) % PLACES
            self._commands[at] = command

    def run(self, client: Client, reply_limit: Py_ssize_t) -> bint:
        """Run a client's requests until they are done, its turn is over, or its replies reach a size.

        Return whether they are done. Bytes that are not RESP raise a ProtocolError.
        """
        parser: Parser = client.parser
        self._turn_ends, self._turn_over = 0, False
        client.clock.tick()
        client.clock.replaying = client.replaying
        client.last_active = client.clock.now
        try:
            while not (self._turn_over or client.closing or client.blocked or client.reply.overflowed):
                if client.reply.size >= reply_limit:
                    break
                if not parser.advance():
                    return True
                self._handle(client, parser)
            return parser.unread() == 0
        finally:
            client.clock.replaying = False

    def execute(self, client: Client, transaction: Transaction) -> None:
        """Run a transaction's requests, as one piece in time and in the journal."""
        parser: Parser = Parser()
        parser.lend(transaction.requests.data, transaction.requests.size, 0)
        calling: Command | None = client.command
        args, argc = client.args, client.argc
        client.reply.array(transaction.length)
        client.journal.open_transaction()
        self._executing = True
        try:
            while parser.advance():
                self._handle(client, parser)
        finally:
            self._executing = False
            client.journal.close_transaction()
            client.command, client.args, client.argc = calling, args, argc
            if transaction.writes:
                client.must_confirm = client.journal.offset()

    def _handle(self, client: Client, parser: Parser) -> None:
        if parser.taken == 1 and parser.ready > 1 and client.transaction is None:
            look_ahead(parser, client.database.table)
        client.args, client.argc, client.first_hash = parser.args, parser.argc, parser.batch[parser.taken - 1].note
        try:
            command: Command = self._resolve(client)
        except ReplyError as error:
            self._refuse(client, error)
            return
        if client.transaction is not None and not command.never_queued:
            self._queue(client, command, parser.request)
        else:
            self._call(client, command, parser.request.size)

    def _resolve(self, client: Client) -> Command:
        """Return the request's command, or raise the reason why it may not run."""
        command: Command | None = None if client.command is None else client.command.follower
        if command is None or not _spells(client.args[0], command.spelling):
            command = self._look_up(client.args[0])
            if client.command is not None:
                client.command.follower = command
        client.command = command
        if command is None:
            if client.args[0].size <= 5 and client.argument(0).lower() in HTTP_WORDS and not client.replaying:
                client.server.connections[client.id].drop("it sent an HTTP request, as a hostile web page would")
            raise errors.unknown_command(*client.arguments(0))
        if command.subcommands and client.argc > 1:
            container: str = command.name
            client.command = command = command.subcommands.get(client.argument(1).lower())
            if command is None:
                raise errors.unknown_subcommand(container, client.argument(1))
        if client.argc != command.arity and not 0 < -command.arity <= client.argc:
            raise errors.wrong_arity(command.name)
        if not client.parser.trusted and "no_auth" not in command.flags:
            raise ReplyError("NOAUTH Authentication required.")
        if client.channels and client.reply.protocol == 2 and command.name not in ALLOWED_TO_SUBSCRIBERS:
            raise ReplyError(
                f"ERR Can't execute '{command.name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "
                "are allowed in this context"
            )
        if command.not_in_transactions and client.transaction is not None:
            raise ReplyError("ERR Command not allowed inside a transaction")
        if self.router is not None and not (client.replaying or self._executing):
            self.router.admit(client, command)
        if self.write_refusals and _writes(client, command) and not client.replaying:
            raise ReplyError(next(iter(self.write_refusals.values())))
        if self.memory_limit and memory.used() > self.memory_limit:
            self._make_room(client, command)
        return command

    def _make_room(self, client: Client, command: Command) -> None:
        """Evict for a command that may take more memory, or refuse it. A transaction is judged once, as a whole."""
        if client.replaying or self._executing:
            return
        transaction: Transaction | None = client.transaction
        grows: bint = "denyoom" in command.flags
        if transaction is not None and command.name == "exec":
            grows = transaction.grows
        if grows and not client.server.evictor.make_room():
            raise ReplyError("OOM command not allowed when used memory > 'maxmemory'.")
        if not client.server.headroom.is_left() and grows:
            raise ReplyError(errors.OUT_OF_MEMORY)

    def _look_up(self, name: Slice) -> Command | None:
        at: Py_ssize_t = _place(name)
        while True:
            command: Command | None = self._commands[at]
            if command is None or _spells(name, command.spelling):
                return command
            at = (at + 1) % PLACES

    def _queue(self, client: Client, command: Command, request: Slice) -> None:
        transaction: Transaction | None = client.transaction
        assert transaction is not None
        transaction.requests.append(request.data, request.size)
        if transaction.requests.overflowed:
            self._refuse(client, ReplyError(errors.OUT_OF_MEMORY))
            return
        transaction.length += 1
        transaction.writes |= command.writes
        transaction.grows = transaction.grows or (command.writes and "denyoom" in command.flags)
        client.reply.append(cast(p_uchar, b"+QUEUED\r\n"), 9)

    def _call(self, client: Client, command: Command, size: Py_ssize_t) -> None:
        weight: Py_ssize_t = 1
        small: bint = command.in_kernel and size <= SMALL_REQUEST and client.argc <= 3
        if small and self.slow_nanoseconds >= SMALL_NANOSECONDS:
            weight = 0 if command.calls % SAMPLING != SAMPLING - 1 else SAMPLING
        started: longlong = nanoseconds() if weight else 0
        try:
            assert command.handler is not None
            if command.writes:
                # At most, the keys expire, one is made anew, and the request is recorded with longer arguments.
                client.journal.reserve(3 * size + 32 * client.argc)
            if command.in_kernel:
                command.handler(client)
            else:
                client.reply.value(command.handler(client, *client.arguments(command.name_words)))
        except Exception as error:
            command.failed += 1
            self._fail(client, error)
        command.calls += 1
        client.stats.commands += 1
        if command.writes:
            # Even a write that changed nothing waits, because what made it needless may not be durable yet.
            client.must_confirm = client.journal.offset()
        if weight:
            ended: longlong = nanoseconds()
            command.nanoseconds += weight * (ended - started)
            if ended - started >= self.slow_nanoseconds and not client.replaying:
                client.server.slowlog.note(client, ended - started)
            self._turn_ends = self._turn_ends or started + TURN_NANOSECONDS
            self._turn_over = ended > self._turn_ends

    def _refuse(self, client: Client, error: ReplyError) -> None:
        if client.command is not None:
            client.command.rejected += 1
            if client.command.name == "exec":
                client.transaction = None
                client.unwatch()
                if not isinstance(error, RoutingError):
                    error = ReplyError(f"EXECABORT Transaction discarded because of: {str(error).removeprefix('ERR ')}")
        if client.transaction is not None:
            client.transaction.doomed = True
        self._fail(client, error)

    def _fail(self, client: Client, error: Exception) -> None:
        if isinstance(error, NotASketchError):
            error = ReplyError(errors.NOT_A_SKETCH)
        elif isinstance(error, CorruptSketchError):
            error = ReplyError(errors.CORRUPT_SKETCH)
        elif isinstance(error, SketchError):
            error = ReplyError(f"ERR {error}")
        elif isinstance(error, MemoryError):
            error = ReplyError(errors.OUT_OF_MEMORY)
        elif not isinstance(error, ReplyError):
            log.error("A command failed unexpectedly", exc_info=error)
            error = ReplyError("ERR internal error; see the server's log")
        if client.replaying:
            raise error
        client.stats.errors[str(error).partition(" ")[0]] += 1
        client.reply.value(error)


def _writes(client: Client, command: Command) -> bint:
    return command.writes or (command.name == "exec" and client.transaction is not None and client.transaction.writes)


def _place(name: Slice) -> Py_ssize_t:
    """Hash a name, in any letter case, by its length and three of its letters."""
    if name.size == 0:
        return 0
    letters: Py_ssize_t = (
        (name.data[0] & 31) * 961 + (name.data[name.size // 2] & 31) * 31 + (name.data[name.size - 1] & 31)
    )
    return (letters * 7 + name.size) % PLACES


def _spells(name: Slice, spelling: bytes) -> bint:
    if name.size != len(spelling):
        return False
    letters: p_uchar = cast(p_uchar, spelling)
    at: Py_ssize_t
    for at in range(name.size):
        case_bit: uchar = letters[at] & letters[at] >> 1 & 32  # set for a to z, but not for punctuation
        if name.data[at] | case_bit != letters[at]:
            return False
    return True
