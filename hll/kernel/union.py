"""The union of sketches: the highest value of each register."""

import cython
from cython import Py_ssize_t, bint, declare, p_uchar, pointer
from cython.cimports.libc.string import memset

from hll.kernel import blobs, dense, sparse

if not cython.compiled:
    from hll.kernel.types import DENSE, HEADER_BYTES, REGISTERS, SPARSE, UNCHECKED, Blob

_registers = declare("unsigned char[REGISTERS + 1]")


def unite(inputs: pointer[Blob], count: Py_ssize_t) -> p_uchar:
    """Return the union's registers, a byte each. They last until the next call."""
    at: Py_ssize_t
    if any_dense(inputs, count):
        batch = declare("unsigned char*[4]")
        batched: Py_ssize_t = 0
        dense.start_union()
        for at in range(count):
            if inputs[at].form & ~UNCHECKED == DENSE:
                batch[batched] = blobs.value(inputs[at]) + HEADER_BYTES
                batched += 1
            if batched == 4 or (batched and at == count - 1):
                dense.add_to_union(batch, batched)
                batched = 0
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
