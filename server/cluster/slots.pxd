from protocol.types cimport Slice

cdef unsigned short[8][256] _CRC

cdef Py_ssize_t slot_of(Slice key) noexcept
cpdef Py_ssize_t key_slot(bytes name) except -1
cdef Slice _hashed_part(Slice key) noexcept
