"""What redis-benchmark reports for PFADD from 50 clients, beside the server's CPU time per request."""

import re
import subprocess
import tempfile
from random import Random
from typing import NamedTuple

from benchmarks.driver import REFERENCE, Arena
from benchmarks.measure import Row, Sample, alternate, cpu_nanoseconds
from tests.support.servers import free_port, tool

CERTIFICATE = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=bench -nodes -out c -keyout k"


class Load(NamedTuple):
    depth: int
    requests: int
    tls: bool = False
    reconnect: bool = False


def measure(load: Load, arena: Arena, rounds: int, rng: Random) -> Row:
    def sample(kind: str) -> Sample:
        port = free_port()
        tls = ["--tls-port", port, "--tls-cert-file", f"{folder}/c", "--tls-key-file", f"{folder}/k"]
        with arena.running(kind, *([*tls, "--tls-auth-clients", "no"] if load.tls else [])) as server:
            target = f"-p {port} --tls --insecure" if load.tls else f"-p {server.port}"
            shape = f"-n {load.requests} -P {load.depth} -k {not load.reconnect:d}"
            options = f"{target} {shape} -r 100000000 --precision 3"
            before = cpu_nanoseconds(server.process.pid)
            command = [tool(REFERENCE, "benchmark"), *options.split(), "PFADD", "visitors", "user:__rand_int__"]
            report = subprocess.check_output(command, text=True)
            cpu = (cpu_nanoseconds(server.process.pid) - before) / load.requests
            rate = float(re.findall(r"throughput summary: ([0-9.]+)", report)[0])
            steps = sorted(
                (float(share), float(ms)) for share, ms in re.findall(r"([0-9.]+)% <= ([0-9.]+) milli", report)
            )
            waits = [1000 * next(ms for share, ms in steps if share >= wanted) for wanted in (50, 99, 99.9)]
            return Sample((cpu, rate, *waits), server.connect().info("stats")["total_error_replies"])

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
        return alternate(sample, rounds)


SCENARIOS = {
    "rps-1": ("one in flight", Load(1, 200_000)),
    "rps-16": ("16 in flight", Load(16, 2_000_000)),
    "rps-256": ("256 in flight", Load(256, 4_000_000)),
    "rps-connect": ("a connection for each", Load(1, 10_000, reconnect=True)),
    "rps-tls-1": ("TLS, one in flight", Load(1, 500_000, tls=True)),
    # Enough requests that those which wait for a handshake are under one in a thousand. The next row is about them.
    "rps-tls-256": ("TLS, 256 in flight", Load(256, 15_000_000, tls=True)),
    "rps-tls-connect": ("TLS, a connection for each", Load(1, 500, tls=True, reconnect=True)),
}
