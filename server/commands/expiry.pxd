from server.requests.client cimport Client
from server.keyspace.database cimport Database
from server.keyspace.types cimport Key, Slot

cpdef Py_ssize_t to_deadline(Client client, long long amount, long long unit, bint relative) except? -1
cpdef Py_ssize_t option_deadline(Client client, bytes option, long long amount) except? -1
cpdef bint expire_at(Client client, long long deadline, Py_ssize_t conditions) except -1

cdef int _expire(Client client, long long unit, bint relative) except -1
cdef Py_ssize_t _conditions(Client client) except -1
cdef int _reply_time_left(Client client, long long since, long long unit) except -1
