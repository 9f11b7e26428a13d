from server.client cimport Client
from server.keyspace.database cimport Database
from server.keyspace.table cimport key_of
from server.keyspace.types cimport Key, Slot

cpdef Py_ssize_t to_deadline(Client client, long long amount, long long unit, bint relative) except? -1

cdef _expire(Client client, long long unit, bint relative)
cdef Py_ssize_t _conditions(Client client) except -1
