"""types.pxd, for the type checker."""

from cython import p_uchar, pointer

from hll.kernel.types import Blob

SHARD_BITS: int
SHARDS: int

class Key:
    data: p_uchar
    size: int
    hash: int
    def __init__(self, data: p_uchar, size: int, hash: int) -> None: ...

class SlotFields:
    blob: Blob
    hash: int
    timer: int
    def __init__(self, blob: Blob, hash: int, timer: int) -> None: ...

class Slot(SlotFields):
    def __getitem__(self, index: int) -> SlotFields: ...
    def __setitem__(self, index: int, fields: SlotFields) -> None: ...
    def __add__(self, offset: int) -> Slot: ...
    def __sub__(self, other: Slot) -> int: ...

class Shard:
    slots: Slot
    capacity: int
    size: int
    def __init__(self, slots: Slot, capacity: int, size: int) -> None: ...

class Timer:
    deadline: int
    hash: int
    def __init__(self, deadline: int, hash: int) -> None: ...

class PyHash_FuncDef:
    def hash(self, data: p_uchar, size: int) -> int: ...

def PyHash_GetFuncDef() -> pointer[PyHash_FuncDef]: ...
