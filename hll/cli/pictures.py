"""The pictures of `hll accuracy` and `hll inspect`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from hll import forms, theory
from hll.cli import experiments
from hll.cli.errors import Failure
from hll.cli.output import printable

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PINK, SKY, GREY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#555555"


def error(file: Path, runs: Sequence[Sequence[float]]) -> None:
    sizes = experiments.CARDINALITIES
    sigma = numpy.array([theory.standard_error(forms.REDIS, size) for size in sizes])
    title = "The error stays near 0.8% from a thousand elements to a hundred million"
    with _axes(file, title, "Distinct elements", "Error of the estimate") as axes:
        for width, label in ((2, "Theory: two standard errors"), (1, "Theory: one standard error")):
            axes.fill_between(sizes, -width * sigma, width * sigma, color=SKY, alpha=0.4 / width, lw=0, label=label)
        whole = [run for run in runs if len(run) == len(sizes)]
        lines = axes.plot(sizes, numpy.transpose(whole), color=BLUE, lw=0.8, alpha=0.7)
        lines[0].set_label(f"{len(whole)} sketches, as they grow")
        reached = min(map(len, runs))
        measured = numpy.sqrt(numpy.mean(numpy.square([run[:reached] for run in runs]), axis=0))
        axes.plot(sizes[:reached], measured, "o", color=ORANGE, ms=5, label=f"RMS error of {len(runs)} sketches")
        axes.set(xscale="log", xlim=(sizes[0], sizes[-1]), ylim=(-0.03, 0.03))
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))


def memory(file: Path, measured: experiments.Memory) -> None:
    title = "A set grows with its members, and a sketch stops growing"
    with _axes(file, title, "Distinct elements, such as user:12345", "Size") as axes:
        names = ("Python set, with its strings", "HyperLogLog", "UltraLogLog")
        for sizes, name, colour in zip(measured, names, (ORANGE, BLUE, GREEN), strict=True):
            label = f"{name}: {EngFormatter('B', 1)(sizes[-1])}"
            axes.loglog(experiments.SET_SIZES, sizes, color=colour, lw=2, label=label)
        axes.set_xlim(1, experiments.SET_SIZES[-1])
        axes.yaxis.set_major_formatter(EngFormatter("B"))


def distribution(file: Path, errors: Any) -> None:
    sigma = forms.REDIS.error
    title = f"{len(errors)} estimates of {experiments.REPEATED_SIZE:,} elements follow the normal curve"
    with _axes(file, title, "Error of the estimate", "Estimates") as axes:
        width = sigma / 3
        measured = f"Measured: mean {errors.mean():+.3%}, deviation {errors.std(ddof=1):.3%}"
        axes.hist(errors, width * numpy.arange(-12, 13), color=SKY, edgecolor="white", label=measured)
        across = numpy.linspace(-4 * sigma, 4 * sigma, 200)
        curve = [len(errors) * width * NormalDist(0, sigma).pdf(each) for each in across]
        axes.plot(across, curve, color=ORANGE, lw=2, label=f"Theory: mean 0, deviation {sigma:.3%}")
        axes.xaxis.set_major_formatter(PercentFormatter(1, 0))


def estimators(file: Path, contest: dict[str, list[float]]) -> None:
    precisions = numpy.array(experiments.PRECISIONS)
    title = f"Five estimators on the same {experiments.CONTEST_SIZE:,} elements, {experiments.CONTEST_RUNS} times"
    with _axes(file, title, "Precision, and one unit of error at it", "RMS error, in units of 1 / √registers") as axes:
        for at, ((name, errors), colour) in enumerate(
            zip(contest.items(), (GREY, PINK, SKY, BLUE, GREEN), strict=True)
        ):
            places = precisions + 0.32 * (at - 2)
            axes.bar(places, errors * numpy.sqrt(2.0**precisions), 0.3, color=colour, label=name)
            marks = axes.hlines([experiments.ESTIMATORS[name]] * len(places), places - 0.15, places + 0.15, "black")
        axes.plot([], [], color="black", lw=marks.get_linewidth()[0], label="Theory")
        axes.set_xticks(precisions, [f"{each}\n{2 ** (-each / 2):.2%}" for each in precisions])


def registers(file: Path, key: str, observed: Sequence[int], expected: Sequence[float]) -> None:
    with _axes(file, f"The registers of {printable(key)}", "Rank", "Registers") as axes:
        axes.bar(range(len(observed)), observed, color=SKY, label="In this key")
        axes.plot(expected, "o-", color=ORANGE, ms=4, label="Expected of a sound hash")
        axes.set_yscale("symlog", linthresh=1, linscale=0.3)  # so that a single stray register shows
        axes.set_ylim(0, 2 * max(observed))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))


@contextmanager
def _axes(file: Path, title: str, across: str, up: str) -> Iterator[Any]:
    figure = Figure(figsize=(8, 4.5), dpi=120, layout="constrained")
    if file.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise Failure(f"cannot draw {file}; end its name with .png, .svg or .pdf")
    axes = figure.add_subplot(xlabel=across, ylabel=up, axisbelow=True)
    axes.set_title(title, loc="left", parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="#e5e5e5")
    yield axes
    entries = len(axes.get_legend_handles_labels()[1])
    figure.legend(loc="outside lower center", ncols=2 if entries == 4 else entries, frameon=False)
    figure.savefig(file)
