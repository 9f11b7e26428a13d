"""EXISTS, DEL and UNLINK."""

import cython
from cython import NULL, Py_ssize_t

from server.commands.registry import command
from server.requests.client import Client

if not cython.compiled:
    from server.keyspace.types import Key, Slot


@command("EXISTS key [key ...]", "readonly fast", in_kernel=True)
def exists(client: Client) -> None:
    """Return how many of the keys exist."""
    found: Py_ssize_t = 0
    position: Py_ssize_t
    for position in range(1, client.argc):
        found += client.database.glance(client.key(position)) != NULL
    client.reply.integer(found)


@command("DEL key [key ...]", "write", in_kernel=True)
def delete(client: Client) -> None:
    """Delete keys, and return how many there were."""
    _delete(client)


@command("UNLINK key [key ...]", "write fast", in_kernel=True)
def unlink(client: Client) -> None:
    """Delete keys, as DEL does: no value here is slow to free."""
    _delete(client)


def _delete(client: Client) -> None:
    deleted: Py_ssize_t = 0
    position: Py_ssize_t
    for position in range(1, client.argc):
        key: Key = client.key(position)
        slot: Slot = client.database.peek(key)
        if slot != NULL:
            client.database.remove(key, slot)
            deleted += 1
    if deleted:
        client.record_request()
    client.reply.integer(deleted)
