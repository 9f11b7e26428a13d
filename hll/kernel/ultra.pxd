from hll.kernel.types cimport HISTOGRAM_SLOTS, MOST_REGISTERS, unaliased, vectorised

cdef unsigned char combine(unsigned char first, unsigned char second) noexcept
cdef bint is_possible(Py_ssize_t value) noexcept
cdef void start_union(Py_ssize_t count) noexcept
cdef void find_tops(unsigned char** sources, Py_ssize_t count) noexcept
cdef void find_runners_up(unsigned char** sources, Py_ssize_t count) noexcept
cdef void finish_union(unsigned char* registers, Py_ssize_t count) noexcept
cdef double estimate(unsigned int* histogram, Py_ssize_t precision) noexcept

cdef double _solve(double* seen, double* chances, Py_ssize_t lowest, Py_ssize_t highest, double unseen) noexcept
cdef unsigned char _highest(unsigned char a, unsigned char b, unsigned char c, unsigned char d) noexcept
cdef unsigned char _lowest(unsigned char a, unsigned char b, unsigned char c, unsigned char d) noexcept
