"""The hash table of keys.

It is 1,024 small tables (shards) with linear probing. Each grows and shrinks by itself, so no request waits for more
than a thousandth of the keys to move. A slot keeps its key's hash, so moving it does not touch the key.

A key's home slot rises with its hash. A scan therefore walks the range of hashes, and its cursor, being a hash, means
the same after any resize.

A Slot is valid only until the next insertion or removal.
"""

import cython
from cython import NULL, Py_ssize_t, address, bint, cast, declare, p_void, pointer, sizeof, uint, ulonglong
from cython.cimports.libc.string import memcmp, memset

from hll.kernel import blobs, memory

if not cython.compiled:
    from hll.kernel.types import Blob, prefetch
    from protocol.types import Slice
    from server.keyspace.types import (
        SHARD_BITS,
        SHARDS,
        Key,
        PyHash_FuncDef,
        PyHash_GetFuncDef,
        Shard,
        Slot,
        SlotFields,
    )

HASHES = declare(cython.const[ulonglong], 1 << 42)
SMALLEST_CAPACITY = declare(cython.const[Py_ssize_t], 4)

# Python's SipHash, keyed at random when the process starts, so that chosen names cannot pile up in one place.
_siphash = declare(pointer[PyHash_FuncDef], PyHash_GetFuncDef())


def key_of(name: Slice) -> Key:
    return Key(name.data, name.size, cast(ulonglong, _siphash[0].hash(name.data, name.size)) >> (32 - SHARD_BITS))


