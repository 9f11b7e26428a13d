"""`python -m benchmarks`, which `make bench` runs."""

import benchmarks
from benchmarks import latency, workloads
from benchmarks.suite import Table, cpu_table, memory_table, run

run(
    benchmarks.__doc__,
    cpu_table(workloads.CPU),
    memory_table(workloads.MEMORY),
    Table("Longest wait, ms", "While", latency.SCENARIOS, lambda scenario, arena, rounds, _: scenario(arena, rounds)),
)
