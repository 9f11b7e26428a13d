from protocol.types cimport Slice

cdef unsigned char* scan(unsigned char* at, unsigned char* end, long long* number) noexcept
cdef bint read(Slice text, long long* number) noexcept
cdef Py_ssize_t write(long long number, unsigned char* text) noexcept
