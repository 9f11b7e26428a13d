"""Publish and subscribe, through which Sentinels find each other."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from protocol.values import Push
from protocol.writer import encode
from server.requests.client import Client

if TYPE_CHECKING:
    from server.network.connection import Connection


class Channels:
    def __init__(self, connections: dict[int, Connection]) -> None:
        self._connections = connections
        self.listeners: dict[bytes, set[Client]] = {}

    def subscribe(self, client: Client, channel: bytes) -> None:
        self.listeners.setdefault(channel, set()).add(client)
        client.channels[channel] = None
        self._set_role(client, "pubsub")

    def unsubscribe(self, client: Client, channel: bytes) -> None:
        if channel in client.channels:
            del client.channels[channel]
            self.listeners[channel].remove(client)
            if not self.listeners[channel]:
                del self.listeners[channel]
            if not client.channels:
                self._set_role(client, "normal")

    def forget(self, client: Client) -> None:
        for channel in list(client.channels):
            self.unsubscribe(client, channel)

    def publish(self, publisher: Client, channel: bytes, message: bytes) -> int:
        listeners = list(self.listeners.get(channel, ()))
        for client in listeners:
            if connection := self._connections.get(client.id):
                data = encode(Push((b"message", channel, message)), client.reply.protocol)
                if client is publisher:  # its own reply may be half written
                    asyncio.get_running_loop().call_soon(connection.push, data)
                else:
                    connection.push(data)
        return len(listeners)

    def _set_role(self, client: Client, role: str) -> None:
        if (connection := self._connections.get(client.id)) and client.role != "replica":
            connection.set_role(role)
