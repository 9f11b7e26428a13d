"""A numbered database: keys, their values and their deadlines.

The methods that take a Key are the kernel's. Those that take a name as bytes are safe, and serve everything else.
Neither kind records a command's effect in the journal, which is the command's job; only expiry is recorded here.

Look-ups differ in the traces that they leave, as Redis's do:

                              not a use of the key           a use, which puts off eviction
    not counted               peek, describe, peek_value     find
    a hit or a miss in INFO   glance, examine                read, get, touch
"""

from __future__ import annotations

from collections.abc import Callable

import cython
from cython import NULL, Py_ssize_t, address, bint, cast, declare, longlong, p_uchar, sizeof, uint
from cython.cimports.libc.string import memcpy, memset

from hll.forms import Form
from hll.kernel import blobs, sketch
from server.journal import Journal
from server.keyspace.clock import Clock
from server.keyspace.deadlines import Deadlines
from server.keyspace.key_rules import KeyRule
from server.keyspace.table import Table
from server.monitoring.stats import Stats

if not cython.compiled:
    from hll.kernel.handle import to_form
    from hll.kernel.types import PLAIN, UNCHECKED, Blob
    from protocol.types import Slice
    from server.keyspace.table import key_of
    from server.keyspace.types import Key, Slot, SlotFields, Timer

MILLISECONDS_PER_STAMP = declare(cython.const[longlong], 100)  # 32 bits of these last for 13 years


class Description:
    def __init__(self) -> None:
        self.size: Py_ssize_t
        self.form: str  # plain, or a sketch's encoding: sparse, dense, tokens or registers
        self.memory: Py_ssize_t
        self.deadline: int | None
        self.idle_milliseconds: longlong


