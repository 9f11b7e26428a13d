cimport hll.kernel.estimator as estimator
cimport hll.kernel.ultra as ultra
from hll.kernel.types cimport (
    BYTE_VALUES, HISTOGRAM_SLOTS, LOWEST_PRECISION, REDIS_HASH, TOKEN_PRECISION, Shape, Token, trailing_zeros, vectorised
)

cdef unsigned long long stand_in(unsigned long long hashed, Py_ssize_t precision) noexcept
cdef unsigned long long stand_in_for_token(unsigned int token) noexcept
cdef Py_ssize_t add(
    unsigned char* registers, unsigned int* histogram, Shape shape, unsigned long long* hashes, Py_ssize_t count
) noexcept
cdef void absorb_tokens(unsigned char* registers, Shape shape, Token* held, Py_ssize_t count) noexcept
cdef void absorb(unsigned char* registers, Shape shape, unsigned char* source, Shape source_shape) noexcept
cdef Py_ssize_t slots(Shape shape) noexcept
cdef void tally(unsigned char* registers, Shape shape, unsigned int* histogram) noexcept
cdef bint are_sound(unsigned char* registers, Shape shape) noexcept
cdef double estimate(unsigned int* histogram, Shape shape) noexcept

cdef unsigned char _raised(unsigned char value, unsigned long long hashed, Shape shape) noexcept
cdef void _tabulate() noexcept
cdef unsigned char _combine(unsigned char first, unsigned char second, Shape shape) noexcept
