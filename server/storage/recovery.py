"""Loading the latest state at the start, whatever `appendonly` is now and whoever wrote the folder.

We never leave a log that is behind the snapshot, and our log notes which snapshot that is. Any other may be the later:
Redis leaves its log behind once its `appendonly` is switched off, and an operator may have copied a backup in.
"""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from protocol import integers
from server.storage import files, rdb
from server.storage.errors import StorageError
from server.storage.log import Log, notes_of

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)


def recover(server: Server, snapshot: Path, admit: Callable[[Path, rdb.Notes | None], None]) -> Log | None:
    """Load the snapshot or the log, changing no file until the data is admitted. Return the log, if it was that."""
    started, found = time.monotonic(), Log.find(server.settings)
    if found is None and not snapshot.exists():
        admit(snapshot, None)
        return None
    if found is None:
        _load_snapshot(server, snapshot)
    current = found if found and _load_latest(server, snapshot, found) else None
    source = current.manifest.path.parent if current else snapshot
    keys = sum(map(len, server.keyspace.databases))
    log.info("Loaded %d keys from %s in %.2f s", keys, source, time.monotonic() - started)
    admit(source, notes_of(current.paths[0] if current else snapshot))
    if current:
        current.repair()
    elif found:
        log.warning("The log is older than %s, and was moved to %s", snapshot, _set_aside(server, snapshot, found))
    return current


def _load_latest(server: Server, snapshot: Path, found: Log) -> bool:
    """Return whether it was the log."""
    logged = found.modified()
    if not snapshot.exists() or snapshot.stat().st_ctime <= logged or found.covers(snapshot):
        found.load(server)
        return True

    with files.read(snapshot) as contents:
        taken = integers.parse(rdb.read_notes(contents).get(b"ctime", b"")) or 0  # in whole seconds
    if min(taken, snapshot.stat().st_mtime) > logged:
        _load_snapshot(server, snapshot)
        return False
    if taken < int(logged) and not found.has_our_base():
        found.load(server)  # Redis went on logging after this snapshot
        return True

    _load_snapshot(server, snapshot)
    now, expected = server.clock.now, _fingerprint(server, server.clock.now)
    _empty(server)
    found.load(server)
    if _fingerprint(server, now) != expected:
        folder = found.manifest.path.parent
        raise StorageError(f"{snapshot} and {folder} differ, and either may be the later; move the unwanted one away")
    return True


def _set_aside(server: Server, snapshot: Path, found: Log) -> Path:
    """Keep what an overtaken log held. Redis's also holds users' identifiers, so it is kept as a snapshot."""
    if found.has_our_base():
        return found.set_aside()
    _empty(server)
    try:
        found.load(server)
    except StorageError:  # what cannot be read here stays as it is
        aside = found.set_aside()
    else:
        aside = found.set_aside()
        files.replace(aside / snapshot.name, server.storage.snapshot())
        for path in found.manifest.path, *found.paths:
            (aside / path.name).unlink()
    _empty(server)
    _load_snapshot(server, snapshot)
    return aside


def _empty(server: Server) -> None:
    for database in server.keyspace.databases:
        server.keyspace.flush(database, lazily=False)


def _load_snapshot(server: Server, path: Path) -> None:
    with files.read(path) as contents:
        rdb.load(contents, server.keyspace.databases)


def _fingerprint(server: Server, now: int) -> int:
    """Hash the keys that are live at a time, leaving out the counts that sketches cache."""
    total = 0
    server.clock.replaying = True  # so that looking at a key does not expire it
    for database in server.keyspace.databases:
        for name in database.table.scan(0, len(database))[1]:
            value, key = database.get(name) or b"", database.describe(name)
            if key and (key.deadline is None or key.deadline > now):
                total += hash((database.number, name, key.deadline, value if key.form == "plain" else value[16:]))
    server.clock.replaying = False
    return total
