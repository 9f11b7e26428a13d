cimport cython

cimport hll.kernel.blobs as blobs
cimport hll.kernel.sketch as sketch
from hll.kernel.handle cimport to_form
from hll.kernel.types cimport PLAIN, UNCHECKED, Blob
from protocol.types cimport Slice
from server.keyspace.clock cimport Clock
from server.journal cimport Journal
from server.keyspace.deadlines cimport Deadlines
from server.keyspace.table cimport Table, key_of
from server.keyspace.types cimport Key, Slot, SlotFields, Timer
from server.monitoring.stats cimport Stats

@cython.final
@cython.no_gc
cdef class Description:
    cdef readonly Py_ssize_t size, memory
    cdef readonly str form
    cdef readonly object deadline
    cdef readonly long long idle_milliseconds

@cython.final
cdef class Database:
    cdef readonly Py_ssize_t number
    cdef readonly Table table
    cdef readonly Deadlines deadlines
    cdef readonly dict watchers
    cdef public Py_ssize_t sparse_max_bytes
    cdef public tuple key_rules
    cdef Clock _clock
    cdef Journal _journal
    cdef Stats _stats

    cdef Slot peek(self, Key key) except? NULL
    cdef Slot find(self, Key key) except? NULL
    cdef Slot glance(self, Key key) except? NULL
    cdef Slot read(self, Key key) except? NULL
    cdef Slot insert(self, Key key, Blob blob) except NULL
    cdef Slot store(self, Key key, Slot slot, Slice value) except NULL
    cdef int remove(self, Key key, Slot slot) except -1
    cdef int changed(self, Key key) except -1

    cdef Slot _put(self, Key key, Slice value, object deadline) except NULL
    cdef Description _description(self, Slot slot)
    cdef Slot _counted(self, Slot slot) noexcept
    cdef int _expire(self, Key key, Slot slot) except -1

cdef Blob _new_blob(Key key, Slice value) except NULL
cdef void _fill(Blob blob, Slice value) noexcept
cdef Key _key(bytes name) except *
