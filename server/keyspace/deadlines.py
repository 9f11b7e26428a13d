"""When keys expire: a heap with the earliest deadline first, and four children to a parent so that it is shallow.

A slot's `timer` is its key's place in the heap, counted from 1. A key without a deadline costs nothing here.
"""

import cython
from cython import NULL, Py_ssize_t, cast, declare, longlong, pointer, sizeof, ulonglong

from hll.kernel import memory
from server.keyspace.table import Table

if not cython.compiled:
    from server.keyspace.types import Slot, Timer

CHILDREN = declare(cython.const[Py_ssize_t], 4)
SMALLEST_CAPACITY = declare(cython.const[Py_ssize_t], 16)


class Deadlines:
    def __init__(self, table: Table) -> None:
        self.size: Py_ssize_t = 0
        self.timers: pointer[Timer] = NULL
        self._capacity: Py_ssize_t = 0
        self._table = table

    def __dealloc__(self) -> None:
        memory.release(self.timers, self._capacity * sizeof(Timer))

    def reserve(self) -> None:
        """Make room for one more deadline, so that `set` cannot fail halfway through a command."""
        if self.size + 1 >= self._capacity:
            self._reallocate(max(self._capacity + self._capacity // 2, SMALLEST_CAPACITY))

    def set(self, hash: ulonglong, slot: Slot, deadline: longlong) -> None:
        if slot.timer == 0:
            self.size += 1
            slot.timer = self.size
        self._settle(Timer(deadline, hash), slot, slot.timer)

    def clear(self, slot: Slot) -> None:
        vacant: Py_ssize_t = slot.timer
        if vacant == 0:
            return
        slot.timer = 0
        self.size -= 1
        if vacant <= self.size:
            last: Timer = self.timers[self.size + 1]
            self._settle(last, self._table.find_timer(last.hash, self.size + 1), vacant)
        if self._capacity > 4 * (self.size + SMALLEST_CAPACITY):
            self._reallocate(self._capacity // 2)

    def mean(self) -> float:
        """Estimate the mean deadline from places all over the heap, which must not be empty."""
        step: Py_ssize_t = self.size // 64 + 1
        sample = [self.timers[at].deadline for at in range(1 + step // 2, self.size + 1, step)]
        return sum(sample) / len(sample)

    def _settle(self, timer: Timer, slot: Slot, at: Py_ssize_t) -> None:
        """Put a timer in the vacant place `at`, or as far up or down from there as it belongs."""
        while at > 1:
            parent: Py_ssize_t = (at - 2) // CHILDREN + 1
            if self.timers[parent].deadline <= timer.deadline:
                break
            self._move(parent, at)
            at = parent
        child: Py_ssize_t
        while True:
            earliest: Py_ssize_t = (at - 1) * CHILDREN + 2
            for child in range(earliest + 1, min(earliest + CHILDREN, self.size + 1)):
                if self.timers[child].deadline < self.timers[earliest].deadline:
                    earliest = child
            if earliest > self.size or self.timers[earliest].deadline >= timer.deadline:
                break
            self._move(earliest, at)
            at = earliest
        self.timers[at] = timer
        slot.timer = at

    def _move(self, source: Py_ssize_t, target: Py_ssize_t) -> None:
        self.timers[target] = self.timers[source]
        self._table.find_timer(self.timers[source].hash, source).timer = target

    def _reallocate(self, capacity: Py_ssize_t) -> None:
        moved = memory.reallocate(self.timers, self._capacity * sizeof(Timer), capacity * sizeof(Timer))
        self.timers, self._capacity = cast(pointer[Timer], moved), capacity
