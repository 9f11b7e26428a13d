cimport hll.kernel.murmur as murmur
cimport hll.kernel.sketch as sketch
from hll.kernel.types cimport Blob
from protocol.buffer cimport Buffer
from protocol.writer cimport Writer
from server.client cimport Client
from server.keyspace.database cimport Database
from server.keyspace.table cimport key_of
from server.keyspace.types cimport Key, Slot

cdef Slot _find_or_create(Database database, Key key, bint* created) except NULL
cdef Blob* _gather(Client client, Py_ssize_t* count) except NULL
cdef int _record_add(Client client, unsigned long long* hashes, Py_ssize_t count) except -1
cdef void* _scratch(Py_ssize_t words) except NULL
