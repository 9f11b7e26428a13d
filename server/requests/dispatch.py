"""From a parsed request to its command: look it up, check it, and queue it or call it."""

from __future__ import annotations

from collections.abc import Iterable

import cython
from cython import Py_ssize_t, bint, cast, declare, longlong, p_uchar

from hll.kernel import memory
from protocol.parser import Parser
from protocol.values import ReplyError
from server import errors
from server.catalogue.command import Command
from server.cluster.router import Router
from server.requests import refusals
from server.requests.client import Client, Transaction
from server.requests.names import Names

if not cython.compiled:
    from protocol.types import Slice
    from server.keyspace.clock import nanoseconds
    from server.requests.lookahead import look_ahead

TURN_NANOSECONDS = declare(cython.const[longlong], 1_000_000)  # how long one client may keep the others waiting

# Reading the clock twice costs as much as a brief command. Only one in so many of those is timed, and it
# stands for the rest.
SAMPLING = declare(cython.const[Py_ssize_t], 32)
BRIEF_BYTES = declare(cython.const[Py_ssize_t], 512)
BRIEF_NANOSECONDS = declare(cython.const[longlong], 1_000_000)  # a slow log that wants less has every command timed

# How far a request has come, which tells what an exception means.
PARSING = declare(cython.const[Py_ssize_t], 0)
ADMITTING = declare(cython.const[Py_ssize_t], 1)
CALLING = declare(cython.const[Py_ssize_t], 2)
FINISHING = declare(cython.const[Py_ssize_t], 3)


