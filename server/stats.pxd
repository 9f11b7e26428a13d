cimport cython

@cython.final
cdef class Stats:
    cdef public long long connections, commands, bytes_in, bytes_out, hits, misses, expired
    cdef public long long adds, counts, merges
    cdef readonly object errors
