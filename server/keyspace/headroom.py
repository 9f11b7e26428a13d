"""Keeping the keys from taking the last of the memory that the system allows this process.

With none left, even a reply or a log line would fail, and nobody could connect to delete something.
"""

import mmap
from collections.abc import Callable

from hll.kernel import memory
from server.config.settings import Settings

HEADROOM = 16 << 20
STEP = 4 << 20  # how far the keys may grow before the system is asked again


class Headroom:
    def __init__(self, settings: Settings, check_beyond: Callable[[int], None]) -> None:
        """`check_beyond` is told the size of the keys up to which neither this nor `maxmemory` needs checking."""
        self._settings, self._check_beyond = settings, check_beyond
        self._safe_size = memory.used() + STEP
        settings.follow("maxmemory", lambda _: self._announce())

    def is_left(self) -> bool:
        if memory.used() > self._safe_size:
            try:
                mmap.mmap(-1, HEADROOM, mmap.MAP_PRIVATE).close()
            except OSError:
                return False
            self._safe_size = memory.used() + STEP
            self._announce()
        return True

    def _announce(self) -> None:
        self._check_beyond(min(self._settings.maxmemory or self._safe_size, self._safe_size))
