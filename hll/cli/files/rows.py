"""A file's rows, from the reader of its format."""

import os
from codecs import BOM_UTF8
from collections.abc import Generator
from itertools import chain
from pathlib import PurePath

from hll.cli.files import streams
from hll.cli.files.formats import Batch, delimited, jsonl, lines, parquet
from hll.cli.files.job import Job
from hll.cli.output import Advance

SUFFIXES = {".csv": "csv", ".tsv": "csv", ".tab": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".json": "jsonl"}
PACKED_SUFFIXES = (".gz", ".zst", ".bz2", ".lz4", ".xz")


def read(path: str, job: Job, notes: list[str], advance: Advance) -> Generator[Batch, None, None]:
    with streams.open_raw(path) as raw:
        chunks = streams.chunks(raw, advance)
        first = next(chunks, b"")
        content = chain([first], chunks)
        match job.format or _format(path, first, job):
            case "lines":
                yield from lines.read(streams.line_blocks(content), job)
            case "parquet" if raw.seekable() and os.pread(raw.fileno(), 4, 0) == first[:4]:
                yield from parquet.read(raw, job, advance)
            case "parquet":
                yield from parquet.read_stream(content, job)
            case _ if len(first) < streams.BLOCK and not first.removeprefix(BOM_UTF8).strip():
                notes.append("it is empty")
            case "jsonl":
                yield from jsonl.read(streams.line_blocks(content), job)
            case _:
                yield from delimited.read(streams.line_blocks(content), job, notes)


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
