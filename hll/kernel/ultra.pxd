from hll.kernel.types cimport HISTOGRAM_SLOTS, TILE, prefetch, vectorised

cdef unsigned char combine(unsigned char first, unsigned char second) noexcept
cdef bint is_possible(Py_ssize_t value) noexcept
cdef void unite(unsigned char** sources, Py_ssize_t count, unsigned char* registers, Py_ssize_t size) noexcept
cdef double estimate(unsigned int* histogram, Py_ssize_t precision) noexcept

cdef double _solve(double* seen, double* chances, Py_ssize_t lowest, Py_ssize_t highest, double unseen) noexcept
cdef unsigned char* _tile_of(unsigned char* source, Py_ssize_t tile) noexcept
