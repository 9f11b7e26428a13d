"""Checking that the data just loaded is what this server is about to answer for.

The file that holds a node's place does not travel with a snapshot that is copied elsewhere. So each snapshot of a
shard notes its slots too, and data with no such note, a standalone server's, covers them all.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from protocol.values import to_text
from server.cluster.slots import SLOTS, find_keys, key_slot
from server.keyspace.database import Database
from server.process import StartError
from server.storage import rdb

if TYPE_CHECKING:
    from server.state import Server

SLOTS_NOTE = b"hll-cluster-slots"


def spell(slots: range) -> str:
    return f"{slots[0]}-{slots[-1]}"


def admit(server: Server, source: Path, notes: rdb.Notes) -> None:
    """Raise a StartError if the data does not fit this server. If it does, a node's place is final."""
    _check_coverage(server.cluster.place.slots if server.cluster else range(SLOTS), source, notes)
    if server.cluster:
        _check_keys(server.cluster.place.slots, source, server.keyspace.databases)
        server.cluster.keep_place()


def _check_coverage(served: range, source: Path, notes: rdb.Notes) -> None:
    if noted := re.fullmatch(rb"([0-9]{1,5})-([0-9]{1,5})", notes.get(SLOTS_NOTE, b"")):
        covered = range(int(noted[1]), int(noted[2]) + 1)
        if served[0] not in covered or served[-1] not in covered:
            raise StartError(
                f"{source} is from the shard of slots {noted[0].decode()}, "
                f"but this server would answer for slots {spell(served)}"
            )


def _check_keys(served: range, source: Path, databases: list[Database]) -> None:
    """No client could reach a key in another database or another shard's slot."""
    first, *others = databases
    if used := [database.number for database in others if len(database)]:
        raise StartError(f"{source} has keys in database {used[0]}, and a cluster has only database 0")
    for key in find_keys(first, served, 1, inside=False):
        raise StartError(
            f"{source} has the key {to_text(key[:100])!a} of slot {key_slot(key)}, but this node's slots are "
            f"{spell(served)}; `hll migrate` spreads keys over a cluster"
        )
