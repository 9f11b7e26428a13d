"""Experiments on real elements: whole numbers, hashed as their decimal text. Each run has numbers of its own."""

import sys
from typing import Any, NamedTuple

import numpy

from hll import HyperLogLog, Sketch, UltraLogLog
from hll.cli.output import Advance

RUN_APART = 10**10
SLICE = 1 << 20

CARDINALITIES = [round(10 ** (quarter / 4)) for quarter in range(12, 33)]
SHORT_RUNS, SHORT_RUNS_REACH, LONG_RUNS = 200, 10**6, 10
SET_SIZES = [round(10 ** (quarter / 4)) for quarter in range(25)]
REPEATS, REPEATED_SIZE = 300, 100_000
PRECISIONS = range(4, 15, 2)
CONTEST_RUNS, CONTEST_SIZE = 400, 500_000

# Each estimator's standard error in theory, times the root of the number of registers.
ESTIMATORS = {"LogLog": 1.30, "SuperLogLog": 1.05, "Classic": 1.04, "Ertl": 1.04, "UltraLogLog": 0.76}
ELEMENTS = (
    LONG_RUNS * CARDINALITIES[-1]
    + (SHORT_RUNS - LONG_RUNS) * SHORT_RUNS_REACH
    + REPEATS * REPEATED_SIZE
    + CONTEST_RUNS * CONTEST_SIZE
)


class Memory(NamedTuple):
    """Bytes, at each of SET_SIZES."""

    python_set: list[int]
    hyperloglog: list[int]
    ultraloglog: list[int]


def error_by_cardinality(advance: Advance) -> list[list[float]]:
    """Return each run's relative errors, at as many of CARDINALITIES as it reached."""
    runs = []
    for run in range(SHORT_RUNS):
        sketch, added, errors = HyperLogLog(), 0, []
        for size in CARDINALITIES:
            if run < LONG_RUNS or size <= SHORT_RUNS_REACH:
                _add(sketch, run, added, size, advance)
                added = size
                errors.append(sketch.count() / size - 1)
        runs.append(errors)
    return runs


def memory() -> Memory:
    members: set[str] = set()
    plain, ultra, text_bytes = HyperLogLog(), UltraLogLog(), 0
    measured = Memory([], [], [])
    for size in SET_SIZES:
        new = [f"user:{number}" for number in range(len(members), size)]
        text_bytes += sum(map(sys.getsizeof, new))
        for each in (members, plain, ultra):
            each.update(new)
        measured.python_set.append(sys.getsizeof(members) + text_bytes)
        measured.hyperloglog.append(len(plain.to_bytes()))
        measured.ultraloglog.append(len(ultra.to_bytes()))
    return measured


def distribution(advance: Advance) -> Any:
    """Return the relative errors of many estimates of one size."""
    errors = []
    for run in range(1000, 1000 + REPEATS):
        _add(sketch := HyperLogLog(), run, 0, REPEATED_SIZE, advance)
        errors.append(sketch.count() / REPEATED_SIZE - 1)
    return numpy.array(errors)


def estimators(advance: Advance) -> dict[str, list[float]]:
    """Return each estimator's root-mean-square error at each of PRECISIONS. All of them see the same elements."""
    counts = numpy.empty((CONTEST_RUNS, len(PRECISIONS), len(ESTIMATORS)))
    for run in range(CONTEST_RUNS):
        _add(finest := UltraLogLog(PRECISIONS[-1]), 2000 + run, 0, CONTEST_SIZE, advance)
        for at, precision in enumerate(PRECISIONS):
            plain = finest.fold(precision, "hll")
            counts[run, at] = [
                finest.fold(precision).count() if name == "UltraLogLog" else plain.count(name.lower())
                for name in ESTIMATORS
            ]
    errors = numpy.sqrt(((counts / CONTEST_SIZE - 1) ** 2).mean(axis=0))
    return dict(zip(ESTIMATORS, errors.T.tolist(), strict=True))


def _add(sketch: Sketch, run: int, start: int, stop: int, advance: Advance) -> None:
    for first in range(start, stop, SLICE):
        numbers = numpy.arange(first, min(first + SLICE, stop)) + run * RUN_APART
        sketch.update(numbers)
        advance(len(numbers))
