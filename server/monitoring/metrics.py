"""INFO's figures, served to Prometheus from the event loop."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from server.monitoring.report import SECTIONS
from server.network.listeners import bind

if TYPE_CHECKING:
    from server.state import Server

PATIENCE = 10  # seconds for one exchange
MOST_SCRAPERS = 16
LONGEST_REQUEST = 16 << 10

NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,18})(\.[0-9]+)?")
STATES = {"ok": 1, "up": 1, "err": 0, "down": 0}
# A field such as `db0:keys=1,expires=0` is a row: the start of its name says what it is about, and the end which one.
ROW = re.compile(r"(cmdstat|errorstat|db)_?(.+)")
LABELS = {"cmdstat": ("command", "command"), "errorstat": ("errors", "code"), "db": ("db", "db")}
COUNTERS = re.compile(
    r"total_(?!system).*|(expired|evicted)_keys|keyspace_.*|rejected_.*|.*_disconnections|acl_.*|sync_.*|used_cpu_.*"
    r"|command_.*|errors|hll_(promotions|adds|counts|merges)|rdb_saves|aof_rewrites"
)
REDUNDANT = re.compile(r"instantaneous_.*|uptime_in_days|arch_bits|command_usec_per_call")
IDENTITY = ("hll_server_version", "redis_mode", "role", "maxmemory_policy")


class Figures(Collector):
    def __init__(self, server: Server) -> None:
        self._server = server

    def collect(self) -> Iterator[Metric]:
        fields = {name: str(value) for section in SECTIONS.values() for name, value in section(self._server).items()}
        yield InfoMetricFamily("hll_server", "What the server is.", {name: fields[name] for name in IDENTITY})
        families: dict[str, CounterMetricFamily | GaugeMetricFamily] = {}
        for name, labels, text in _samples(fields):
            if (text in STATES or NUMBER.fullmatch(text)) and not REDUNDANT.fullmatch(name):
                if name not in families:
                    family = CounterMetricFamily if COUNTERS.fullmatch(name) else GaugeMetricFamily
                    short = name.removeprefix("hll_").removeprefix("total_" if family is CounterMetricFamily else "")
                    families[name] = family(f"hll_{short}", f"INFO's {name}.", labels=list(labels))
                families[name].add_metric(list(labels.values()), float(STATES.get(text, text)))
        yield from families.values()


def _samples(fields: dict[str, str]) -> Iterator[tuple[str, dict[str, str], str]]:
    for name, text in fields.items():
        if "=" in text and (row := ROW.fullmatch(name)):
            subject, label = LABELS[row[1]]
            for column, _, figure in (cell.partition("=") for cell in text.split(",")):
                yield subject if column == "count" else f"{subject}_{column}", {label: row[2]}, figure
        else:
            yield re.sub("_sec$", "_seconds", name), {}, text


async def listen(server: Server) -> None:
    registry = CollectorRegistry()
    registry.register(Figures(server))
    seats = asyncio.Semaphore(MOST_SCRAPERS)  # so that this port cannot use up the clients' file descriptors

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, asyncio.LimitOverrunError):
            if not seats.locked():
                async with seats, asyncio.timeout(PATIENCE):
                    writer.write(_respond(await reader.readuntil(b"\r\n\r\n"), registry))
                    await writer.drain()

    for bound in bind(server.settings.metrics_bind, server.settings.metrics_port):
        await asyncio.start_server(answer, sock=bound, limit=LONGEST_REQUEST)


def _respond(request: bytes, registry: CollectorRegistry) -> bytes:
    found = re.match(rb"GET /metrics[ ?]", request)
    status, body = (b"200 OK", generate_latest(registry)) if found else (b"404 Not Found", b"Try GET /metrics\n")
    headers = b"Content-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close\r\n"
    return b"HTTP/1.1 %s\r\n%sContent-Length: %d\r\n\r\n%s" % (status, headers, len(body), body)
