"""CSV, JSON Lines and Parquet, read by DuckDB.

No text of a user's is in any query here: columns go by their positions, files by their descriptors, and the rest are
variables.
"""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import IO, Any

import duckdb
import numpy
import pyarrow

from hll.cli.errors import Failure
from hll.cli.files import columns, streams
from hll.cli.files.job import Job
from hll.cli.files.rows import NOT_UTF_8, Batch
from hll.cli.output import Advance, plural

ROWS = 1 << 17
CSV_BUFFER = 2 * streams.LONGEST_LINE
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "preserve_insertion_order": False,
    "enable_external_file_cache": False,
    "arrow_large_buffer_size": True,
    "temp_directory": "",
}
YEAR_1900, YEAR_9000 = -2_208_988_800, 221_845_392_000
IDENTIFIER_TYPES = r"VARCHAR|BLOB|UUID|ENUM.*|U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+,0\)"
NUMBER = re.compile(rb"\s*[-+]?\d*[.,]?\d*(e[-+]?\d+)?\s*|nan", re.IGNORECASE)
DECIMAL = re.compile(rb"\d[.,]\d|\de\+\d", re.IGNORECASE)
FLOATS = "7.0 would not match 7, and long numbers have lost digits; export it as integers or text"

# DuckDB's cast reads only dates that start with the year. It would take 01/02/03 for the year 1, which the range of
# years rules out, and it would guess which CST or IST is meant. Unix times are told apart by their length.
ISO_TIME = "CASE WHEN NOT suffix({0}, 'T') OR suffix({0}, 'GMT') THEN try_cast({0} AS TIMESTAMPTZ) END"
UNIX_TIME = r"to_timestamp(try_cast(regexp_extract({0}, '^\s*(1\d{{9}})(\d{{3}}){{0,3}}(\.\d+)?\s*$', 1) AS BIGINT))"
PADDED_TIME = "CASE WHEN NOT suffix(rtrim({0}), 'T') THEN try_cast(trim({0}) AS TIMESTAMPTZ) END"
ANY_TIME = f"coalesce({ISO_TIME}, {UNIX_TIME}, {PADDED_TIME})"
GIVEN_TIME = "try_strptime(trim({0}), getvariable('time_format'))::TIMESTAMPTZ"
EPOCH_TIMES = {
    "unix": "try(to_timestamp({0}::DOUBLE))",
    "unix-ms": "try(to_timestamp({0}::DOUBLE / 1000))",
}


def read_csv(blocks: Iterator[bytes], job: Job, notes: list[str]) -> Iterator[Batch]:
    first = next(blocks)
    head = _head(first)
    header = columns.find_header(head, job.columns)
    if job.column is None:
        raise columns.no_such_column("", header.names)
    cell = "ltrim(c{}, ' ')" if header.is_spaced else "c{}"
    cells = [cell.format(columns.position(name, header.names)) for name in job.columns]
    if above := [line for line in head[: header.line] if line.strip()]:
        notes.append(f"skipped {plural(len(above), 'line')} above the header, starting with '{above[0][:60]}'")

    # Lines that hold no row are emptied and not removed, so that DuckDB's line numbers stay true.
    *_, header_line, body = first.split(b"\n", header.line + 1)
    repeated = header_line if len(header.names) > 1 else None
    tidy = (_without_filler(block, repeated) for block in chain([body], blocks))
    layout = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header.names)))
    with streams.as_pipe(tidy) as pipe, _database(job, header.line + 1) as database:
        source = f"""read_csv(
            '{pipe}', columns = {{{layout}}}, delim = '{header.separator}', quote = '"', escape = '"', header = false,
            new_line = '\\n', auto_detect = false, buffer_size = {CSV_BUFFER}, max_line_size = {streams.LONGEST_LINE}
        )"""
        for batch in _select(database, source, cells, job):
            if not job.allow_decimals:
                _refuse_decimals(batch[0], job)
            yield batch


