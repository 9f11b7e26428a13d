"""The one allocator of sketches, keys and their tables. It counts the bytes.

Python's own allocator does the work: it packs small blocks with no header, and hands larger ones to malloc.
"""

import cython
from cython import NULL, Py_ssize_t, declare, p_void
from cython.cimports.cpython.mem import PyMem_Free, PyMem_Malloc, PyMem_Realloc

LARGEST_PACKED_BLOCK = declare(cython.const[Py_ssize_t], 512)
MALLOC_HEADER = declare(cython.const[Py_ssize_t], 8)

_used = declare(Py_ssize_t, 0)


def allocate(size: Py_ssize_t) -> p_void:
    global _used
    block: p_void = PyMem_Malloc(size)
    if block == NULL:
        raise MemoryError
    _used += footprint(size)
    return block


def reallocate(block: p_void, old_size: Py_ssize_t, size: Py_ssize_t) -> p_void:
    """Resize a block. Shrinking never fails, and a failure to grow leaves the block as it was."""
    global _used
    moved: p_void = PyMem_Realloc(block, size)
    if moved == NULL and size > old_size:
        raise MemoryError
    _used += footprint(size) - footprint(old_size)
    return block if moved == NULL else moved


def release(block: p_void, size: Py_ssize_t) -> None:
    global _used
    PyMem_Free(block)
    _used -= footprint(size)


def footprint(size: Py_ssize_t) -> Py_ssize_t:
    """Return the bytes that a block of this size takes from the process."""
    return (size + (MALLOC_HEADER if size > LARGEST_PACKED_BLOCK else 0) + 15) & ~15


def used() -> Py_ssize_t:
    return _used
