"""The figures that INFO shows, section by section."""

from __future__ import annotations

import os
import platform
import resource
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hll.kernel import blobs, memory, sketch
from server.commands.registry import every_command
from server.replication.status import replication
from server.storage.status import persistence
from server.version import REDIS_VERSION, VERSION

if TYPE_CHECKING:
    from server.state import Server

Fields = Mapping[str, object]


class MemoryUse(NamedTuple):
    total: int
    peak: int
    startup: int
    dataset: int  # keys, and what their tables have grown by
    buffers: int  # with the connections themselves
    resident: int

    @property
    def dataset_percentage(self) -> float:
        return 100 * self.dataset / max(self.total - self.startup, self.dataset, 1)


def memory_use(server: Server) -> MemoryUse:
    gauges, keys = server.gauges, memory.used()
    total = gauges.used_memory()
    dataset = max(keys - gauges.tables_at_start, 0)
    return MemoryUse(total, gauges.peak_memory, gauges.memory_at_start, dataset, total - keys, _resident_bytes())


def _resident_bytes() -> int:
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def _sizes(**sizes: int) -> Fields:
    """Follow each size with the same for people, such as 1.50M."""
    fields: dict[str, object] = {}
    for name, size in sizes.items():
        power = max(size.bit_length() - 1, 0) // 10
        fields[name] = size
        fields[f"{name}_human"] = f"{size / 1024**power:.2f}{'BKMGTPE'[power]}" if power else f"{size}B"
    return fields


def _server(server: Server) -> Fields:
    uptime = int(time.monotonic() - server.started)
    return {
        "redis_version": REDIS_VERSION,
        "hll_server_version": VERSION,
        "redis_mode": "cluster" if server.cluster else "standalone",
        "os": f"{platform.system()} {platform.release()} {platform.machine()}",
        "arch_bits": 64,
        "multiplexing_api": "libuv",
        "python_version": platform.python_version(),
        "process_id": os.getpid(),
        "process_supervised": server.settings.supervised,
        "run_id": server.run_id,
        "tcp_port": server.settings.port or server.settings.tls_port,
        "server_time_usec": time.time_ns() // 1000,
        "uptime_in_seconds": uptime,
        "uptime_in_days": uptime // 86400,
        "executable": sys.executable,
        "config_file": server.settings.file or "",
    }


def _clients(server: Server) -> Fields:
    return {
        "connected_clients": len(server.connections),
        "maxclients": server.settings.maxclients,
        "blocked_clients": len(server.replication.waiting),
    }


def _memory(server: Server) -> Fields:
    use = memory_use(server)
    return {
        **_sizes(used_memory=use.total, used_memory_rss=use.resident, used_memory_peak=use.peak),
        "used_memory_peak_perc": f"{100 * use.total / use.peak:.2f}%",
        "used_memory_overhead": use.total - use.dataset,
        "used_memory_startup": use.startup,
        "used_memory_dataset": use.dataset,
        "used_memory_dataset_perc": f"{use.dataset_percentage:.2f}%",
        **_sizes(total_system_memory=os.sysconf("SC_PHYS_PAGES") * resource.getpagesize()),
        **_sizes(maxmemory=server.settings.maxmemory),
        "maxmemory_policy": server.settings.maxmemory_policy,
        "mem_fragmentation_ratio": f"{use.resident / use.total:.2f}",
        "mem_fragmentation_bytes": use.resident - use.total,
        "mem_not_counted_for_evict": use.buffers,
        "mem_allocator": "pymalloc",
        "lazyfree_pending_objects": sum(table.size for table in server.keyspace.discarded),
    }


def _stats(server: Server) -> Fields:
    stats = server.stats
    commands, bytes_in, bytes_out = server.gauges.rates()
    return {
        "total_connections_received": stats.connections,
        "total_commands_processed": stats.commands,
        "instantaneous_ops_per_sec": round(commands),
        "total_net_input_bytes": stats.bytes_in,
        "total_net_output_bytes": stats.bytes_out,
        "instantaneous_input_kbps": f"{bytes_in / 1024:.2f}",
        "instantaneous_output_kbps": f"{bytes_out / 1024:.2f}",
        "rejected_connections": stats.rejected_connections,
        "sync_full": server.replication.replicas.full_syncs,
        "sync_partial_ok": server.replication.replicas.partial_syncs,
        "sync_partial_err": server.replication.replicas.refused_partial_syncs,
        "pubsub_channels": len(server.channels.listeners),
        "expired_keys": stats.expired,
        "evicted_keys": stats.evicted,
        "keyspace_hits": stats.hits,
        "keyspace_misses": stats.misses,
        "latest_fork_usec": round(server.storage.background.fork_seconds * 1e6),
        "total_forks": server.storage.background.forks,
        "total_error_replies": stats.errors.total(),
        "client_query_buffer_limit_disconnections": stats.query_overflows,
        "client_output_buffer_limit_disconnections": stats.output_overflows,
        "acl_access_denied_auth": stats.failed_auths,
    }


def _cpu(server: Server) -> Fields:
    own, children = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    return {
        "used_cpu_sys": f"{own.ru_stime:.6f}",
        "used_cpu_user": f"{own.ru_utime:.6f}",
        "used_cpu_sys_children": f"{children.ru_stime:.6f}",
        "used_cpu_user_children": f"{children.ru_utime:.6f}",
    }


def _hll(server: Server) -> Fields:
    fields: dict[str, int] = {}
    for form, name in enumerate(sketch.ENCODINGS):
        if name != "plain":
            fields[f"hll_{name}_keys"], fields[f"hll_{name}_bytes"] = blobs.census(form)
    stats = server.stats
    return fields | {
        "hll_promotions": server.gauges.promotions(),
        "hll_adds": stats.adds,
        "hll_counts": stats.counts,
        "hll_merges": stats.merges,
    }


def _commandstats(server: Server) -> Fields:
    return {
        f"cmdstat_{command.name}": (
            f"calls={command.calls},usec={command.nanoseconds // 1000},"
            f"usec_per_call={command.nanoseconds / 1000 / max(command.calls, 1):.2f},"
            f"rejected_calls={command.rejected},failed_calls={command.failed}"
        )
        for command in every_command()
        if command.calls or command.rejected
    }


def _errorstats(server: Server) -> Fields:
    return {f"errorstat_{code}": f"count={count}" for code, count in server.stats.errors.items()}


def _cluster(server: Server) -> Fields:
    return {"cluster_enabled": int(server.cluster is not None)}


def _keyspace(server: Server) -> Fields:
    fields = {}
    for database in filter(None, server.keyspace.databases):
        deadlines = database.deadlines
        ttl = max(round(deadlines.mean() - server.clock.now), 0) if deadlines.size else 0
        fields[f"db{database.number}"] = f"keys={len(database)},expires={deadlines.size},avg_ttl={ttl}"
    return fields


SECTIONS: dict[str, Callable[[Server], Fields]] = {
    "server": _server,
    "clients": _clients,
    "memory": _memory,
    "persistence": persistence,
    "stats": _stats,
    "replication": replication,
    "cpu": _cpu,
    "modules": lambda server: {},
    "hll": _hll,
    "commandstats": _commandstats,
    "errorstats": _errorstats,
    "cluster": _cluster,
    "keyspace": _keyspace,
}
