cdef void* allocate(Py_ssize_t size) except NULL
cdef void* reallocate(void* block, Py_ssize_t old_size, Py_ssize_t size) except NULL
cdef void release(void* block, Py_ssize_t size) noexcept
cdef Py_ssize_t footprint(Py_ssize_t size) noexcept
cpdef Py_ssize_t used() noexcept
