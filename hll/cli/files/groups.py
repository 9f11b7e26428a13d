"""The group that each row belongs to. Only distinct values are formatted, and each row holds a place among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy

from hll.cli.files import arrays
from hll.cli.files.formats import Batch
from hll.cli.files.job import Job
from hll.cli.files.moments import TimeReader

Group = tuple[str, ...]  # a label for each field


class Labelled(NamedTuple):
    labels: list[str]  # those that occur, once each; an empty cell's is ""
    places: Any

    def only(self, rows: Any) -> "Labelled":
        kept, places = arrays.distinct(arrays.from_numpy(self.places[rows]))
        return Labelled([self.labels[place] for place in kept.to_pylist()], places)


def label(times: TimeReader, job: Job, batch: Batch) -> tuple[Any, list[Labelled]]:
    """Return a batch's identifiers, and its labels for each field."""
    identifiers, *columns = batch
    labelled = []
    for field, column in zip(job.fields, columns, strict=True):
        if field.format:
            seconds, places = times.round_down(column, field.step(job.zone))
            values = [None if second is None else field.label(second, job.zone) for second in seconds]
        else:
            texts, places = arrays.distinct(column)
            values = texts.to_pylist()
        labelled.append(_merged(values, places))
    return identifiers, labelled


def combine(labelled: Sequence[Labelled], rows: int) -> tuple[list[Group], Any]:
    """Return the combinations of labels that occur, and each row's place among them."""
    if not labelled:
        return [()], numpy.zeros(rows, "i8")
    groups: list[Group] = [(label,) for label in labelled[0].labels]
    numbers = labelled[0].places
    for labels, places in labelled[1:]:
        pairs, numbers = arrays.distinct(arrays.from_numpy(numbers * numpy.int64(len(labels)) + places))
        groups = [(*groups[pair // len(labels)], labels[pair % len(labels)]) for pair in pairs.to_pylist()]
    return groups, numbers


def _merged(values: Sequence[str | None], places: Any) -> Labelled:
    """Values that differ may have one label: two hours of a day, or texts with and without spaces around them."""
    labels: dict[str, int] = {}
    renumbered = [labels.setdefault((value or "").strip(), len(labels)) for value in values]
    return Labelled(list(labels), places if len(labels) == len(values) else numpy.array(renumbered)[places])
