cimport hll.kernel.blobs as blobs
from hll.kernel.types cimport (
    HEADER_BYTES, HISTOGRAM_SLOTS, PRECISION, REGISTERS, Blob, Place, leading_zeros, trailing_zeros
)

cdef bint tally(unsigned char* runs, Py_ssize_t size, unsigned int* histogram) noexcept
cdef void add_to_union(unsigned char* runs, Py_ssize_t size, unsigned char* registers) noexcept
cdef Py_ssize_t encode(unsigned char* registers, unsigned char* runs) noexcept
cdef Py_ssize_t raise_register(Blob* owner, Py_ssize_t index, Py_ssize_t rank, Py_ssize_t max_bytes) except -2

cdef Py_ssize_t _write_run(unsigned char* runs, Py_ssize_t value, Py_ssize_t length) noexcept
cdef Py_ssize_t _width(unsigned char* opcode) noexcept
cdef Py_ssize_t _length(unsigned char* opcode) noexcept
cdef Place _seek(unsigned char* runs, Place* before, Py_ssize_t index) noexcept
cdef _place_checkpoints(Blob* owner)
cdef Place _advance_checkpoint(unsigned char* runs, Place* checkpoints, Py_ssize_t count, Py_ssize_t number) noexcept
cdef void _shift_checkpoints(Place* checkpoints, Py_ssize_t count, unsigned short offset, Py_ssize_t growth) noexcept
cdef Py_ssize_t _join(unsigned char* runs, Py_ssize_t size, Py_ssize_t at, Place* checkpoints, Py_ssize_t count) noexcept
