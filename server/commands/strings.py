"""GET and SET. A sketch is a string, so these move sketches in and out too."""

import cython
from cython import NULL, Py_ssize_t, address, bint, cast, declare, longlong, p_char, pointer

from hll.kernel import blobs
from protocol.values import ReplyError
from server import errors
from server.commands.expiry import EXPIRY_OPTIONS
from server.commands.registry import command
from server.keyspace.database import Database
from server.requests.client import Client

if not cython.compiled:
    from server.commands.expiry import option_deadline
    from server.keyspace.types import Key, Slot

NX = declare(cython.const[Py_ssize_t], 1)
XX = declare(cython.const[Py_ssize_t], 2)
GET = declare(cython.const[Py_ssize_t], 4)
KEEPTTL = declare(cython.const[Py_ssize_t], 8)
SWITCHES = {b"NX": NX, b"XX": XX, b"GET": GET, b"KEEPTTL": KEEPTTL}


@command("GET key", "readonly fast", in_kernel=True)
def get(client: Client) -> None:
    """Return a key's value. For a sketch, that is the bytes that Redis would hold."""
    _reply_value(client, client.database.read(client.key(1)))


@command(
    "SET key value [NX|XX] [GET] "
    "[EX seconds|PX milliseconds|EXAT unix-time-seconds|PXAT unix-time-milliseconds|KEEPTTL]",
    "write denyoom",
    in_kernel=True,
)
def set_value(client: Client) -> None:
    """Give a key a value, which may be a sketch's bytes."""
    deadline: longlong = 0
    options: Py_ssize_t = _set_options(client, address(deadline)) if client.argc > 3 else 0
    database: Database = client.database
    key: Key = client.key(1)
    slot: Slot = database.read(key) if options & GET else database.find(key)
    declined: bint = options & (XX if slot == NULL else NX) != 0
    old: bytes | None = blobs.value(slot.blob)[: slot.blob.size] if options & GET and slot != NULL else None
    if not declined:
        if deadline:
            database.deadlines.reserve()
        slot = database.store(key, slot, client.args[2])
        if deadline:
            database.deadlines.set(key.hash, slot, deadline)
        elif options & KEEPTTL and slot.timer:
            deadline = database.deadlines.timers[slot.timer].deadline
        else:
            database.deadlines.clear(slot)
        if client.record_start(cast(p_char, b"SET"), 5 if slot.timer else 3):
            client.record_argument(1)
            client.record_argument(2)
            if slot.timer:
                client.journal.stream.value(b"PXAT")
                client.journal.stream.bulk_integer(deadline)
    if declined or options & GET:
        client.reply.value(old)
    else:
        client.reply.ok()


def _reply_value(client: Client, slot: Slot) -> None:
    if slot == NULL:
        client.reply.null()
    else:
        client.reply.bulk(blobs.value(slot.blob), slot.blob.size)


def _set_options(client: Client, deadline: pointer[longlong]) -> Py_ssize_t:
    """Return SET's switches, and fill in the deadline if one is given."""
    switches: Py_ssize_t = 0
    expiry: bytes | None = None
    amount_at: Py_ssize_t = 0
    position: Py_ssize_t = 3
    while position < client.argc:
        option: bytes = client.option(position)
        position += 1
        if option in SWITCHES:
            switches |= SWITCHES[option]
        elif option in EXPIRY_OPTIONS and (expiry is None or expiry == option) and position < client.argc:
            expiry, amount_at = option, position
            position += 1
        else:
            raise ReplyError(errors.SYNTAX)
    if (switches & NX and switches & XX) or (switches & KEEPTTL and expiry):
        raise ReplyError(errors.SYNTAX)
    if expiry:
        deadline[0] = option_deadline(client, expiry, client.integer(amount_at))
    return switches
