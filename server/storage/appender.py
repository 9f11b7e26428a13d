"""From the journal to the log's open file, and from there to the disk."""

import asyncio
import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from server.config.settings import Settings
from server.journal import Journal
from server.storage.increment import Increment

log = logging.getLogger(__name__)

SYNC_SECONDS = 1


class Appender:
    """Writes on the event loop, so that a reply can follow at once, and runs fsync on a thread.

    The journal is confirmed once it is written or, with `appendfsync always`, once it is synced.
    """

    def __init__(self, path: Path, journal: Journal, settings: Settings, on_health: Callable[[], None]) -> None:
        self._journal, self._settings, self._on_health = journal, settings, on_health
        self._loop = asyncio.get_running_loop()
        self._syncer = ThreadPoolExecutor(1, "fsync")  # one thread, so files are synced and closed in order
        self._syncer.submit(lambda: None)  # starts the thread now, as there may be no memory for its stack later
        self._file = Increment(path)
        self._sync_timer: asyncio.TimerHandle | None = None
        self._syncing = self._closed = False
        journal.cut()
        self._written = self._synced = self._summed = journal.offset()
        self.queue = bytearray()  # what the disk has not accepted yet
        self.appended_bytes = 0
        self.write_error: OSError | None = None
        # After a failed fsync, the kernel may have dropped the data and will not say so again. Only a rewrite helps.
        self.sync_error: OSError | None = None
        journal.readers.append(self._append)
        journal.gates_replies = True
        journal.confirm(self._written)

    def maintain(self) -> None:
        """Offer the disk what it refused, and bring the checksum up to date."""
        self._retry()
        if self._summed < self._written:
            self._summed = self._written
            self._syncer.submit(self._file.update_checksum)

    def flush(self) -> None:
        """Write everything so far, or raise why not. What follows can be read without it."""
        self._journal.cut()
        self._retry()
        if self.write_error:
            raise self.write_error

    def switch_to(self, path: Path) -> None:
        """Put everything from now on in another file."""
        self.flush()
        old, self._file = self._file, Increment(path)
        self._loop.run_in_executor(self._syncer, _sync_and_close, old).add_done_callback(self._check_sync)

    def distrust(self, error: OSError) -> None:
        """Declare that a start might not find what is appended, until a rewrite has replaced the files."""
        log.error("Cannot fsync the log: %s. Writes are refused until it has been rewritten", error.strerror)
        self.sync_error = error
        self._on_health()

    def heal(self) -> None:
        """Declare that a rewrite has replaced the files whose fsync failed."""
        self.sync_error = None
        self._on_health()
        self._advance()

    def close(self) -> None:
        """Stop reading the journal, and release the replies that wait for it."""
        self._closed = True
        self._journal.readers.remove(self._append)
        self._journal.gates_replies = False
        self._journal.confirm(self._journal.offset())
        self._syncer.submit(self._file.close)
        self._syncer.shutdown(wait=False)

    def sync_now(self) -> None:
        self.flush()
        if self.sync_error:
            raise self.sync_error
        self._syncer.submit(self._file.update_checksum)
        self._syncer.submit(self._file.sync).result()

    def _append(self, commands: memoryview) -> None:
        if self.queue:
            self._enqueue(commands)
        else:
            self._write(commands)

    def _enqueue(self, commands: memoryview) -> None:
        try:
            self.queue += commands
        except MemoryError:
            # Going on would leave a hole in the log. These writes are not acknowledged, so exiting loses none that is.
            log.critical("Neither the disk nor the memory has room for the latest writes; exiting")
            os._exit(1)

    def _write(self, commands: memoryview) -> None:
        done, failure = 0, None
        try:
            while done < len(commands):
                done += os.write(self._file.descriptor, commands[done:])
        except OSError as error:
            # What was written stays, as a torn tail that the rest will complete.
            self._enqueue(commands[done:])
            failure = error
        self._written += done
        self.appended_bytes += done
        if failure or self.write_error:
            self._report_write(failure)
        self._advance()

    def _retry(self) -> None:
        if self.queue and not self._closed:
            commands, self.queue = memoryview(self.queue), bytearray()
            self._write(commands)

    def _report_write(self, failure: OSError | None) -> None:
        if failure is None:
            log.warning("The log can be written again")
        elif self.write_error is None:
            log.error("Cannot write to the log: %s. Writes are refused until that is fixed", failure.strerror)
        self.write_error = failure
        self._on_health()

    def _advance(self) -> None:
        """Confirm what can be confirmed, and see that the rest gets synced."""
        policy = self._settings.appendfsync
        if not self.sync_error:
            self._journal.confirm(max(self._journal.confirmed, self._synced if policy == "always" else self._written))
        if self._synced == self._written or self._syncing:
            return
        if policy == "always":
            self._sync()
        elif policy == "everysec" and self._sync_timer is None:
            self._sync_timer = self._loop.call_later(SYNC_SECONDS, self._sync)

    def _sync(self) -> None:
        if self._sync_timer:
            self._sync_timer.cancel()
            self._sync_timer = None
        if self._closed:
            return
        covered, self._syncing = self._written, True

        def finish(outcome: asyncio.Future[None]) -> None:
            self._synced, self._syncing = covered, False
            self._check_sync(outcome)
            if not self._closed:
                self._advance()

        self._loop.run_in_executor(self._syncer, self._file.sync).add_done_callback(finish)

    def _check_sync(self, outcome: asyncio.Future[None]) -> None:
        if isinstance(error := outcome.exception(), OSError) and not self._closed:
            self.distrust(error)


def _sync_and_close(file: Increment) -> None:
    with closing(file):
        file.sync()
