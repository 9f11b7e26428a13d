"""A file's rows, in batches of Arrow columns: the identifiers, and then each field that they are grouped by."""

import os
from codecs import BOM_UTF8
from collections.abc import Generator
from itertools import chain
from pathlib import PurePath
from typing import Any

import numpy
import pyarrow

from hll.cli.errors import Failure
from hll.cli.files import streams
from hll.cli.files.job import Job
from hll.cli.output import Advance

Batch = list[Any]

SUFFIXES = {".csv": "csv", ".tsv": "csv", ".tab": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
PACKED_SUFFIXES = (".gz", ".zst", ".bz2", ".lz4", ".xz")
NOT_UTF_8 = "it is not UTF-8 text; save it as UTF-8"


def read(path: str, job: Job, notes: list[str], advance: Advance) -> Generator[Batch, None, None]:
    with streams.open_raw(path) as raw:
        chunks = streams.chunks(raw, advance)
        first = next(chunks, b"")
        content = chain([first], chunks)
        format = job.format or _format(path, first, job)
        if format == "lines":
            if job.column or job.fields:
                raise Failure("plain lines have no columns; for a table, choose the identifiers with --column")
            yield from streams.ahead(map(_lines, streams.line_blocks(content)))
            return

        from hll.cli.files import tables  # DuckDB takes a tenth of a second to load

        if format != "parquet":
            if len(first) < streams.BLOCK and not first.removeprefix(BOM_UTF8).strip():
                notes.append("it is empty")
                return
            read_text = tables.read_jsonl if format == "jsonl" else tables.read_csv
            yield from read_text(streams.line_blocks(content), job, notes)
        elif raw.seekable() and os.pread(raw.fileno(), 4, 0) == first[:4]:
            yield from tables.read_parquet(raw, job, advance)
        else:
            yield from tables.read_parquet_stream(content, job)


def _format(path: str, start: bytes, job: Job) -> str:
    name = PurePath(path.lower())
    suffix = PurePath(name.stem).suffix if name.suffix in PACKED_SUFFIXES else name.suffix
    if suffix == ".parquet" or start.startswith(b"PAR1\x15"):
        return "parquet"
    if suffix in SUFFIXES:
        return SUFFIXES[suffix]
    if job.column is None:
        return "lines"
    return "jsonl" if start.decode("utf-8-sig", "replace").lstrip().startswith("{") else "csv"


def _lines(block: bytes) -> Batch:
    """A line has no separators or quotes, so finding the line feeds is all that there is to parse."""
    if not block.isascii():
        try:
            block.decode()
        except UnicodeDecodeError:
            raise Failure(NOT_UTF_8) from None
    codes = numpy.frombuffer(block, "u1")
    is_end = codes == ord("\n")
    ends = numpy.flatnonzero(is_end)
    offsets = numpy.concatenate(([0], ends - numpy.arange(len(ends))))
    buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(codes[~is_end])]
    return [pyarrow.Array.from_buffers(pyarrow.large_binary(), len(ends), buffers)]
