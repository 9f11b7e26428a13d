"""`python -m benchmarks`, which `make bench` runs."""

import argparse
import sys
from collections.abc import Callable, Iterator
from random import Random
from typing import TypeVar

import benchmarks
from benchmarks import latency, measure, workloads
from benchmarks.driver import Arena
from benchmarks.measure import Row
from benchmarks.report import print_conditions, print_table

T = TypeVar("T")


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=benchmarks.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", default="", metavar="TEXT", help="run the rows whose name holds this text")
    parser.add_argument("--appendonly", choices=["no", "yes"], default="no", help="the log, on all three servers")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    if not any(args.only in name for name in [*workloads.CPU, *workloads.MEMORY, *latency.SCENARIOS]):
        parser.error(f"no row's name holds {args.only!r}")

    def rows(catalogue: dict[str, tuple[str, T]], run: Callable[[T], Row]) -> Iterator[tuple[str, str, Row]]:
        return ((name, text, run(job)) for name, (text, job) in catalogue.items() if args.only in name)

    print_conditions(f"appendonly {args.appendonly}", f"seed {args.seed}", f"median of {args.rounds} rounds")
    arena = Arena(appendonly=args.appendonly)
    cpu = rows(workloads.CPU, lambda draw: measure.cpu(arena, draw(Random(args.seed)), args.rounds))
    memory = rows(workloads.MEMORY, lambda draw: measure.memory(arena, draw(Random(args.seed))))
    waits = rows(latency.SCENARIOS, lambda scenario: scenario(arena, args.rounds))
    verdicts = [
        print_table("CPU (wall) ns", "For one", cpu),
        print_table("Bytes", "For one", memory),
        print_table("Longest wait, ms", "While", waits),
    ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
