"""From a column of times, however they are written, to Unix time. DuckDB parses only the distinct ones."""

import re
from functools import cached_property
from typing import Any

import numpy
import pyarrow
from pyarrow import compute

from hll.cli.errors import Failure
from hll.cli.files import arrays, database, scans
from hll.cli.files.job import Job
from hll.cli.times import MINUTE, YEARS

MICROSECONDS = 1_000_000
NO_TIME = -(2**63)
EARLIEST, LATEST = (int(numpy.datetime64(str(year), "us").view("i8")) for year in (YEARS.start, YEARS.stop))

# Each gives microseconds, or NULL. DuckDB's cast reads only dates that start with the year. It would take 01/02/03 for
# the year 1, which the range of years rules out, and it would guess which CST or IST is meant.
UNAMBIGUOUS = r"""CASE
    WHEN regexp_full_match(x, '1\d{9}(\d{3}){0,3}(\.\d+)?') THEN left(x, 10)::BIGINT * 1000000
    WHEN NOT suffix(x, 'T') OR suffix(x, 'GMT') THEN epoch_us(try_cast(x AS TIMESTAMPTZ))
END"""
FORMATTED = "epoch_us(try_strptime(x, getvariable('time_format'))::TIMESTAMPTZ)"
PARSERS = {
    None: UNAMBIGUOUS,
    "unix": "try(floor(x::DOUBLE * 1000000)::BIGINT)",
    "unix-ms": "try(floor(x::DOUBLE * 1000)::BIGINT)",
}


class TimeReader:
    def __init__(self, job: Job) -> None:
        self.zone, self.format = job.zone, job.time_format or None

    def round_down(self, column: Any, step: int) -> tuple[list[int | None], Any]:
        """Round times to a step of some seconds. Return the distinct results, and each row's place among them."""
        if pyarrow.types.is_timestamp(column.type):
            microseconds, rows, blank = column, numpy.arange(len(column)), arrays.nulls(column)
        else:
            texts, rows = arrays.distinct(_without_seconds(column, self.format) if step >= MINUTE else column)
            texts = compute.utf8_trim_whitespace(texts)
            microseconds, blank = self._parse(texts), arrays.lengths(texts) == 0

        values = arrays.words(microseconds)
        wrong = ~blank & (arrays.nulls(microseconds) | (values < EARLIEST) | (values >= LATEST))
        if wrong.any():
            raise _unreadable(column[wrong[rows].argmax()], self.format)
        rounded = numpy.where(blank, NO_TIME, values // (step * MICROSECONDS) * step)
        seconds, places = arrays.distinct(arrays.from_numpy(rounded))
        return [None if second == NO_TIME else second for second in seconds.to_pylist()], places[rows]

    def _parse(self, texts: Any) -> Any:
        with database.explaining():
            table = self._connection.from_arrow(pyarrow.record_batch([texts], ["x"]))
            return arrays.whole(table.select(PARSERS.get(self.format, FORMATTED)).to_arrow_table()[0])

    @cached_property
    def _connection(self) -> Any:
        connection = database.connect(self.zone, threads=1, preserve_insertion_order=True)
        connection.execute("PRAGMA disable_optimizer")  # it takes longer than these small queries do
        connection.execute("SET VARIABLE time_format = ?", [self.format])
        return connection


def _without_seconds(texts: Any, time_format: str | None) -> Any:
    """Seconds make nearly every time distinct, and change no label of a minute or more."""
    if time_format and not re.fullmatch(r"[^:]*(:%H)?(:%M:%S|%T)(\.%[fgn])?([^:.\d][^:]*)?", time_format):
        return texts  # what looks like its seconds may be something else
    offsets, content = arrays.offsets(texts), bytearray(texts.buffers()[2] or b"")
    scans.zero_seconds(offsets.tobytes(), content, not time_format)
    return arrays.texts(offsets, content)


def _unreadable(cell: Any, time_format: str | None) -> Failure:
    if pyarrow.types.is_timestamp(cell.type):
        return Failure(f"it has a time outside the years {YEARS.start} to {YEARS.stop - 1}")
    advice = "is ambiguous or unknown; say how it is written, as in --time-format %d/%m/%Y"
    return Failure(f'the time "{cell.as_py()[:60]}" {"is not in the --time-format" if time_format else advice}')
