"""A sketch as a Python object: the safe way into the kernel. `hll.sketches` builds the library's classes on it.

No pointer is held while Python code runs, so the GIL makes each of these methods atomic.
"""

from __future__ import annotations

from collections.abc import Callable

import cython
from cython import NULL, Py_ssize_t, address, cast, declare, p_uchar, p_ulonglong, pointer, ulonglong
from cython.cimports.libc.string import memcpy

from hll import forms, theory
from hll.elements import PG_HASHES, Element, encode
from hll.errors import CorruptSketchError, IncompatibleSketchError
from hll.kernel import blobs, bytewise, hashing, sketch

if not cython.compiled:
    from hll.kernel.types import PRECISION, REDIS_HASH, SPARSE, Blob, Shape


class Handle:
    def __cinit__(self) -> None:
        self.blob: Blob = sketch.create(NULL, 0, Shape(0, PRECISION, REDIS_HASH))
        self.form: forms.Form = forms.REDIS
        self.sparse_max_bytes: Py_ssize_t = 3000
        self._pg_hash: Callable[[bytes], int] | None = None

    def __dealloc__(self) -> None:
        if self.blob != NULL:
            blobs.release(self.blob)

    def add(self, element: Element) -> bool:
        """Count an element, and say whether the sketch changed."""
        hashed: ulonglong = hashing.hash_element(element) if self._pg_hash is None else self._pg_hash(encode(element))
        return self._add(address(hashed), 1) > 0

    def count(self, estimator: str = "ertl") -> int:
        """Estimate how many distinct elements were added: by default, or by classic, linear, loglog or superloglog."""
        if estimator == "ertl":
            return sketch.count(address(self.blob))
        return theory.older_count(estimator, self.histogram())

    def __len__(self) -> int:
        return sketch.count(address(self.blob))

    def to_bytes(self) -> bytes:
        """Return the value that a server would hold. For the default form, that server can be Redis."""
        return blobs.value(self.blob)[: self.blob.size]

    @property
    def encoding(self) -> str:
        """Redis's form is sparse and then dense. Any other holds tokens and then registers."""
        return sketch.ENCODINGS[self.blob.form]

    def registers(self) -> bytes:
        """Return the registers, a byte each. Tokens are turned into the registers that they stand for."""
        shape: Shape = sketch.shape_of(self.blob)
        return sketch.unite(address(self.blob), 1, shape)[: 1 << shape.precision]

    def histogram(self) -> list[int]:
        """Return how many registers have each highest rank, from 0 for empty to 65 - precision."""
        shape: Shape = sketch.shape_of(self.blob)
        shape.ultra = 0
        tally = declare("unsigned int[HISTOGRAM_SLOTS]")
        bytewise.tally(sketch.unite(address(self.blob), 1, shape), shape, tally)
        return [tally[rank] for rank in range(bytewise.slots(shape))]

    def make_dense(self) -> None:
        """Turn a sparse sketch dense, which makes adds faster. Any other stays as it is."""
        if self.blob.form == SPARSE:
            sketch.promote(address(self.blob))

    def _clear(self, form: forms.Form) -> None:
        self._adopt(sketch.create(NULL, 0, to_shape(form)))

    def _load(self, data: bytes) -> None:
        blob: Blob = blobs.allocate(NULL, 0, len(data), 0)
        memcpy(blobs.value(blob), cast(p_uchar, data), len(data))
        sketch.classify(blob)
        try:
            sketch.check(blob)
        except BaseException:
            blobs.release(blob)
            raise
        self._adopt(blob)

    def _copy_from(self, other: Handle) -> None:
        blob: Blob = blobs.allocate(NULL, 0, other.blob.size, other.blob.form)
        memcpy(blobs.value(blob), blobs.value(other.blob), blob.size)
        self._adopt(blob)
        self.sparse_max_bytes = other.sparse_max_bytes

    def _assign(self, values: bytes) -> None:
        shape: Shape = sketch.shape_of(self.blob)
        if len(values) != 1 << shape.precision or not bytewise.are_sound(cast(p_uchar, values), shape):
            raise CorruptSketchError("no sketch of this form has such registers")
        sketch.assign(address(self.blob), cast(p_uchar, values), self.sparse_max_bytes)

    def _absorb(self, *others: Handle) -> None:
        """Become the union with sketches of this form or higher ones."""
        room: bytearray = bytearray((len(others) + 1) * cython.sizeof(Blob))
        inputs = cast(pointer[Blob], cast(p_uchar, room))
        inputs[0] = self.blob
        ours: Shape = sketch.shape_of(self.blob)
        at: Py_ssize_t
        for at in range(len(others)):
            other: Handle = others[at]
            theirs: Shape = sketch.shape_of(other.blob)
            if theirs.ultra < ours.ultra or theirs.precision < ours.precision or theirs.hash != ours.hash:
                raise IncompatibleSketchError("a sketch cannot gain a precision or a kind, nor change its hash")
            inputs[at + 1] = other.blob
        sketch.merge(address(self.blob), inputs, len(others) + 1, self.sparse_max_bytes)

    def _add_hashes(self, hashes: bytearray) -> None:
        """Add 64-bit words, and overwrite them."""
        self._add(cast(p_ulonglong, cast(p_uchar, hashes)), len(hashes) // 8)

    def _adopt(self, blob: Blob) -> None:
        blobs.replace(address(self.blob), blob)
        self.form = to_form(blob)
        self._pg_hash = PG_HASHES.get(self.form.hash)

    def _add(self, hashes: p_ulonglong, count: Py_ssize_t) -> Py_ssize_t:
        risen: Py_ssize_t = 0
        sketch.add(address(self.blob), hashes, count, self.sparse_max_bytes, address(risen))
        return risen


def add_by_group(handles: list[Handle], groups: bytes, hashes: bytearray) -> None:
    """Add each hash to the sketch that its group's number picks. The numbers are native 64-bit words too."""
    if len(groups) != len(hashes):
        raise ValueError("there must be a group for each hash")
    count: Py_ssize_t = len(hashes) // 8
    size: Py_ssize_t = len(handles)
    numbers, words = cast(p_ulonglong, cast(p_uchar, groups)), cast(p_ulonglong, cast(p_uchar, hashes))
    room: bytearray = bytearray(8 * (count + size + 1))
    in_order = cast(p_ulonglong, cast(p_uchar, room))
    places: p_ulonglong = in_order + count

    # A counting sort, after which each sketch is fetched once and takes its hashes in one call.
    at: Py_ssize_t
    for at in range(count):
        if numbers[at] >= cast(ulonglong, size):
            raise IndexError("every group must be the position of a sketch")
        places[numbers[at] + 1] += 1
    for at in range(size):
        places[at + 1] += places[at]
    for at in range(count):
        in_order[places[numbers[at]]] = words[at]
        places[numbers[at]] += 1
    start: Py_ssize_t = 0
    for at in range(size):
        handle: Handle = handles[at]
        handle._add(in_order + start, places[at] - start)
        start = places[at]


def to_shape(form: forms.Form) -> Shape:
    if type(form) is not forms.Form:
        raise TypeError("this is not a Form")
    kind, precision, hash = form.shape
    return Shape(kind, precision, hash)


def to_form(blob: Blob) -> forms.Form:
    shape: Shape = sketch.shape_of(blob)
    return forms.of_shape(shape.ultra, shape.precision, shape.hash)
