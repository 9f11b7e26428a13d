cimport hll.kernel.blobs as blobs
cimport protocol.integers as integers
from protocol.types cimport Slice
from server.requests.client cimport Client
from server.keyspace.types cimport Key, Slot

cdef int _add(Client client, long long increment) except -1
cdef long double _read_float(bytes text) except? -1
