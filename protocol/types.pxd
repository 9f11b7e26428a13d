# The protocol's C types. types.pyi repeats their names for the type checker.

# Bytes that belong to someone else.
cdef struct Slice:
    unsigned char* data
    Py_ssize_t size
