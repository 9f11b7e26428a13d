"""What keeps the data folder up to date: the log, the snapshots, and the switches between the two."""

from __future__ import annotations

import asyncio
import glob
import logging
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from server.keyspace.database import Database
from server.storage import files, rdb
from server.storage.appender import Appender
from server.storage.background import Background
from server.storage.errors import StorageError
from server.storage.log import Log
from server.storage.recovery import recover

if TYPE_CHECKING:
    from server.state import Server

log = logging.getLogger(__name__)

REDIS_SCHEDULE = ((3600, 1), (300, 100), (60, 10000))
BASE_NOTES = {b"aof-base": b"1"}
LOOK_SECONDS = 0.1
RETRY_SECONDS = 5  # after a failure, so that a full disk does not cause one fork after another


@dataclass
class Job:
    """A kind of background work. Only one runs at a time."""

    name: str
    work: Callable[[], Awaitable[None]]
    scheduled: bool = False
    started: float | None = None  # while it runs
    successes: int = 0
    last_seconds: int = -1
    failed_at: float | None = None  # if the last one failed

    def may_retry(self) -> bool:
        return self.failed_at is None or time.monotonic() > self.failed_at + RETRY_SECONDS


class Storage:
    def __init__(self, server: Server) -> None:
        self._server, self._settings, self._journal = server, server.settings, server.journal
        self.snapshot_path = self._settings.dir / self._settings.dbfilename
        self.notes: rdb.Notes = {}  # for every snapshot
        self.log: Log | None = None
        self.appender: Appender | None = None
        self.background = Background()
        self.saving = Job("save", self._save_in_background)
        self.rewriting = Job("rewrite of the log", self._rewrite)
        self.last_save = time.time()
        self.saved_changes = 0
        self.base_size = 0  # of the log
        self._task: asyncio.Task[None] | None = None
        self._lock: int | None = None

    def open(self, admit: Callable[[Path, rdb.Notes], None]) -> None:
        """Load the data, and start to log if asked to. A StorageError means that the server must not start.

        `admit` gets the data's source and that snapshot's notes before any file changes, and may raise.
        """
        settings = self._settings
        self._default_schedule()
        try:
            if settings.appendonly or settings.save or (settings.dir / settings.appenddirname).exists():
                self._claim_folder()
            found = Log.find(settings)
            from_log = recover(self._server, self.snapshot_path, found)
            source = found.paths[0] if from_log and found else self.snapshot_path
            admit(source.parent if from_log else source, _notes_of(source))
            if from_log and found:
                found.repair()
                self._start_appending(found)
                # Redis 7 cannot read a later server's base, and Redis's log holds users' identifiers.
                self.rewriting.scheduled = not found.has_our_base()
            elif found:
                log.warning("The log is older than %s, and was moved to %s", self.snapshot_path, found.set_aside())
            self.saved_changes = self._journal.changes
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
            if self.appender:
                self.appender.retry()
            for job, due in [(self.rewriting, self._rewrite_is_due), (self.saving, self._save_is_due)]:
                if job.scheduled or (job.may_retry() and due()):
                    self._start(job)

    def request(self, job: Job) -> bool:
        """Start a job, or schedule it if it cannot start now. Return whether it started."""
        job.scheduled = True
        return not self._journal.in_transaction and self._start(job)

    @property
    def busy(self) -> bool:
        return self._task is not None

    def snapshot(self, notes: rdb.Notes | None = None) -> Iterator[bytes]:
        return rdb.save(self._server.keyspace.databases, self.notes | (notes or {}))

    def save(self) -> None:
        """Write the snapshot now, while every client waits."""
        self._abandon_job()
        self._claim_folder()
        files.replace(self.snapshot_path, self.snapshot(), self._publish_snapshot)
        self.saving.scheduled = False
        self.saving.successes += 1
        self.saving.failed_at = None
        self._note_save(self._journal.changes)

    def close(self, save: bool | None = None) -> None:
        """Make the data safe before an exit, or raise OSError. Unless told, save if any persistence is on.

        The log alone would do for us, but Redis reads only the snapshot unless it is told otherwise.
        """
        self._abandon_job()
        failure = None
        if self.appender:
            try:
                self.appender.sync_now()
            except OSError as error:
                failure = error
        if save or (save is None and (self._settings.save or "save" not in self._settings.given)):
            try:
                self.save()
            except OSError as error:
                if save or not self.appender:
                    raise
                log.warning("Cannot write %s: %s. The log holds the data", self.snapshot_path, error.strerror)
        # What could not be written was never acknowledged, but what could not be synced was.
        if failure and self.appender and failure is not self.appender.write_error:
            raise failure

    def replace_data(self, databases: Sequence[Database]) -> None:
        """Take other keys in place of the server's, in the log first. If that fails, nothing has changed."""
        self._abandon_job()
        if self.log and self.appender:
            self.log.restart(self.appender, rdb.save(databases, BASE_NOTES))
            self._measure_log()
        keyspace = self._server.keyspace
        for current, new in zip(keyspace.databases, databases, strict=True):
            self.saved_changes -= len(current) + len(new)
            keyspace.flush(current, lazily=True)
            current.swap(new)

    def is_failing(self) -> bool:
        return bool(self.appender and (self.appender.write_error or self.appender.sync_error))

    def log_size(self) -> int:
        return self.base_size + self.appender.appended_bytes if self.appender else 0

    def _claim_folder(self) -> None:
        if self._lock is None:
            self._lock = files.lock(self._settings.dir)

    def _start_appending(self, to: Log) -> None:
        self.appender = Appender(to.paths[-1], self._journal, self._settings, self._report_health)
        self.log = to
        self._measure_log()
        with suppress(OSError):  # logging has begun, and can do without these
            self._remove_drafts()
            to.cover(self.snapshot_path)

    def _measure_log(self) -> None:
        if self.log and self.appender:
            self.base_size = self.log.paths[0].stat().st_size
            self.appender.appended_bytes = self.log.size() - self.base_size

    def _remove_drafts(self) -> None:
        for name in (self._settings.dbfilename, self._settings.appenddirname):
            files.remove_drafts(self._settings.dir, glob.escape(name))

    def _on_appendonly(self, wanted: bool) -> None:
        if self._journal.in_transaction:
            raise ValueError("it cannot change inside a transaction")
        try:
            self._switch_log(wanted)
        except (OSError, StorageError) as error:
            raise ValueError(str(error)) from None

    def _switch_log(self, wanted: bool) -> None:
        """Make the folder hold the current state in the other form before giving up the one that it has."""
        if wanted and not self.log:
            self._abandon_job()
            self._claim_folder()
            if Log.find(self._settings):
                raise StorageError(f"a log has appeared in {self._settings.dir} since the start")
            self._start_appending(Log.create(self._settings, self.snapshot(BASE_NOTES)))
        elif not wanted and self.log and self.appender:
            self.save()
            log.info("The log is off. Its data is in %s, and its files in %s", self.snapshot_path, self.log.set_aside())
            self.appender.close()
            self.log = self.appender = None
            self.rewriting.scheduled = False
        self._default_schedule()
        self._report_health()

    def _default_schedule(self) -> None:
        if "save" not in self._settings.given:
            self._settings.values["save"] = () if self._settings.appendonly else REDIS_SCHEDULE

    def _start(self, job: Job) -> bool:
        if self._task:
            return False
        job.scheduled, job.started = False, time.monotonic()
        self._task = asyncio.create_task(self._run(job))
        self._task.add_done_callback(lambda _: self._end(job))
        return True

    async def _run(self, job: Job) -> None:
        try:
            await job.work()
        except Exception as error:  # without memory, even starting a thread fails
            log.error("The background %s failed: %s", job.name, getattr(error, "strerror", repr(error)))
            job.failed_at = time.monotonic()
        else:
            log.info("The background %s is done", job.name)
            job.failed_at = None
            job.successes += 1

    def _end(self, job: Job) -> None:
        job.last_seconds = int(time.monotonic() - (job.started or 0))
        self._task = job.started = None
        self._report_health()

    def _abandon_job(self) -> None:
        """Stop the job that is running. It starts again later."""
        if self._task:
            for job in (self.saving, self.rewriting):
                job.scheduled |= job.started is not None
            self._task.cancel()
            self.background.drain()

    async def _save_in_background(self) -> None:
        self._claim_folder()
        self._remove_drafts()
        changes = self._journal.changes
        await self.background.write(self.snapshot_path, self.snapshot(), self._publish_snapshot)
        self._note_save(changes)

    def _publish_snapshot(self, draft: Path, path: Path) -> None:
        """Whenever the process dies, the log covers the snapshot that is in place."""
        if self.log:
            self.log.cover(path, draft)
        files.publish(draft, path)
        if self.log:
            self.log.cover(path)

    def _note_save(self, changes: int) -> None:
        self.last_save, self.saved_changes = time.time(), changes
        self._report_health()

    def _save_is_due(self) -> bool:
        waited, changed = time.time() - self.last_save, self._journal.changes - self.saved_changes
        return any(waited >= seconds and changed >= changes for seconds, changes in self._settings.save)

    async def _rewrite(self) -> None:
        if self.log and self.appender:
            await self.log.rewrite(self.appender, self.snapshot(BASE_NOTES), self.background)
            self._measure_log()

    def _rewrite_is_due(self) -> bool:
        if not self.appender or self.appender.write_error:
            return False
        growth = self._settings.auto_aof_rewrite_percentage
        threshold = max(self._settings.auto_aof_rewrite_min_size, self.base_size * (100 + growth) // 100)
        return bool(self.appender.sync_error or (growth and self.log_size() > threshold))

    def _report_health(self) -> None:
        """Refuse writes for as long as they cannot be kept."""
        refusals, settings = self._server.dispatcher.write_refusals, self._settings
        refusals.pop("storage", None)
        if self.appender:
            if error := self.appender.write_error or self.appender.sync_error:
                refusals["storage"] = f"MISCONF Errors writing to the AOF file: {error.strerror}"
        elif self.saving.failed_at is not None and settings.save and settings.stop_writes_on_bgsave_error:
            refusals["storage"] = (
                "MISCONF Redis is configured to save RDB snapshots, but it's currently unable to persist to disk. "
                "Writes are refused until a save succeeds (stop-writes-on-bgsave-error); see the server's log."
            )


def _notes_of(path: Path) -> rdb.Notes:
    if not path.exists():
        return {}
    with files.read(path) as contents:
        return rdb.read_notes(contents) if rdb.is_snapshot(contents) else {}
