cimport hll.kernel.blobs as blobs
cimport hll.kernel.dense as dense
cimport hll.kernel.sparse as sparse
from hll.kernel.types cimport DENSE, HEADER_BYTES, REGISTERS, SPARSE, UNCHECKED, Blob

cdef unsigned char* unite(Blob* inputs, Py_ssize_t count) noexcept
cdef bint any_dense(Blob* inputs, Py_ssize_t count) noexcept
