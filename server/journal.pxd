cimport cython

from protocol.writer cimport Writer

@cython.final
cdef class Journal:
    cdef Writer stream
    cdef readonly long long changes
    cdef readonly list readers
    cdef public bint gates_replies
    cdef readonly long long confirmed

    cdef long long _flushed
    cdef Py_ssize_t _selected
    cdef int _transaction
    cdef bint flush_is_coming
    cdef object _loop
    cdef list _waiters

    cpdef int flush(self) except -1
    cpdef int reserve(self, Py_ssize_t size) except -1
    cdef int begin(self, Py_ssize_t database, Py_ssize_t argc) except -1
    cpdef long long offset(self) noexcept
    cdef void open_transaction(self) noexcept
    cdef int close_transaction(self) except -1
