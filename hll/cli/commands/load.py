"""`hll load`: build sketches from files, and merge them into a server."""

from collections.abc import Sequence
from functools import partial

from hll import Form, Sketch, forms
from hll.cli.errors import Failure
from hll.cli.files.groups import Group
from hll.cli.files.job import Job
from hll.cli.files.workers import tally_files
from hll.cli.output import Report, plural, progress
from hll.cli.store import Request, Store
from hll.cli.templates import Template


def load(
    paths: Sequence[str], job: Job, template: Template, store: Store, milliseconds: int | None, scheduler: str | None
) -> Report:
    """Nothing is written until every file has been read and every key checked. Merging twice changes nothing."""
    tally = tally_files(paths, job, partial(_forms, store if store.has_forms else None, template), scheduler)
    sketches: dict[str, Sketch] = {}
    for group, sketch in tally.sketches.items():
        if sketches.setdefault(key := template.render(group), sketch) is not sketch:
            sketches[key] |= sketch
    keys = sorted(sketches)
    for key, form in zip(keys, store.forms_of(keys), strict=True):
        if form != sketches[key].form:
            raise Failure(f"key '{key}' changed its kind, precision or hash meanwhile; nothing was written, load again")

    created = 0
    requests = (Request(key, store.merging(key, sketches[key], milliseconds)) for key in keys)
    with progress("Merging", len(keys)) as advance:
        for key, replies in zip(keys, store.ask(requests), strict=True):
            if any(isinstance(reply, Exception) for reply in replies):
                raise Failure(f"key '{key}' has just become something other than a sketch; loading again is safe")
            created += replies[0] is not None
            advance(1)

    loaded = tally.rows - tally.skipped.total()
    return Report(
        {**tally.summary(), "keys": len(keys), "created": created},
        f"Loaded {plural(loaded, 'row')} into {plural(len(keys), 'key')} ({created:,} new).",
        tally.notes(),
    )


def _forms(store: Store | None, template: Template, groups: Sequence[Group]) -> list[Form]:
    """Redis has one form, so Dask's workers need to reach only a server that has more."""
    return store.forms_of([template.render(group) for group in groups]) if store else [forms.REDIS] * len(groups)
