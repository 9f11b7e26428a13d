"""The commands that work on whole databases."""

from collections.abc import Iterable

from protocol.values import OK, ReplyError, Value
from server import errors
from server.client import Client
from server.commands.arguments import integer
from server.commands.registry import command
from server.keyspace.database import Database


@command("SELECT index", "loading stale fast")
def select(client: Client, index: bytes) -> Value:
    """Switch this connection to another database."""
    number, databases = integer(index), client.server.keyspace.databases
    if not -(2**31) <= number < 2**31:
        raise ReplyError("ERR value is out of range, value must between -2147483648 and 2147483647")
    if not 0 <= number < len(databases):
        raise ReplyError(errors.NO_SUCH_DATABASE)
    client.database = databases[number]
    return OK


@command("DBSIZE", "readonly fast")
def dbsize(client: Client) -> Value:
    """Return the number of keys in this database."""
    return len(client.database)


@command("FLUSHDB [ASYNC|SYNC]", "write")
def flushdb(client: Client, *mode: bytes) -> Value:
    """Delete every key in this database. ASYNC frees their memory in the background."""
    return _flush(client, [client.database], mode)


@command("FLUSHALL [ASYNC|SYNC]", "write")
def flushall(client: Client, *mode: bytes) -> Value:
    """Delete every key in every database. ASYNC frees their memory in the background."""
    return _flush(client, client.server.keyspace.databases, mode)


def _flush(client: Client, databases: Iterable[Database], mode: tuple[bytes, ...]) -> Value:
    chosen = [word.upper() for word in mode]
    if chosen not in ([], [b"SYNC"], [b"ASYNC"]):
        raise ReplyError(errors.SYNTAX)
    for database in databases:
        client.server.keyspace.flush(database, lazily=chosen == [b"ASYNC"])
    client.record_request()
    return OK
