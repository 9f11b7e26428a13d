"""The commands that work on a part of a string."""

from protocol.values import ReplyError, Value
from server.commands.arguments import integer
from server.commands.registry import command
from server.requests.client import Client

LONGEST_STRING = 512 << 20


@command("STRLEN key", "readonly fast")
def strlen(client: Client, key: bytes) -> int:
    """Return the length of a key's value."""
    return client.database.touch(key) or 0


@command("GETRANGE key start end", "readonly")
def getrange(client: Client, key: bytes, start: bytes, end: bytes) -> Value:
    """Return a value's bytes from one offset to another, both included. Negative offsets count from the end."""
    first, last = integer(start), integer(end)
    size = _size(client, key)
    backwards = 0 > first > last
    first, last = (min(max(offset + size if offset < 0 else offset, 0), size) for offset in (first, last))
    return client.database.get(key, first, first if backwards else last + 1) or b""


@command("SETRANGE key offset value", "write denyoom")
def setrange(client: Client, key: bytes, offset: bytes, value: bytes) -> Value:
    """Overwrite a part of a value, padding it with zeros if it is too short."""
    start = integer(offset)
    if start < 0:
        raise ReplyError("ERR offset is out of range")
    return _overwrite(client, key, start, value) if value else _size(client, key)


@command("APPEND key value", "write denyoom fast")
def append(client: Client, key: bytes, value: bytes) -> Value:
    """Add bytes to the end of a value."""
    return _overwrite(client, key, _size(client, key), value)


def _size(client: Client, key: bytes) -> int:
    description = client.database.describe(key)
    return description.size if description else 0


def _overwrite(client: Client, key: bytes, offset: int, value: bytes) -> int:
    if offset + len(value) > LONGEST_STRING:
        raise ReplyError("ERR string exceeds maximum allowed size (proto-max-bulk-len)")
    before = client.database.describe(key)
    if before and before.form != "plain":
        # A replay gives a sketch the same registers, but maybe in other bytes, which this edit would not fit.
        client.journal.reserve(before.size + 2 * len(key) + len(value))
        client.record(b"SET", key, client.database.peek_value(key) or b"", b"KEEPTTL")
    size = client.database.overwrite(key, offset, value)
    client.record_request()
    return size
