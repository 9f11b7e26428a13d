"""types.pxd, for the type checker."""

from typing import Any, TypeAlias

from cython import p_char, p_uchar, pointer

PRECISION: int
REGISTERS: int
HISTOGRAM_SLOTS: int
MAX_RANK: int
HEADER_BYTES: int
PACKED_BYTES: int

LOWEST_PRECISION: int
HIGHEST_PRECISION: int
MOST_REGISTERS: int
TOKEN_PRECISION: int
BYTE_VALUES: int
TILE: int
TILE_SOURCES: int
REDIS_HASH: int
HASHES: int

PLAIN: int
SPARSE: int
DENSE: int
TOKENS: int
BYTEWISE: int
FORMS: int
UNCHECKED: int

SANITIZED: bool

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

class Shape:
    ultra: int
    precision: int
    hash: int
    def __init__(self, ultra: int, precision: int, hash: int) -> None: ...

class Header:
    encoding: int
    shape: Shape
    zeros: p_uchar
    length: int

class Token:
    bits: int
    def __init__(self, bits: int) -> None: ...

class Summary:
    count: int

vectorised: TypeAlias = int
inlined: TypeAlias = int
unaliased: TypeAlias = p_uchar

def PyUnicode_AsUTF8AndSize(text: str, size: pointer[int]) -> p_char: ...
def prefetch(place: object) -> None: ...
def leading_zeros(word: int) -> int: ...
def trailing_zeros(word: int) -> int: ...
