"""`hll inspect`: what one key holds, and whether its registers look like the work of a sound hash."""

import math
from itertools import pairwise
from pathlib import Path
from statistics import NormalDist

from hll import Sketch
from hll.cli.errors import Failure
from hll.cli.output import Report, between, table
from hll.cli.store import Request, Store
from hll.cli.values import sketch_in

ALARM = 1e-6  # how rarely a sound sketch may be called suspect
SMALLEST_CLASS = 10  # registers expected, below which ranks are pooled for the chi-squared test


def inspect(store: Store, key: str, plot: Path | None) -> Report:
    [(value, life)] = store.ask([Request(key, [("GET", key), ("PTTL", key)])])
    if value is None:
        raise Failure(f"there is no key '{key}' on {store.name}")
    sketch = sketch_in(key, value)
    observed, expected = sketch.histogram(), expected_histogram(sketch)
    chance = chance_of(observed, expected)
    low, high = sketch.interval()
    form = {"key": key, "kind": sketch.kind, "precision": sketch.precision, "hash": sketch.hash}
    about = {**form, "encoding": sketch.encoding, "bytes": len(value)}
    verdict = "as expected" if chance > ALARM else "SUSPECT: the hash is bad, or the key is damaged"
    lines = {
        **about,
        "expires": "never" if life < 0 else f"in {life // 1000:,} s",
        "distinct": f"{sketch.count():,} (95% interval {between(low, high)})",
        "registers": f"{verdict} (p = {chance:.2g})",
    }
    ranks = [rank for rank, count in enumerate(observed) if count or expected[rank] >= 0.5]
    rows = [[str(rank), f"{observed[rank]:,}", f"{expected[rank]:,.1f}"] for rank in ranks]
    if plot:
        from hll.cli import pictures

        pictures.registers(plot, key, observed[: ranks[-1] + 2], expected[: ranks[-1] + 2])
    counts = {"count": sketch.count(), "low": low, "high": high, "ttl": None if life < 0 else life // 1000}
    return Report(
        {**about, **counts, "registers": observed, "expected": expected, "p_value": chance, "suspect": chance <= ALARM},
        table(([name, str(text)] for name, text in lines.items()), labels=2)
        + "\n\n"
        + table([["rank", "registers", "expected"], *rows], labels=0),
    )


def expected_histogram(sketch: Sketch) -> list[float]:
    """A register stays at or below rank k if none of its elements goes higher, which each does once in 2^k times."""
    registers = 2**sketch.precision
    load = sketch.count() / registers
    higher = [1, *(-math.expm1(-load / 2**rank) for rank in range(65 - sketch.precision)), 0]
    return [registers * (from_here - above) for from_here, above in pairwise(higher)]


def chance_of(observed: list[int], expected: list[float]) -> float:
    """Return how often a sound hash strays this far: in the overall shape, or by one register at either extreme."""
    held = [rank for rank, count in enumerate(observed) if count]
    chances = [-math.expm1(-sum(tail)) for tail in (expected[: held[0] + 1], expected[held[-1] :])]

    classes = [[0.0, 0.0]]
    for rank, count in enumerate(observed):
        if classes[-1][1] >= SMALLEST_CLASS and sum(expected[rank:]) >= SMALLEST_CLASS:
            classes.append([0.0, 0.0])
        classes[-1][0] += count
        classes[-1][1] += expected[rank]
    if freedom := len(classes) - 1:
        statistic = sum((seen - due) ** 2 / due for seen, due in classes)
        variance = 2 / (9 * freedom)  # by Wilson and Hilferty, the cube root of chi-squared is close to normal
        chances.append(NormalDist().cdf((1 - variance - (statistic / freedom) ** (1 / 3)) / math.sqrt(variance)))
    return min(1.0, len(chances) * min(chances))
