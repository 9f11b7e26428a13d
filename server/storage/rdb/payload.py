"""One value, as DUMP gives it and RESTORE takes it: | type | value | version, 2 bytes | CRC-64 |."""

from protocol.values import ReplyError
from server.storage.errors import UnreadableError
from server.storage.rdb import encoder, versions
from server.storage.rdb.reader import Reader

FOOTER_BYTES = 10


def dump(value: bytes) -> bytes:
    body = b"\0" + encoder.string(value) + versions.WRITTEN.to_bytes(2, "little")
    return body + versions.checksum(body).to_bytes(8, "little")


def restore(payload: bytes) -> bytes:
    version, checksum = int.from_bytes(payload[-10:-8], "little"), int.from_bytes(payload[-8:], "little")
    known = any(version in numbers for numbers in versions.READABLE.values())
    if len(payload) < FOOTER_BYTES or not known or checksum != versions.checksum(payload[:-8]):
        raise ReplyError("ERR DUMP payload version or checksum are wrong")
    reader = Reader(payload[:-FOOTER_BYTES])
    try:
        if reader.take(1) != b"\0":
            raise ReplyError("ERR Bad data format: this server holds only strings and sketches")
        return reader.string()
    except UnreadableError:
        raise ReplyError("ERR Bad data format") from None


def serialized_length(value: bytes) -> int:
    """Return the bytes that a value takes in a snapshot."""
    return len(encoder.length(len(value))) + len(value)
