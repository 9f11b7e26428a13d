# The kernel's C types and constants. types.pyi repeats their names for the type checker.

cdef enum:
    PRECISION = 14
    REGISTERS = 16384
    HISTOGRAM_SLOTS = 64  # one for each value that six bits can hold
    MAX_RANK = 51
    HEADER_BYTES = 16
    PACKED_BYTES = 12288

# The forms that a blob's value can have. Bytes from outside carry the UNCHECKED bit until they are validated.
cdef enum:
    PLAIN, SPARSE, DENSE, FORMS
    UNCHECKED = 128

cdef struct BlobHeader:
    unsigned int size
    unsigned int name_size
    unsigned int stamp  # the owner's to use
    unsigned char form
    unsigned char index_words
    unsigned char name[2]  # runs on past the header

ctypedef BlobHeader* Blob

# A place in a sparse sketch: an opcode's offset, and the first register that it covers.
cdef struct Place:
    unsigned short offset
    unsigned short first

cdef extern from *:
    int leading_zeros "__builtin_clzll" (unsigned long long) noexcept
    int trailing_zeros "__builtin_ctzll" (unsigned long long) noexcept
    ctypedef int vectorised "VECTORISED"  # see setup.py
    ctypedef unsigned char* unaliased "unsigned char* __restrict"  # no store in the function reaches these bytes
