"""Hashing whole iterables, arrays and columns, a batch at a time.

numpy, Arrow, pandas and Polars are optional: none is imported unless the caller has handed over an object of theirs.
"""

from array import array
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from itertools import islice
from typing import Any

from hll.elements import PG_HASHES, Element, encode, is_null
from hll.forms import Form
from hll.kernel import hashing

BATCH = 1 << 14  # its hashes stay in the processor's cache

FLOATS_REFUSED = "a column of floats is refused, because 7.0 would not match 7; cast it to integers or to text"


def hash_of(element: Element, hash: str = "redis") -> int:
    """Return an element's unsigned 64-bit hash, as HLL.ADDHASH and `Sketch.add_hashes` take it."""
    return hashing.hash_element(element) if hash == "redis" else PG_HASHES[Form(hash=hash).hash](encode(element))


def hashes_of(elements: Iterable[Any], hash: str = "redis") -> "array[int]":
    """Return the hashes of anything that `Sketch.update` takes, in order and without the nulls."""
    return array("Q", b"".join(hash_batches(elements, Form(hash=hash).hash)))


def given_hashes(hashes: Any) -> Iterator[bytearray]:
    if getattr(hashes, "dtype", None) == "uint64" and hasattr(hashes, "tobytes"):
        return (bytearray(hashes[start : start + BATCH].tobytes()) for start in range(0, len(hashes), BATCH))
    remaining = iter(hashes)
    return iter(lambda: bytearray(array("Q", islice(remaining, BATCH))), bytearray())


def hash_batches(elements: Any, hash: str) -> Iterator[bytearray]:
    if type(elements) is list:
        return _list(elements, hash)
    if isinstance(elements, str | bytes | bytearray):
        raise TypeError("this is one element, not an iterable of them")
    if len(getattr(elements, "shape", ())) > 1:
        raise TypeError("choose one column of this table or array")
    libraries = {ancestor.__module__.partition(".")[0] for ancestor in type(elements).__mro__}
    if "pyarrow" in libraries:
        return _arrow(elements, hash)
    if "numpy" in libraries:
        return _numpy(elements, hash)
    if "pandas" in libraries:
        in_arrow = getattr(elements.dtype, "storage", None) == "pyarrow"
        return _arrow(elements, hash) if in_arrow else _numpy(elements.dropna().to_numpy(), hash)
    if "polars" in libraries:
        in_arrow = find_spec("pyarrow") is not None
        return _arrow(elements.to_arrow(), hash) if in_arrow else _numpy(elements.drop_nulls().to_numpy(), hash)
    return _iterator(iter(elements), hash)


def _iterator(elements: Iterator[object], hash: str) -> Iterator[bytearray]:
    while batch := list(islice(elements, BATCH)):
        yield from _list(batch, hash)


def _list(elements: list[object], hash: str) -> Iterator[bytearray]:
    for start in range(0, len(elements), BATCH):
        if hash == "redis":
            yield hashing.hash_list(elements, start, BATCH)
        else:
            present = (element for element in elements[start : start + BATCH] if not is_null(element))
            yield bytearray(array("Q", map(PG_HASHES[hash], map(encode, present))))


def _numpy(column: Any, hash: str) -> Iterator[bytearray]:
    import numpy

    kind = column.dtype.kind
    if kind not in "iuUSTO":
        raise TypeError(FLOATS_REFUSED if kind == "f" else _unsuitable(column.dtype))
    if hasattr(column, "compressed"):  # a masked array
        column = column.compressed()
    for start in range(0, len(column), BATCH):
        batch = column[start : start + BATCH]
        if kind in "iu" and hash == "redis":
            yield hashing.hash_integers(numpy.ascontiguousarray(batch, f"{kind}8").view("u8").data, kind == "i")
        elif kind in "US" and hash == "redis" and (data := _fixed_width_bytes(batch)) is not None:
            starts = numpy.arange(0, len(data), len(data) // len(batch))
            yield hashing.hash_strings(starts.data, (starts + numpy.char.str_len(batch)).data, data.data)
        else:
            elements = batch.tolist()
            if kind == "O" and hashing.holds_floats(elements):
                raise TypeError(FLOATS_REFUSED)
            yield from _list(elements, hash)


def _fixed_width_bytes(batch: Any) -> Any:
    """Return a numpy array's padded strings as bytes, or None if a character of theirs would take more than one."""
    codes = batch.ravel().view("u1" if batch.dtype.kind == "S" else "u4")
    return codes.astype("u1", copy=False) if len(codes) and (codes.itemsize == 1 or codes.max() < 128) else None


def _arrow(column: Any, hash: str) -> Iterator[bytearray]:
    import pyarrow
    from pyarrow import types

    if not isinstance(column, pyarrow.Array | pyarrow.ChunkedArray):
        column = pyarrow.array(column)
    held = column.type.value_type if types.is_dictionary(column.type) else column.type
    if types.is_integer(held):
        wanted = held
    elif types.is_null(held) or str(held).startswith(("string", "binary", "large_s", "large_b", "fixed_size_b")):
        wanted = pyarrow.large_binary()
    else:
        raise TypeError(FLOATS_REFUSED if types.is_floating(held) else _unsuitable(held))
    for chunk in getattr(column, "chunks", [column]):
        if types.is_dictionary(chunk.type):
            chunk = pyarrow.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary.cast(wanted))
        for start in range(0, len(chunk), BATCH):
            batch = chunk.slice(start, BATCH)
            # A cast of a slice of strings would take time in proportion to its offset, so copy the slice first.
            batch = (batch if batch.type == wanted else pyarrow.concat_arrays([batch]).cast(wanted)).drop_null()
            if hash != "redis" or not len(batch):
                yield from _list(batch.to_pylist(), hash)
            elif types.is_integer(wanted):
                signed = types.is_signed_integer(wanted)
                yield hashing.hash_integers(arrow_words(batch.cast("int64" if signed else "uint64"), "Q", 0), signed)
            else:
                offsets, data = arrow_words(batch, "q", 1), memoryview(batch.buffers()[2] or b"").cast("B")
                yield hashing.hash_strings(offsets[:-1], offsets[1:], data)


def arrow_words(batch: Any, code: Any, extra: int) -> Any:
    """Return an Arrow array's own stretch of its 64-bit values or offsets."""
    return memoryview(batch.buffers()[1])[8 * batch.offset : 8 * (batch.offset + len(batch) + extra)].cast(code)


def _unsuitable(column_type: object) -> str:
    return f"a column must hold text, bytes or integers, not {column_type}"
