cimport cython

from server.client cimport Client
from server.dispatch cimport Dispatcher
from server.journal cimport Journal

@cython.final
cdef class Outbox:
    cdef Journal _journal
    cdef object _loop
    cdef list _connections
    cdef long long _latest_client

    cdef add(self, Connection connection)

@cython.final
cdef class Connection:
    cdef readonly Client client
    cdef readonly object transport
    cdef Dispatcher _dispatcher
    cdef Outbox _outbox
    cdef object _write
    cdef bint _done, _reading, _input_ended, _backed_up, _turn_scheduled, _held, _closed
    cdef Py_ssize_t _request_limit

    cdef _serve(self, bint busy)
    cdef _run(self, bint busy)
    cdef _send(self)
    cdef int _read(self, bint wanted) except -1
