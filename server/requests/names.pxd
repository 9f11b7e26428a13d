cimport cython

from protocol.types cimport Slice
from server.catalogue.command cimport Command

@cython.final
cdef class Names:
    cdef list _commands

    cdef Command find(self, Slice name)

cdef Py_ssize_t _place(Slice name) noexcept
cdef bint _spells(Slice name, bytes spelling) noexcept
cdef bint _same(unsigned char* text, unsigned char* letters, Py_ssize_t size) noexcept
