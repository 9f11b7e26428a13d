"""SLOWLOG, LATENCY, and the commands that show where the memory goes."""

from itertools import islice

from protocol.values import OK, ReplyError, Status, Value, to_text
from server import errors
from server.commands.arguments import integer
from server.commands.keys import object_encoding
from server.commands.registry import command
from server.monitoring import report
from server.requests.client import Client
from server.storage import rdb

SLOWLOG_FLAGS = "admin loading stale"
FLAGS = "admin noscript loading stale"


@command("SLOWLOG GET [count]", SLOWLOG_FLAGS)
def slowlog_get(client: Client, *count: bytes) -> Value:
    """Return the latest slow commands: ten, or `count`, or with -1 all."""
    if len(count) > 1:
        raise _misused("SLOWLOG", client.excerpt(1, errors.LONGEST_QUOTE)[0])
    complaint = "ERR count should be greater than or equal to -1"
    if (most := integer(count[0], complaint) if count else 10) < -1:
        raise ReplyError(complaint)
    return list(islice(client.server.slowlog.entries, None if most == -1 else most))


@command("SLOWLOG LEN", SLOWLOG_FLAGS)
def slowlog_len(client: Client) -> Value:
    """Return the number of commands in the slow log."""
    return len(client.server.slowlog.entries)


@command("SLOWLOG RESET", SLOWLOG_FLAGS)
def slowlog_reset(client: Client) -> Value:
    """Empty the slow log."""
    client.server.slowlog.entries.clear()
    return OK


@command("LATENCY LATEST", FLAGS)
def latency_latest(client: Client) -> Value:
    """Return for each event the time and milliseconds of its latest spike, and the milliseconds of its worst."""
    return [[event, *spikes.history[-1], spikes.worst] for event, spikes in client.server.slowlog.spikes.items()]


@command("LATENCY HISTORY event", FLAGS)
def latency_history(client: Client, event: bytes) -> Value:
    """Return the recent spikes of `command` or `fast-command`."""
    spikes = client.server.slowlog.spikes.get(to_text(event))
    return list(spikes.history) if spikes else []


@command("LATENCY RESET [event [event ...]]", FLAGS)
def latency_reset(client: Client, *events: bytes) -> Value:
    """Forget the spikes of some events, or of all, and return how many events had any."""
    spikes = client.server.slowlog.spikes
    return sum(spikes.pop(event, None) is not None for event in list(map(to_text, events) if events else spikes))


@command("MEMORY STATS")
def memory_stats(client: Client) -> Value:
    """Break down the memory in use."""
    use = report.memory_use(client.server)
    keys = sum(map(len, client.server.keyspace.databases))
    return {
        "peak.allocated": use.peak,
        "total.allocated": use.total,
        "startup.allocated": use.startup,
        "clients.normal": use.buffers,
        "overhead.total": use.total - use.dataset,
        "keys.count": keys,
        "keys.bytes-per-key": use.dataset // keys if keys else 0,
        "dataset.bytes": use.dataset,
        "dataset.percentage": use.dataset_percentage,
        "peak.percentage": 100 * use.total / use.peak,
        "fragmentation": use.resident / use.total,
        "fragmentation.bytes": use.resident - use.total,
    }


@command("OBJECT IDLETIME key", "readonly")
def object_idletime(client: Client, key: bytes) -> Value:
    """Return the seconds since a key was last read or written."""
    description = client.database.describe(key)
    return description.idle_milliseconds // 1000 if description else None


@command("DEBUG subcommand [argument]", FLAGS, arity=-2)
def debug(client: Client, subcommand: bytes, *arguments: bytes) -> Value:
    """With OBJECT, the only subcommand, show a key's encoding, idle time and size in a snapshot."""
    if subcommand.upper() == b"HELP" and not arguments:
        return [Status("DEBUG OBJECT <key>"), Status("    Show a key's encoding, idle time and size in a snapshot.")]
    if subcommand.upper() != b"OBJECT" or len(arguments) != 1:
        raise _misused("DEBUG", subcommand)
    value, description = client.database.peek_value(*arguments), client.database.describe(*arguments)
    if value is None or description is None:
        raise ReplyError(errors.NO_SUCH_KEY)
    encoding = object_encoding(client, *arguments)
    last_used = (client.clock.now - description.idle_milliseconds) // 1000
    return Status(  # with no real address, which would only help an attacker
        f"Value at:0x0 refcount:1 encoding:{encoding!s} serializedlength:{rdb.serialized_length(value)} "
        f"lru:{last_used % 2**24} lru_seconds_idle:{description.idle_milliseconds // 1000}"
    )


def _misused(container: str, subcommand: bytes) -> ReplyError:
    return ReplyError(
        f"ERR unknown subcommand or wrong number of arguments for '{errors.quote(subcommand)}'. Try {container} HELP."
    )
