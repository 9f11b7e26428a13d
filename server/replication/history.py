"""The stream that replicas follow: its name, its length, and its latest bytes."""

import secrets
from collections import deque

NO_ID = "0" * 40
SMALL_CHUNK = 1024


class History:
    """Two servers with the same id and offset hold the same data.

    A promoted replica goes on under a new id. It remembers the old one, up to the offset where the two part, so that
    the other replicas of its former primary need no full sync.
    """

    def __init__(self, backlog_limit: int, stream_id: str | None = None, offset: int = 0) -> None:
        self.id = stream_id or secrets.token_hex(20)
        self.offset = offset
        self.former_id, self.former_end = NO_ID, -2
        self.backlog_limit = backlog_limit
        self.backlog_bytes = 0
        self._backlog: deque[bytes] = deque()

    def extend(self, data: bytes) -> None:
        self.offset += len(data)
        self.backlog_bytes += len(data)
        if self._backlog and len(self._backlog[-1]) + len(data) < SMALL_CHUNK:
            data = self._backlog.pop() + data  # an object for each small command would take more than its bytes
        self._backlog.append(data)
        while self._backlog and self.backlog_bytes - len(self._backlog[0]) >= self.backlog_limit:
            self.backlog_bytes -= len(self._backlog.popleft())

    def rename(self, stream_id: str | None = None) -> None:
        self.former_id, self.former_end = self.id, self.offset
        self.id = stream_id or secrets.token_hex(20)

    def since(self, stream_id: str, offset: int) -> bytes | None:
        """Return what a replica lacks, or None if it followed another stream or is too far behind."""
        shared = stream_id == self.id or (stream_id == self.former_id and offset <= self.former_end)
        if not shared or not 0 <= self.offset - offset <= self.backlog_bytes:
            return None
        return b"".join(self._backlog)[self.backlog_bytes - (self.offset - offset) :]
