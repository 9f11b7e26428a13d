"""types.pxd, for the type checker."""

from typing import Any, TypeAlias

from cython import p_uchar, pointer

PRECISION: int
REGISTERS: int
HISTOGRAM_SLOTS: int
MAX_RANK: int
HEADER_BYTES: int
PACKED_BYTES: int

PLAIN: int
SPARSE: int
DENSE: int
FORMS: int
UNCHECKED: int

class _ArrayElement(type):
    def __getitem__(cls, length: int) -> type[pointer[Any]]: ...

class Blob(metaclass=_ArrayElement):
    size: int
    name_size: int
    stamp: int
    form: int
    index_words: int
    name: p_uchar

class Place:
    offset: int
    first: int
    def __init__(self, offset: int, first: int) -> None: ...

vectorised: TypeAlias = int
unaliased: TypeAlias = p_uchar

def leading_zeros(word: int) -> int: ...
def trailing_zeros(word: int) -> int: ...