def read_jsonl(blocks: Iterator[bytes], job: Job, notes: list[str]) -> Iterator[Batch]:
    first = next(blocks)
    head = _head(first)
    if first.lstrip().startswith(b"["):
        raise Failure("it is one JSON array, and should be an object on each line, as `jq -c '.[]'` writes it")
    known = columns.json_paths(head)
    if job.column is None:
        raise columns.no_such_column("", list(known))
    paths = [columns.json_path(name, known) for name in job.columns]
    unseen = {at for at, path in enumerate(paths) if path is None}  # it may yet turn up
    pointers = [
        "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path or name.split("."))
        for name, path in zip(job.columns, paths, strict=True)
    ]
    identifier = f"""CASE
        WHEN prefix(v[1], '"') THEN v[1] ->> '$'
        WHEN v[1] IS NULL OR v[1]::VARCHAR = 'null' THEN NULL
        WHEN regexp_full_match(v[1], '-?[0-9]+') THEN v[1]::VARCHAR
        WHEN regexp_matches(v[1], '^-?[0-9]') THEN error('the identifier ' || v[1] || ' is a float: {FLOATS}')
        ELSE error('the identifier ' || left(v[1], 60) || ' is neither text nor a whole number')
    END"""
    cells = [identifier, *(f"v[{at + 2}] ->> '$'" for at in range(len(job.fields)))]
    with streams.as_pipe(chain([first], blocks)) as pipe, _database(job) as database:
        database.execute("SET VARIABLE pointers = ?", [pointers])
        source = f"""(
            SELECT CASE WHEN prefix(json, '{{') THEN json_extract(json, getvariable('pointers'))
                ELSE error('the record ' || left(json, 60) || ' is not a JSON object') END AS v
            FROM read_ndjson_objects('{pipe}', maximum_object_size = {CSV_BUFFER})
        )"""
        for batch in _select(database, source, cells, job):
            unseen = {at for at in unseen if batch[at].null_count == len(batch[at])}
            yield batch
    if unseen:
        raise columns.no_such_column(job.columns[min(unseen)], list(known))


def read_parquet(file: IO[bytes], job: Job, advance: Advance) -> Iterator[Batch]:
    with _database(job) as database:
        source = f"read_parquet('/dev/fd/{file.fileno()}')"
        table = database.sql(f"FROM {source}")
        places = [columns.position(name, table.columns) for name in job.columns]
        types = [str(table.types[place]) for place in places]
        if not re.fullmatch(IDENTIFIER_TYPES, types[0]):
            reason = FLOATS if re.match("FLOAT|DOUBLE|DECIMAL", types[0]) else "identifiers are text or whole numbers"
            raise Failure(f"column '{job.column}' is of type {types[0]}{', a float' * (reason is FLOATS)}: {reason}")
        times = {at for at, field in enumerate(job.fields, 1) if field.format and re.match("DATE|TIMESTAMP", types[at])}
        as_they_are = times | ({0} if types[0] == "BLOB" else set())
        cells = [f"#{place + 1}" + ("" if at in as_they_are else "::VARCHAR") for at, place in enumerate(places)]
        [(rows,)] = table.count("*").fetchall()
        for batch in _select(database, source, cells, job, times):
            advance(os.fstat(file.fileno()).st_size * len(batch[0]) / rows)
            yield batch


def read_parquet_stream(chunks: Iterable[bytes], job: Job) -> Iterator[Batch]:
    """Parquet is read from its end, so a stream of it has to be stored first."""
    with tempfile.TemporaryFile() as copy:
        copy.writelines(chunks)
        copy.flush()
        yield from read_parquet(copy, job, lambda _: None)


