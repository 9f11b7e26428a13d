cimport cython

@cython.final
cdef class Clock:
    cdef public long long now
    cdef public bint replaying, following

    cpdef void tick(self) noexcept
    cpdef bint is_past(self, long long deadline) noexcept

cdef long long nanoseconds() noexcept
