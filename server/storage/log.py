"""The append-only log as a folder of files, in Redis's multi-part layout.

A file is complete on disk before the manifest names it, and the manifest changes by rename. So whenever the process
dies, the manifest describes a whole log.
"""

from __future__ import annotations

import hashlib
import logging
import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from server.config.settings import Settings
from server.storage import files, rdb
from server.storage.errors import StorageError, UnreadableError
from server.storage.increment import checksum_path, verify
from server.storage.manifest import BASE, INCREMENT, Manifest
from server.storage.replay import replay

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

COVERED = "covered-snapshots"  # a file beside the manifest, which Redis does not look at


class Log:
    """A log that exists on disk."""

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        self._torn: tuple[Path, int] | None = None  # a file, and how much of it is whole

    @staticmethod
    def find(settings: Settings) -> Log | None:
        folder, name = settings.dir / settings.appenddirname, settings.appendfilename
        manifest = folder / f"{name}.manifest"
        if manifest.exists():
            return Log(Manifest.read(manifest))
        if folder.is_dir() and any(folder.iterdir()):
            raise StorageError(f"{folder} holds files, but {manifest.name} is not among them")
        if (settings.dir / name).exists():
            raise StorageError(f"{settings.dir / name} is a log from before Redis 7; start Redis 7 on it to convert it")
        return None

    @staticmethod
    def create(settings: Settings, snapshot: Iterable[bytes]) -> Log:
        """Make a log whose base is this snapshot. The folder appears whole, or not at all."""
        folder = settings.dir / settings.appenddirname
        draft = files.draft_of(folder)
        created = Log(Manifest(draft / f"{settings.appendfilename}.manifest"))
        draft.mkdir()
        try:
            files.create(draft / "snapshot", snapshot)
            created.commit(created.prepare(draft / "snapshot"))
            files.move(draft, folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return Log(replace(created.manifest, path=folder / created.manifest.path.name))

    @property
    def paths(self) -> list[Path]:
        return [self.manifest.path_of(part) for part in self.manifest.parts]

    def modified(self) -> float:
        return max(path.stat().st_mtime for path in self.paths)

    def has_our_base(self) -> bool:
        return rdb.OUR_NOTE in notes_of(self.paths[0])

    def covers(self, snapshot: Path) -> bool:
        """Say whether a snapshot is known to hold nothing later than the log does."""
        return _seal(snapshot) in self._covered()

    def cover(self, *snapshots: Path) -> None:
        """Note that the log is, and will stay, at least as late as these snapshots. It forgets any others."""
        seals = b"".join(_seal(path) for path in snapshots if path.exists())
        if seals != self._covered():
            files.replace(self.manifest.path.with_name(COVERED), [seals])

    def load(self, server: Server) -> None:
        """Replay the log, changing no file."""
        self._torn = None
        for part, path in zip(self.manifest.parts, self.paths, strict=True):
            with files.read(path) as contents:
                if self._torn and len(contents):
                    raise StorageError(
                        "cannot load {}: offset {}: it is cut short, and others follow".format(*self._torn)
                    )
                if path.suffix == ".rdb" and not len(contents):
                    raise UnreadableError("the file is empty", 0)
                whole = replay(contents, server, base=part.kind == BASE, has_checksum=checksum_path(path).exists())
                if part.kind == INCREMENT:
                    verify(path, contents, whole)
                if whole < len(contents):
                    if part.kind == BASE or not server.settings.aof_load_truncated:
                        raise UnreadableError("the file ends in the middle of a command or a transaction", whole)
                    self._torn = path, whole

    def repair(self) -> None:
        """Make a loaded log ready to be appended to."""
        if self._torn:
            path, whole = self._torn
            log.warning(
                "Cutting a torn tail of %d bytes off %s, at offset %d", path.stat().st_size - whole, path, whole
            )
            os.truncate(path, whole)
            files.sync(path)
        if self.manifest.parts[-1].kind != INCREMENT:
            self.add_increment()
        self.manifest.remove_other_files()

    def set_aside(self) -> Path:
        """Rename the folder, so that no start takes it for the current state. Return its new place."""
        folder = self.manifest.path.parent
        aside = folder.with_name(f"{folder.name}.old")
        shutil.rmtree(aside, ignore_errors=True)
        files.move(folder, aside)
        return aside

    def prepare(self, snapshot: Path) -> Manifest:
        """Move a snapshot in, and return a manifest that would start the log again from it."""
        base, increment = self.manifest.next_part(BASE), self.manifest.next_part(INCREMENT)
        shutil.move(snapshot, self.manifest.path_of(base))
        files.sync(self.manifest.path_of(base))
        files.replace(self.manifest.path_of(increment), ())
        return replace(self.manifest, parts=(base, increment))

    def add_increment(self) -> None:
        increment = self.manifest.next_part(INCREMENT)
        files.replace(self.manifest.path_of(increment), ())
        self.commit(replace(self.manifest, parts=(*self.manifest.parts, increment)))

    def commit(self, manifest: Manifest) -> None:
        files.sync(manifest.path.parent)
        manifest.write()
        self.manifest = manifest

    def _covered(self) -> bytes:
        path = self.manifest.path.with_name(COVERED)
        return path.read_bytes() if path.exists() else b""


def notes_of(path: Path) -> rdb.Notes:
    with files.read(path) as contents:
        return rdb.read_notes(contents) if rdb.is_snapshot(contents) else {}


def _seal(snapshot: Path) -> bytes:
    """Return a line that tells a snapshot from others: a digest of its notes, which say when, and of its checksum."""
    with snapshot.open("rb") as file:
        head = file.read(4096)
        file.seek(max(file.seek(0, os.SEEK_END) - 8, 0))
        return hashlib.sha256(head + file.read()).hexdigest().encode() + b"\n"
