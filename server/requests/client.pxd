cimport cython

cimport protocol.integers as integers
from protocol.buffer cimport Buffer
from protocol.parser cimport Parser
from protocol.types cimport Slice
from protocol.writer cimport Writer
from server.keyspace.clock cimport Clock
from server.catalogue.command cimport Command
from server.journal cimport Journal
from server.keyspace.database cimport Database
from server.keyspace.table cimport key_of
from server.keyspace.types cimport Key
from server.monitoring.stats cimport Stats

@cython.final
cdef class Transaction:
    cdef readonly long long offset
    cdef readonly Buffer requests
    cdef readonly Py_ssize_t length
    cdef readonly bint writes
    cdef readonly bint grows
    cdef public bint doomed
    cdef Py_ssize_t slot, most_arguments

@cython.final
cdef class Client:
    cdef readonly object server
    cdef readonly Clock clock
    cdef readonly Journal journal
    cdef readonly Stats stats

    cdef readonly long long id
    cdef public bytes name, library_name, library_version
    cdef public Database database
    cdef readonly str role
    cdef public long long created, last_active
    cdef readonly bint replaying
    cdef public bint closing, blocked
    cdef readonly dict channels
    cdef public bint accepts_replica

    cdef readonly Parser parser
    cdef readonly Writer reply
    cdef readonly Command command
    cdef Slice* args
    cdef readonly Py_ssize_t argc
    cdef unsigned long long first_hash
    cdef long long must_confirm

    cdef public Transaction transaction
    cdef readonly set watched
    cdef readonly bint watch_broken

    cdef Key key(self, Py_ssize_t position) noexcept
    cdef bytes argument(self, Py_ssize_t position)
    cdef bytes option(self, Py_ssize_t position)
    cdef list arguments(self, Py_ssize_t first)
    cdef Py_ssize_t integer(self, Py_ssize_t position) except? -1
    cdef bint record_start(self, char* name, Py_ssize_t argc) except -1
    cdef void record_argument(self, Py_ssize_t position) noexcept
    cpdef int record_request(self) except -1
