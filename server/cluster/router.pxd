cimport cython

from server.requests.client cimport Client, Transaction
from server.cluster.slots cimport key_slot, slot_of
from server.catalogue.command cimport Command

@cython.final
cdef class Router:
    cdef public bint is_primary
    cdef Py_ssize_t _first, _stop
    cdef object _redirect

    cdef int admit(self, Client client, Command command) except -1

cdef Py_ssize_t _request_slot(Client client, Command command) except? -1
cdef Py_ssize_t _common(Py_ssize_t slot, Py_ssize_t other) noexcept
