"""The commands that work on any key, whatever its value."""

import re

from protocol.values import OK, ReplyError, Status, Value
from server import errors, patterns
from server.client import Client
from server.commands.arguments import Options
from server.commands.registry import command
from server.keyspace.database import Database

KEYS_PER_SCAN = 1000


@command("DEL key [key ...]", "write")
def delete(client: Client, *keys: bytes) -> Value:
    """Delete keys, and return how many there were."""
    if deleted := [key for key in keys if client.database.delete(key)]:
        client.record(b"DEL", *deleted)
    return len(deleted)


@command("UNLINK key [key ...]", "write fast")
def unlink(client: Client, *keys: bytes) -> Value:
    """Delete keys, as DEL does: no value here is slow to free."""
    return delete(client, *keys)


@command("EXISTS key [key ...]", "readonly fast")
def exists(client: Client, *keys: bytes) -> Value:
    """Return how many of the keys exist."""
    return sum(key in client.database for key in keys)


@command("TYPE key", "readonly fast")
def type_of(client: Client, key: bytes) -> Value:
    """Return `string`, which sketches are too, or `none`."""
    return Status("string" if key in client.database else "none")


@command("RENAME key newkey", "write")
def rename(client: Client, key: bytes, new_key: bytes) -> Value:
    """Give a key another name, replacing any key of that name."""
    value, description = client.database.get(key), client.database.describe(key)
    if value is None or description is None:
        raise ReplyError(errors.NO_SUCH_KEY)
    if new_key != key:
        client.database.put(new_key, value, description.deadline)
        client.database.delete(key)
        client.record_request()
    return OK


@command("KEYS pattern", "readonly")
def keys(client: Client, pattern: bytes) -> Value:
    """Return all the keys that match a pattern. Other clients wait meanwhile, so prefer SCAN."""
    cursor, found = _scan(client.database, 0, KEYS_PER_SCAN, pattern)
    while cursor:
        cursor, more = _scan(client.database, cursor, KEYS_PER_SCAN, pattern)
        found += more
    return found


@command("SCAN cursor [MATCH pattern] [COUNT count] [TYPE type]", "readonly")
def scan(client: Client, cursor: bytes, *arguments: bytes) -> Value:
    """Return some keys and the next cursor. Start at 0, and go on until the cursor is 0 again."""
    if not re.fullmatch(rb"\+?[0-9]{1,20}", cursor) or int(cursor) >= 2**64:
        raise ReplyError("ERR invalid cursor")
    pattern, count, wanted_type = b"*", 10, b"string"
    options = Options(arguments)
    for option in options:
        if option == b"MATCH":
            pattern = options.value()
        elif option == b"TYPE":
            wanted_type = options.value().lower()
        elif option != b"COUNT" or (count := options.integer()) < 1:
            raise ReplyError(errors.SYNTAX)
    following, found = _scan(client.database, int(cursor), count, pattern)
    return [str(following), found if wanted_type == b"string" else []]


def _scan(database: Database, cursor: int, count: int, pattern: bytes) -> tuple[int, list[bytes]]:
    matches = patterns.matcher(pattern)
    cursor, names = database.table.scan(cursor, count)
    return cursor, [name for name in names if matches(name) and name in database]


@command("OBJECT ENCODING key", "readonly")
def object_encoding(client: Client, key: bytes) -> Value:
    """Return `hll-sparse` or `hll-dense` for a sketch, and `raw` for any other string."""
    description = client.database.describe(key)
    return description and ("raw" if description.form == "plain" else f"hll-{description.form}")


@command("MEMORY USAGE key [SAMPLES count]", "readonly")
def memory_usage(client: Client, key: bytes, *arguments: bytes) -> Value:
    """Return the bytes that a key holds: its allocation, its slot in the table, and its deadline."""
    options = Options(arguments)
    for option in options:
        if option != b"SAMPLES" or options.integer() < 0:
            raise ReplyError(errors.SYNTAX)
    description = client.database.describe(key)
    return description and description.memory
