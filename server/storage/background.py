"""Disk work that no request waits for: a forked child writes the snapshots, and a thread syncs and renames files."""

import asyncio
import errno
import gc
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO, NoReturn

from server.storage import files


class Background:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "files")
        self.forks = 0
        self.fork_seconds = 0.0  # of the latest

    async def run(self, work: Callable[[], object]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def drain(self) -> None:
        """Block until the thread has nothing more to do."""
        self._thread.submit(lambda: None).result()

    async def write(
        self, path: Path, chunks: Iterable[bytes], publish: Callable[[Path, Path], None] = files.publish
    ) -> None:
        """Replace a file, durably, by chunks that a child produces."""
        draft = files.draft_of(path)
        try:
            with draft.open("xb") as file:
                await self.fill(file, chunks, durably=True)
            await self.run(lambda: publish(draft, path))
        finally:
            self._thread.submit(draft.unlink, missing_ok=True)

    async def fill(self, file: BinaryIO, chunks: Iterable[bytes], *, durably: bool = False) -> None:
        """Have a child write chunks that it produces from memory as it is now. Cancelling kills the child."""
        parent, started = os.getpid(), time.perf_counter()
        child = os.fork()
        if child == 0:
            _write_and_exit(file, _while_alive(parent, chunks), durably)
        self.forks += 1
        self.fork_seconds = time.perf_counter() - started
        await _wait_for(child)


async def _wait_for(child: int) -> None:
    try:
        # This does not reap the child, so its pid cannot pass to another process before the kill.
        await asyncio.to_thread(os.waitid, os.P_PID, child, os.WEXITED | os.WNOWAIT)
    finally:
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status > 0:
        raise OSError(status, os.strerror(status))
    if status < 0:
        raise OSError(errno.EINTR, f"the child process got signal {-status}")


def _while_alive(parent: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if os.getppid() != parent:
            raise OSError(errno.ESRCH, "the server is gone")
        yield chunk


def _write_and_exit(file: BinaryIO, chunks: Iterable[bytes], durably: bool) -> NoReturn:
    """The child's whole life. Its exit status is 0, or the errno of its failure."""
    status = errno.ENOMEM
    try:
        gc.disable()  # a finalizer might close a descriptor whose number has been used again
        os.closerange(3, file.fileno())  # the sockets, the log and the folder's lock
        os.closerange(file.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
        signal.set_wakeup_fd(-1)
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, signal.SIG_DFL)
        file.writelines(chunks)
        file.flush()
        if durably:
            os.fsync(file.fileno())
        status = 0
    except OSError as error:
        status = error.errno or errno.EIO
    finally:
        os._exit(status)
