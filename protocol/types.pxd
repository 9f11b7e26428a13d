# The protocol's C types. types.pyi repeats their names for the type checker.

# Bytes that belong to someone else.
cdef struct Slice:
    unsigned char* data
    Py_ssize_t size

# A line such as *3 or $5, and the place after it.
cdef struct Line:
    long long number
    unsigned char* end

cdef enum:
    BATCH = 16

# A request that has been parsed, and waits for its turn.
cdef struct Request:
    Py_ssize_t size
    Py_ssize_t first_arg
    Py_ssize_t argc
    unsigned long long note  # the caller's to use; 0 at first

cdef extern from *:
    const bint SANITIZED  # see setup.py
