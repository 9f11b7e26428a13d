"""The union of sketches: the highest value of each register."""

import cython
from cython import NULL, Py_ssize_t, bint, declare, p_uchar, pointer
from cython.cimports.libc.string import memset

from hll.kernel import blobs, dense, sparse

if not cython.compiled:
    from hll.kernel.types import DENSE, HEADER_BYTES, REGISTERS, SPARSE, UNCHECKED, Blob

_registers = declare("unsigned char[REGISTERS + 1]")


def unite(inputs: pointer[Blob], count: Py_ssize_t) -> p_uchar:
    """Return the union's registers, a byte each. They last until the next call."""
    at: Py_ssize_t
    if any_dense(inputs, count):
        waiting: p_uchar = NULL
        dense.start_union()
        for at in range(count):
            if inputs[at].form & ~UNCHECKED != DENSE:
                continue
            if waiting == NULL:
                waiting = blobs.value(inputs[at]) + HEADER_BYTES
            else:
                dense.add_to_union(waiting, blobs.value(inputs[at]) + HEADER_BYTES)
                waiting = NULL
        if waiting != NULL:
            dense.add_to_union(waiting, waiting)
        dense.finish_union(_registers)
    else:
        memset(_registers, 0, REGISTERS)
    for at in range(count):
        if inputs[at].form == SPARSE:
            sparse.add_to_union(blobs.value(inputs[at]) + HEADER_BYTES, inputs[at].size - HEADER_BYTES, _registers)
    return _registers


def any_dense(inputs: pointer[Blob], count: Py_ssize_t) -> bint:
    at: Py_ssize_t
    for at in range(count):  # noqa: SIM110 (a generator would be a Python object)
        if inputs[at].form & ~UNCHECKED == DENSE:
            return True
    return False
