"""Plain lines. They have no separators or quotes, so finding the line feeds is all that there is to parse."""

from collections.abc import Iterator

import pyarrow

from hll.cli.errors import Failure
from hll.cli.files import arrays, scans, threads
from hll.cli.files.formats import Batch
from hll.cli.files.job import Job


def read(blocks: Iterator[bytes], job: Job) -> Iterator[Batch]:
    if job.column or job.fields:
        raise Failure("plain lines have no columns; for a table, choose the identifiers with --column")
    return threads.in_parallel(_split, blocks)


def _split(block: bytes) -> Batch:
    return [arrays.texts(*scans.split_lines(block)).view(pyarrow.large_binary())]
