"""A file of the log that commands are appended to, and its checksum.

Redis's format has no checksum there, so a changed digit would read as another command, and a damaged length as a write
that was cut short. Ours is in a second file, which Redis does not look at. It trails the writes by a moment.
"""

import os
import struct
from contextlib import suppress
from pathlib import Path

from server.storage import files
from server.storage.errors import UnreadableError
from server.storage.rdb.versions import checksum
from server.storage.replay import end_of_data

CHECKSUM_SUFFIX = ".crc"
RECORD = struct.Struct("<QQ")  # how many of the increment's bytes are covered, and their CRC-64
CHUNK_BYTES = 256 << 10


class Increment:
    def __init__(self, path: Path) -> None:
        record = checksum_path(path)
        self._covered, self._checksum = _read(record)
        if self._covered > path.stat().st_size:  # the end was lost or cut off, and other bytes will take its place
            files.replace(record, ())
            self._covered = self._checksum = 0
        self._chunk = memoryview(bytearray(CHUNK_BYTES))  # a new one for each read would fragment the heap
        record.touch()
        self._record = record.open("r+b", buffering=0)
        self.descriptor = os.open(path, os.O_RDWR | os.O_APPEND)

    def update_checksum(self) -> None:
        with suppress(OSError, MemoryError):  # the former one stays true
            end = os.fstat(self.descriptor).st_size
            while self._covered < end and (size := os.preadv(self.descriptor, [self._chunk], self._covered)):
                self._covered, self._checksum = self._covered + size, checksum(self._chunk[:size], self._checksum)
            os.pwrite(self._record.fileno(), RECORD.pack(self._covered, self._checksum), 0)

    def sync(self) -> None:
        os.fsync(self.descriptor)

    def close(self) -> None:
        self.update_checksum()
        self._record.close()
        os.close(self.descriptor)


def checksum_path(increment: Path) -> Path:
    return increment.with_name(increment.name + CHECKSUM_SUFFIX)


def verify(path: Path, contents: files.Contents, whole: int) -> None:
    """Raise if an increment is damaged, though it read as commands up to an offset and as a torn tail from there."""
    record = checksum_path(path)
    covered, expected = _read(record)
    if covered <= end_of_data(contents) and checksum(memoryview(contents)[:covered]) != expected:
        reason = f"the first {covered} bytes do not match {record.name}; delete that file to load them all the same"
        raise UnreadableError(reason, min(whole, covered))


def _read(record: Path) -> tuple[int, int]:
    with suppress(FileNotFoundError, struct.error):
        return RECORD.unpack(record.read_bytes())
    return 0, 0
