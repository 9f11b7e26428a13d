from hll.kernel.types cimport Blob
from server.keyspace.database cimport Database
from server.keyspace.types cimport SHARDS, Shard

cdef Blob _timed(Database database, unsigned int timer) noexcept
cdef Blob _idler(Blob chosen, Blob other) noexcept
