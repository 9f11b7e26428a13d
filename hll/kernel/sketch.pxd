cimport hll.kernel.blobs as blobs
cimport hll.kernel.dense as dense
cimport hll.kernel.estimator as estimator
cimport hll.kernel.extended as extended
cimport hll.kernel.murmur as murmur
cimport hll.kernel.bytewise as bytewise
cimport hll.kernel.sparse as sparse
cimport hll.kernel.union as union
from hll.kernel.types cimport (
    DENSE, HEADER_BYTES, HISTOGRAM_SLOTS, MAX_RANK, PACKED_BYTES, PLAIN, PRECISION, REGISTERS, SPARSE, UNCHECKED,
    BYTEWISE, REDIS_HASH, TOKENS, Blob, Shape, prefetch, trailing_zeros
)

cdef Blob create(unsigned char* name, Py_ssize_t name_size, Shape shape) except NULL
cdef void classify(Blob blob) noexcept
cdef int check(Blob blob) except -1
cdef add(Blob* owner, unsigned long long* hashes, Py_ssize_t count, Py_ssize_t max_bytes, Py_ssize_t* risen)
cdef void expect_add(Blob blob, unsigned char* element, Py_ssize_t size) noexcept
cdef unsigned long long stand_in(unsigned long long hashed) noexcept
cdef Py_ssize_t count(Blob* owner) except -1
cdef Shape shape_of(Blob blob) noexcept
cdef bint are_redis(Blob* inputs, Py_ssize_t count) noexcept
cdef bint are_alike(Blob* inputs, Py_ssize_t count) noexcept
cdef unsigned char* unite(Blob* inputs, Py_ssize_t count, Shape shape) noexcept
cdef long long count_union(Blob* inputs, Py_ssize_t count, Shape shape) noexcept
cdef int merge(Blob* owner, Blob* inputs, Py_ssize_t count, Py_ssize_t max_bytes) except -1
cdef int assign(Blob* owner, unsigned char* registers, Py_ssize_t max_bytes) except -1
cdef int promote(Blob* owner) except -1

cdef int _store(Blob* owner, unsigned char* registers, bint as_dense, Py_ssize_t max_bytes) except -1
cdef Py_ssize_t _rank(unsigned long long hashed) noexcept
cdef bint _tally(Blob blob, unsigned int* histogram) noexcept
cdef unsigned char* _rewrite(Blob* owner, Py_ssize_t form, Py_ssize_t body_size) except NULL
cdef long long _cached_count(Blob blob) noexcept
cdef void _cache_count(Blob blob, long long count) noexcept
