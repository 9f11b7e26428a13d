"""CSV and TSV. Arrow splits them into cells, in less than half the time that DuckDB takes."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import pyarrow
from pyarrow import compute, csv

from hll.cli.errors import Failure
from hll.cli.files import arrays, scans, streams, threads
from hll.cli.files.formats import FLOATS, Batch, headers
from hll.cli.files.formats.quotes import Quoting
from hll.cli.files.job import Job
from hll.cli.output import plural

NUMBER = re.compile(rb"\s*[-+]?\d*[.,]?\d*(e[-+]?\d+)?\s*|nan", re.IGNORECASE)
DECIMAL = re.compile(rb"\d[.,]\d|\de\+\d", re.IGNORECASE)


class Rows(NamedTuple):
    """Whole rows, which can be split without those around them."""

    text: bytes
    lines_above: int

    def failure(self, at: int, cause: str) -> Failure:
        number = self.lines_above + self.text.count(b"\n", 0, at) + 1
        line = self.text[at:].partition(b"\n")[0].decode()
        return Failure(f"line {number} {cause}: {line[:80]}")


def read(blocks: Iterator[bytes], job: Job, notes: list[str]) -> Iterator[Batch]:
    first = next(blocks)
    head = headers.head(first)
    header = headers.find_header(head, job.columns)
    if job.column is None:
        raise headers.no_such_column("", header.names)
    places = [headers.position(name, header.names) for name in job.columns]
    if above := [line for line in head[: header.line] if line.strip()]:
        notes.append(f"skipped {plural(len(above), 'line')} above the header, starting with '{above[0][:60]}'")

    body = chain([first.split(b"\n", header.line + 1)[-1]], blocks)
    for identifiers, *cells in threads.in_parallel(partial(_columns, header, places), _whole_rows(body, header)):
        identifiers = identifiers.view(pyarrow.large_binary())
        if not job.allow_decimals:
            _refuse_decimals(identifiers, job)
        yield [identifiers, *cells]


def _whole_rows(blocks: Iterable[bytes], header: headers.Header) -> Iterator[Rows]:
    quoting = Quoting(header.separator)
    rest, lines = b"", header.line + 1
    for block in blocks:
        text, rest = quoting.cut(rest + block)
        if text:
            yield Rows(text, lines)
            lines += scans.count_lines(text)
        if len(rest) > streams.LONGEST_LINE:
            break
    if rest:
        raise Rows(rest, lines).failure(0, "has a quote that is not closed where its cell ends")


def _columns(header: headers.Header, places: list[int], rows: Rows) -> Batch:
    columns = _split(header, places, rows)
    # Joined files repeat the header. To look for one of its cells is much quicker than to search the text.
    if len(header.names) > 1 and compute.equal(columns[0], arrays.scalar(header.names[places[0]])).true_count:
        text = bytearray(rows.text)
        for start, end in Quoting(header.separator).find(header.text, rows.text):
            text[start:end] = b" " * (end - start)
        columns = _split(header, places, rows._replace(text=bytes(text)))
    return [compute.ascii_ltrim(column, " ") for column in columns] if header.is_spaced else columns


def _split(header: headers.Header, places: list[int], rows: Rows) -> Batch:
    misfits = []

    def skip_if_blank(row: Any) -> str:
        if not row.text.strip(" "):
            return "skip"
        misfits.append(row)
        return "error"

    names = [str(place) for place in range(len(header.names))]
    wanted = {names[place]: pyarrow.large_string() for place in places}
    try:
        table = csv.read_csv(
            pyarrow.py_buffer(rows.text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(rows.text) + 1),
            csv.ParseOptions(
                delimiter=header.separator, ignore_empty_lines=len(names) > 1, invalid_row_handler=skip_if_blank
            ),
            csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), check_utf8=False),
        )
    except pyarrow.ArrowInvalid as error:
        if not misfits:
            raise Failure(str(error)) from None
        [row] = misfits
        cause = f"has {'more' if row.actual_columns > len(names) else 'fewer'} cells than the header's {len(names)}"
        (start, _), *_ = Quoting(header.separator).find(row.text, rows.text)
        raise rows.failure(start, cause) from None
    return [arrays.whole(table[names[place]]) for place in places]


def _refuse_decimals(identifiers: Any, job: Job) -> None:
    """CSV has no types, so a column of floats is one whose cells are all numbers, and not all whole ones."""
    sample = [cell for cell in identifiers[:1000].to_pylist() if cell]
    if all(map(NUMBER.fullmatch, sample)) and (decimal := next(filter(DECIMAL.search, sample), None)):
        raise Failure(
            f"column '{job.column}' holds floats such as {decimal.decode()}: {FLOATS}, "
            "or give --allow-decimals if that is how the application writes them"
        )
