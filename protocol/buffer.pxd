from protocol.types cimport SANITIZED

cdef class Buffer:
    cdef unsigned char* data
    cdef readonly Py_ssize_t size
    cdef readonly Py_ssize_t capacity
    cdef public Py_ssize_t limit
    cdef readonly bint overflowed
    cdef Py_ssize_t _retained

    cdef unsigned char* reserve(self, Py_ssize_t size) noexcept
    cdef int make_room(self, Py_ssize_t size) except -1
    cdef void append(self, unsigned char* data, Py_ssize_t size) noexcept
    cpdef bytes take(self)
    cpdef void clear(self) noexcept
    cdef void _reallocate(self, Py_ssize_t capacity) noexcept

cpdef Py_ssize_t used() noexcept
