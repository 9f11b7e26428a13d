cimport hll.kernel.blobs as blobs
cimport hll.kernel.murmur as murmur
cimport hll.kernel.sketch as sketch
cimport hll.kernel.union as union
from hll.kernel.types cimport DENSE, REGISTERS, Blob

cdef class HyperLogLog:
    cdef Blob _blob
    cdef Py_ssize_t _sparse_max_bytes
