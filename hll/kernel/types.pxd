# The kernel's C types and constants. types.pyi repeats their names for the type checker.

cdef enum:
    PRECISION = 14
    REGISTERS = 16384
    HISTOGRAM_SLOTS = 64  # one for each value that six bits can hold
    MAX_RANK = 51
    HEADER_BYTES = 16
    PACKED_BYTES = 12288

# Beyond Redis's sketch
cdef enum:
    LOWEST_PRECISION = 4
    HIGHEST_PRECISION = 18
    MOST_REGISTERS = 262144
    TOKEN_PRECISION = 26
    BYTE_VALUES = 256
    TILE = 64  # how many ultra registers are united at a time
    TILE_SOURCES = 32  # and from how many sketches
    REDIS_HASH = 0
    HASHES = 4

# The forms that a blob's value can have. Bytes from outside carry the UNCHECKED bit until they are validated.
# SPARSE and DENSE are Redis's sketches. Those after them are ours alone.
cdef enum:
    PLAIN, SPARSE, DENSE, TOKENS, BYTEWISE, FORMS
    UNCHECKED = 128

cdef extern from *:
    const bint SANITIZED  # see setup.py

cdef struct BlobHeader:
    unsigned int size
    unsigned int name_size
    unsigned int stamp  # the owner's to use
    unsigned char form
    unsigned char index_words
    unsigned char name[1]  # runs on past the header

ctypedef BlobHeader* Blob

# A place in a sparse sketch: an opcode's offset, and the first register that it covers.
cdef struct Place:
    unsigned short offset
    unsigned short first

# A sketch's kind, precision and hash, which Python code knows as a Form.
cdef packed struct Shape:
    unsigned char ultra
    unsigned char precision
    unsigned char hash

# A value can start at any address, so the structs that lie in one are packed.
cdef packed struct Header:
    unsigned char magic_and_version[5]
    unsigned char encoding
    Shape shape
    unsigned char zeros[3]
    unsigned int length

cdef packed struct Token:
    unsigned int bits

# The index of a BYTEWISE sketch: this, and then the histogram of its registers.
cdef packed struct Summary:
    long long count

cdef extern from "Python.h":
    const char* PyUnicode_AsUTF8AndSize(object text, Py_ssize_t* size) except NULL

cdef extern from *:
    int leading_zeros "__builtin_clzll" (unsigned long long) noexcept
    int trailing_zeros "__builtin_ctzll" (unsigned long long) noexcept
    void prefetch "__builtin_prefetch" (const void*) noexcept
    ctypedef int vectorised "VECTORISED"  # see setup.py
    ctypedef int inlined "__attribute__((always_inline)) int"
    ctypedef unsigned char* unaliased "unsigned char* __restrict"  # no store in the function reaches these bytes
