cimport cython

cimport hll.kernel.memory as memory
from server.keyspace.table cimport Table
from server.keyspace.types cimport Slot, Timer

@cython.final
cdef class Deadlines:
    cdef readonly Py_ssize_t size
    cdef Timer* timers
    cdef Py_ssize_t _capacity
    cdef Table _table

    cdef int reserve(self) except -1
    cdef void set(self, unsigned long long hash, Slot slot, long long deadline) noexcept
    cdef void clear(self, Slot slot) noexcept

    cdef void _settle(self, Timer timer, Slot slot, Py_ssize_t at) noexcept
    cdef void _move(self, Py_ssize_t source, Py_ssize_t target) noexcept
    cdef int _reallocate(self, Py_ssize_t capacity) except -1
