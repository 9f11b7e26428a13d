"""A sketch for each group of rows, and an account of every row that went into none."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy
import pyarrow
from pyarrow import compute

from hll import ElementError, Form, Sketch, update_groups
from hll.cli.errors import Failure
from hll.cli.files import arrays, rows, threads
from hll.cli.files.groups import Group, Labelled, combine, label
from hll.cli.files.job import Job
from hll.cli.files.moments import TimeReader
from hll.cli.files.streams import STDIN
from hll.cli.lookalikes import lookalikes
from hll.cli.output import Advance, plural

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
        labeller = partial(label, TimeReader(self.job), self.job)
        try:
            with (  # closing them stops their threads
                closing(rows.read(path, self.job, notes, advance)) as batches,
                closing(threads.ahead(map(labeller, batches))) as labelled,
            ):
                for identifiers, labels in labelled:
                    self._add(identifiers, labels, forms_of)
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
        return notes + lookalikes(self.sketches)

    def _add(self, identifiers: Any, labelled: list[Labelled], forms_of: FormsOf) -> None:
        self.rows += len(identifiers)
        identifiers, present = self._clean(identifiers)
        self.skipped[self.job.columns[0]] += len(identifiers) - int(numpy.count_nonzero(present))
        for field, (labels, places) in zip(self.job.fields, labelled, strict=True):
            if "" in labels:
                empty = present & (places == labels.index(""))
                self.skipped[field.column] += int(numpy.count_nonzero(empty))
                present &= ~empty
        if not present.any():
            return
        if not present.all():
            identifiers = identifiers.take(arrays.from_numpy(numpy.flatnonzero(present)))
            labelled = [each.only(present) for each in labelled]

        groups, numbers = combine(labelled, len(identifiers))
        if new := [group for group in groups if group not in self.sketches]:
            self.sketches.update(zip(new, map(Sketch.empty, forms_of(new)), strict=True))
        if len(groups) == 1:
            self.sketches[groups[0]].update(identifiers)
        else:
            update_groups([self.sketches[group] for group in groups], arrays.from_numpy(numbers), identifiers)
        if self.job.exact:
            members = [self.members[group] for group in groups]
            for number, identifier in zip(numbers.tolist(), identifiers.to_pylist(), strict=True):
                members[number].add(identifier)

    def _clean(self, identifiers: Any) -> tuple[Any, Any]:
        """Return the identifiers, and which of them are more than white space."""
        lengths = arrays.lengths(identifiers)
        text = numpy.frombuffer(identifiers.buffers()[2] or b"", "u1")
        if text.min(initial=255) > ord(" "):
            return identifiers, lengths > 0
        trimmed = compute.ascii_trim_whitespace(identifiers.view(pyarrow.large_string())).view(identifiers.type)
        left = arrays.lengths(trimmed)
        if not self.job.trim:
            self.padded += int(numpy.count_nonzero((left > 0) & (left < lengths)))
        return trimmed if self.job.trim else identifiers, left > 0
