"""A sketch as a Python object: the safe way into the kernel."""

from __future__ import annotations

import cython
from cython import NULL, Py_ssize_t, address, cast, p_uchar, ulonglong
from cython.cimports.libc.string import memcpy

from hll.kernel import blobs, murmur, sketch, union

if not cython.compiled:
    from hll.kernel.types import DENSE, REGISTERS, Blob


class HyperLogLog:
    """Counts distinct byte strings in Redis's format, with a standard error of 0.81%."""

    def __cinit__(self) -> None:
        self._blob: Blob = sketch.create(NULL, 0)

    def __init__(self, sparse_max_bytes: int = 3000) -> None:
        self._sparse_max_bytes = sparse_max_bytes

    def __dealloc__(self) -> None:
        if self._blob != NULL:
            blobs.release(self._blob)

    @staticmethod
    def from_bytes(data: bytes) -> HyperLogLog:
        """Read what to_bytes, or GET on a Redis sketch, returned. Anything else raises a SketchError."""
        loaded: HyperLogLog = HyperLogLog()
        blobs.resize(address(loaded._blob), len(data))
        memcpy(blobs.value(loaded._blob), cast(p_uchar, data), len(data))
        sketch.classify(loaded._blob)
        sketch.check(loaded._blob)
        return loaded

    def to_bytes(self) -> bytes:
        return blobs.value(self._blob)[: self._blob.size]

    def add(self, element: bytes) -> bool:
        """Count an element, and say whether a register rose."""
        hashed: ulonglong = murmur.hash64(cast(p_uchar, element), len(element))
        risen: Py_ssize_t = 0
        sketch.add(address(self._blob), address(hashed), 1, self._sparse_max_bytes, address(risen))
        return risen > 0

    def count(self) -> int:
        return sketch.count(address(self._blob))

    def merge(self, other: HyperLogLog) -> None:
        """Make this sketch the union of itself and another."""
        inputs = cython.declare(Blob[2])
        inputs[0], inputs[1] = self._blob, other._blob
        sketch.merge(address(self._blob), inputs, 2, self._sparse_max_bytes)

    def registers(self) -> bytes:
        """Return the 16,384 registers, a byte each."""
        return union.unite(address(self._blob), 1)[:REGISTERS]

    @property
    def is_dense(self) -> bool:
        return self._blob.form == DENSE

    def make_dense(self) -> None:
        if self._blob.form != DENSE:
            sketch.promote(address(self._blob))
