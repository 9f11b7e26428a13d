"""Who is let in: the number of clients, protected mode, and the password."""

from __future__ import annotations

import hashlib
import hmac
import logging
import resource
from contextlib import suppress
from typing import TYPE_CHECKING

from protocol.values import ReplyError, to_bytes
from server.network.listeners import spell

if TYPE_CHECKING:
    from server.network.connection import Connection
    from server.requests.client import Client
    from server.state import Server

log = logging.getLogger(__name__)

RESERVED_FILES = 64  # for the listeners, the data files and the metrics
PROTECTED = (
    "DENIED The server is in protected mode: it has no password, so it accepts connections from its own host only. "
    "Set requirepass or, if the network is trusted, protected-mode no."
)


class Gate:
    def __init__(self, server: Server) -> None:
        self._server, settings = server, server.settings
        if (room := _room_for(settings.maxclients)) < settings.maxclients:
            log.warning("The limit on open files leaves room for only %d clients, so that is maxclients", room)
            settings.change("maxclients", room)
        settings.follow("maxclients", self._check_room)
        settings.follow("requirepass", self._set_password)
        settings.follow("client-query-buffer-limit", self._apply_limits)
        settings.follow("client-output-buffer-limit", self._apply_limits)

    def admit(self, connection: Connection) -> ReplyError | None:
        """Enrol a new connection, or return the reason for turning it away."""
        server, settings = self._server, self._server.settings
        if len(server.connections) >= settings.maxclients:
            refusal = "ERR max number of clients reached"
        elif settings.protected_mode and not settings.requirepass and not _is_local(connection):
            refusal = PROTECTED
        else:
            server.stats.connections += 1
            server.connections[connection.client.id] = connection
            connection.client.parser.trusted = not settings.requirepass
            connection.apply_limits()
            return None
        server.stats.rejected_connections += 1
        return ReplyError(refusal)

    def authenticate(self, client: Client, user: bytes, password: bytes) -> None:
        # Digests are compared, so that the time taken does not tell the password's length either.
        right = hmac.compare_digest(hashlib.sha256(password).digest(), self._digest)
        if user != b"default" or (self._server.settings.requirepass and not right):
            client.stats.failed_auths += 1
            raise ReplyError("WRONGPASS invalid username-password pair or user is disabled.")
        client.parser.trusted = True

    def _check_room(self, clients: int) -> None:
        if (room := _room_for(clients)) < clients:
            raise ValueError(
                f"The operating system is not able to handle the specified number of clients, try with {room}"
            )

    def _set_password(self, password: str) -> None:
        self._digest = hashlib.sha256(to_bytes(password)).digest()
        if not password:
            for connection in self._server.connections.values():
                connection.client.parser.trusted = True

    def _apply_limits(self, _: object) -> None:
        for connection in self._server.connections.values():
            connection.apply_limits()


def address(connection: Connection, end: str = "peername") -> str:
    """Spell the client's end of a connection or, as "sockname", ours."""
    found = connection.transport.get_extra_info(end)
    return spell(found) if isinstance(found, tuple) else f"{connection.transport.get_extra_info('sockname')}:0"


def _is_local(connection: Connection) -> bool:
    peer = connection.transport.get_extra_info("peername")
    if isinstance(peer, tuple):
        return bool(peer[0] == "::1" or peer[0].startswith("127."))
    return not isinstance(connection.transport.get_extra_info("sockname"), tuple | None)  # a Unix socket


def _room_for(clients: int) -> int:
    """Raise the limit on open files as far as needed or allowed, and return how many of the clients fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = clients + RESERVED_FILES if hard == resource.RLIM_INFINITY else min(clients + RESERVED_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < clients + RESERVED_FILES:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
            soft = wanted
        return max(soft - RESERVED_FILES, 1)
    return clients
