"""`hll accuracy`: run the four experiments, and draw them."""

from pathlib import Path

import numpy

from hll import forms
from hll.cli import experiments, pictures
from hll.cli.output import Report, progress, table


def accuracy(folder: Path) -> Report:
    folder.mkdir(parents=True, exist_ok=True)
    with progress("Hashing", experiments.ELEMENTS) as advance:
        runs = experiments.error_by_cardinality(advance)
        memory = experiments.memory()
        errors = experiments.distribution(advance)
        contest = experiments.estimators(advance)

    files = [folder / f"{name}.png" for name in ("error", "memory", "distribution", "estimators")]
    pictures.error(files[0], runs)
    pictures.memory(files[1], memory)
    pictures.distribution(files[2], errors)
    pictures.estimators(files[3], contest)

    sigma = forms.REDIS.error
    spread = {
        "mean": float(errors.mean()),
        "deviation": float(errors.std(ddof=1)),
        "within_one_sigma": float(numpy.mean(abs(errors) <= sigma)),
        "within_two_sigma": float(numpy.mean(abs(errors) <= 2 * sigma)),
    }
    by_size = {
        size: float(numpy.sqrt(numpy.mean([run[at] ** 2 for run in runs if at < len(run)])))
        for at, size in enumerate(experiments.CARDINALITIES)
    }
    largest = {name: sizes[-1] for name, sizes in memory._asdict().items()}
    tables = [
        [["elements", "RMS error"], *([f"{size:,}", f"{by_size[size]:.2%}"] for size in list(by_size)[::4])],
        [[f"{experiments.SET_SIZES[-1]:,} elements", "bytes"], *([name, f"{n:,}"] for name, n in largest.items())],
        [
            [f"{experiments.REPEATS} estimates of {experiments.REPEATED_SIZE:,}", ""],
            *([name.replace("_", " "), f"{figure:.3%}"] for name, figure in spread.items()),
        ],
        [
            ["RMS error at precision", *map(str, experiments.PRECISIONS)],
            *([name, *(f"{error:.2%}" for error in its)] for name, its in contest.items()),
        ],
    ]
    data = {
        "error": by_size,
        "memory": largest,
        "distribution": spread,
        "estimators": {name: dict(zip(experiments.PRECISIONS, its, strict=True)) for name, its in contest.items()},
        "pictures": list(map(str, files)),
    }
    return Report(data, "\n\n".join([*map(table, tables), f"The pictures are in {folder}."]))
