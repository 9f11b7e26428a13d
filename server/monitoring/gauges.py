"""The figures that take watching: the peak of memory, and the recent rates."""

from __future__ import annotations

import asyncio
import time
from collections import deque
from typing import TYPE_CHECKING, NoReturn

from hll.kernel import memory, sketch
from protocol import buffer

if TYPE_CHECKING:
    from server.state import Server

INTERVAL = 0.2  # seconds between samples
SAMPLES = 8
CONNECTION_BYTES = 2500  # what a plain connection's objects take beside its buffers, as measured


class Gauges:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._samples: deque[tuple[float, int, int, int]] = deque(maxlen=SAMPLES)
        self.memory_at_start, self.tables_at_start = memory.used() + buffer.used(), memory.used()
        self.reset()

    def reset(self) -> None:
        self.peak_memory = 0
        self._earlier_promotions = sketch.promotions()
        self._samples.clear()

    def used_memory(self) -> int:
        """Return what keys, buffers and connections hold: everything but the interpreter and the code."""
        used = memory.used() + buffer.used() + CONNECTION_BYTES * len(self._server.connections)
        self.peak_memory = max(self.peak_memory, used)
        return used

    def promotions(self) -> int:
        return sketch.promotions() - self._earlier_promotions

    def rates(self) -> list[float]:
        """Return the commands, the bytes in and the bytes out of a recent second."""
        if len(self._samples) < 2:
            return [0, 0, 0]
        seconds, *amounts = (last - first for first, last in zip(self._samples[0], self._samples[-1], strict=True))
        return [amount / seconds for amount in amounts]

    async def sample_forever(self) -> NoReturn:
        stats = self._server.stats
        while True:
            self.used_memory()
            self._samples.append((time.monotonic(), stats.commands, stats.bytes_in, stats.bytes_out))
            await asyncio.sleep(INTERVAL)
