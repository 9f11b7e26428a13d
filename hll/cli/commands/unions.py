"""`hll union` and `hll compare`. Unions are made here, from the keys' bytes, so they may span a cluster's shards."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import hll
from hll import Estimate, Form, NotASketchError, Sketch, forms
from hll.cli import patterns
from hll.cli.errors import Failure
from hll.cli.output import Report, between, plural, progress, some, table
from hll.cli.store import Request, Store, expiry
from hll.cli.times import Span
from hll.cli.values import sketch_in

NO_TIME = "a range needs a pattern with a time in it, such as 'uv:{time:%Y%m%d}'"


class Union(NamedTuple):
    sketch: Sketch
    keys: list[str]
    missing: list[str]
    others: list[str]  # that matched, and are not sketches

    def data(self) -> dict[str, Any]:
        low, high = self.sketch.interval()
        keys = {"keys": self.keys, "missing": self.missing, "not_sketches": self.others}
        return {"count": self.sketch.count(), "low": low, "high": high, **keys}

    def notes(self) -> list[str]:
        lists = {f"missing: {some(self.missing, 31)}": self.missing, f"not sketches: {some(self.others)}": self.others}
        return [note for note, names in lists.items() if names]


def union(store: Store, wanted: Sequence[str], span: Span | None, into: str | None, milliseconds: int | None) -> Report:
    if span and not any(map(patterns.has_time, wanted)):
        raise Failure(NO_TIME)
    found = _unite(store, wanted, span, into)
    sketch = found.sketch
    text = table(
        [
            ["keys", "distinct", "95% interval"],
            [f"{len(found.keys):,}", f"{len(sketch):,}", between(*sketch.interval())],
        ],
        labels=0,
    )
    if into is not None:
        list(store.ask([Request(into, [("SET", into, sketch.to_bytes(), *expiry(milliseconds))])]))
    return Report({**found.data(), "into": into}, text, found.notes())


def compare(store: Store, first: str, second: str, span: Span | None, second_span: Span | None) -> Report:
    uses_span = patterns.has_time(first) or (patterns.has_time(second) and not second_span)
    if (span and not uses_span) or (second_span and not patterns.has_time(second)):
        raise Failure(NO_TIME)
    a, b = _unite(store, [first], span), _unite(store, [second], second_span or span)
    overlap = hll.compare(a.sketch, b.sketch)
    retention = _share(overlap.intersection, overlap.only_a)
    sizes = {
        f"A ({plural(len(a.keys), 'key')})": Estimate(len(a.sketch), *a.sketch.interval()),
        f"B ({plural(len(b.keys), 'key')})": Estimate(len(b.sketch), *b.sketch.interval()),
        "only in A": overlap.only_a,
        "only in B": overlap.only_b,
        "in both": overlap.intersection,
        "in either": overlap.union,
    }
    shares = {"retention (both / A)": retention, "Jaccard (both / either)": overlap.jaccard}
    rows = [
        [name, f"{value:{style}}", between(low, high, style)]
        for estimates, style in ((sizes, ","), (shares, ".1%"))
        for name, (value, low, high) in estimates.items()
    ]
    figures = {name: each._asdict() for name, each in {**overlap._asdict(), "retention": retention}.items()}
    return Report(
        {"a": a.data(), "b": b.data(), **figures},
        table([["", "estimate", "95% interval"], *rows]),
        [*a.notes(), *b.notes()],
    )


def _share(part: Estimate, rest: Estimate) -> Estimate:
    """What one gains the other mostly loses, so each bound goes with the other's opposite."""
    pairs = (part.value, rest.value), (part.low, rest.high), (part.high, rest.low)
    return Estimate(*(some / (some + others) if some else 0.0 for some, others in pairs))


def _unite(store: Store, wanted: Sequence[str], span: Span | None, into: str | None = None) -> Union:
    choices = {pattern: patterns.choose(store, pattern, span) for pattern in wanted}
    every = [choice for its in choices.values() for choice in its]
    named = {choice.name for choice in every if choice.exact}
    if into in named:
        raise Failure(f"--into replaces '{into}' without reading it, so it cannot be a source too")
    keys = sorted({key for choice in every for key in choice.keys} - {into})

    by_form: dict[Form, Sketch] = {}
    names: dict[Form, str] = {}
    found, others = set(), []
    with progress("Fetching", len(keys)) as advance:
        for key, value in zip(keys, store.each("GET", keys), strict=True):
            advance(1)
            if value is None:
                continue
            try:
                sketch = sketch_in(key, value)
            except NotASketchError:
                if key in named:
                    raise
                others.append(key)
                continue
            found.add(key)
            names.setdefault(sketch.form, f"key '{key}'")
            if by_form.setdefault(sketch.form, sketch) is not sketch:
                by_form[sketch.form] |= sketch

    for pattern, its in choices.items():
        if all(found.isdisjoint(choice.keys) for choice in its):
            sought = " to ".join(dict.fromkeys(f"'{choice.name}'" for choice in (its[0], its[-1])))
            hint = "; a hash tag is written {{tag}}" if patterns.has_time(pattern) and pattern.count("{") > 1 else ""
            raise Failure(f"no sketch on {store.name} matches {sought}{hint}")
    united = Sketch.empty(forms.of_union(names))
    for sketch in by_form.values():
        united |= sketch.fold(united.precision, united.kind)
    missing = dict.fromkeys(choice.name for choice in every if found.isdisjoint(choice.keys))
    return Union(united, sorted(found), list(missing), others)
