"""The commands that look at other connections, and close them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from protocol.values import OK, ReplyError, Value, Verbatim, to_bytes, to_text
from server import errors
from server.commands.arguments import Options, integer
from server.commands.registry import command
from server.monitoring.gauges import CONNECTION_BYTES
from server.network.gate import address
from server.requests.client import Client

if TYPE_CHECKING:
    from server.network.connection import Connection

FLAGS = "admin noscript loading stale"
ROLE_FLAGS = {"normal": "", "replica": "S", "master": "M", "pubsub": "P"}


@command("CLIENT INFO", "noscript loading stale")
def client_info(client: Client) -> Value:
    """Describe this connection."""
    return Verbatim(_describe(client.server.connections[client.id]))


@command("CLIENT LIST [TYPE <NORMAL|MASTER|REPLICA|PUBSUB>] [ID client-id [client-id ...]]", FLAGS)
def client_list(client: Client, *arguments: bytes) -> Value:
    """Describe the connections, one to a line."""
    connections = client.server.connections
    option = arguments[0].upper() if arguments else None
    if option is None:
        chosen = list(connections.values())
    elif option == b"TYPE" and len(arguments) == 2:
        role = _role(arguments[1])
        chosen = [connection for connection in connections.values() if connection.client.role == role]
    elif option == b"ID" and len(arguments) > 1:
        ids = [integer(argument, "ERR Invalid client ID") for argument in arguments[1:]]
        chosen = [connections[client_id] for client_id in ids if client_id in connections]
    else:
        raise ReplyError(errors.SYNTAX)
    return Verbatim("".join(map(_describe, chosen)))


@command(
    "CLIENT KILL [ip:port] [ID client-id] [TYPE <NORMAL|MASTER|REPLICA|PUBSUB>] [USER username] [ADDR ip:port] "
    "[LADDR ip:port] [SKIPME <YES|NO>] [MAXAGE seconds]",
    FLAGS,
    arity=-3,
)
def client_kill(client: Client, *arguments: bytes) -> Value:
    """Close the connections that match every filter, and return how many there were."""
    if len(arguments) == 1:
        if not client_kill(client, b"ADDR", *arguments, b"SKIPME", b"NO"):
            raise ReplyError("ERR No such client")
        return OK
    options = Options(arguments)
    tests = {option: _test(client, option, options.value()) for option in options}
    tests.setdefault(b"SKIPME", _test(client, b"SKIPME", b"YES"))
    if [argument.upper() for argument in arguments] == [b"TYPE", b"MASTER"]:  # the link is no client's connection
        return bool(client.server.replication.link and client.server.replication.link.cut())
    doomed = [each for each in client.server.connections.values() if all(test(each) for test in tests.values())]
    for connection in doomed:
        if connection.client is client:
            client.closing = True  # once this reply has left
        else:
            connection.abort()
    return len(doomed)


def _test(caller: Client, option: bytes, value: bytes) -> Callable[[Connection], bool]:
    match option:
        case b"ID":
            if (wanted := integer(value, complaint := "ERR client-id should be greater than 0")) < 1:
                raise ReplyError(complaint)
            return lambda connection: connection.client.id == wanted
        case b"MAXAGE":
            if (age := integer(value, "ERR maxage is not an integer or out of range")) < 1:
                raise ReplyError("ERR maxage should be greater than 0")
            return lambda connection: caller.clock.now - connection.client.created >= 1000 * age
        case b"TYPE":
            role = _role(value)
            return lambda connection: connection.client.role == role
        case b"ADDR" | b"LADDR":
            end = "peername" if option == b"ADDR" else "sockname"
            return lambda connection: to_bytes(address(connection, end)) == value
        case b"USER":
            if value != b"default":
                raise ReplyError(f"ERR No such user '{errors.quote(value)}'")
            return lambda connection: True
        case b"SKIPME" if value.upper() in (b"YES", b"NO"):
            return lambda connection: connection.client is not caller or value.upper() == b"NO"
    raise ReplyError(errors.SYNTAX)


def _role(name: bytes) -> str:
    role = to_text(name).lower().replace("slave", "replica")
    if role not in ROLE_FLAGS:
        raise ReplyError(f"ERR Unknown client type '{errors.quote(name)}'")
    return role


def _describe(connection: Connection) -> str:
    client, transaction = connection.client, connection.client.transaction
    queued = transaction.requests.size if transaction else 0
    unread, unsent = client.parser.unread(), connection.unsent()
    flags = ROLE_FLAGS[client.role] + "x" * bool(transaction) + "d" * client.watch_broken + "c" * client.closing
    flags += "b" * client.blocked + "r" * client.accepts_replica
    flags += "U" * isinstance(connection.transport.get_extra_info("sockname"), str)
    sock = connection.transport.get_extra_info("socket")  # None once it has closed
    fields = {
        "id": client.id,
        "addr": address(connection),
        "laddr": address(connection, "sockname"),
        "fd": sock.fileno() if sock else -1,
        "name": to_text(client.name),
        "age": (client.clock.now - client.created) // 1000,
        "idle": (client.clock.now - client.last_active) // 1000,
        "flags": flags or "N",
        "db": client.database.number,
        "sub": len(client.channels),
        "psub": 0,
        "ssub": 0,
        "multi": transaction.length if transaction else -1,
        "watch": len(client.watched),
        "qbuf": unread,
        "qbuf-free": 0,  # the receive buffer is shared
        "argv-mem": 0,  # arguments are read where they lie
        "multi-mem": queued,
        "obl": client.reply.size,
        "oll": int(unsent > client.reply.size),
        "omem": unsent - client.reply.size,
        "tot-mem": CONNECTION_BYTES + unread + queued + unsent + client.reply.capacity - client.reply.size,
        "events": "rw" if unsent > client.reply.size else "r",
        "cmd": client.command.name if client.command else "NULL",
        "user": "default",
        "redir": -1,
        "resp": client.reply.protocol,
        "lib-name": to_text(client.library_name),
        "lib-ver": to_text(client.library_version),
    }
    return " ".join(f"{name}={value}" for name, value in fields.items()) + "\n"