class Dispatcher:
    def __init__(self, commands: Iterable[Command]) -> None:
        self._names = Names(commands)
        self.write_refusals: dict[str, str] = {}  # the errors that writes get for now, by who asked for that
        self._turn_ends: longlong = 0
        self._turn_over: bint = False
        self._reply_limit: Py_ssize_t = 0
        self._executing: bint = False
        self.slow_nanoseconds: longlong = 1 << 62  # a command that takes this long is shown to the slow log
        self.memory_limit: Py_ssize_t = 0
        self.router: Router | None = None  # in a cluster

    def run(self, client: Client, reply_limit: Py_ssize_t) -> bint:
        """Run a client's requests until they are done, its turn is over, or its replies reach a size.

        Return whether they are done. Bytes that are not RESP raise a ProtocolError.
        """
        self._turn_ends, self._turn_over, self._reply_limit = 0, False, reply_limit
        client.clock.tick()
        client.clock.replaying = client.replaying
        client.last_active = client.clock.now
        try:
            return self._work_through(client, client.parser)
        finally:
            client.clock.replaying = False

    def execute(self, client: Client, transaction: Transaction) -> None:
        """Run a transaction's requests, as one piece in time and in the journal."""
        parser: Parser = Parser()
        parser.make_room(transaction.most_arguments)  # now, and not halfway through
        parser.lend(transaction.requests.data, transaction.requests.size, 0)
        calling: Command | None = client.command
        args, argc = client.args, client.argc
        client.reply.array(transaction.length)
        client.journal.open_transaction()
        self._executing = True
        try:
            self._work_through(client, parser)
        finally:
            self._executing = False
            client.journal.close_transaction()
            client.command, client.args, client.argc = calling, args, argc
            if transaction.writes:
                client.must_confirm = client.journal.offset()

    def _work_through(self, client: Client, parser: Parser) -> bint:
        stage: Py_ssize_t = PARSING
        started: longlong = 0
        while True:
            try:  # around the loop, because entering a try costs a tenth of a small command
                while self._executing or not self._must_pause(client):
                    stage = PARSING
                    if not parser.advance():
                        return True
                    stage = ADMITTING
                    command: Command = self._admit(client, parser)
                    if client.transaction is not None and not command.never_queued:
                        _queue(client, command, parser.request)
                        continue
                    stage = CALLING
                    weight: Py_ssize_t = self._weight(command, client.argc, parser.request.size)
                    started = nanoseconds() if weight else 0
                    _call(client, command, parser.request.size)
                    stage = FINISHING
                    self._finish(client, command, weight, started)
                return parser.unread() == 0
            except Exception as error:
                if stage == CALLING:
                    command.failed += 1
                    refusals.fail(client, error)
                    self._finish(client, command, weight, started)
                elif stage == ADMITTING and isinstance(error, ReplyError):
                    refusals.refuse(client, error)
                else:
                    raise

    def _must_pause(self, client: Client) -> bint:
        if self._turn_over | client.closing | client.blocked | client.reply.overflowed:
            return True
        return client.reply.size >= self._reply_limit

    def _admit(self, client: Client, parser: Parser) -> Command:
        """Make the parser's request the client's, and return its command, or raise the reason why it may not run."""
        if parser.taken == 1 and parser.ready > 1 and client.transaction is None:
            look_ahead(parser, client.database.table)
        client.args, client.argc, client.first_hash = parser.args, parser.argc, parser.batch[parser.taken - 1].note
        command: Command | None = self._names.find(client.args[0])
        client.command = command
        if command is None:
            raise refusals.unknown(client, *client.arguments(0))
        if command.subcommands and client.argc > 1:
            command = _subcommand(client, command)
        if client.argc != command.arity and not 0 < -command.arity <= client.argc:
            raise errors.wrong_arity(command.name)
        if not client.parser.trusted or client.channels or command.not_in_transactions:
            refusals.check_state(client, command)
        if self.router is not None and not (client.replaying or self._executing):
            self.router.admit(client, command)
        if self.write_refusals and _writes(client, command) and not client.replaying:
            raise ReplyError(next(iter(self.write_refusals.values())))
        if self.memory_limit and memory.used() > self.memory_limit and not (client.replaying or self._executing):
            refusals.check_memory(client, command)
        return command

    def _weight(self, command: Command, argc: Py_ssize_t, size: Py_ssize_t) -> Py_ssize_t:
        """Return how many calls this one's duration will stand for, which is 0 if it is not to be timed."""
        brief: bint = command.in_kernel and size <= BRIEF_BYTES and not (command.slow_with_many_keys and argc > 2)
        if not brief or self.slow_nanoseconds < BRIEF_NANOSECONDS:
            return 1
        return SAMPLING if command.calls & (SAMPLING - 1) == SAMPLING - 1 else 0

    def _finish(self, client: Client, command: Command, weight: Py_ssize_t, started: longlong) -> None:
        command.calls += 1
        client.stats.commands += 1
        if command.writes:
            # Even a write that changed nothing waits, because what made it needless may not be durable yet.
            client.must_confirm = client.journal.offset()
        if weight:
            self._time(client, command, weight, started)

    def _time(self, client: Client, command: Command, weight: Py_ssize_t, started: longlong) -> None:
        ended: longlong = nanoseconds()
        command.nanoseconds += weight * (ended - started)
        if ended - started >= self.slow_nanoseconds and not client.replaying:
            client.server.slowlog.note(client, ended - started)
        self._turn_ends = self._turn_ends or started + TURN_NANOSECONDS
        self._turn_over = ended > self._turn_ends


def _subcommand(client: Client, container: Command) -> Command:
    client.command = command = container.subcommands.get(client.argument(1).lower())
    if command is None:
        raise errors.unknown_subcommand(container.name, client.argument(1))
    return command


def _queue(client: Client, command: Command, request: Slice) -> None:
    transaction: Transaction | None = client.transaction
    assert transaction is not None
    transaction.requests.append(request.data, request.size)
    if transaction.requests.overflowed:
        raise ReplyError(errors.OUT_OF_MEMORY)
    transaction.length += 1
    transaction.most_arguments = max(transaction.most_arguments, client.argc)
    transaction.writes |= command.writes
    transaction.grows |= command.grows
    client.reply.append(cast(p_uchar, b"+QUEUED\r\n"), 9)


def _call(client: Client, command: Command, size: Py_ssize_t) -> None:
    if command.writes:
        # At most, the keys expire, one is made anew, and the request is recorded with longer arguments.
        client.journal.reserve(3 * size + 32 * client.argc)
    if command.in_kernel:
        command.handler(client)
    else:
        _call_ordinary(client, command)


def _call_ordinary(client: Client, command: Command) -> None:
    arguments: list[object] = [client]
    position: Py_ssize_t
    for position in range(command.name_words, client.argc):
        arguments.append(client.argument(position))
    client.reply.value(command.handler(*arguments))


def _writes(client: Client, command: Command) -> bint:
    return command.writes or (command.name == "exec" and client.transaction is not None and client.transaction.writes)
