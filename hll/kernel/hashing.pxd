cimport hll.kernel.murmur as murmur
from hll.kernel.types cimport PyUnicode_AsUTF8AndSize, trailing_zeros
from hll.kernel.views cimport byte_array, integer_array, word_array

cpdef unsigned long long hash_element(object element) except? 0

cdef unsigned long long _hash_decimal(unsigned long long magnitude, bint negative) noexcept
cdef unsigned long long _eight_digits(unsigned long long number) noexcept
cdef unsigned long long _hash_integer(long long number) noexcept
