"""`hll migrate`: merge one server's sketches into another, and check that they arrived."""

from collections import Counter
from typing import Any

from hll import IncompatibleSketchError, Sketch, SketchError, forms
from hll.cli.output import Report, plural, progress, table
from hll.cli.store import Command, Request, Store, batches
from hll.cli.values import looks_like_a_sketch, sketch_in

FOR_EVER = -1  # as PTTL says it


class Migration:
    def __init__(self, source: Store, target: Store) -> None:
        self.source, self.target = source, target
        self.verified = 0
        self.created = 0
        self.expired = 0
        self.left: Counter[str] = Counter()  # other data, by type
        self.failed: dict[str, str] = {}

    def move(self, keys: list[str]) -> None:
        self._verify(self._write(self._read(self._sketches_among(keys))))

    def _sketches_among(self, keys: list[str]) -> list[str]:
        """Look only at types and first bytes, since other values may be huge."""
        types = dict(zip(keys, self.source.each("TYPE", keys), strict=True))
        strings = [key for key in keys if types[key] == b"string"]
        starts = zip(strings, self.source.each("GETRANGE", strings, 0, 4), strict=True)
        sketches = {key for key, start in starts if looks_like_a_sketch(start)}
        self.left.update(types[key].decode() for key in keys if key not in sketches and types[key] != b"none")
        return sorted(sketches)

    def _read(self, keys: list[str]) -> dict[str, tuple[Sketch, int]]:
        """Return the sketches that the target can take, each with the milliseconds that it has left."""
        held = self.source.ask(Request(key, [("GET", key), ("PTTL", key)]) for key in keys)
        movable = {}
        for key, (value, life), there in zip(keys, held, self.target.each("GET", keys), strict=True):
            if value is None or life == 0:
                self.expired += 1
                continue
            try:
                movable[key] = self._fit(key, sketch_in(key, value), there), life
            except SketchError as reason:
                self.failed[key] = str(reason)
        return movable

    def _fit(self, key: str, sketch: Sketch, there: Any) -> Sketch:
        if sketch.form != forms.REDIS and not self.target.has_forms:
            raise IncompatibleSketchError(f"key '{key}' is of a kind, precision or hash that the target lacks")
        if there is not None:
            try:
                form = sketch_in(key, there).form
            except SketchError as reason:
                raise SketchError(f"on the target, {reason}") from None
            forms.of_union({sketch.form: f"key '{key}'", form: "the target's"}, form)
        return sketch

    def _write(self, movable: dict[str, tuple[Sketch, int]]) -> dict[str, tuple[Sketch, int]]:
        def request(key: str, sketch: Sketch, life: int) -> Request:
            lengthen: Command = ("PERSIST", key) if life == FOR_EVER else ("PEXPIRE", key, life, "GT")
            return Request(key, [*self.target.merging(key, sketch, None if life == FOR_EVER else life), lengthen])

        replies = self.target.ask(request(key, *held) for key, held in movable.items())
        self.created += sum(its[0] is not None for its in replies)
        return movable

    def _verify(self, moved: dict[str, tuple[Sketch, int]]) -> None:
        """Others may be adding to the target, so it has to contain each sketch, and need not equal it."""
        for (key, (sketch, _)), value in zip(moved.items(), self.target.each("GET", moved), strict=True):
            if value is None and next(self.source.each("PTTL", [key])) in (-2, *range(1000)):
                self.expired += 1
            elif _contains(key, value, sketch):
                self.verified += 1
            else:
                self.failed[key] = f"key '{key}' on the target lacks what was merged into it; was it evicted?"


def migrate(source: Store, target: Store, glob: str) -> Report:
    migration = Migration(source, target)
    keys = source.scan(glob)
    with progress("Migrating", len(keys)) as advance:
        for batch in batches(keys):
            migration.move(batch)
            advance(len(batch))

    left, failed = dict(sorted(migration.left.items())), dict(sorted(migration.failed.items()))
    elsewhere = source.other_databases()
    figures = {
        "sketches copied and verified": migration.verified,
        "keys that the target did not have": migration.created,
        "sketches that expired meanwhile": migration.expired,
        "sketches that could not be copied": len(failed),
        **{f"left: other keys of type {kind}": count for kind, count in left.items()},
        **{f"left: keys in {name}": count for name, count in elsewhere.items()},
    }
    data = {"verified": migration.verified, "created": migration.created, "expired": migration.expired}
    failure = f"{plural(len(failed), 'sketch')} could not be copied" if failed else ""
    if not (failed or migration.verified or migration.expired):
        failure = f"no sketch on {source.name} matches '{glob}'"
    return Report(
        {**data, "failed": failed, "left": left, "other_databases": elsewhere},
        table([name, f"{count:,}"] for name, count in figures.items()),
        list(failed.values())[:20],
        failure,
    )


def _contains(key: str, value: Any, sketch: Sketch) -> bool:
    try:
        copy = sketch_in(key, value)
        return (copy | sketch.fold(copy.precision, copy.kind)) == copy
    except SketchError:
        return False
