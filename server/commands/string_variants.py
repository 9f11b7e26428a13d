"""The relatives of GET and SET: those for many keys, and those that do two things at once."""

from protocol.values import OK, ReplyError, Value
from server import errors
from server.commands.arguments import Options, integer
from server.commands.expiry import EXPIRY_OPTIONS, expire_at, option_deadline
from server.commands.registry import command
from server.requests.client import Client


@command("MGET key [key ...]", "readonly fast")
def mget(client: Client, *keys: bytes) -> Value:
    """Return the values of keys."""
    # A key that is named twice is copied once, so that a short request cannot fill the memory.
    values: dict[bytes, bytes | None] = {}
    for key in keys:
        if key in values:
            client.database.examine(key)
        else:
            values[key] = client.database.get(key)
    return [values[key] for key in keys]


@command("MSET key value [key value ...]", "write denyoom")
def mset(client: Client, *pairs: bytes) -> Value:
    """Give values to keys, all at once."""
    client.database.put_all(_paired(pairs, "mset"))
    client.record_request()
    return OK


@command("MSETNX key value [key value ...]", "write denyoom")
def msetnx(client: Client, *pairs: bytes) -> Value:
    """Give values to keys, unless any of them exists."""
    if any(key in client.database for key in _paired(pairs, "msetnx")):
        return 0
    mset(client, *pairs)
    return 1


@command("SETNX key value", "write denyoom fast")
def setnx(client: Client, key: bytes, value: bytes) -> Value:
    """Give a key a value, unless it exists."""
    if key in client.database:
        return 0
    put(client, key, value)
    return 1


@command("SETEX key seconds value", "write denyoom")
def setex(client: Client, key: bytes, seconds: bytes, value: bytes) -> Value:
    """Give a key a value that expires after some seconds."""
    put(client, key, value, option_deadline(client, b"EX", integer(seconds)))
    return OK


@command("PSETEX key milliseconds value", "write denyoom")
def psetex(client: Client, key: bytes, milliseconds: bytes, value: bytes) -> Value:
    """Give a key a value that expires after some milliseconds."""
    put(client, key, value, option_deadline(client, b"PX", integer(milliseconds)))
    return OK


@command("GETSET key value", "write denyoom fast")
def getset(client: Client, key: bytes, value: bytes) -> Value:
    """Give a key a value, and return the one that it had."""
    old = client.database.get(key)
    put(client, key, value)
    return old


@command("GETDEL key", "write fast")
def getdel(client: Client, key: bytes) -> Value:
    """Delete a key, and return its value."""
    value = client.database.get(key)
    if client.database.delete(key):
        client.record(b"DEL", key)
    return value


@command(
    "GETEX key [EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|PERSIST]", "write fast"
)
def getex(client: Client, key: bytes, *arguments: bytes) -> Value:
    """Return a key's value, and change when it expires."""
    chosen, amount = None, b""
    options = Options(arguments)
    for option in options:
        if chosen not in (None, option) or option not in (*EXPIRY_OPTIONS, b"PERSIST"):
            raise ReplyError(errors.SYNTAX)
        chosen, amount = option, options.value() if option in EXPIRY_OPTIONS else b""
    value = client.database.get(key)
    if value is not None and chosen in EXPIRY_OPTIONS:
        expire_at(client, option_deadline(client, chosen, integer(amount)), 0)
    elif chosen == b"PERSIST" and client.database.persist(key):
        client.record(b"PERSIST", key)
    return value


def put(client: Client, key: bytes, value: bytes, deadline: int | None = None, idle_milliseconds: int = 0) -> None:
    """Give a key a value and a deadline, and record that."""
    client.database.put(key, value, deadline, idle_milliseconds)
    client.record(b"SET", key, value, *([] if deadline is None else [b"PXAT", b"%d" % deadline]))


def _paired(pairs: tuple[bytes, ...], name: str) -> dict[bytes, bytes]:
    if len(pairs) % 2:
        raise errors.wrong_arity(name)
    return dict(zip(pairs[::2], pairs[1::2], strict=True))
