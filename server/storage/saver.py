"""The snapshot file: writing it, and how far behind it is."""

import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from server.config.settings import Settings
from server.journal import Journal
from server.storage import files
from server.storage.background import Background
from server.storage.log import Log

REDIS_SCHEDULE = ((3600, 1), (300, 100), (60, 10000))


class Saver:
    def __init__(self, settings: Settings, journal: Journal) -> None:
        self._settings, self._journal = settings, journal
        self.path = settings.dir / settings.dbfilename
        self.last_save = time.time()
        self.saved_changes = 0

    @property
    def unsaved_changes(self) -> int:
        return self._journal.changes - self.saved_changes

    def default_schedule(self) -> None:
        if "save" not in self._settings.given:
            self._settings.values["save"] = () if self._settings.appendonly else REDIS_SCHEDULE

    def is_due(self) -> bool:
        waited = time.time() - self.last_save
        return any(waited >= seconds and self.unsaved_changes >= changes for seconds, changes in self._settings.save)

    def save(self, snapshot: Iterable[bytes], log: Log | None) -> None:
        files.replace(self.path, snapshot, partial(_publish, log))
        self.last_save, self.saved_changes = time.time(), self._journal.changes

    async def save_in(self, background: Background, snapshot: Iterable[bytes], log: Log | None) -> None:
        changes = self._journal.changes
        await background.write(self.path, snapshot, partial(_publish, log))
        self.last_save, self.saved_changes = time.time(), changes


def _publish(log: Log | None, draft: Path, path: Path) -> None:
    """Whenever the process dies, the log covers the snapshot that is in place."""
    if log:
        log.cover(path, draft)
    files.publish(draft, path)
    if log:
        log.cover(path)