class Table:
    def __cinit__(self) -> None:
        self.size: Py_ssize_t = 0
        self.shards = cast(pointer[Shard], memory.allocate(SHARDS * sizeof(Shard)))
        memset(self.shards, 0, SHARDS * sizeof(Shard))

    def __dealloc__(self) -> None:
        if self.shards != NULL:
            self.drain(self.size + 1)
            memory.release(self.shards, SHARDS * sizeof(Shard))

    def find(self, key: Key) -> Slot:
        """Return the key's slot, or NULL."""
        shard: pointer[Shard] = self.shards + (key.hash >> 32)
        if shard[0].size:
            at: Py_ssize_t = _home(shard, cast(uint, key.hash))
            while shard[0].slots[at].blob != NULL:
                slot: Slot = shard[0].slots + at
                same_size: bint = slot.hash == cast(uint, key.hash) and slot.blob.name_size == key.size
                if same_size and memcmp(slot.blob.name, key.data, key.size) == 0:
                    return slot
                at = _next(shard, at)
        return cast(Slot, NULL)

    def expect(self, hash: ulonglong) -> None:
        """Start fetching the slot where a search will begin."""
        shard: pointer[Shard] = self.shards + (hash >> 32)
        if shard[0].size:
            prefetch(shard[0].slots + _home(shard, cast(uint, hash)))

    def guess(self, hash: ulonglong) -> Blob:
        """Return the blob that a search will almost surely find, or NULL, without touching it."""
        shard: pointer[Shard] = self.shards + (hash >> 32)
        if shard[0].size == 0:
            return cast(Blob, NULL)
        at: Py_ssize_t = _home(shard, cast(uint, hash))
        while shard[0].slots[at].blob != NULL and shard[0].slots[at].hash != cast(uint, hash):
            at = _next(shard, at)
        return shard[0].slots[at].blob

    def find_timer(self, hash: ulonglong, timer: uint) -> Slot:
        """Return the slot that has a timer, which must exist."""
        shard: pointer[Shard] = self.shards + (hash >> 32)
        at: Py_ssize_t = _home(shard, cast(uint, hash))
        while shard[0].slots[at].timer != timer:
            at = _next(shard, at)
        return shard[0].slots + at

    def insert(self, hash: ulonglong, blob: Blob) -> Slot:
        """Take over the blob of a key that is not in the table. If memory runs out, the blob is released."""
        shard: pointer[Shard] = self.shards + (hash >> 32)
        capacity: Py_ssize_t = shard[0].capacity
        if 5 * (cast(Py_ssize_t, shard[0].size) + 1) > 4 * capacity:
            try:
                _resize(shard, max(capacity + capacity // 2, SMALLEST_CAPACITY))
            except MemoryError:
                blobs.release(blob)
                raise
        slot: Slot = _free_slot(shard, cast(uint, hash))
        slot[0] = SlotFields(blob, cast(uint, hash), 0)
        shard[0].size += 1
        self.size += 1
        return slot

    def remove(self, hash: ulonglong, slot: Slot) -> Blob:
        """Free a slot, and hand its blob to the caller."""
        shard: pointer[Shard] = self.shards + (hash >> 32)
        blob: Blob = slot.blob
        slots: Slot = shard[0].slots
        gap: Py_ssize_t = slot - slots
        at: Py_ssize_t = _next(shard, gap)
        while slots[at].blob != NULL:
            # A key moves back into the gap if its probe, which may wrap around, passed through there.
            home: Py_ssize_t = _home(shard, slots[at].hash)
            if cast(ulonglong, gap - home) < cast(ulonglong, at - home):
                slots[gap] = slots[at]
                gap = at
            at = _next(shard, at)
        slots[gap] = SlotFields(NULL, 0, 0)
        shard[0].size -= 1
        self.size -= 1
        if shard[0].size < shard[0].capacity // 4:
            _shrink(shard)
        return blob

    def scan(self, cursor: ulonglong, count: Py_ssize_t) -> tuple[int, list[bytes]]:
        """Return the next cursor (0 at the end), and about `count` names whose hashes start at this cursor."""
        names: list[bytes] = []
        while cursor < HASHES and len(names) < count:
            shard: pointer[Shard] = self.shards + (cursor >> 32)
            first: uint = cast(uint, cursor)
            last: uint = 0xFFFFFFFF
            if shard[0].size:
                wanted: ulonglong = min(count - len(names), cast(Py_ssize_t, shard[0].size))
                last = min(first + (wanted << 32) // shard[0].size, cast(ulonglong, last))
                at: Py_ssize_t = _home(shard, first)
                homes: Py_ssize_t = _home(shard, last) - at
                step: Py_ssize_t
                for step in range(shard[0].capacity):
                    slot: Slot = shard[0].slots + at
                    if slot.blob == NULL and step >= homes:
                        break
                    if slot.blob != NULL and first <= slot.hash <= last:
                        names.append(slot.blob.name[: slot.blob.name_size])
                    at = _next(shard, at)
            cursor += cast(ulonglong, last - first) + 1
        while cursor < HASHES and self.shards[cursor >> 32].size == 0:
            cursor = ((cursor >> 32) + 1) << 32
        return cursor if cursor < HASHES else 0, names

    def drain(self, count: Py_ssize_t) -> bint:
        """Free whole shards until `count` keys are gone, and say whether any are left. Only for a discarded table."""
        goal: Py_ssize_t = self.size - count
        number: Py_ssize_t
        at: Py_ssize_t
        for number in range(SHARDS):
            shard: Shard = self.shards[number]
            if shard.capacity and self.size > goal:
                for at in range(shard.capacity):
                    if shard.slots[at].blob != NULL:
                        blobs.release(shard.slots[at].blob)
                memory.release(cast(p_void, shard.slots), shard.capacity * sizeof(SlotFields))
                self.size -= shard.size
                self.shards[number] = Shard(NULL, 0, 0)
        return self.size > 0


def _home(shard: pointer[Shard], hash: uint) -> Py_ssize_t:
    return cast(ulonglong, hash) * shard[0].capacity >> 32


def _next(shard: pointer[Shard], at: Py_ssize_t) -> Py_ssize_t:
    return 0 if at + 1 == shard[0].capacity else at + 1


def _free_slot(shard: pointer[Shard], hash: uint) -> Slot:
    at: Py_ssize_t = _home(shard, hash)
    while shard[0].slots[at].blob != NULL:
        at = _next(shard, at)
    return shard[0].slots + at


def _resize(shard: pointer[Shard], capacity: Py_ssize_t) -> None:
    resized: Shard = Shard(cast(Slot, memory.allocate(capacity * sizeof(SlotFields))), capacity, shard[0].size)
    memset(cast(p_void, resized.slots), 0, capacity * sizeof(SlotFields))
    at: Py_ssize_t
    for at in range(shard[0].capacity):
        if shard[0].slots[at].blob != NULL:
            _free_slot(address(resized), shard[0].slots[at].hash)[0] = shard[0].slots[at]
    memory.release(cast(p_void, shard[0].slots), shard[0].capacity * sizeof(SlotFields))
    shard[0] = resized


def _shrink(shard: pointer[Shard]) -> None:
    if shard[0].capacity > SMALLEST_CAPACITY:
        try:  # noqa: SIM105 (the larger shard still works)
            _resize(shard, max(cast(Py_ssize_t, shard[0].capacity) // 2, SMALLEST_CAPACITY))
        except MemoryError:
            pass
