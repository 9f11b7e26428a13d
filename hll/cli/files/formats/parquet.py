"""Parquet, read by DuckDB."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from datetime import UTC, tzinfo
from functools import partial
from typing import IO

from hll.cli.errors import Failure
from hll.cli.files import database
from hll.cli.files.formats import FLOATS, Batch, headers
from hll.cli.files.job import Job
from hll.cli.output import Advance
from hll.cli.templates import Field

IDENTIFIER_TYPES = r"VARCHAR|BLOB|UUID|ENUM.*|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)"


def read(file: IO[bytes], job: Job, advance: Advance) -> Iterator[Batch]:
    with database.explaining(), database.connect(job.zone) as connection:
        source = f"read_parquet('/dev/fd/{file.fileno()}')"
        table = connection.sql(f"FROM {source}")
        places = [headers.position(name, table.columns) for name in job.columns]
        held, *types = (str(table.types[place]) for place in places)
        if not re.fullmatch(IDENTIFIER_TYPES, held):
            reason = FLOATS if re.match("FLOAT|DOUBLE|DECIMAL", held) else "identifiers are text or whole numbers"
            raise Failure(f"column '{job.column}' is of type {held}{', a float' * (reason is FLOATS)}: {reason}")
        casts = ["BLOB" if held == "BLOB" else "VARCHAR", *map(partial(_cast, job.zone), job.fields, types)]
        cells = [f"#{place + 1}::{cast}" for place, cast in zip(places, casts, strict=True)]
        [(rows,)] = table.count("*").fetchall()
        for batch in database.batches(connection, cells, source):
            advance(os.fstat(file.fileno()).st_size * len(batch[0]) / rows)
            yield batch


def read_stream(chunks: Iterable[bytes], job: Job) -> Iterator[Batch]:
    """Parquet is read from its end, so a stream of it has to be stored first."""
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.flush()
        yield from read(copy, job, lambda _: None)


def _cast(zone: tzinfo, field: Field, type: str) -> str:
    if not (field.format and re.match("DATE|TIMESTAMP", type)):
        return "VARCHAR"
    return "TIMESTAMP" if zone is UTC and "ZONE" not in type else "TIMESTAMPTZ"  # to give a time a zone is slow