class Database:
    def __init__(self, number: int, clock: Clock, journal: Journal, stats: Stats) -> None:
        self.number = number
        self.table = Table()
        self.deadlines = Deadlines(self.table)
        self.watchers: dict[bytes, set[Callable[[], None]]] = {}  # whom to tell when a key changes
        self.sparse_max_bytes: Py_ssize_t = 0
        self.key_rules: tuple[KeyRule, ...] = ()
        self._clock = clock
        self._journal = journal
        self._stats = stats

    def peek(self, key: Key) -> Slot:
        """Return a live key's slot, or NULL."""
        slot: Slot = self.table.find(key)
        if slot != NULL and slot.timer and self._clock.is_past(self.deadlines.timers[slot.timer].deadline):
            if not self._clock.following:
                self._expire(key, slot)
            return cast(Slot, NULL)
        return slot

    def find(self, key: Key) -> Slot:
        slot: Slot = self.peek(key)
        if slot != NULL:
            slot.blob.stamp = self._clock.now // MILLISECONDS_PER_STAMP
        return slot

    def glance(self, key: Key) -> Slot:
        return self._counted(self.peek(key))

    def read(self, key: Key) -> Slot:
        return self._counted(self.find(key))

    def insert(self, key: Key, blob: Blob) -> Slot:
        """Take over the blob of a key that was not found."""
        blob.stamp = self._clock.now // MILLISECONDS_PER_STAMP
        return self.table.insert(key.hash, blob)

    def store(self, key: Key, slot: Slot, value: Slice) -> Slot:
        """Give a value to a key whose slot, or NULL, was just found. Its deadline stays."""
        if slot == NULL:
            slot = self.insert(key, _new_blob(key, value))
        elif slot.blob.size == value.size and slot.blob.index_words == 0:  # as with most counters and flags
            _fill(slot.blob, value)
        else:
            blobs.replace(address(slot.blob), _new_blob(key, value))
        self.changed(key)
        return slot

    def remove(self, key: Key, slot: Slot) -> None:
        self.changed(key)
        self.deadlines.clear(slot)
        blobs.release(self.table.remove(key.hash, slot))

    def changed(self, key: Key) -> None:
        if self.watchers:
            for notify in self.watchers.get(key.data[: key.size], ()):
                notify()

    def __len__(self) -> int:
        return self.table.size

    def __contains__(self, name: bytes) -> bool:
        return bool(self.peek(_key(name)) != NULL)

    def get(self, name: bytes, start: Py_ssize_t = 0, stop: Py_ssize_t = 1 << 62) -> bytes | None:
        """Return a key's value, or the part of it between two offsets."""
        slot: Slot = self.read(_key(name))
        if slot == NULL:
            return None
        stop = max(0, min(stop, cast(Py_ssize_t, slot.blob.size)))
        start = max(0, min(start, stop))
        return blobs.value(slot.blob)[start:stop]

    def touch(self, name: bytes) -> int | None:
        """Use a key, and return the size of its value."""
        slot: Slot = self.read(_key(name))
        return None if slot == NULL else slot.blob.size

    def describe(self, name: bytes) -> Description | None:
        return self._description(self.peek(_key(name)))

    def examine(self, name: bytes) -> Description | None:
        return self._description(self.glance(_key(name)))

    def peek_value(self, name: bytes) -> bytes | None:
        slot: Slot = self.peek(_key(name))
        return None if slot == NULL else blobs.value(slot.blob)[: slot.blob.size]

    def form_of(self, name: bytes) -> Form | None:
        """Return the form of a key's sketch, or raise a SketchError."""
        slot: Slot = self.peek(_key(name))
        if slot == NULL:
            return None
        sketch.check(slot.blob)
        return to_form(slot.blob)

    def update(self, name: bytes, value: bytes) -> None:
        """Give a key a value. Its deadline stays."""
        key: Key = _key(name)
        self.store(key, self.find(key), Slice(cast(p_uchar, value), len(value)))

    def put(self, name: bytes, value: bytes, deadline: int | None = None, idle_milliseconds: int = 0) -> None:
        """Give a key a value and a deadline, in place of any that it had."""
        slot: Slot = self._put(_key(name), Slice(cast(p_uchar, value), len(value)), deadline)
        slot.blob.stamp -= idle_milliseconds // MILLISECONDS_PER_STAMP

    def copy_to(self, name: bytes, target: Database, new_name: bytes) -> bool:
        """Give another key this one's value and deadline, and say whether there was any. A checked sketch stays so."""
        source: Slot = self.peek(_key(name))
        if source == NULL or (target is self and new_name == name):
            return False
        blob: Blob = source.blob  # which stays where it is, while the slot may move
        deadline = self.deadlines.timers[source.timer].deadline if source.timer else None
        slot: Slot = target._put(_key(new_name), Slice(blobs.value(blob), blob.size), deadline)
        blobs.set_form(slot.blob, blob.form)
        return True

    def put_all(self, values: dict[bytes, bytes]) -> None:
        """Put many values: all of them or, if memory runs out, none."""
        missing = [name for name in values if name not in self]
        addresses: list[Py_ssize_t] = []
        try:
            for name in missing:
                self.put(name, b"")
            for name, value in values.items():
                addresses.append(cast(Py_ssize_t, _new_blob(_key(name), Slice(cast(p_uchar, value), len(value)))))
        except MemoryError:
            for at in addresses:
                blobs.release(cast(Blob, cast(Py_ssize_t, at)))
            for name in missing:
                self.delete(name)
            raise
        for name, at in zip(values, addresses, strict=True):
            key: Key = _key(name)
            slot: Slot = self.find(key)
            blobs.replace(address(slot.blob), cast(Blob, cast(Py_ssize_t, at)))
            self.deadlines.clear(slot)
            self.changed(key)

    def overwrite(self, name: bytes, offset: Py_ssize_t, data: bytes) -> int:
        """Write into a value, padding it with zeros as needed, and return its new size."""
        if not 0 <= offset <= 0xFFFFFFFF - len(data):
            raise ValueError("offset out of range")
        key: Key = _key(name)
        slot: Slot = self.find(key)
        old_size: Py_ssize_t = 0 if slot == NULL else slot.blob.size
        size: Py_ssize_t = max(old_size, offset + len(data))
        if slot == NULL:
            slot = self.insert(key, blobs.allocate(key.data, key.size, size, PLAIN))
        else:
            blobs.set_index_length(address(slot.blob), 0)
            blobs.resize(address(slot.blob), size)
        memset(blobs.value(slot.blob) + old_size, 0, size - old_size)
        memcpy(blobs.value(slot.blob) + offset, cast(p_uchar, data), len(data))
        sketch.classify(slot.blob)
        self.changed(key)
        return size

    def delete(self, name: bytes) -> bool:
        key: Key = _key(name)
        slot: Slot = self.peek(key)
        if slot == NULL:
            return False
        self.remove(key, slot)
        return True

    def persist(self, name: bytes) -> bool:
        """Take away a key's deadline, and say whether it had one."""
        key: Key = _key(name)
        slot: Slot = self.find(key)
        if slot == NULL or slot.timer == 0:
            return False
        self.deadlines.clear(slot)
        self.changed(key)
        return True

    def expire_due(self, most: Py_ssize_t) -> bint:
        """Delete some keys whose time has come, and say whether there may be more."""
        if self._clock.following:
            return False
        for _ in range(most):
            if self.deadlines.size == 0 or not self._clock.is_past(self.deadlines.timers[1].deadline):
                return False
            first: Timer = self.deadlines.timers[1]
            slot: Slot = self.table.find_timer(first.hash, 1)
            self._expire(Key(cast(p_uchar, slot.blob.name), slot.blob.name_size, first.hash), slot)
        return True

    def swap(self, other: Database) -> None:
        """Exchange all keys with another database."""
        for name, watchers in [*self.watchers.items(), *other.watchers.items()]:
            if self.table.find(_key(name)) != NULL or other.table.find(_key(name)) != NULL:
                for notify in watchers:
                    notify()
        self.table, other.table = other.table, self.table
        self.deadlines, other.deadlines = other.deadlines, self.deadlines

    def _put(self, key: Key, value: Slice, deadline: object) -> Slot:
        if deadline is not None:
            self.deadlines.reserve()
        slot: Slot = self.store(key, self.find(key), value)
        if deadline is None:
            self.deadlines.clear(slot)
        else:
            self.deadlines.set(key.hash, slot, cast(longlong, deadline))
        return slot

    def _description(self, slot: Slot) -> Description | None:
        if slot == NULL:
            return None
        found: Description = Description.__new__(Description)
        found.size, found.form = slot.blob.size, sketch.ENCODINGS[slot.blob.form & ~UNCHECKED]
        found.memory = blobs.footprint(slot.blob) + sizeof(SlotFields) + (sizeof(Timer) if slot.timer else 0)
        found.deadline = self.deadlines.timers[slot.timer].deadline if slot.timer else None
        idle: uint = self._clock.now // MILLISECONDS_PER_STAMP - slot.blob.stamp
        found.idle_milliseconds = max(0, cast(cython.int, idle)) * MILLISECONDS_PER_STAMP  # the clock may go back
        return found

    def _counted(self, slot: Slot) -> Slot:
        self._stats.hits += slot != NULL
        self._stats.misses += slot == NULL
        return slot

    def _expire(self, key: Key, slot: Slot) -> None:
        self._journal.reserve(key.size)
        if self._journal.begin(self.number, 2):
            self._journal.stream.value(b"DEL")
            self._journal.stream.bulk(key.data, key.size)
        self._stats.expired += 1
        self.remove(key, slot)


def _new_blob(key: Key, value: Slice) -> Blob:
    blob: Blob = blobs.allocate(key.data, key.size, value.size, PLAIN)
    _fill(blob, value)
    return blob


def _fill(blob: Blob, value: Slice) -> None:
    memcpy(blobs.value(blob), value.data, value.size)
    sketch.classify(blob)


def _key(name: bytes) -> Key:
    return key_of(Slice(cast(p_uchar, name), len(name)))
