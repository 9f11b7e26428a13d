cimport hll.kernel.blobs as blobs
cimport hll.kernel.extended as extended
cimport hll.kernel.murmur as murmur
cimport hll.kernel.sketch as sketch
from hll.kernel.handle cimport Handle, to_form, to_shape
from hll.kernel.types cimport DENSE, PRECISION, REDIS_HASH, Blob, Shape
from protocol.buffer cimport Buffer
from protocol.types cimport Slice
from protocol.writer cimport Writer
from server.requests.client cimport Client
from server.keyspace.database cimport Database
from server.keyspace.types cimport Key, Slot

cdef int _add(Client client, bint prehashed) except -1
cdef Shape _shape_for_new_key(Client client, Slice name) except *
cdef unsigned long long _parse_hash(Slice text) except? 0
cdef Blob* _gather(Client client, Py_ssize_t first, Py_ssize_t stop, Py_ssize_t* count) except NULL
cdef Shape _shape_of_union(Client client, Blob* inputs, Py_ssize_t count, bint into_first) except *
cdef int _record_pfadd(Client client, unsigned long long* hashes, Py_ssize_t count) except -1
cdef _record_addhash(Client client, Blob blob, bint created, unsigned long long* stand_ins, Py_ssize_t count)
cdef void* _scratch(Py_ssize_t words) except NULL
