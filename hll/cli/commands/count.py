"""`hll count`: distinct counts of files, with no server."""

from collections.abc import Sequence
from typing import Any

from hll import Form, Sketch
from hll.cli.files.job import Job
from hll.cli.files.workers import tally_files
from hll.cli.output import Report, between, table


def count(paths: Sequence[str], job: Job, form: Form, scheduler: str | None) -> Report:
    tally = tally_files(paths, job, lambda groups: [form] * len(groups), scheduler)
    everything = Sketch.empty(form)
    everything.merge(*tally.sketches.values())
    total = _figures(everything, len(set().union(*tally.members.values())) if job.exact else None)
    groups = {
        group: _figures(tally.sketches[group], len(tally.members[group]) if job.exact else None)
        for group in (sorted(tally.sketches) if job.fields else ())
    }

    columns = [field.column for field in job.fields]
    names = [str(field) if columns.count(field.column) > 1 else field.column for field in job.fields]
    data = {**total, **tally.summary()}
    if job.fields:
        data["groups"] = [{"by": dict(zip(names, group, strict=True)), **each} for group, each in groups.items()]
    rows = [
        [*names, "distinct", "95% interval", *(["exact", "error"] if job.exact else [])],
        *([*group, *_cells(figures)] for group, figures in groups.items()),
        [*(["(all)"] * len(names)), *_cells(total)],
    ]
    return Report(data, table(rows, len(names)), tally.notes())


def _figures(sketch: Sketch, exact: int | None) -> dict[str, Any]:
    low, high = sketch.interval()
    figures = {"count": sketch.count(), "low": low, "high": high}
    return figures if exact is None else {**figures, "exact": exact, "error": (sketch.count() - exact) / (exact or 1)}


def _cells(figures: dict[str, Any]) -> list[str]:
    shadow = [f"{figures['exact']:,}", f"{figures['error']:+.2%}"] if "exact" in figures else []
    return [f"{figures['count']:,}", between(figures["low"], figures["high"]), *shadow]
