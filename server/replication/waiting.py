"""The clients that WAIT for replicas."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from typing import TYPE_CHECKING

from protocol.values import Value
from server.requests.client import Client

if TYPE_CHECKING:
    from server.state import Server


@dataclass
class Wait:
    offset: int
    replicas: int
    timer: asyncio.TimerHandle | None


class Waiting:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._waits: dict[Client, Wait] = {}
        self._asking = False

    def __len__(self) -> int:
        return len(self._waits)

    def count(self, offset: int) -> int:
        """Return how many replicas have acknowledged an offset."""
        replicas = self._server.replication.replicas
        return sum(replica.state == "online" and replica.acknowledged >= offset for replica in replicas)

    def block(self, client: Client, offset: int, replicas: int, milliseconds: int) -> None:
        loop = asyncio.get_running_loop()
        timer = None
        if milliseconds:
            timer = loop.call_later(milliseconds / 1000, lambda: self._answer(client, self.count(offset)))
        self._waits[client] = Wait(offset, replicas, timer)
        client.blocked = True
        if not self._asking:  # one question covers every client of this round
            self._asking = True
            loop.call_soon(self._ask)

    def review(self) -> None:
        for client, wait in list(self._waits.items()):
            if (reached := self.count(wait.offset)) >= wait.replicas:
                self._answer(client, reached)

    def answer_all(self, reply: Value) -> None:
        for client in list(self._waits):
            self._answer(client, reply)

    def forget(self, client: Client) -> None:
        if (wait := self._waits.pop(client, None)) and wait.timer:
            wait.timer.cancel()

    def _ask(self) -> None:
        self._asking = False
        self._server.replication.tell_replicas(b"REPLCONF", b"GETACK", b"*")

    def _answer(self, client: Client, reply: Value) -> None:
        self.forget(client)
        if connection := self._server.connections.get(client.id):
            connection.unblock(reply)
