"""The record of slow commands: each one for SLOWLOG, and the worst of each second for LATENCY."""

from __future__ import annotations

import itertools
from collections import defaultdict, deque
from typing import TYPE_CHECKING, NamedTuple

from protocol.values import to_text
from server.config.settings import TABLE, canonical
from server.network.gate import address

if TYPE_CHECKING:
    from server.requests.client import Client
    from server.state import Server

MOST_ARGUMENTS = 32
LONGEST_ARGUMENT = 128
LATENCY_HISTORY = 160
NEVER = 1 << 62


class Entry(NamedTuple):
    id: int
    time: int
    microseconds: int
    arguments: list[bytes]
    client_address: str
    client_name: bytes


class Spikes:
    def __init__(self) -> None:
        self.history: deque[tuple[int, int]] = deque(maxlen=LATENCY_HISTORY)  # Unix time and milliseconds
        self.worst = 0

    def add(self, second: int, milliseconds: int) -> None:
        if self.history and self.history[-1][0] == second:
            milliseconds = max(milliseconds, self.history.pop()[1])
        self.history.append((second, milliseconds))
        self.worst = max(self.worst, milliseconds)


class SlowLog:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._ids = itertools.count()
        self.entries: deque[Entry] = deque()  # the newest first
        self.spikes: defaultdict[str, Spikes] = defaultdict(Spikes)  # by event
        server.settings.follow("slowlog-max-len", self._resize)
        server.settings.follow("slowlog-log-slower-than", self._set_thresholds)
        server.settings.follow("latency-monitor-threshold", self._set_thresholds)

    def note(self, client: Client, nanoseconds: int) -> None:
        """Take in the command that a client has just run."""
        assert client.command is not None
        flags, second = client.command.flags, client.clock.now // 1000
        if nanoseconds >= self._spike_from:
            self.spikes["fast-command" if "fast" in flags else "command"].add(second, nanoseconds // 1_000_000)
        if nanoseconds >= self._entry_from and "skip_slowlog" not in flags:
            connection = self._server.connections.get(client.id)
            arguments = _redact(client.command.name, _abridge(client))
            origin = address(connection) if connection else ""
            self.entries.appendleft(Entry(next(self._ids), second, nanoseconds // 1000, arguments, origin, client.name))

    def _resize(self, length: int) -> None:
        self.entries = deque(itertools.islice(self.entries, length), length)

    def _set_thresholds(self, _: int) -> None:
        settings = self._server.settings
        self._entry_from = settings.slowlog_log_slower_than * 1000 if settings.slowlog_log_slower_than >= 0 else NEVER
        self._spike_from = settings.latency_monitor_threshold * 1_000_000 or NEVER
        self._server.dispatcher.slow_nanoseconds = min(self._entry_from, self._spike_from, NEVER)


def _abridge(client: Client) -> list[bytes]:
    shown = client.argc if client.argc <= MOST_ARGUMENTS else MOST_ARGUMENTS - 1
    if client.command and client.command.name in ("pfadd", "hll.addhash"):
        shown = 2  # the elements identify users, and are kept nowhere
    excerpts = (client.excerpt(position, LONGEST_ARGUMENT) for position in range(shown))
    arguments = [b"%s... (%d more bytes)" % (start, rest) if rest else start for start, rest in excerpts]
    return arguments if shown == client.argc else [*arguments, b"... (%d more arguments)" % (client.argc - shown)]


def _redact(command: str, arguments: list[bytes]) -> list[bytes]:
    hidden: set[int] = set()
    for at, word in enumerate(canonical(to_text(argument)) for argument in arguments):
        if command == "auth":
            hidden.add(at + 1)
        elif command == "hello" and word == "auth":
            hidden |= {at + 1, at + 2}
        elif command == "config|set" and word in TABLE and TABLE[word].secret:
            hidden.add(at + 1)
    return [b"(redacted)" if at in hidden else argument for at, argument in enumerate(arguments)]
