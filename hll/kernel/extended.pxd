cimport hll.kernel.blobs as blobs
cimport hll.kernel.estimator as estimator
cimport hll.kernel.bytewise as bytewise
cimport hll.kernel.tokens as tokens
cimport hll.kernel.ultra as ultra
cimport hll.kernel.union as union
from hll.kernel.types cimport (
    BYTE_VALUES, BYTEWISE, DENSE, HASHES, HEADER_BYTES, HIGHEST_PRECISION, LOWEST_PRECISION, MOST_REGISTERS, PLAIN,
    PRECISION, REDIS_HASH, TILE, TILE_SOURCES, TOKENS, UNCHECKED, Blob, Header, Shape, Summary, Token
)

cdef bint is_redis(Shape shape) noexcept
cdef Shape shape_of(Blob blob) noexcept
cdef Token* tokens_of(Blob blob) noexcept
cdef Py_ssize_t token_count(Blob blob) noexcept
cdef Blob create(unsigned char* name, Py_ssize_t name_size, Shape shape) except NULL
cdef Py_ssize_t form_of(Blob blob) noexcept
cdef bint is_sound(Blob blob) noexcept
cdef add(Blob* owner, unsigned long long* hashes, Py_ssize_t count, Py_ssize_t* risen)
cdef long long count(Blob* owner) except -1
cdef long long count_union(Blob* inputs, Py_ssize_t count, Shape shape) noexcept
cdef int merge(Blob* owner, Blob* inputs, Py_ssize_t count) except -1
cdef int assign(Blob* owner, unsigned char* values) except -1
cdef unsigned char* unite(Blob* inputs, Py_ssize_t count, Shape shape) noexcept

cdef Header* _header(Blob blob) noexcept
cdef Py_ssize_t _most_tokens(Shape shape) noexcept
cdef Blob _allocate(unsigned char* name, Py_ssize_t name_size, Shape shape, Py_ssize_t form, Py_ssize_t length) except NULL
cdef Py_ssize_t _add_token(Blob* owner, unsigned int token) except -2
cdef Py_ssize_t _add_many_tokens(Blob* owner, unsigned long long* hashes, Py_ssize_t count, Py_ssize_t* risen) except -1
cdef int _finish_tokens(Blob* owner, Py_ssize_t length) except -1
cdef long long _count_registers(unsigned char* values, Shape shape) noexcept
cdef Py_ssize_t _unite_tokens(Blob* inputs, Py_ssize_t count, Shape shape) noexcept
cdef bint _is_alike_ultra(Blob blob, Shape shape) noexcept
cdef void _unite_alike_ultras(Blob* inputs, Py_ssize_t count, Shape shape) noexcept
