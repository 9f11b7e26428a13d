cimport cython

cimport protocol.integers as integers
from protocol.buffer cimport Buffer
from protocol.types cimport BATCH, Request, Slice

@cython.final
cdef class Parser:
    cdef Slice* args
    cdef Py_ssize_t argc
    cdef Slice request
    cdef public bint trusted
    cdef public bint allow_inline
    cdef readonly long long offset, request_offset

    cdef Request[BATCH] batch
    cdef Py_ssize_t ready, taken
    cdef Slice* slices

    cdef unsigned char* _at
    cdef unsigned char* _end
    cdef unsigned char* _start
    cdef Buffer _kept
    cdef Buffer _slices
    cdef list _words
    cdef Py_ssize_t _checked_bytes
    cdef Py_ssize_t _missing_args
    cdef Py_ssize_t _pushed

    cdef int lend(self, unsigned char* data, Py_ssize_t size, Py_ssize_t headroom) except -1
    cdef int keep(self) except -1
    cdef int advance(self) except -1
    cpdef Py_ssize_t unread(self) noexcept
    cdef list arguments(self, Py_ssize_t first)

    cdef int _read_batch(self) except -1
    cdef Py_ssize_t _read_array(self) except -1
    cdef Py_ssize_t _read_inline(self) except -1
    cdef unsigned char* _read_length(self, unsigned char* at, long long* length) except? NULL
    cdef unsigned char* _read_any_length(self, unsigned char* at, long long* length) except? NULL
    cdef int _refuse_length(self, unsigned char* at) except -1
    cdef int _push(self, unsigned char* data, Py_ssize_t size) except -1
    cdef int _store(self, unsigned char* data, Py_ssize_t size) except -1
