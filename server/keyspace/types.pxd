# The keyspace's C types. types.pyi repeats their names for the type checker.

from hll.kernel.types cimport Blob

cdef enum:
    SHARD_BITS = 10
    SHARDS = 1024

# A key's name, and a hash of 42 bits: the shard's number above the 32 that a slot keeps.
cdef struct Key:
    unsigned char* data
    Py_ssize_t size
    unsigned long long hash

cdef struct SlotFields:
    Blob blob  # NULL in a free slot
    unsigned int hash
    unsigned int timer  # the key's place among the deadlines, or 0

ctypedef SlotFields* Slot

cdef struct Shard:
    Slot slots
    unsigned int capacity
    unsigned int size

cdef struct Timer:
    long long deadline
    unsigned long long hash

cdef extern from "Python.h":
    ctypedef struct PyHash_FuncDef:
        Py_ssize_t (*hash)(const void*, Py_ssize_t) noexcept
    PyHash_FuncDef* PyHash_GetFuncDef() noexcept
