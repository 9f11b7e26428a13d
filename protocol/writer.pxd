cimport cython

cimport protocol.integers as integers
from protocol.buffer cimport Buffer

@cython.final
cdef class Writer(Buffer):
    cdef public int protocol

    cdef void ok(self) noexcept
    cdef void null(self) noexcept
    cdef void integer(self, long long number) noexcept
    cdef void array(self, Py_ssize_t length) noexcept
    cdef void bulk(self, unsigned char* data, Py_ssize_t size) noexcept
    cdef void bulk_integer(self, long long number) noexcept
    cpdef int value(self, object value) except -1

    cdef unsigned char* _room(self, Py_ssize_t size) noexcept
    cdef void _header(self, unsigned char kind, long long number) noexcept
    cdef void _string(self, unsigned char kind, unsigned char* data, Py_ssize_t size) noexcept
    cdef int _line(self, bytes kind, str text) except -1
    cdef int _text(self, unsigned char kind, str text) except -1
    cdef int _sequence(self, unsigned char kind, object items) except -1

cdef Py_ssize_t _write_header(unsigned char* room, unsigned char kind, long long number) noexcept
