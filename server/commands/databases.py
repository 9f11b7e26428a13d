"""The commands that work on whole databases."""

from collections.abc import Iterable

from protocol.values import OK, ReplyError, Value
from server import errors
from server.commands.arguments import small_integer
from server.commands.registry import command
from server.keyspace.database import Database
from server.requests.client import Client


@command("SELECT index", "loading stale fast")
def select(client: Client, index: bytes) -> Value:
    """Switch this connection to another database."""
    if number := small_integer(index):
        refuse_in_cluster(client, "SELECT")
    client.database = numbered(client, number)
    return OK


@command("SWAPDB index1 index2", "write fast")
def swapdb(client: Client, first: bytes, second: bytes) -> Value:
    """Exchange the keys of two databases."""
    refuse_in_cluster(client, "SWAPDB")
    numbers = small_integer(first, "ERR invalid first DB index"), small_integer(second, "ERR invalid second DB index")
    one, other = (numbered(client, number) for number in numbers)
    if one is not other:
        one.swap(other)
        client.record_request()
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


def numbered(client: Client, number: int) -> Database:
    databases = client.server.keyspace.databases
    if not 0 <= number < (1 if _has_one_database(client) else len(databases)):
        raise ReplyError(errors.NO_SUCH_DATABASE)
    return databases[number]


def refuse_in_cluster(client: Client, name: str) -> None:
    if _has_one_database(client):
        raise ReplyError(f"ERR {name} is not allowed in cluster mode")


def _has_one_database(client: Client) -> bool:
    """A log may date from before the server joined a cluster."""
    return client.server.cluster is not None and not client.replaying


def _flush(client: Client, databases: Iterable[Database], mode: tuple[bytes, ...]) -> Value:
    chosen = [word.upper() for word in mode]
    if chosen not in ([], [b"SYNC"], [b"ASYNC"]):
        raise ReplyError(errors.SYNTAX)
    for database in databases:
        client.server.keyspace.flush(database, lazily=chosen == [b"ASYNC"])
    client.record_request()
    return OK
