"""INFO's persistence section, with Redis's field names."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from server.state import Server
    from server.storage.jobs import Job


def persistence(server: Server) -> dict[str, object]:
    storage = server.storage
    saving, rewriting, recorder = storage.saving, storage.rewriting, storage.recorder
    fields: dict[str, object] = {
        "loading": 0,  # the server listens only once it has loaded
        "rdb_changes_since_last_save": storage.saver.unsaved_changes,
        "rdb_bgsave_in_progress": int(saving.started is not None),
        "rdb_last_save_time": int(storage.saver.last_save),
        "rdb_last_bgsave_status": _status(saving.failed_at is not None),
        "rdb_last_bgsave_time_sec": saving.last_seconds,
        "rdb_current_bgsave_time_sec": _running_seconds(saving),
        "rdb_saves": saving.successes,
        "aof_enabled": int(recorder is not None),
        "aof_rewrite_in_progress": int(rewriting.started is not None),
        "aof_rewrite_scheduled": int(rewriting.scheduled),
        "aof_last_rewrite_time_sec": rewriting.last_seconds,
        "aof_current_rewrite_time_sec": _running_seconds(rewriting),
        "aof_last_bgrewrite_status": _status(rewriting.failed_at is not None),
        "aof_rewrites": rewriting.successes,
        "aof_last_write_status": _status(storage.log_error is not None),
    }
    if recorder:
        fields["aof_current_size"] = recorder.size
        fields["aof_base_size"] = recorder.base_size
        fields["aof_buffer_length"] = len(recorder.appender.queue)
    return fields


def _status(failed: bool) -> str:
    return "err" if failed else "ok"


def _running_seconds(job: Job) -> int:
    return -1 if job.started is None else int(time.monotonic() - job.started)
