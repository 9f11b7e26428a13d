from hll.kernel.types cimport BYTE_VALUES, unaliased, vectorised

cdef void tally(unsigned char* registers, Py_ssize_t count, unsigned int* histogram, Py_ssize_t slots) noexcept
cdef long long estimate(unsigned int* histogram, Py_ssize_t precision) noexcept
cdef double ertl(unsigned int* histogram, Py_ssize_t precision) noexcept
cdef long long rounded(double count) noexcept

cdef double _sigma(double x) noexcept
cdef double _tau(double x) noexcept
