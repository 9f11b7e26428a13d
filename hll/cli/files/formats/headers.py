"""Finding the wanted columns among a file's names, and the header that holds them, wherever that starts."""

import csv
from collections.abc import Sequence
from typing import NamedTuple

from hll.cli.errors import Failure
from hll.cli.files.formats.quotes import Quoting
from hll.cli.lookalikes import plain
from hll.cli.output import some

SEPARATORS = ",;\t|"
HEADER_WITHIN = 100  # lines


class Header(NamedTuple):
    line: int  # how many stand above it
    text: str
    separator: str
    names: list[str]

    @property
    def is_spaced(self) -> bool:
        """Whether the table is written `like, this`."""
        cells = _cells(self.text, self.separator)
        return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell)


def head(block: bytes) -> list[str]:
    """Return the lines in which a file must name its columns."""
    return [line.decode() for line in block.split(b"\n", HEADER_WITHIN)[:HEADER_WITHIN]]


def position(wanted: str, names: Sequence[str]) -> int:
    """Find a column by its name or, failing that, by a name that differs only in case or in outer spaces."""
    found = [at for at, name in enumerate(names) if name == wanted] or alike(wanted, names)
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
        Header(at, line, separator, _cells(Quoting(separator).unpadded(line.encode()).decode(), separator))
        for at, line in enumerate(lines)
        if line.strip()
        for separator in SEPARATORS
    ]

    def merit(row: Header) -> tuple[int, int]:
        return sum(bool(name and alike(name, row.names)) for name in wanted), len(row.names)

    if not rows:
        raise Failure(f"it has no header in its first {HEADER_WITHIN} lines")
    header = max(rows, key=merit)
    for above in rows:
        # Otherwise a value that equals a column's name would pass for the header, and the rows above it be lost.
        full = len(above.names) == len(header.names) > 1 and all(name.strip() for name in above.names)
        if full and above.line < header.line and above.separator == header.separator:
            missing = next((name for name in wanted if not alike(name, above.names)), "")
            raise Failure(
                f"{no_such_column(missing, above.names)} (if line {header.line + 1} is the header, "
                "remove the lines above it, which look like a table too)"
            )
    return header


def alike(wanted: str, names: Sequence[str]) -> list[int]:
    return [at for at, name in enumerate(names) if plain(name) == plain(wanted)]


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator))
    except csv.Error:
        return [line]
