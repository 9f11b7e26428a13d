cdef Py_ssize_t _count_lines(unsigned char* text, Py_ssize_t size) noexcept nogil
cdef unsigned char* _seconds_in(unsigned char* time, unsigned char* end, bint may_be_unix) noexcept nogil
cdef Py_ssize_t _digits_at(unsigned char* text, unsigned char* end) noexcept nogil
cdef void _zero_digits(unsigned char* text, unsigned char* end) noexcept nogil
cdef bint _is_digit(unsigned char code) noexcept nogil
