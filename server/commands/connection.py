"""The commands about the connection itself."""

import re

from protocol.values import OK, ReplyError, Status, Value
from server import errors
from server.commands.arguments import integer
from server.commands.registry import command
from server.requests.client import Client
from server.version import REDIS_VERSION


@command("PING [message]", "fast")
def ping(client: Client, *message: bytes) -> Value:
    """Return PONG, or the message."""
    if len(message) > 1:
        raise errors.wrong_arity("ping")
    if client.channels and client.reply.protocol == 2:
        return [b"pong", b"".join(message)]
    return message[0] if message else Status("PONG")


@command("ECHO message", "loading stale fast")
def echo(client: Client, message: bytes) -> Value:
    """Return the message."""
    return message


@command("QUIT", "noscript loading stale fast no_auth allow_busy", arity=-1, never_queued=True)
def quit_connection(client: Client, *ignored: bytes) -> Value:
    """Close the connection."""
    client.closing = True
    return OK


@command("AUTH [username] password", "noscript loading stale fast no_auth allow_busy", arity=-2)
def auth(client: Client, *credentials: bytes) -> Value:
    """Log in with the password that `requirepass` sets. The only user is `default`."""
    if len(credentials) > 2:
        raise ReplyError(errors.SYNTAX)
    if len(credentials) == 1 and not client.server.settings.requirepass:
        raise ReplyError(
            "ERR AUTH <password> called without any password configured for the default user. "
            "Are you sure your configuration is correct?"
        )
    client.server.gate.authenticate(client, *(b"default", *credentials)[-2:])
    return OK


@command("RESET", "noscript loading stale fast no_auth allow_busy", never_queued=True)
def reset(client: Client) -> Value:
    """Make this connection as it was when it was new, and log it out."""
    client.transaction, client.name, client.reply.protocol = None, b"", 2
    client.unwatch()
    client.server.channels.forget(client)
    client.accepts_replica = False
    client.database = client.server.keyspace.databases[0]
    client.parser.trusted = not client.server.settings.requirepass
    return Status("RESET")


@command(
    "HELLO [protover [AUTH username password] [SETNAME clientname]]", "noscript loading stale fast no_auth allow_busy"
)
def hello(client: Client, *arguments: bytes) -> Value:
    """Choose RESP2 or RESP3, log in, and describe the server."""
    protocol, name = client.reply.protocol, client.name
    if arguments:
        protocol = integer(arguments[0], "ERR Protocol version is not an integer or out of range")
        if protocol not in (2, 3):
            raise ReplyError("NOPROTO unsupported protocol version")
    credentials, at = None, 1
    while at < len(arguments):
        option, *values = arguments[at : at + 3]
        if option.upper() == b"AUTH" and len(values) == 2:
            credentials, at = values, at + 3
        elif option.upper() == b"SETNAME" and values:
            name, at = _label(values[0], "Client names"), at + 2
        else:
            raise ReplyError(f"ERR Syntax error in HELLO option '{errors.quote(option)}'")
    if credentials:
        client.server.gate.authenticate(client, *credentials)
    if not client.parser.trusted:
        raise ReplyError(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO <proto> AUTH "
            "<user> <pass> option can be used to authenticate the client and select the RESP protocol version at the "
            "same time"
        )
    client.reply.protocol, client.name = protocol, name
    return {
        "server": "redis",
        "version": REDIS_VERSION,
        "proto": protocol,
        "id": client.id,
        "mode": "cluster" if client.server.cluster else "standalone",
        "role": "replica" if client.server.replication.link else "master",
        "modules": [],
    }


@command("CLIENT ID", "noscript loading stale")
def client_id(client: Client) -> Value:
    """Return this connection's number."""
    return client.id


@command("CLIENT GETNAME", "noscript loading stale")
def client_getname(client: Client) -> Value:
    """Return this connection's name."""
    return client.name or None


@command("CLIENT SETNAME connection-name", "noscript loading stale")
def client_setname(client: Client, name: bytes) -> Value:
    """Name this connection."""
    client.name = _label(name, "Client names")
    return OK


@command("CLIENT SETINFO attribute value", "noscript loading stale")
def client_setinfo(client: Client, attribute: bytes, value: bytes) -> Value:
    """Say which library this connection uses, with the attributes LIB-NAME and LIB-VER."""
    if attribute.upper() == b"LIB-NAME":
        client.library_name = _label(value, errors.quote(attribute))
    elif attribute.upper() == b"LIB-VER":
        client.library_version = _label(value, errors.quote(attribute))
    else:
        raise ReplyError(f"ERR Unrecognized option '{errors.quote(attribute)}'")
    return OK


def _label(text: bytes, what: str) -> bytes:
    if not re.fullmatch(rb"[!-~]*", text):
        raise ReplyError(f"ERR {what} cannot contain spaces, newlines or special characters.")
    return text
