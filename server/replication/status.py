"""INFO's replication section, with the field names that Sentinel reads."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from server.replication.history import NO_ID

if TYPE_CHECKING:
    from server.replication.link import Link
    from server.state import Server


def replication(server: Server) -> dict[str, object]:
    link, offset = server.replication.link, server.replication.offset()
    history, replicas = server.replication.history, list(server.replication.replicas)
    backlog_bytes = history.backlog_bytes if history else 0
    return {
        "role": "slave" if link else "master",
        **(_link(server, link, offset) if link else {}),
        "connected_slaves": len(replicas),
        **{
            f"slave{number}": f"ip={replica.host},port={replica.port},state={replica.state},"
            f"offset={max(replica.acknowledged, 0)},lag={_age(replica.last_heard)}"
            for number, replica in enumerate(replicas)
        },
        "master_failover_state": "no-failover",
        "master_replid": history.id if history else server.run_id,
        "master_replid2": history.former_id if history else NO_ID,
        "master_repl_offset": offset,
        "second_repl_offset": history.former_end + 1 if history else -1,
        "repl_backlog_active": int(history is not None),
        "repl_backlog_size": server.settings.repl_backlog_size,
        "repl_backlog_first_byte_offset": offset - backlog_bytes + 1 if history else 0,
        "repl_backlog_histlen": backlog_bytes,
    }


def _link(server: Server, link: Link, offset: int) -> dict[str, object]:
    up = link.state == "connected"
    never_synced = server.replication.history is None and not any(server.keyspace.databases)
    down = {
        "master_link_down_since_seconds": -1 if link.down_since is None else _age(link.down_since),
        "master_link_error": link.error,
    }
    return {
        "master_host": link.host,
        "master_port": link.port,
        "master_link_status": "up" if up else "down",
        "master_last_io_seconds_ago": _age(link.last_heard) if up else -1,
        "master_sync_in_progress": int(link.state == "sync"),
        "slave_repl_offset": offset,
        **({} if up else down),
        # Sentinel never promotes a replica of priority 0.
        "slave_priority": 0 if link.has_drifted or never_synced else server.settings.replica_priority,
        "slave_read_only": 1,
        "replica_announced": 1,
    }


def _age(moment: float) -> int:
    return int(time.monotonic() - moment)
