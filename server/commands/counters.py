"""The INCR family: strings that hold numbers."""

import cython
from cython import NULL, address, cast, declare, longdouble, longlong, p_char, p_uchar
from cython.cimports.libc import errno
from cython.cimports.libc.stdio import snprintf
from cython.cimports.libc.stdlib import strtold

from hll.kernel import blobs
from protocol import integers
from protocol.values import ReplyError, Value
from server import errors
from server.commands.registry import command
from server.requests.client import Client

if not cython.compiled:
    from protocol.types import Slice
    from server.keyspace.types import Key, Slot

LARGEST = declare(cython.const[longlong], 0x7FFFFFFFFFFFFFFF)
FLOAT_ROOM = 5120  # the largest long double has 4,933 digits
NOT_A_FLOAT = "ERR value is not a valid float"
FLAGS = "write denyoom fast"


@command("INCR key", FLAGS, in_kernel=True)
def incr(client: Client) -> None:
    """Add one to an integer, and return the result. A missing key counts as 0."""
    _add(client, 1)


@command("DECR key", FLAGS, in_kernel=True)
def decr(client: Client) -> None:
    """Take one from an integer, and return the result."""
    _add(client, -1)


@command("INCRBY key increment", FLAGS, in_kernel=True)
def incrby(client: Client) -> None:
    """Add to an integer, and return the result."""
    _add(client, client.integer(2))


@command("DECRBY key decrement", FLAGS, in_kernel=True)
def decrby(client: Client) -> None:
    """Take from an integer, and return the result."""
    decrement: longlong = client.integer(2)
    if decrement < -LARGEST:
        raise ReplyError("ERR decrement would overflow")
    _add(client, -decrement)


@command("INCRBYFLOAT key amount", FLAGS)
def incrbyfloat(client: Client, key: bytes, amount: bytes) -> Value:
    """Add to a floating-point number, and return the result."""
    old = client.database.peek_value(key)
    # Redis adds in C's long double, which is why its 0.1 and 0.2 make 0.3.
    total: longdouble = (0 if old is None else _read_float(old)) + _read_float(amount)
    if total - total != 0:
        raise ReplyError("ERR increment would produce NaN or Infinity")
    room = bytearray(FLOAT_ROOM)
    size = snprintf(cast(p_char, room), len(room), b"%.17Lf", total)
    text = bytes(room[:size]).rstrip(b"0").rstrip(b".")
    text = b"0" if text == b"-0" else text
    client.database.update(key, text)
    client.record(b"SET", key, text, b"KEEPTTL")  # another machine might round the sum differently
    return text


def _add(client: Client, increment: longlong) -> None:
    key: Key = client.key(1)
    slot: Slot = client.database.find(key)
    number: longlong = 0
    if slot != NULL and not integers.read(Slice(blobs.value(slot.blob), slot.blob.size), address(number)):
        raise ReplyError(errors.NOT_AN_INTEGER)
    if number > LARGEST - increment if increment > 0 else number < -LARGEST - 1 - increment:
        raise ReplyError("ERR increment or decrement would overflow")
    number += increment
    digits = declare("unsigned char[20]")
    client.database.store(key, slot, Slice(cast(p_uchar, digits), integers.write(number, digits)))
    client.record_request()
    client.reply.integer(number)


def _read_float(text: bytes) -> longdouble:
    if not 0 < len(text) < FLOAT_ROOM or text[:1].isspace():
        raise ReplyError(NOT_A_FLOAT)
    start: p_char = cast(p_char, text)
    end: p_char = start
    errno.errno = 0
    number: longdouble = strtold(start, address(end))
    out_of_range = errno.errno == errno.ERANGE and (number == 0 or number - number != 0)
    if end != start + len(text) or number != number or out_of_range:
        raise ReplyError(NOT_A_FLOAT)
    return number
