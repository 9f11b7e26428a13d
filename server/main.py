"""The `hll-server` command: start, serve, and stop."""

import asyncio
import gc
import logging
import os
import signal
import sys

import uvloop

from server import options
from server.connection import Connection
from server.settings import Settings
from server.state import Server
from server.version import VERSION

log = logging.getLogger(__name__)


class StartError(Exception):
    """Why the server cannot start, in one line."""


def main() -> None:
    settings = options.parse()
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    try:
        uvloop.run(serve(settings))
    except StartError as error:
        sys.exit(f"hll-server: {error}")
    # Freeing millions of keys one by one would only make the exit slow.
    logging.shutdown()
    os._exit(0)


async def serve(settings: Settings) -> Server:
    try:
        settings.dir.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StartError(f"cannot use the folder {settings.dir}: {error.strerror}") from None
    server = Server(settings)
    loop = asyncio.get_running_loop()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, server.stopping.set)
    listener = await listen(server)
    gc.freeze()  # what start-up made is here to stay, and need not be walked again
    tidying = asyncio.create_task(server.keyspace.tidy_forever())
    log.info(
        "hll-server %s is ready to accept connections on %s, port %d", VERSION, settings.show("bind"), settings.port
    )

    await server.stopping.wait()
    listener.close()
    tidying.cancel()
    for connection in list(server.connections.values()):
        connection.abort()
    log.info("Stopped")
    return server


async def listen(server: Server) -> asyncio.Server:
    settings = server.settings
    try:
        return await asyncio.get_running_loop().create_server(
            lambda: Connection(server),  # type: ignore[arg-type,return-value]  # a compiled class cannot inherit from asyncio's
            settings.bind,
            settings.port,
            backlog=511,
        )
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise StartError(f"cannot listen on {settings.show('bind')}, port {settings.port}: {reason}") from None
