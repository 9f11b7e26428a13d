"""Results go to standard output, as a table or as JSON. Notes and progress go to standard error."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from unicodedata import combining, east_asian_width

Advance = Callable[[float], None]


class Report(NamedTuple):
    data: dict[str, Any]  # for programs
    text: str  # for people
    notes: Sequence[str] = ()
    failure: str = ""  # why the command fails although it has a result


def show(report: Report, as_json: bool) -> None:
    text = json.dumps(report.data, indent=2) if as_json else report.text
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.flush()
    for note in report.notes:
        print(f"hll: {printable(note)}", file=sys.stderr)
    if report.failure:
        sys.exit(f"hll: {printable(report.failure)}")


def printable(text: str) -> str:
    """Keep text from files and servers from steering the terminal, or from starting a line of its own."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def table(rows: Iterable[Sequence[str]], labels: int = 1) -> str:
    """Align the first `labels` columns to the left, and the rest, which hold figures, to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]

    def pad(column: int, cell: str) -> str:
        gap = " " * (widths[column] - _width(cell))
        return cell + gap if column < labels else gap + cell

    return "\n".join("  ".join(map(pad, range(len(row)), row)).rstrip() for row in cells)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def some(names: Sequence[str], most: int = 10) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def between(low: float, high: float, style: str = ",") -> str:
    return f"{low:{style}} to {high:{style}}"


@contextmanager
def progress(title: str, total: float | None) -> Iterator[Advance]:
    """Show a bar, on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda amount: bar.advance(task, amount)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)
