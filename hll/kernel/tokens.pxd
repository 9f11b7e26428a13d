from hll.kernel.types cimport MOST_REGISTERS, TOKEN_PRECISION, Token, leading_zeros, trailing_zeros

cdef unsigned int of_hash(unsigned long long hashed) noexcept
cdef Py_ssize_t seek(Token* tokens, Py_ssize_t count, unsigned int token) noexcept
cdef bint are_sound(Token* tokens, Py_ssize_t count) noexcept
cdef double estimate(Py_ssize_t count) noexcept
cdef void start_union(Py_ssize_t most) noexcept
cdef Py_ssize_t add_to_union(Token* tokens, Py_ssize_t count, Py_ssize_t most) noexcept
cdef void finish_union(Token* tokens) noexcept

cdef void _sort_by_byte(unsigned int* source, unsigned int* target, Py_ssize_t shift) noexcept
