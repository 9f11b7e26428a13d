"""The commands that find keys and describe them, whatever their values."""

import random
import re
from collections.abc import Iterator
from itertools import chain, islice

from protocol import integers
from protocol.values import ReplyError, Status, Value
from server import errors
from server.commands.arguments import Options
from server.commands.registry import command
from server.keyspace import patterns
from server.keyspace.database import Database
from server.requests.client import Client

KEYS_PER_SCAN = 1000
CURSOR_BITS = 42  # a cursor is a key's hash
RANDOM_CANDIDATES = 16  # the gaps between hashes are uneven, but even out over a run of keys
LONGEST_EMBEDDED = 44


@command("TOUCH key [key ...]", "readonly fast")
def touch(client: Client, *keys: bytes) -> Value:
    """Mark keys as just used, and return how many of them exist."""
    return sum(client.database.touch(key) is not None for key in keys)


@command("TYPE key", "readonly fast")
def type_of(client: Client, key: bytes) -> Value:
    """Return `string`, which sketches are too, or `none`."""
    return Status("string" if client.database.examine(key) else "none")


@command("KEYS pattern", "readonly")
def keys(client: Client, pattern: bytes) -> Value:
    """Return all the keys that match a pattern. Other clients wait meanwhile, so prefer SCAN."""
    return list(_walk(client.database, 0, KEYS_PER_SCAN, pattern))


@command("RANDOMKEY", "readonly")
def randomkey(client: Client) -> Value:
    """Return the name of some key."""
    starts = random.getrandbits(CURSOR_BITS), 0
    around = chain.from_iterable(_walk(client.database, start, RANDOM_CANDIDATES, b"*") for start in starts)
    candidates = set(islice(around, RANDOM_CANDIDATES))
    return random.choice(list(candidates)) if candidates else None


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


def _walk(database: Database, cursor: int, step: int, pattern: bytes) -> Iterator[bytes]:
    while True:
        cursor, names = _scan(database, cursor, step, pattern)
        yield from names
        if not cursor:
            return


@command("OBJECT ENCODING key", "readonly")
def object_encoding(client: Client, key: bytes) -> Value:
    """Return `hll-sparse`, `hll-dense`, `hll-tokens` or `hll-registers`, or else Redis's `int`, `embstr` or `raw`."""
    description = client.database.examine(key)
    if description is None:
        return None
    if description.form != "plain":
        return f"hll-{description.form}"
    if description.size > LONGEST_EMBEDDED:
        return "raw"
    return "embstr" if integers.parse(client.database.peek_value(key) or b"") is None else "int"


@command("MEMORY USAGE key [SAMPLES count]", "readonly")
def memory_usage(client: Client, key: bytes, *arguments: bytes) -> Value:
    """Return the bytes that a key holds: its allocation, its slot in the table, and its deadline."""
    options = Options(arguments)
    for option in options:
        if option != b"SAMPLES" or options.integer() < 0:
            raise ReplyError(errors.SYNTAX)
    description = client.database.describe(key)
    return description.memory if description else None
