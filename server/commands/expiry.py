"""The EXPIRE and TTL families, and PERSIST."""

import cython
from cython import NULL, Py_ssize_t, bint, cast, declare, longlong, p_char

from protocol.values import ReplyError, Value
from server import errors
from server.commands.registry import command
from server.keyspace.database import Database
from server.requests.client import Client

if not cython.compiled:
    from server.keyspace.types import Key, Slot

SECONDS = declare(cython.const[longlong], 1000)
MILLISECONDS = declare(cython.const[longlong], 1)
LATEST = declare(cython.const[longlong], 0x7FFFFFFFFFFFFFFF)

NX = declare(cython.const[Py_ssize_t], 1)
XX = declare(cython.const[Py_ssize_t], 2)
GT = declare(cython.const[Py_ssize_t], 4)
LT = declare(cython.const[Py_ssize_t], 8)
CONDITIONS = {b"NX": NX, b"XX": XX, b"GT": GT, b"LT": LT}

# The options of SET and GETEX: each one's unit in milliseconds, and whether it counts from now.
EXPIRY_OPTIONS = {b"EX": (1000, True), b"PX": (1, True), b"EXAT": (1000, False), b"PXAT": (1, False)}


@command("EXPIRE key seconds [NX|XX|GT|LT]", "write fast", in_kernel=True)
def expire(client: Client) -> None:
    """Make a key expire after some seconds."""
    _expire(client, SECONDS, True)


@command("PEXPIRE key milliseconds [NX|XX|GT|LT]", "write fast", in_kernel=True)
def pexpire(client: Client) -> None:
    """Make a key expire after some milliseconds."""
    _expire(client, MILLISECONDS, True)


@command("EXPIREAT key unix-time-seconds [NX|XX|GT|LT]", "write fast", in_kernel=True)
def expireat(client: Client) -> None:
    """Make a key expire at a Unix time in seconds."""
    _expire(client, SECONDS, False)


@command("PEXPIREAT key unix-time-milliseconds [NX|XX|GT|LT]", "write fast", in_kernel=True)
def pexpireat(client: Client) -> None:
    """Make a key expire at a Unix time in milliseconds."""
    _expire(client, MILLISECONDS, False)


@command("TTL key", "readonly fast", in_kernel=True)
def ttl(client: Client) -> None:
    """Return the seconds that a key has left: -1 if it does not expire, and -2 if it is missing."""
    _reply_time_left(client, client.clock.now, SECONDS)


@command("PTTL key", "readonly fast", in_kernel=True)
def pttl(client: Client) -> None:
    """Return the milliseconds that a key has left: -1 if it does not expire, and -2 if it is missing."""
    _reply_time_left(client, client.clock.now, MILLISECONDS)


@command("EXPIRETIME key", "readonly fast", in_kernel=True)
def expiretime(client: Client) -> None:
    """Return when a key expires, as a Unix time in seconds."""
    _reply_time_left(client, 0, SECONDS)


@command("PEXPIRETIME key", "readonly fast", in_kernel=True)
def pexpiretime(client: Client) -> None:
    """Return when a key expires, as a Unix time in milliseconds."""
    _reply_time_left(client, 0, MILLISECONDS)


@command("PERSIST key", "write fast")
def persist(client: Client, key: bytes) -> Value:
    """Stop a key from expiring."""
    if changed := client.database.persist(key):
        client.record_request()
    return changed


def to_deadline(client: Client, amount: longlong, unit: longlong, relative: bint) -> Py_ssize_t:
    """Return a time as Unix milliseconds, or raise if it does not fit."""
    base: longlong = client.clock.now if relative else 0
    if amount > (LATEST - base) // unit or amount < (-LATEST - 1) // unit:
        assert client.command is not None
        raise errors.invalid_expire_time(client.command.name)
    return base + amount * unit


def option_deadline(client: Client, option: bytes, amount: longlong) -> Py_ssize_t:
    """Return the Unix milliseconds that one of the EXPIRY_OPTIONS stands for."""
    unit, relative = cast(tuple, EXPIRY_OPTIONS[option])
    if amount <= 0:
        assert client.command is not None
        raise errors.invalid_expire_time(client.command.name)
    return to_deadline(client, amount, unit, relative)


def expire_at(client: Client, deadline: longlong, conditions: Py_ssize_t) -> bint:
    """Give a deadline to the request's key, if it exists and the conditions hold, and say whether that was so."""
    database: Database = client.database
    key: Key = client.key(1)
    slot: Slot = database.find(key)
    if slot == NULL:
        return False
    holding: Py_ssize_t = NX | LT  # no deadline counts as an infinite one
    if slot.timer:
        current: longlong = database.deadlines.timers[slot.timer].deadline
        holding = XX | (GT if deadline > current else 0) | (LT if deadline < current else 0)
    if conditions & ~holding:
        return False
    if client.clock.is_past(deadline):
        database.remove(key, slot)
        client.record(b"DEL", client.argument(1))
    else:
        database.deadlines.reserve()
        database.deadlines.set(key.hash, slot, deadline)
        database.changed(key)
        if client.record_start(cast(p_char, b"PEXPIREAT"), 3):
            client.record_argument(1)
            client.journal.stream.bulk_integer(deadline)
    return True


def _expire(client: Client, unit: longlong, relative: bint) -> None:
    conditions: Py_ssize_t = _conditions(client) if client.argc > 3 else 0
    client.reply.integer(expire_at(client, to_deadline(client, client.integer(2), unit, relative), conditions))


def _conditions(client: Client) -> Py_ssize_t:
    conditions: Py_ssize_t = 0
    position: Py_ssize_t
    for position in range(3, client.argc):
        if (condition := CONDITIONS.get(client.option(position))) is None:
            raise ReplyError(f"ERR Unsupported option {errors.quote(client.argument(position))}")
        conditions |= condition
    if conditions & NX and conditions != NX:
        raise ReplyError("ERR NX and XX, GT or LT options at the same time are not compatible")
    if conditions & GT and conditions & LT:
        raise ReplyError("ERR GT and LT options at the same time are not compatible")
    return conditions


def _reply_time_left(client: Client, since: longlong, unit: longlong) -> None:
    slot: Slot = client.database.glance(client.key(1))
    left: longlong = -2 if slot == NULL else -1
    if slot != NULL and slot.timer:
        left = max(client.database.deadlines.timers[slot.timer].deadline - since, 0)
        left = left // unit + (2 * (left % unit) >= unit)
    client.reply.integer(left)
