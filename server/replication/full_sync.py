"""Taking a primary's snapshot in place of the data here, which is served until then."""

from __future__ import annotations

import asyncio
import logging
import mmap
import os
from collections.abc import AsyncIterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from server.replication import origin
from server.storage import files, rdb
from server.storage.errors import UnreadableError

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

FILE_NAME = "full-sync.rdb"


class StopError(Exception):
    """Why a primary cannot be followed until an operator has acted."""


class DriftError(StopError):
    """The primary holds or sends something that cannot be applied here."""


def remove_leftovers(folder: Path) -> None:
    with suppress(OSError):
        files.remove_drafts(folder, FILE_NAME)


async def take(server: Server, snapshot: AsyncIterable[bytes], *, even_if_unrelated: bool) -> None:
    """Load beside the old data, which stays unless the new is whole, readable and in this server's own log."""
    path = files.draft_of(server.settings.dir / FILE_NAME)
    try:
        with path.open("xb") as file:
            async for chunk in snapshot:
                file.write(chunk)
        await _load(server, path, even_if_unrelated)
    except UnreadableError as error:
        raise DriftError(f"its snapshot cannot be loaded: {error}") from None
    finally:
        path.unlink(missing_ok=True)


async def _load(server: Server, path: Path, even_if_unrelated: bool) -> None:
    keyspace, storage = server.keyspace, server.storage
    with path.open("rb") as file:
        contents = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    notes = rdb.read_notes(contents)
    selected = int(notes.get(b"repl-stream-db", 0))
    if selected >= len(keyspace.databases):
        raise DriftError(f"it uses database {selected}, but `databases` is {len(keyspace.databases)}")
    databases = [keyspace.new_database(number) for number in range(len(keyspace.databases))]
    try:
        for size in rdb.load_in_steps(contents, databases):  # noqa: B007
            await asyncio.sleep(0)
        if any(keyspace.databases) and not even_if_unrelated and origin.is_unrelated(storage.notes, notes, databases):
            raise StopError(
                "its data does not descend from the data here, as when it has restarted empty. "
                "This replica keeps its keys, which following it would discard"
            )
        os.truncate(path, size)  # a marker may follow, which in a base would be taken for a command
        if storage.recorder:
            await storage.background.run(lambda: files.sync(path))
        storage.replace_data(databases, path)
    finally:
        for unwanted in filter(len, databases):
            keyspace.flush(unwanted, lazily=True)
    origin.adopt(storage.notes, notes)
    server.replication.stream_database = max(selected, 0)
    log.info("Took %d keys from the primary", sum(map(len, keyspace.databases)))
