from server.requests.client cimport Client
from server.requests.dispatch cimport Dispatcher
from server.network.outbox cimport Outbox, Sender

cdef class Connection(Sender):
    cdef readonly Client client
    cdef readonly object transport
    cdef Dispatcher _dispatcher
    cdef Outbox _outbox
    cdef object _write
    cdef bint _done, _reading, _input_ended, _backed_up, _turn_scheduled, _held, _closed
    cdef Py_ssize_t _request_limit

    cdef _serve(self, bint busy)
    cdef Py_ssize_t _reply_limit(self) noexcept
    cdef int _run_requests(self) except -1
    cdef bint _pace(self, bint busy) except -1
    cdef send(self)
    cdef int _read(self, bint wanted) except -1
