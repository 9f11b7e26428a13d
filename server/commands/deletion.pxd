from server.client cimport Client
from server.keyspace.table cimport key_of
from server.keyspace.types cimport Key, Slot

cdef int _delete(Client client) except -1
