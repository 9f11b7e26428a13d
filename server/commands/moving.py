"""The commands that give a value, with its deadline, another name or another database."""

from protocol.values import OK, ReplyError, Value
from server import errors
from server.commands.arguments import Options, small_integer
from server.commands.databases import numbered, refuse_in_cluster
from server.commands.registry import command
from server.keyspace.database import Database
from server.requests.client import Client


@command("RENAME key newkey", "write")
def rename(client: Client, key: bytes, new_key: bytes) -> Value:
    """Give a key another name, replacing any key of that name."""
    if key not in client.database:
        raise ReplyError(errors.NO_SUCH_KEY)
    if new_key != key:
        _move(client, key, client.database, new_key)
    return OK


@command("RENAMENX key newkey", "write fast")
def renamenx(client: Client, key: bytes, new_key: bytes) -> Value:
    """Give a key another name, unless that name is taken."""
    if key not in client.database:
        raise ReplyError(errors.NO_SUCH_KEY)
    return new_key not in client.database and _move(client, key, client.database, new_key)


@command("MOVE key db", "write fast")
def move(client: Client, key: bytes, number: bytes) -> Value:
    """Move a key to another database, unless its name is taken there."""
    refuse_in_cluster(client, "MOVE")
    target = numbered(client, small_integer(number))
    if target is client.database:
        raise ReplyError(errors.SAME_OBJECT)
    return key not in target and _move(client, key, target, key)


@command("COPY sourcekey destkey [DB db] [REPLACE]", "write denyoom")
def copy(client: Client, key: bytes, new_key: bytes, *arguments: bytes) -> Value:
    """Copy a key to a name that is free or, with REPLACE, to any."""
    target, replace = client.database, False
    options = Options(arguments)
    for option in options:
        if option == b"DB":
            target = numbered(client, small_integer(options.value()))
        elif option == b"REPLACE":
            replace = True
        else:
            raise ReplyError(errors.SYNTAX)
    if target is client.database and new_key == key:
        raise ReplyError(errors.SAME_OBJECT)
    if client.database.touch(key) is None or (new_key in target and not replace):
        return 0
    return _copy(client, key, target, new_key)


def _copy(client: Client, key: bytes, target: Database, new_key: bytes) -> bool:
    if copied := client.database.copy_to(key, target, new_key):
        client.record_request()
    return copied


def _move(client: Client, key: bytes, target: Database, new_key: bytes) -> bool:
    return _copy(client, key, target, new_key) and client.database.delete(key)
