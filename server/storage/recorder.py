"""The log while it is switched on: it grows by the journal, and is replaced when it has grown enough."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from server.config.settings import Settings
from server.journal import Journal
from server.storage.appender import Appender
from server.storage.background import Background
from server.storage.log import Log
from server.storage.manifest import BASE


class Recorder:
    def __init__(self, log: Log, journal: Journal, settings: Settings, on_health: Callable[[], None]) -> None:
        self.log, self._settings = log, settings
        self.appender = Appender(log.paths[-1], journal, settings, on_health)
        self._measure()

    @property
    def size(self) -> int:
        return self.base_size + self.appender.appended_bytes

    def needs_rewrite(self) -> bool:
        if self.appender.write_error:
            return False
        growth = self._settings.auto_aof_rewrite_percentage
        threshold = max(self._settings.auto_aof_rewrite_min_size, self.base_size * (100 + growth) // 100)
        return bool(self.appender.sync_error or (growth and self.size > threshold))

    async def rewrite(self, snapshot: Iterable[bytes], background: Background) -> None:
        """Replace all the files by a snapshot, and an increment that starts at the moment of that snapshot."""
        log, appender = self.log, self.appender
        appender.flush()
        if log.paths[-1].stat().st_size:
            await background.run(log.add_increment)
        increment, base = log.manifest.parts[-1], log.manifest.next_part(BASE)
        failure = appender.sync_error
        appender.switch_to(log.manifest.path_of(increment))
        await background.write(log.manifest.path_of(base), snapshot)
        await background.run(lambda: log.commit(replace(log.manifest, parts=(base, increment))))
        await background.run(log.manifest.remove_other_files)
        if failure and failure is appender.sync_error:
            appender.heal()
        self._measure()

    def restart(self, snapshot: Path) -> None:
        """Replace all the files, in one step, by a snapshot that does not follow from them. It is moved, not copied."""
        log, appender = self.log, self.appender
        appender.flush()
        old, new = log.manifest, log.prepare(snapshot)
        try:
            log.commit(new)
            appender.switch_to(log.paths[-1])
        except OSError as error:  # the manifest on disk may now be either
            log.manifest = old
            appender.distrust(error)
            raise
        with suppress(OSError):  # the step is taken, and the next rewrite tidies up too
            log.manifest.remove_other_files()
            self._measure()

    def _measure(self) -> None:
        self.base_size, *increments = (path.stat().st_size for path in self.log.paths)
        self.appender.appended_bytes = sum(increments)
