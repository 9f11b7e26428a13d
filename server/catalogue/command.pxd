cimport cython

@cython.final
cdef class Command:
    cdef readonly str name, syntax, summary, group
    cdef readonly object handler
    cdef readonly tuple flags, key_positions
    cdef readonly dict subcommands
    cdef readonly Py_ssize_t name_words, arity, key_count_at
    cdef readonly bint in_kernel, writes, grows, slow_with_many_keys, never_queued, not_in_transactions
    cdef public long long calls, nanoseconds, rejected, failed
    cdef bytes spelling
