"""DUMP and RESTORE."""

from protocol.values import OK, ReplyError, Value
from server import errors
from server.commands.arguments import Options, integer
from server.commands.expiry import to_deadline
from server.commands.registry import command
from server.commands.string_variants import put
from server.requests.client import Client
from server.storage import rdb


@command("DUMP key", "readonly")
def dump(client: Client, key: bytes) -> Value:
    """Return a key's value in the form that RESTORE takes, here or on Redis."""
    value = client.database.get(key)
    return None if value is None else rdb.dump(value)


@command("RESTORE key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]", "write denyoom")
def restore(client: Client, key: bytes, ttl: bytes, payload: bytes, *arguments: bytes) -> Value:
    """Create a key from what DUMP returned. The ttl is in milliseconds, and 0 means none."""
    switches: set[bytes] = set()
    usage: dict[bytes, int] = {}
    options = Options(arguments)
    for option in options:
        if option in (b"REPLACE", b"ABSTTL"):
            switches.add(option)
        elif option in (b"IDLETIME", b"FREQ") and usage.keys() <= {option}:
            usage[option] = options.integer()
            if option == b"IDLETIME" and usage[option] < 0:
                raise ReplyError("ERR Invalid IDLETIME value, must be >= 0")
            if option == b"FREQ" and not 0 <= usage[option] <= 255:  # as on Redis, it counts only for LFU eviction
                raise ReplyError("ERR Invalid FREQ value, must be >= 0 and <= 255")
        else:
            raise ReplyError(errors.SYNTAX)
    if b"REPLACE" not in switches and key in client.database:
        raise ReplyError("BUSYKEY Target key name already exists.")
    if (milliseconds := integer(ttl)) < 0:
        raise ReplyError("ERR Invalid TTL value, must be >= 0")
    value = rdb.restore(payload)

    deadline = to_deadline(client, milliseconds, 1, b"ABSTTL" not in switches) if milliseconds else None
    if deadline is not None and client.clock.is_past(deadline):
        if client.database.delete(key):
            client.record(b"DEL", key)
        return OK
    client.journal.reserve(2 * len(key) + len(value))
    put(client, key, value, deadline, idle_milliseconds=min(usage.get(b"IDLETIME", 0), 10**8) * 1000)
    return OK
