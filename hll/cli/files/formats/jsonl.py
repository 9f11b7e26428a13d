"""JSON Lines, read by DuckDB, which keeps every digit of a long number."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain

from hll.cli.errors import Failure
from hll.cli.files import database, streams
from hll.cli.files.formats import FLOATS, Batch, headers
from hll.cli.files.job import Job

Path = tuple[str, ...]  # of keys, into nested objects

IDENTIFIER = f"""CASE
    WHEN prefix(v[1], '"') THEN v[1] ->> '$'
    WHEN v[1] IS NULL OR v[1]::VARCHAR = 'null' THEN NULL
    WHEN regexp_full_match(v[1], '-?[0-9]+') THEN v[1]::VARCHAR
    WHEN regexp_matches(v[1], '^-?[0-9]') THEN error('the identifier ' || v[1] || ' is a float: {FLOATS}')
    ELSE error('the identifier ' || left(v[1], 60) || ' is neither text nor a whole number')
END"""


def read(blocks: Iterator[bytes], job: Job) -> Iterator[Batch]:
    first = next(blocks)
    if first.lstrip().startswith(b"["):
        raise Failure("it is one JSON array, and should be an object on each line, as `jq -c '.[]'` writes it")
    known = _known_paths(headers.head(first))
    if job.column is None:
        raise headers.no_such_column("", list(known))
    paths = [_path(name, known) for name in job.columns]
    unseen = {at for at, path in enumerate(paths) if path is None}  # it may yet turn up
    pointers = [
        "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path or name.split("."))
        for name, path in zip(job.columns, paths, strict=True)
    ]
    cells = [IDENTIFIER, *(f"v[{at + 2}] ->> '$'" for at in range(len(job.fields)))]
    with streams.as_pipe(chain([first], blocks)) as pipe, database.explaining(), database.connect() as connection:
        connection.execute("SET VARIABLE pointers = ?", [pointers])
        records = f"""(
            SELECT CASE WHEN prefix(json, '{{') THEN json_extract(json, getvariable('pointers'))
                ELSE error('the record ' || left(json, 60) || ' is not a JSON object') END AS v
            FROM read_ndjson_objects('{pipe}', maximum_object_size = {streams.BLOCK + streams.LONGEST_LINE})
        )"""
        for batch in database.batches(connection, cells, records):
            unseen = {at for at in unseen if batch[at].null_count == len(batch[at])}
            yield batch
    if unseen:
        raise headers.no_such_column(job.columns[min(unseen)], list(known))


def _known_paths(lines: Sequence[str]) -> dict[str, Path]:
    """Return the keys that these records have. Nested ones are called `outer.inner`."""
    paths: dict[str, Path] = {}
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line.strip() or "{}", parse_int=str)
            paths.update({".".join(path): path for path in _paths(record)})
        except (ValueError, RecursionError):
            raise Failure(f"line {number} is not a whole JSON object: {line[:80]}") from None
    return paths


def _path(wanted: str, known: dict[str, Path]) -> Path | None:
    names = list(known)
    return known[names[headers.position(wanted, names)]] if headers.alike(wanted, names) else None


def _paths(value: object, prefix: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (*prefix, key)
            yield from _paths(inner, (*prefix, key))
