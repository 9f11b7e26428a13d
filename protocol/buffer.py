"""A byte buffer that grows with what is put in it."""

import cython
from cython import NULL, Py_ssize_t, bint, cast, declare, p_uchar
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cython.cimports.libc.string import memcpy

if not cython.compiled:
    from protocol.types import SANITIZED

SMALLEST_CAPACITY = declare(cython.const[Py_ssize_t], 128)

_used = declare(Py_ssize_t, 0)


class Buffer:
    """Writing never raises. Past `limit`, or with no memory left, the bytes are dropped and `overflowed` is set.

    So the owner checks once, before it uses the contents, and no write needs a check of its own.
    """

    def __init__(self, retained: int = 2048) -> None:
        """Memory beyond `retained` bytes is given back whenever the buffer is emptied."""
        self.data: p_uchar = NULL
        self.size: Py_ssize_t = 0
        self.capacity: Py_ssize_t = 0
        self.limit: Py_ssize_t = 1 << 62
        self.overflowed: bint = False
        self._retained = retained

    def __dealloc__(self) -> None:
        global _used
        PyMem_Free(self.data)
        _used -= self.capacity

    def reserve(self, size: Py_ssize_t) -> p_uchar:
        """Return room for more bytes, or NULL. The caller adds what it wrote there to `size`."""
        needed: Py_ssize_t = self.size + size
        if needed > self.capacity:
            if needed <= self.limit and not self.overflowed:
                roomy: Py_ssize_t = min(max(needed + needed // 2, SMALLEST_CAPACITY), self.limit)
                self._reallocate(needed if SANITIZED and needed < 4096 else roomy)
            if needed > self.capacity:
                self.overflowed = True
                return cast(p_uchar, NULL)
        return self.data + self.size

    def make_room(self, size: Py_ssize_t) -> None:
        """See that so many more bytes will fit, or raise MemoryError and stay as it was."""
        overflowed: bint = self.overflowed
        if self.reserve(size) == NULL:
            self.overflowed = overflowed
            raise MemoryError

    def append(self, data: p_uchar, size: Py_ssize_t) -> None:
        room: p_uchar = self.reserve(size)
        if room != NULL:
            memcpy(room, data, size)
            self.size += size

    def take(self) -> bytes:
        """Empty the buffer, and return what it held."""
        contents: bytes = self.data[: self.size] if self.size else b""
        self.clear()
        return contents

    def clear(self) -> None:
        global _used
        self.size = 0
        self.overflowed = False
        if self.capacity > self._retained:
            # Shrunk in place, the block would stay in the middle of the room that it gave up, and fragment the heap.
            smaller: p_uchar = cast(p_uchar, PyMem_Malloc(self._retained))
            if smaller != NULL:
                PyMem_Free(self.data)
                _used -= self.capacity - self._retained
                self.data, self.capacity = smaller, self._retained

    def _reallocate(self, capacity: Py_ssize_t) -> None:
        global _used
        moved = cast(p_uchar, PyMem_Realloc(self.data, capacity))
        if moved != NULL:
            _used += capacity - self.capacity
            self.data, self.capacity = moved, capacity


def used() -> Py_ssize_t:
    """Return the bytes that all buffers hold."""
    return _used
