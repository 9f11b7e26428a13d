from hll.kernel.types cimport REGISTERS, inlined, unaliased, vectorised

cdef bint raise_register(unsigned char* packed, unsigned int* histogram, Py_ssize_t index, Py_ssize_t rank) noexcept
cdef void start_union() noexcept
cdef void add_to_union(unsigned char** sources, Py_ssize_t count) noexcept
cdef void finish_union(unsigned char* registers) noexcept
cdef void pack(unsigned char* registers, unsigned char* packed) noexcept

cdef unsigned char _a(unsigned char* group) noexcept
cdef unsigned char _b(unsigned char* group) noexcept
cdef unsigned char _c(unsigned char* group) noexcept
cdef unsigned char _d(unsigned char* group) noexcept
