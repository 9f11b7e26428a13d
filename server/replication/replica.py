"""One replica, as its primary sees it."""

from __future__ import annotations

import asyncio
import re
import time
from typing import TYPE_CHECKING, BinaryIO

from hll.kernel import sketch
from server.network.gate import address

if TYPE_CHECKING:
    from server.network.connection import Connection

OUR_CAPABILITY = b"hll-server"  # it can hold the sketches that Redis cannot
OUR_COMMAND = re.compile(rb"\*[0-9]+\r\n\$11\r\nHLL\.(RESERVE|ADDHASH)\r\n")
CHUNK_BYTES = 256 << 10
DRAIN_SECONDS = 0.002


class Replica:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.host, self.port = address(connection).rpartition(":")[0].strip("[]"), 0
        self.capabilities: set[bytes] = set()
        self.is_in_shard = False  # it has shown that it is a node of this server's shard
        self.snapshot_only = False  # redis-cli --rdb
        self.acknowledges = True  # false for one that came with the older SYNC
        self.state = "handshake"  # then wait_bgsave, send_bulk and online, as INFO names them
        self.acknowledged = -1  # not 0, which is the offset of all that was written before the first replica came
        self.last_heard = time.monotonic()
        self.syncing: asyncio.Task[None] | None = None
        self._since_snapshot: bytearray | None = None  # the stream, while it must wait behind the snapshot

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def would_drift(self, stream: bytes = b"") -> bool:
        """Say whether it could not read the sketches here or, even if those are gone by now, a part of the stream."""
        if OUR_CAPABILITY in self.capabilities or self.snapshot_only:
            return False
        return sketch.beyond_redis() > 0 or (b"HLL." in stream and OUR_COMMAND.search(stream) is not None)

    def can_go_on_with(self, missed: bytes) -> bool:
        return len(missed) + CHUNK_BYTES <= self.connection.client.reply.limit and not self.would_drift(missed)

    def send(self, stream: bytes) -> None:
        if self.state == "online":
            self.connection.push(stream)
        elif self._since_snapshot is not None:
            self._since_snapshot += stream
            if len(self._since_snapshot) > self.connection.client.reply.limit:
                self.connection.drop_for_output()

    def start_collecting(self) -> None:
        """Keep the stream from here on, since a snapshot is being taken now."""
        self._since_snapshot = None if self.snapshot_only else bytearray()

    async def send_snapshot(self, file: BinaryIO) -> None:
        """Send a snapshot as fast as the replica reads it, and then the stream since."""
        self.state = "send_bulk"
        self.connection.push(b"$%d\r\n" % file.seek(0, 2))
        file.seek(0)
        while chunk := file.read(CHUNK_BYTES):
            self.last_heard = time.monotonic()
            self.connection.push(chunk)
            await asyncio.sleep(0)
            while not self.connection.client.closing and self.connection.unsent():
                await asyncio.sleep(DRAIN_SECONDS)
        if self._since_snapshot is None:
            self.connection.finish()
        else:
            self.go_online(bytes(self._since_snapshot))

    def go_online(self, missed: bytes) -> None:
        self.state, self._since_snapshot, self.last_heard = "online", None, time.monotonic()
        self.connection.push(missed)
