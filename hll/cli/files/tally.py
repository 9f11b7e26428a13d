"""A sketch for each group of rows, and an account of every row that went into none."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import numpy
import pyarrow

from hll import ElementError, Form, Sketch, update_groups
from hll.cli.errors import Failure
from hll.cli.files import rows
from hll.cli.files.job import Job
from hll.cli.files.streams import STDIN
from hll.cli.output import Advance, plural
from hll.cli.templates import Field

Group = tuple[str, ...]  # a label for each field
FormsOf = Callable[[Sequence[Group]], Sequence[Form]]


class Tally:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.sketches: dict[Group, Sketch] = {}
        self.members: dict[Group, set[bytes]] = defaultdict(set)  # only for an exact count
        self.rows = 0
        self.skipped: Counter[str] = Counter()  # by the column that was empty
        self.padded = 0
        self.file_notes: list[str] = []

    def read(self, path: str, forms_of: FormsOf, advance: Advance = lambda _: None) -> None:
        name = "standard input" if path == STDIN else path
        notes: list[str] = []
        try:
            with closing(rows.read(path, self.job, notes, advance)) as batches:  # which stops its threads
                for identifiers, *cells in batches:
                    self._add(identifiers, cells, forms_of)
        except (Failure, ElementError) as error:
            raise Failure(f"{name}: {error}") from None
        self.file_notes += [f"{name}: {note}" for note in notes]

    def merge(self, other: "Tally") -> None:
        for group, sketch in other.sketches.items():
            if self.sketches.setdefault(group, sketch) is not sketch:
                self.sketches[group] |= sketch
        for group, members in other.members.items():
            self.members[group] |= members
        self.rows += other.rows
        self.skipped += other.skipped
        self.padded += other.padded
        self.file_notes += other.file_notes

    def summary(self) -> dict[str, Any]:
        return {"rows": self.rows, "skipped": self.skipped.total()}

    def notes(self) -> list[str]:
        notes = sorted(self.file_notes)
        for column, count in sorted((+self.skipped).items()):
            what = f"{plural(count, 'row')} with an empty '{column}'" if column else plural(count, "blank line")
            notes.append(f"skipped {what}")
        if self.padded:
            notes.append(
                f"kept the spaces around {plural(self.padded, 'identifier')}, as PFADD would; --trim drops them"
            )
        return notes

    def _add(self, identifiers: Any, cells: list[Any], forms_of: FormsOf) -> None:
        self.rows += len(identifiers)
        identifiers, present = self._clean(identifiers)
        self.skipped[self.job.columns[0]] += len(identifiers) - int(numpy.count_nonzero(present))
        labelled = [self._labels(field, column) for field, column in zip(self.job.fields, cells, strict=True)]
        for field, (labels, codes) in zip(self.job.fields, labelled, strict=True):
            if "" in labels:
                empty = present & (codes == labels.index(""))
                self.skipped[field.column] += int(numpy.count_nonzero(empty))
                present &= ~empty
        if not present.any():
            return
        if not present.all():
            identifiers = identifiers.filter(_to_arrow(present.view("u1")).cast("bool"))
            labelled = [(labels, codes[present]) for labels, codes in labelled]

        groups, numbers = _groups(labelled, len(identifiers))
        if new := [group for group in groups if group not in self.sketches]:
            self.sketches.update(zip(new, map(Sketch.empty, forms_of(new)), strict=True))
        if len(groups) == 1:
            self.sketches[groups[0]].update(identifiers)
        else:
            update_groups([self.sketches[group] for group in groups], _to_arrow(numbers), identifiers)
        if self.job.exact:
            members = [self.members[group] for group in groups]
            for number, identifier in zip(numbers.tolist(), identifiers.to_pylist(), strict=True):
                members[number].add(identifier)

    def _clean(self, identifiers: Any) -> tuple[Any, Any]:
        """Return the identifiers, and which of them are more than white space."""
        lengths = _lengths(identifiers)
        text = numpy.frombuffer(identifiers.buffers()[2] or b"", "u1")
        if text.min(initial=255) > ord(" "):
            return identifiers, lengths > 0
        from pyarrow import compute

        trimmed = compute.ascii_trim_whitespace(identifiers.view(pyarrow.large_string())).view(identifiers.type)
        left = _lengths(trimmed)
        if not self.job.trim:
            self.padded += int(numpy.count_nonzero((left > 0) & (left < lengths)))
        return trimmed if self.job.trim else identifiers, left > 0

    def _labels(self, field: Field, column: Any) -> tuple[list[str], Any]:
        """Return a column's distinct labels, and each row's place among them. Only distinct values are formatted."""
        encoded = column.dictionary_encode(null_encoding="encode")
        values = encoded.dictionary.to_pylist()
        if field.format:
            zone, step = self.job.zone, field.step(self.job.zone)
            values = [None if steps is None else field.label(steps * step, zone) for steps in values]
        places: dict[str, int] = {}
        renumbered = numpy.array([places.setdefault((value or "").strip(), len(places)) for value in values], "i8")
        return list(places), renumbered[_places(encoded)]


def _groups(labelled: list[tuple[list[str], Any]], count: int) -> tuple[list[Group], Any]:
    """Return the combinations of labels that occur, and each row's place among them."""
    groups: list[Group] = [()]
    numbers = numpy.zeros(count, "i8")
    for labels, codes in labelled:
        encoded = _to_arrow(numbers * len(labels) + codes).dictionary_encode()
        pairs = (divmod(pair, len(labels)) for pair in encoded.dictionary.to_pylist())
        groups = [(*groups[group], labels[label]) for group, label in pairs]
        numbers = _places(encoded)
    return groups, numbers


def _places(encoded: Any) -> Any:
    return numpy.from_dlpack(encoded.indices).astype("i8")


def _lengths(texts: Any) -> Any:
    """Return each text's length in bytes. A null's is 0."""
    return numpy.diff(numpy.frombuffer(texts.buffers()[1], "i8", len(texts) + 1, 8 * texts.offset))


def _to_arrow(values: Any) -> Any:
    """`pyarrow.array` would do, but it first imports pandas, if that is installed, and takes 0.3 s over it."""
    kind = pyarrow.from_numpy_dtype(values.dtype)
    return pyarrow.Array.from_buffers(kind, len(values), [None, pyarrow.py_buffer(values)])
