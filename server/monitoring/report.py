"""The figures that INFO shows, section by section."""

from __future__ import annotations

import os
import platform
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

from hll.kernel import memory
from protocol import buffer
from server.commands.registry import every_command
from server.version import REDIS_VERSION, VERSION

if TYPE_CHECKING:
    from server.state import Server

Fields = Mapping[str, object]


def _server(server: Server) -> Fields:
    uptime = int(time.monotonic() - server.started)
    return {
        "redis_version": REDIS_VERSION,
        "hll_server_version": VERSION,
        "redis_mode": "standalone",
        "os": f"{platform.system()} {platform.release()} {platform.machine()}",
        "arch_bits": 64,
        "process_id": os.getpid(),
        "run_id": server.run_id,
        "tcp_port": server.settings.port,
        "uptime_in_seconds": uptime,
        "uptime_in_days": uptime // 86400,
    }


def _clients(server: Server) -> Fields:
    return {"connected_clients": len(server.connections)}


def _memory(server: Server) -> Fields:
    return {"used_memory": memory.used() + buffer.used(), "used_memory_dataset": memory.used()}


def _persistence(server: Server) -> Fields:
    return {"loading": 0}


def _stats(server: Server) -> Fields:
    stats = server.stats
    return {
        "total_connections_received": stats.connections,
        "total_commands_processed": stats.commands,
        "total_net_input_bytes": stats.bytes_in,
        "total_net_output_bytes": stats.bytes_out,
        "expired_keys": stats.expired,
        "keyspace_hits": stats.hits,
        "keyspace_misses": stats.misses,
        "total_error_replies": stats.errors.total(),
    }


def _replication(server: Server) -> Fields:
    return {"role": "master", "connected_slaves": 0}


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


def _keyspace(server: Server) -> Fields:
    return {
        f"db{database.number}": f"keys={len(database)},expires={database.deadlines.size}"
        for database in server.keyspace.databases
        if len(database)
    }


SECTIONS: dict[str, Callable[[Server], Fields]] = {
    "server": _server,
    "clients": _clients,
    "memory": _memory,
    "persistence": _persistence,
    "stats": _stats,
    "replication": _replication,
    "commandstats": _commandstats,
    "errorstats": _errorstats,
    "keyspace": _keyspace,
}
