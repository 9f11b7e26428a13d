"""Between Arrow and numpy. Arrow's own ways first import pandas, if that is installed, and take 0.3 s over it."""

from typing import Any

import numpy
import pyarrow


def from_numpy(values: Any) -> Any:
    kind = pyarrow.from_numpy_dtype(values.dtype)
    return pyarrow.Array.from_buffers(kind, len(values), [None, pyarrow.py_buffer(values)])


def texts(offsets: Any, content: bytes | bytearray) -> Any:
    bounds, text = pyarrow.py_buffer(offsets), pyarrow.py_buffer(content)
    return pyarrow.Array.from_buffers(pyarrow.large_string(), len(bounds) // 8 - 1, [None, bounds, text])


def scalar(text: str) -> Any:
    return texts(numpy.array([0, len(text.encode())], "i8"), text.encode())[0]


def whole(column: Any) -> Any:
    """Return a table's column as one array, without a copy if it is one already."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def offsets(texts: Any) -> Any:
    return numpy.frombuffer(texts.buffers()[1], "i8", len(texts) + 1, 8 * texts.offset)


def words(column: Any) -> Any:
    """Return a column of 64-bit values. A null's is arbitrary."""
    return numpy.frombuffer(column.buffers()[1], "i8", len(column), 8 * column.offset)


def nulls(column: Any) -> Any:
    return numpy.from_dlpack(column.is_null().cast(pyarrow.uint8())).view(bool)


def lengths(texts: Any) -> Any:
    """Return each text's length in bytes. A null's is 0."""
    return numpy.diff(offsets(texts))


def distinct(column: Any) -> tuple[Any, Any]:
    """Return a column's distinct values, and each row's place among them."""
    encoded = column.dictionary_encode(null_encoding="encode")
    return encoded.dictionary, numpy.from_dlpack(encoded.indices)
