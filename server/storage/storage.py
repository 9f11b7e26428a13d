"""What the server asks of its data folder, and the switch between keeping a log and keeping only snapshots."""

from __future__ import annotations

import asyncio
import glob
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from server.keyspace.database import Database
from server.storage import files, rdb
from server.storage.background import Background
from server.storage.errors import StorageError
from server.storage.jobs import Job, Jobs
from server.storage.log import Log
from server.storage.recorder import Recorder
from server.storage.recovery import recover
from server.storage.saver import Saver

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

BASE_NOTES = {b"aof-base": b"1"}
LOOK_SECONDS = 0.1
CANNOT_SAVE = (
    "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. "
    "Writes are refused until a save succeeds (stop-writes-on-bgsave-error); see the server's log."
)


class Storage:
    def __init__(self, server: Server) -> None:
        self._server, self._settings, self._journal = server, server.settings, server.journal
        self.notes: rdb.Notes = {}  # for every snapshot
        self.saver = Saver(self._settings, self._journal)
        self.recorder: Recorder | None = None  # while the log is on
        self.background = Background()
        self.saving = Job("save", self._save_in_background, self.saver.is_due)
        self.rewriting = Job("rewrite of the log", self._rewrite, self._rewrite_is_due)
        self._jobs = Jobs((self.rewriting, self.saving), self.background, self._report_health)
        self._lock: int | None = None

    def open(self, admit: Callable[[Path, rdb.Notes | None], None]) -> None:
        """Load the data, and start to log if asked to. A StorageError means that the server must not start.

        `admit` gets the data's source and its notes (None if there is no data) before any file changes, and may raise.
        """
        settings = self._settings
        self.saver.default_schedule()
        try:
            if settings.appendonly or settings.save or (settings.dir / settings.appenddirname).exists():
                self._claim_folder()
            if current := recover(self._server, self.saver.path, admit):
                self._record_to(current)
            self.saver.saved_changes = self._journal.changes
            self._switch_log(settings.appendonly)
        except OSError as error:
            raise StorageError(f"cannot use {error.filename or settings.dir}: {error.strerror}") from None
        self._server.clock.tick()
        for database in self._server.keyspace.databases:
            database.expire_due(len(database))
        self._server.stats.reset()
        settings.follow("appendonly", self._on_appendonly)
        settings.follow("save", lambda _: self._report_health())
        settings.follow("stop-writes-on-bgsave-error", lambda _: self._report_health())

    async def maintain_forever(self) -> NoReturn:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            if self.recorder:
                self.recorder.appender.maintain()
            self._jobs.start_due()

    def request(self, job: Job) -> bool:
        """Start a job, or schedule it if it cannot start now. Return whether it started."""
        job.scheduled = True
        return not self._journal.in_transaction and self._jobs.start(job)

    def snapshot(self, notes: rdb.Notes | None = None) -> Iterator[bytes]:
        return rdb.save(self._server.keyspace.databases, self.notes | (notes or {}))

    def save(self) -> None:
        """Write the snapshot now, while every client waits."""
        self._jobs.abandon()
        self._claim_folder()
        self.saver.save(self.snapshot(), self.recorder.log if self.recorder else None)
        self.saving.scheduled = False
        self.saving.succeed()
        self._report_health()

    def close(self, save: bool | None = None) -> None:
        """Make the data safe before an exit, or raise OSError. Unless told, save if any persistence is on.

        The log alone would do for us, but Redis reads only the snapshot unless it is told otherwise.
        """
        self._jobs.abandon()
        failure = None
        if self.recorder:
            try:
                self.recorder.appender.sync_now()
            except OSError as error:
                # What could not be written was never acknowledged, but what could not be synced was.
                failure = None if error is self.recorder.appender.write_error else error
        if save or (save is None and (self._settings.save or "save" not in self._settings.given)):
            try:
                self.save()
            except OSError as error:
                if save or not self.recorder:
                    raise
                log.warning("Cannot write %s: %s. The log holds the data", self.saver.path, error.strerror)
        if failure:
            raise failure

    def replace_data(self, databases: Sequence[Database], snapshot: Path) -> None:
        """Swap the server's keys for a snapshot's, which first becomes the log's base. A failure changes nothing."""
        self._jobs.abandon()
        if self.recorder:
            self.recorder.restart(snapshot)
            self._rewrite_if_foreign(self.recorder.log)
        for current, new in zip(self._server.keyspace.databases, databases, strict=True):
            self.saver.saved_changes -= len(current) + len(new)
            current.swap(new)

    @property
    def log_error(self) -> OSError | None:
        return self.recorder.appender.write_error or self.recorder.appender.sync_error if self.recorder else None

    def _claim_folder(self) -> None:
        if self._lock is None:
            self._lock = files.lock(self._settings.dir)

    def _remove_drafts(self) -> None:
        for name in (self._settings.dbfilename, self._settings.appenddirname):
            files.remove_drafts(self._settings.dir, glob.escape(name))

    def _record_to(self, to: Log) -> None:
        self.recorder = Recorder(to, self._journal, self._settings, self._report_health)
        self._rewrite_if_foreign(to)
        with suppress(OSError):  # logging has begun, and can do without these
            self._remove_drafts()
            to.cover(self.saver.path)

    def _rewrite_if_foreign(self, current: Log) -> None:
        """Redis 7 cannot read a later server's base, and Redis's log holds users' identifiers."""
        with suppress(StorageError):
            self.rewriting.scheduled = not current.has_our_base()

    def _on_appendonly(self, wanted: bool) -> None:
        if self._journal.in_transaction:
            raise ValueError("it cannot change inside a transaction")
        try:
            self._switch_log(wanted)
        except (OSError, StorageError) as error:
            raise ValueError(str(error)) from None

    def _switch_log(self, wanted: bool) -> None:
        """Make the folder hold the current state in the other form before giving up the one that it has."""
        if wanted and not self.recorder:
            self._jobs.abandon()
            self._claim_folder()
            if Log.find(self._settings):
                raise StorageError(f"a log has appeared in {self._settings.dir} since the start")
            self._record_to(Log.create(self._settings, self.snapshot(BASE_NOTES)))
        elif not wanted and self.recorder:
            self.save()
            aside = self.recorder.log.set_aside()
            log.info("The log is off. Its data is in %s, and its files in %s", self.saver.path, aside)
            self.recorder.appender.close()
            self.recorder, self.rewriting.scheduled = None, False
        self.saver.default_schedule()
        self._report_health()

    async def _save_in_background(self) -> None:
        self._claim_folder()
        self._remove_drafts()
        await self.saver.save_in(self.background, self.snapshot(), self.recorder.log if self.recorder else None)

    async def _rewrite(self) -> None:
        if self.recorder:
            await self.recorder.rewrite(self.snapshot(BASE_NOTES), self.background)

    def _rewrite_is_due(self) -> bool:
        return self.recorder is not None and self.recorder.needs_rewrite()

    def _report_health(self) -> None:
        """Refuse writes for as long as they cannot be kept."""
        refusals, settings = self._server.dispatcher.write_refusals, self._settings
        refusals.pop("storage", None)
        relies_on_saves = not self.recorder and settings.save and settings.stop_writes_on_bgsave_error
        if self.log_error:
            refusals["storage"] = f"MISCONF Errors writing to the AOF file: {self.log_error.strerror}"
        elif relies_on_saves and self.saving.failed_at is not None:
            refusals["storage"] = CANNOT_SAVE