def _select(database: Any, source: str, cells: Sequence[str], job: Job, times: Iterable[int] = ()) -> Iterator[Batch]:
    """Yield the cells. A time becomes a count of its field's steps, which leaves few distinct ones to be formatted."""
    parse = EPOCH_TIMES.get(job.time_format, GIVEN_TIME) if job.time_format else ANY_TIME
    complaint = (
        "is not in the --time-format"
        if job.time_format
        else "is ambiguous or unknown; say how it is written, as in --time-format %d/%m/%Y"
    )
    moments, results = ["*"], ["x0"]
    for at, field in enumerate(job.fields, 1):
        if not field.format:
            results.append(f"x{at}")
            continue
        moment = f"x{at}::TIMESTAMPTZ" if at in times else parse.format(f"x{at}")
        moments.append(f"epoch_us({moment}) AS t{at}")
        step = field.step(job.zone)
        results.append(f"""CASE
            WHEN t{at} BETWEEN {YEAR_1900}000000 AND {YEAR_9000}000000
                THEN (t{at} - {YEAR_1900}000000) // {step}000000 + {YEAR_1900 // step}
            WHEN trim(x{at}::VARCHAR) <> '' THEN error('the time "' || left(x{at}::VARCHAR, 60) || '" {complaint}')
        END""")
    named = ", ".join(f"{cell} AS x{at}" for at, cell in enumerate(cells))
    query = f"SELECT {', '.join(results)} FROM (SELECT {', '.join(moments)} FROM (SELECT {named} FROM {source}))"
    with database.sql(query).to_arrow_reader(ROWS) as reader:
        for batch in streams.ahead(iter(reader)):
            yield [batch.column(0).view(pyarrow.large_binary()), *batch.columns[1:]]


@contextmanager
def _database(job: Job, lines_above: int = 0) -> Iterator[Any]:
    try:
        with duckdb.connect(config=SETTINGS) as database:
            database.execute("SET enable_progress_bar = false")
            if any(field.format for field in job.fields):
                database.execute("SET Calendar = 'gregorian'; SET TimeZone = 'UTC'")
                if zone := getattr(job.zone, "key", None):
                    database.execute("SET TimeZone = ?", [zone])
                if job.time_format:
                    database.execute("SET VARIABLE time_format = ?", [job.time_format])
            yield database
    except (duckdb.Error, pyarrow.ArrowException, OSError) as error:
        raise Failure(_explain(str(error), lines_above)) from None


def _explain(message: str, lines_above: int) -> str:
    """Cut DuckDB's page of advice, which is about its own options, down to the cause."""
    if row := re.search(r"CSV Error on Line: (\d+)\n(?:Original Line: (.{0,80}))?", message):
        if cells := re.search(r"Expected Number of Columns: (\d+) Found: (\d+)", message):
            cause = f"has {'more' if int(cells[2]) > int(cells[1]) else 'fewer'} cells than the header's {cells[1]}"
        elif "unterminated quote" in message:
            cause = "has a quote that is not closed where its cell ends"
        elif "Invalid unicode" in message:
            return NOT_UTF_8
        else:
            cause = "is too long, or not CSV"
        return f"line {int(row[1]) + lines_above} {cause}: {row[2] or ''}"
    if record := re.search(r"Malformed JSON.* in line (\d+): ([^.]*)", message):
        return f"a line near line {record[1]} is not a whole JSON object: {record[2]}"
    return re.sub(r"^.*? Error: |( in)?( file)? ['\"]/dev/fd/\d+['\"]", "", message.partition("\n")[0])


def _head(block: bytes) -> list[str]:
    try:
        return block.decode().split("\n", columns.HEADER_WITHIN)[: columns.HEADER_WITHIN]
    except UnicodeDecodeError:
        raise Failure(NOT_UTF_8) from None


def _without_filler(block: bytes, header: bytes | None) -> bytes:
    """Empty the lines that hold only spaces, or the header again, as joined files do."""
    codes = numpy.frombuffer(block, "u1")
    first_bytes = block[:1] + codes[1:][codes[:-1] == ord("\n")].tobytes()  # a quick way to rule both out
    if b" " in first_bytes:
        block = re.sub(rb"(?m)^ +$", b"", block)
    if header and header[:1] in first_bytes:
        block = (b"\n" + block).replace(b"\n%b\n" % header, b"\n\n")[1:]
    return block


def _refuse_decimals(identifiers: Any, job: Job) -> None:
    """CSV has no types, so a column of floats is one whose cells are all numbers, and not all whole ones."""
    sample = [cell for cell in identifiers[:1000].to_pylist() if cell]
    if all(map(NUMBER.fullmatch, sample)) and (decimal := next(filter(DECIMAL.search, sample), None)):
        raise Failure(
            f"column '{job.column}' holds floats such as {decimal.decode()}: {FLOATS}, "
            "or give --allow-decimals if that is how the application writes them"
        )
