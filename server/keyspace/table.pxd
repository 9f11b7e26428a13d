cimport cython

cimport hll.kernel.blobs as blobs
cimport hll.kernel.memory as memory
from hll.kernel.types cimport Blob, prefetch
from protocol.types cimport Slice
from server.keyspace.types cimport SHARD_BITS, SHARDS, Key, PyHash_FuncDef, PyHash_GetFuncDef, Shard, Slot, SlotFields

@cython.final
cdef class Table:
    cdef readonly Py_ssize_t size
    cdef Shard* shards

    cdef Slot find(self, Key key) noexcept
    cdef void expect(self, unsigned long long hash) noexcept
    cdef Blob guess(self, unsigned long long hash) noexcept
    cdef Slot find_timer(self, unsigned long long hash, unsigned int timer) noexcept
    cdef Slot insert(self, unsigned long long hash, Blob blob) except NULL
    cdef Blob remove(self, unsigned long long hash, Slot slot) noexcept
    cpdef bint drain(self, Py_ssize_t count) noexcept

cdef Key key_of(Slice name) noexcept
cdef Py_ssize_t _home(Shard* shard, unsigned int hash) noexcept
cdef Py_ssize_t _next(Shard* shard, Py_ssize_t at) noexcept
cdef Slot _free_slot(Shard* shard, unsigned int hash) noexcept
cdef int _resize(Shard* shard, Py_ssize_t capacity) except -1
cdef void _shrink(Shard* shard) noexcept
