"""Finding the columns that were asked for: in a table's header, wherever that starts, or among JSON's keys."""

import csv
import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

from hll.cli.errors import Failure
from hll.cli.output import some

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # lines

Path = tuple[str, ...]  # of keys, into nested JSON objects


class Header(NamedTuple):
    line: int  # how many stand above it
    separator: str
    names: list[str]

    @property
    def is_spaced(self) -> bool:
        """Whether the table is written `like, this`."""
        return len(self.names) > 1 and all(name.startswith(" ") for name in self.names[1:] if name)


def position(wanted: str, names: Sequence[str]) -> int:
    """Find a column by its name or, failing that, by a name that differs only in case or in outer spaces."""
    found = [at for at, name in enumerate(names) if name == wanted] or _alike(wanted, names)
    if len(found) > 1:
        raise Failure(f"it has {len(found)} columns called '{wanted}'")
    if not found:
        raise no_such_column(wanted, names)
    return found[0]


def no_such_column(wanted: str, names: Sequence[str]) -> Failure:
    problem = f"it has no column '{wanted}'" if wanted else "choose its identifiers with --column"
    return Failure(f"{problem}; its columns are: {some([name.strip()[:40] for name in names if name], 30)}")


def find_header(lines: Sequence[str], wanted: Sequence[str]) -> Header:
    """Return the line that names the most of the wanted columns. A title or an export's details may stand above it."""
    rows = [
        Header(at, each, _cells(line, each)) for at, line in enumerate(lines) if line.strip() for each in SEPARATORS
    ]

    def merit(row: Header) -> tuple[int, int]:
        return sum(bool(name and _alike(name, row.names)) for name in wanted), len(row.names)

    if not rows:
        raise Failure(f"it has no header in its first {HEADER_WITHIN} lines")
    header = max(rows, key=merit)
    for above in rows:
        # Otherwise a value that equals a column's name would pass for the header, and the rows above it be lost.
        full = len(above.names) == len(header.names) > 1 and all(name.strip() for name in above.names)
        if full and above.line < header.line and above.separator == header.separator:
            missing = next((name for name in wanted if not _alike(name, above.names)), "")
            raise Failure(
                f"{no_such_column(missing, above.names)} (if line {header.line + 1} is the header, "
                "remove the lines above it, which look like a table too)"
            )
    return header


def json_paths(lines: Sequence[str]) -> dict[str, Path]:
    """Return the keys that these records have. Nested ones are called `outer.inner`."""
    paths: dict[str, Path] = {}
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line.strip() or "{}", parse_int=str)
            paths.update({".".join(path): path for path in _paths(record)})
        except (ValueError, RecursionError):
            raise Failure(f"line {number} is not a whole JSON object: {line[:80]}") from None
    return paths


def json_path(wanted: str, known: dict[str, Path]) -> Path | None:
    return list(known.values())[position(wanted, list(known))] if _alike(wanted, list(known)) else None


def _paths(value: object, prefix: Path = ()) -> Iterator[Path]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (*prefix, key)
            yield from _paths(inner, (*prefix, key))


def _alike(wanted: str, names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if plain(name.strip(' "')) == plain(wanted)]


def plain(text: str) -> str:
    """Return what texts that a person would take for the same have in common."""
    return normalize("NFKC", text).strip().casefold()


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:
        return [line]
