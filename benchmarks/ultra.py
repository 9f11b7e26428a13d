"""`python -m benchmarks.ultra`: the CPU workloads with all our keys of kind ultra, against the peers' plain keys.

Our counts are not Redis's here, so a reply is right if it is no error and, as a count, within 5% of Redis's.
The last table is the time that one HLL.COMPARE takes, as a client sees it.
"""

import argparse
import sys
import time
from contextlib import ExitStack
from random import Random
from statistics import median

from benchmarks import workloads
from benchmarks.driver import CONTESTANTS, Arena, batches, drive
from benchmarks.measure import Row, Sample, alternate, cpu_nanoseconds
from benchmarks.report import print_conditions, print_table
from benchmarks.workloads import Workload
from tests.support.servers import OURS

SKETCH_ROWS = ("add", "count", "union", "merge")


class Roughly:
    """Replies, equal to others if they agree but for the error of a sketch."""

    def __init__(self, replies: bytes) -> None:
        self.failed = b"-" in replies
        self.counts = [count for line in replies.split() if line[:1] == b":" and (count := int(line[1:])) > 1]

    def __eq__(self, other: object) -> bool:
        assert isinstance(other, Roughly)
        close = all(abs(ours / theirs - 1) < 0.05 for ours, theirs in zip(self.counts, other.counts, strict=False))
        return close and len(self.counts) == len(other.counts) and not self.failed


def cpu(arena: Arena, workload: Workload, rounds: int) -> Row:
    setup = batches([(b"FLUSHALL",), *workload.setup], depth=8)
    work = batches(workload.commands, workload.depth)

    def sample(kind: str) -> Sample:
        drive(servers[kind], setup)
        before = cpu_nanoseconds(servers[kind].process.pid)
        replies = drive(servers[kind], work, workload.connections)
        return Sample(((cpu_nanoseconds(servers[kind].process.pid) - before) / workload.units,), Roughly(replies))

    with ExitStack() as stack:
        servers = {kind: stack.enter_context(arena.running(kind)) for kind in CONTESTANTS}
        assert servers[OURS].connect()("CONFIG", "SET", "hll-key-rule", "* KIND ultra") == "OK"
        return alternate(sample, rounds)


def compare_times(arena: Arena, rule: str, each_side: int, size: int) -> list[float]:
    """Return the milliseconds of a fresh server's first comparisons, each of other keys."""
    rng = Random(1)
    keys, setup = workloads.sketches(rng, 2 * each_side + 6, size)
    with arena.running(OURS) as server:
        client, times = server.connect(), []
        assert client("CONFIG", "SET", "hll-key-rule", f"* {rule}") == "OK"
        drive(server, batches(setup, depth=8))
        for _ in range(200):
            began = time.perf_counter()
            assert isinstance(client("HLL.COMPARE", each_side, *rng.sample(keys, 2 * each_side)), list)
            times.append(1000 * (time.perf_counter() - began))
        return times


def main() -> int:
    parser = argparse.ArgumentParser("python -m benchmarks.ultra", description=__doc__)
    parser.add_argument("--only", default="", metavar="TEXT", help="run the rows whose name holds this text")
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    print_conditions(f"median of {args.rounds} rounds")
    arena = Arena(appendonly="no")
    rows = (
        (name, text, cpu(arena, draw(Random(1)), args.rounds))
        for name, (text, draw) in workloads.CPU.items()
        if name.startswith(SKETCH_ROWS) and args.only in name
    )
    correct = print_table("CPU ns", "For one", rows)
    if args.only in "compare":
        print("\n| `compare` | Keys | Elements in each | First, ms | Median, ms |\n| --- | --- | ---: | ---: | ---: |")
        for rule, each_side, size in [
            ("KIND hll", 1, 100_000),
            ("KIND hll", 30, 20_000),
            ("KIND ultra", 1, 3000),
            ("KIND ultra", 1, 100_000),
            ("KIND ultra", 30, 20_000),
            ("KIND ultra PRECISION 18", 1, 100_000),
        ]:
            times = compare_times(arena, rule, each_side, size)
            print(f"| {rule} | {each_side} and {each_side} | {size:,} | {times[0]:.2f} | {median(times):.2f} |")
    return 0 if correct else 1


if __name__ == "__main__":
    sys.exit(main())
