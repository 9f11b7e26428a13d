cimport cython

@cython.final
cdef class Stats:
    cdef public long long connections, commands, bytes_in, bytes_out, hits, misses, expired, evicted
    cdef public long long adds, counts, merges
    cdef public long long rejected_connections, failed_auths, query_overflows, output_overflows
    cdef readonly object errors
