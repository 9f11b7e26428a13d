from hll.kernel.types cimport HISTOGRAM_SLOTS

cdef void tally(unsigned char* registers, Py_ssize_t count, unsigned int* histogram) noexcept
cdef long long estimate(unsigned int* histogram, Py_ssize_t precision) noexcept

cdef double _sigma(double x) noexcept
cdef double _tau(double x) noexcept
