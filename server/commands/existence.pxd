from server.requests.client cimport Client
from server.keyspace.types cimport Key, Slot

cdef int _delete(Client client) except -1
