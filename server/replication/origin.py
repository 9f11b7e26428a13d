"""Where the data began, so that a primary that has lost its data cannot take its replicas' with it.

A server that starts with nothing to load begins a new origin. Snapshots note it, so it survives restarts, and replicas
take it over with the data. Redis keeps no such note, and then only an empty snapshot gives the loss away.
"""

import secrets
from collections.abc import Sequence

from server.keyspace.database import Database
from server.storage import rdb

NOTE = b"hll-origin"


def adopt(own: rdb.Notes, loaded: rdb.Notes | None) -> None:
    own[NOTE] = secrets.token_hex(20).encode() if loaded is None else loaded.get(NOTE, b"")


def is_unrelated(own: rdb.Notes, offered: rdb.Notes, databases: Sequence[Database]) -> bool:
    """Say whether a snapshot, with these notes and keys, does not descend from the data here."""
    return offered[NOTE] != own.get(NOTE) if offered.get(NOTE) else not any(databases)
