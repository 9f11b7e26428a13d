"""types.pxd, for the type checker."""

from cython import p_uchar

class Slice:
    data: p_uchar
    size: int
    def __init__(self, data: p_uchar, size: int) -> None: ...
