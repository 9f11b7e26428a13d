"""types.pxd, for the type checker."""

from cython import p_uchar

class Slice:
    data: p_uchar
    size: int
    def __init__(self, data: p_uchar, size: int) -> None: ...

class Line:
    number: int
    end: p_uchar
    def __init__(self, number: int, end: p_uchar) -> None: ...

BATCH: int

class Request:
    size: int
    first_arg: int
    argc: int
    note: int
    def __init__(self, size: int, first_arg: int, argc: int, note: int) -> None: ...

SANITIZED: bool
