"""What the server knows of one client. It needs no socket: a connection drives one, and so does a replay."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

import cython
from cython import NULL, Py_ssize_t, address, bint, cast, declare, longlong, p_char, p_uchar, pointer
from cython.cimports.libc.string import strlen

from protocol import integers
from protocol.buffer import Buffer
from protocol.parser import Parser
from protocol.values import ReplyError
from protocol.writer import Writer
from server import errors
from server.catalogue.command import Command
from server.keyspace.database import Database

if TYPE_CHECKING:
    from server.state import Server
if not cython.compiled:
    from protocol.types import Slice
    from server.keyspace.table import key_of
    from server.keyspace.types import Key

_ids = itertools.count(1)


class Transaction:
    """The requests since MULTI, as the bytes in which they came."""

    def __init__(self, offset: int) -> None:
        self.offset = offset  # of the MULTI, among the client's bytes
        self.requests = Buffer()
        self.length: Py_ssize_t = 0
        self.most_arguments: Py_ssize_t = 0  # of any one request
        self.writes: bint = False
        self.grows: bint = False  # one of the requests may take more memory
        self.doomed: bint = False  # one of the requests was refused
        self.slot: Py_ssize_t = -1  # in a cluster, the one that the requests' keys share; negative for none or several


class Client:
    def __init__(self, server: Server, replaying: bool = False) -> None:
        """A replaying client repeats a journal's commands: no key expires under it, and its errors are raised."""
        self.server = server
        self.clock, self.journal, self.stats = server.clock, server.journal, server.stats

        self.id = next(_ids)
        self.name = self.library_name = self.library_version = b""
        self.database: Database = server.keyspace.databases[0]
        self.role = "normal"  # or pubsub, replica or master
        self.created = self.last_active = self.clock.now
        self.replaying = replaying
        self.closing: bint = False  # hang up once the replies have left
        self.blocked: bint = False  # a reply comes later, and the requests behind it must wait
        self.channels: dict[bytes, None] = {}  # in the order of subscription
        self.accepts_replica: bint = False  # it has sent READONLY to a cluster's node

        self.parser = Parser()
        self.reply = Writer()
        self.command: Command | None = None
        self.args: pointer[Slice] = NULL
        self.argc: Py_ssize_t = 0
        self.first_hash: cython.ulonglong = 0  # of the first argument, if it is known already
        self.must_confirm: longlong = 0  # how far the journal must be durable before the replies may leave

        self.transaction: Transaction | None = None
        self.watched: set[tuple[int, bytes]] = set()
        self.watch_broken: bint = False

    def key(self, position: Py_ssize_t) -> Key:
        if position == 1 and self.first_hash:
            return Key(self.args[1].data, self.args[1].size, self.first_hash)
        return key_of(self.args[position])

    def argument(self, position: Py_ssize_t) -> bytes:
        return self.args[position].data[: self.args[position].size]

    def option(self, position: Py_ssize_t) -> bytes:
        """Return an argument in capitals, or nothing if it is too long for an option's name."""
        given: Slice = self.args[position]
        capitals = declare("unsigned char[16]")
        size: Py_ssize_t = given.size if given.size <= 16 else 0
        at: Py_ssize_t
        for at in range(size):
            capitals[at] = given.data[at] - 32 * (ord("a") <= given.data[at] <= ord("z"))
        return capitals[:size]

    def arguments(self, first: Py_ssize_t) -> list[bytes]:
        return [self.argument(position) for position in range(first, self.argc)]

    def excerpt(self, position: Py_ssize_t, longest: Py_ssize_t) -> tuple[bytes, int]:
        """Return the start of an argument of the running command, and the size of the rest."""
        if not 0 <= position < self.argc or longest < 0:
            raise IndexError(position)
        shown: Py_ssize_t = min(self.args[position].size, longest)
        return self.args[position].data[:shown], self.args[position].size - shown

    def integer(self, position: Py_ssize_t) -> Py_ssize_t:
        number: longlong = 0
        if not integers.read(self.args[position], address(number)):
            raise ReplyError(errors.NOT_AN_INTEGER)
        return number

    def record(self, *args: bytes) -> None:
        """Put a command that has this one's effect in the journal."""
        self.journal.record(self.database.number, *args)

    def record_request(self) -> None:
        """Put this very command in the journal."""
        position: Py_ssize_t
        if self.journal.begin(self.database.number, self.argc):
            for position in range(self.argc):
                self.record_argument(position)

    def record_start(self, name: p_char, argc: Py_ssize_t) -> bint:
        """Start a command in the journal. If this returns True, the caller must write the other arguments."""
        if not self.journal.begin(self.database.number, argc):
            return False
        self.journal.stream.bulk(cast(p_uchar, name), strlen(name))
        return True

    def record_argument(self, position: Py_ssize_t) -> None:
        self.journal.stream.bulk(self.args[position].data, self.args[position].size)

    def watch(self, name: bytes) -> None:
        self.database.describe(name)  # a key that has already expired goes now, and not as a change
        self.database.watchers.setdefault(name, set()).add(self.break_watch)
        self.watched.add((self.database.number, name))

    def break_watch(self) -> None:
        self.watch_broken = True

    def unwatch(self) -> bool:
        """Stop watching, and say whether every watched key is as it was."""
        for number, name in self.watched:
            database = self.server.keyspace.databases[number]
            database.describe(name)  # a key that has expired since goes now, as a change
            database.watchers[name].remove(self.break_watch)
            if not database.watchers[name]:
                del database.watchers[name]
        self.watched.clear()
        unchanged, self.watch_broken = not self.watch_broken, False
        return unchanged
