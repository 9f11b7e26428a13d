cimport hll.kernel.blobs as blobs
cimport hll.kernel.hashing as hashing
cimport hll.kernel.bytewise as bytewise
cimport hll.kernel.sketch as sketch
from hll.kernel.types cimport HISTOGRAM_SLOTS, PRECISION, REDIS_HASH, SPARSE, Blob, Shape

cdef class Handle:
    cdef Blob blob
    cdef readonly object form
    cdef public Py_ssize_t sparse_max_bytes
    cdef object _pg_hash

    cdef int _adopt(self, Blob blob) except -1
    cdef Py_ssize_t _add(self, unsigned long long* hashes, Py_ssize_t count) except -1

cdef Shape to_shape(object form) except *
cdef object to_form(Blob blob)
