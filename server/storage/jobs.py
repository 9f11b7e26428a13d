"""The background jobs, saving and rewriting, of which one runs at a time."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from server.storage.background import Background

log = logging.getLogger(__name__)

RETRY_SECONDS = 5  # after a failure, so that a full disk does not cause one fork after another


@dataclass
class Job:
    name: str
    work: Callable[[], Awaitable[None]]
    is_due: Callable[[], bool]
    scheduled: bool = False
    started: float | None = None  # while it runs
    successes: int = 0
    last_seconds: int = -1
    failed_at: float | None = None  # if the last one failed

    def succeed(self) -> None:
        self.failed_at = None
        self.successes += 1


class Jobs:
    def __init__(self, jobs: Sequence[Job], background: Background, on_end: Callable[[], None]) -> None:
        self._jobs, self._background, self._on_end = jobs, background, on_end
        self._task: asyncio.Task[None] | None = None

    def start_due(self) -> None:
        for job in self._jobs:
            may_retry = job.failed_at is None or time.monotonic() > job.failed_at + RETRY_SECONDS
            if job.scheduled or (may_retry and job.is_due()):
                self.start(job)

    def start(self, job: Job) -> bool:
        """Start a job unless one is running, and say whether it started."""
        if self._task:
            return False
        job.scheduled, job.started = False, time.monotonic()
        self._task = asyncio.create_task(_run(job))
        self._task.add_done_callback(lambda _: self._end(job))
        return True

    def abandon(self) -> None:
        """Stop the job that is running. It starts again later."""
        if self._task:
            for job in self._jobs:
                job.scheduled |= job.started is not None
            self._task.cancel()
            self._background.drain()

    def _end(self, job: Job) -> None:
        job.last_seconds = int(time.monotonic() - (job.started or 0))
        self._task = job.started = None
        self._on_end()


async def _run(job: Job) -> None:
    try:
        await job.work()
    except Exception as error:  # without memory, even starting a thread fails
        log.error("The background %s failed: %s", job.name, getattr(error, "strerror", repr(error)))
        job.failed_at = time.monotonic()
    else:
        log.info("The background %s is done", job.name)
        job.succeed()
