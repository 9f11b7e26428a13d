cimport hll.kernel.blobs as blobs
from server.requests.client cimport Client
from server.commands.expiry cimport option_deadline
from server.keyspace.database cimport Database
from server.keyspace.types cimport Key, Slot

cdef int _reply_value(Client client, Slot slot) except -1
cdef Py_ssize_t _set_options(Client client, long long* deadline) except -1
