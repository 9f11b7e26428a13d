"""The commands about the connection itself."""

import re

from protocol.values import OK, ReplyError, Status, Value
from server import errors
from server.client import Client
from server.commands.arguments import integer
from server.commands.registry import command
from server.version import REDIS_VERSION


@command("PING [message]", "fast")
def ping(client: Client, *message: bytes) -> Value:
    """Return PONG, or the message."""
    if len(message) > 1:
        raise errors.wrong_arity("ping")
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


@command("HELLO [protover [SETNAME clientname]]", "noscript loading stale fast no_auth allow_busy")
def hello(client: Client, *arguments: bytes) -> Value:
    """Choose RESP2 or RESP3, and describe the server."""
    protocol, name = client.reply.protocol, client.name
    if arguments:
        protocol = integer(arguments[0], "ERR Protocol version is not an integer or out of range")
        if protocol not in (2, 3):
            raise ReplyError("NOPROTO unsupported protocol version")
    for at in range(1, len(arguments), 2):
        if arguments[at].upper() != b"SETNAME" or at + 1 == len(arguments):
            raise ReplyError(f"ERR Syntax error in HELLO option '{errors.quote(arguments[at])}'")
        name = _label(arguments[at + 1], "Client names")
    client.reply.protocol, client.name = protocol, name
    return {
        "server": "redis",
        "version": REDIS_VERSION,
        "proto": protocol,
        "id": client.id,
        "mode": "standalone",
        "role": "master",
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
