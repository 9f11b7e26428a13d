cimport cython

cimport hll.kernel.memory as memory
from protocol.parser cimport Parser
from protocol.types cimport Slice
from server.requests.client cimport Client, Transaction
from server.keyspace.clock cimport nanoseconds
from server.requests.lookahead cimport look_ahead
from server.cluster.router cimport Router
from server.catalogue.command cimport Command
from server.requests.names cimport Names

@cython.final
cdef class Dispatcher:
    cdef readonly dict write_refusals
    cdef public long long slow_nanoseconds
    cdef public Py_ssize_t memory_limit
    cdef public Router router
    cdef Names _names
    cdef long long _turn_ends
    cdef Py_ssize_t _reply_limit
    cdef bint _turn_over, _executing

    cpdef bint run(self, Client client, Py_ssize_t reply_limit) except -1
    cpdef int execute(self, Client client, Transaction transaction) except -1

    cdef bint _work_through(self, Client client, Parser parser) except -1
    cdef bint _must_pause(self, Client client) noexcept
    cdef Command _admit(self, Client client, Parser parser)
    cdef Py_ssize_t _weight(self, Command command, Py_ssize_t argc, Py_ssize_t size) noexcept
    cdef int _finish(self, Client client, Command command, Py_ssize_t weight, long long started) except -1
    cdef int _time(self, Client client, Command command, Py_ssize_t weight, long long started) except -1

cdef Command _subcommand(Client client, Command container)
cdef int _queue(Client client, Command command, Slice request) except -1
cdef int _call(Client client, Command command, Py_ssize_t size) except -1
cdef int _call_ordinary(Client client, Command command) except -1
cdef bint _writes(Client client, Command command) except -1
