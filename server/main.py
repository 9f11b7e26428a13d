"""The `hll-server` command: start, serve, and stop."""

import asyncio
import gc
import logging
import os
import signal
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import uvloop

from server.cluster import admission
from server.config import options
from server.config.directives import ConfigError
from server.config.settings import Settings
from server.network.connection import Connection
from server.network.listeners import Listeners
from server.network.patrol import Patrol
from server.process import Process, StartError
from server.replication import origin
from server.state import Server
from server.storage import rdb
from server.storage.errors import StorageError
from server.version import VERSION

log = logging.getLogger(__name__)

RETRY_SECONDS = 1.0


def main() -> None:
    try:
        settings = options.parse(sys.argv[1:])
        process = Process(settings)
        process.start()
        uvloop.run(serve(settings, process))
    except (ConfigError, StartError, StorageError) as error:
        sys.exit(f"hll-server: {error}")
    # Freeing millions of keys one by one would only make the exit slow.
    logging.shutdown()
    os._exit(0)


async def serve(settings: Settings, process: Process) -> Server:
    if settings.ignored:
        log.info("Ignoring directives that make no difference here: %s", ", ".join(settings.ignored))
    server = Server(settings)
    listeners = Listeners(settings)
    if settings.metrics_port:
        from server.monitoring import metrics  # its library is slow to load

        await metrics.listen(server)

    def admit(source: Path, notes: rdb.Notes | None) -> None:
        """All that can refuse the start comes before any file changes: a port may be a live Redis's, on this folder."""
        listeners.claim()
        admission.admit(server, source, notes or {})
        origin.adopt(server.storage.notes, notes)

    server.storage.open(admit)
    loop = asyncio.get_running_loop()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, server.shut_down)
    await listeners.open(lambda: Connection(server))
    server.replication.start()
    gc.freeze()  # what start-up made is here to stay, and need not be walked again
    chores = [
        asyncio.create_task(keep_doing(chore))
        for chore in (
            server.keyspace.tidy_forever,
            server.storage.maintain_forever,
            server.replication.beat_forever,
            server.evictor.evict_forever,
            server.gauges.sample_forever,
            Patrol(server).walk_forever,
        )
    ]
    if server.cluster and settings.cluster_sentinels:
        chores.append(asyncio.create_task(keep_doing(server.cluster.learn_forever)))
    log.info("hll-server %s is ready to accept connections on %s", VERSION, ", ".join(listeners.places))
    process.ready()

    await server.stopping.wait()
    process.stopping()
    listeners.close()
    for chore in chores:
        chore.cancel()
    await server.replication.let_replicas_catch_up()
    process.stopped()
    log.info("Stopped")
    return server


async def keep_doing(chore: Callable[[], Awaitable[NoReturn]]) -> NoReturn:
    """Start a chore again whenever it fails, so that a moment without memory does not end expiry or rewrites."""
    while True:
        try:
            await chore()
        except Exception:
            with suppress(MemoryError):
                log.exception("%s failed, and will start again", chore.__qualname__)
        await asyncio.sleep(RETRY_SECONDS)
