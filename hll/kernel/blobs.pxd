cimport hll.kernel.memory as memory
from hll.kernel.types cimport FORMS, PLAIN, SANITIZED, UNCHECKED, Blob, leading_zeros

cdef Blob allocate(unsigned char* name, Py_ssize_t name_size, Py_ssize_t size, Py_ssize_t form) except NULL
cdef void release(Blob blob) noexcept
cdef void replace(Blob* owner, Blob successor) noexcept
cdef unsigned char* value(Blob blob) noexcept
cdef int resize(Blob* owner, Py_ssize_t size) except -1
cdef void* index(Blob blob) noexcept
cdef Py_ssize_t index_length(Blob blob) noexcept
cdef int set_index_length(Blob* owner, Py_ssize_t length) except -1
cdef void set_form(Blob blob, Py_ssize_t form) noexcept
cdef Py_ssize_t footprint(Blob blob) noexcept

cdef Py_ssize_t _capacity(Py_ssize_t name_size, Py_ssize_t index_words, Py_ssize_t size) noexcept
cdef int _reshape(Blob* owner, Py_ssize_t index_words, Py_ssize_t size) except -1
cdef void _tally(Blob blob, Py_ssize_t sign) noexcept
