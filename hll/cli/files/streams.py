"""A file or standard input, compressed or not, as blocks of whole lines."""

import lzma
import os
import re
import sys
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from io import BufferedReader
from typing import Any

import pyarrow

from hll.cli.errors import Failure
from hll.cli.output import Advance

STDIN = "-"
BLOCK = 1 << 23
LONGEST_LINE = 1 << 21
CODECS = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "lz4": rb"\x04\x22\x4d\x18",
    "xz": rb"\xfd7zXZ",
}


def open_raw(path: str) -> BufferedReader:
    return open(sys.stdin.fileno() if path == STDIN else path, "rb", closefd=path != STDIN)


def chunks(raw: BufferedReader, advance: Advance) -> Iterator[bytes]:
    """Yield the content, unpacked, and report how many of the file's own bytes that took."""
    head = raw.peek(16)
    codec = next((name for name, magic in CODECS.items() if re.match(magic, head)), None)
    stream = _unpacked(raw, codec) if codec else raw
    position = 0
    try:
        while chunk := stream.read(BLOCK if codec else _to_line_end(raw)):
            if raw.seekable():
                advance(raw.tell() - position)
                position = raw.tell()
            yield chunk
    except (OSError, EOFError, lzma.LZMAError) as error:
        raise Failure(f"it cannot be {f'unpacked as {codec}' if codec else 'read'}: {error}") from None


def line_blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield blocks of UTF-8 in which every line, however it ended, ends with a line feed."""
    rest, first = b"", True
    for chunk in chunks:
        if first:
            chunk, first = chunk.removeprefix(BOM_UTF8), False
        # A carriage return at the very end may be half of a line end.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if end:
            yield _as_text(rest + memoryview(chunk)[:end] if rest else chunk[:end])
            rest = b""
        rest += chunk[end:]
        if len(rest) > LONGEST_LINE:
            raise Failure(f"it has a line of more than {LONGEST_LINE >> 20} MB")
    if rest:
        yield _as_text(rest + b"\n")


@contextmanager
def as_pipe(blocks: Iterable[bytes]) -> Iterator[str]:
    """Give blocks a path that DuckDB can read. It never sees a user's path, which it would take for a glob or a URL."""
    reading, writing = os.pipe()

    def feed() -> None:
        with suppress(BrokenPipeError), open(writing, "wb") as pipe:
            pipe.writelines(blocks)

    with ThreadPoolExecutor(1) as thread:
        fed = thread.submit(feed)
        try:
            yield f"/dev/fd/{reading}"
        finally:
            os.close(reading)
            fed.result()  # a stream that broke off is the cause of whatever DuckDB then made of it


def _to_line_end(raw: BufferedReader) -> int:
    """Return how much to read. A chunk that ends with a line needs no copying to become a block."""
    return BLOCK + (os.pread(raw.fileno(), 4096, raw.tell() + BLOCK).find(b"\n") + 1 if raw.seekable() else 0)


def _unpacked(raw: BufferedReader, codec: str) -> Any:
    return lzma.LZMAFile(raw) if codec == "xz" else pyarrow.CompressedInputStream(raw, codec)


def _as_text(block: bytes) -> bytes:
    if not block.isascii():
        try:
            block.decode()
        except UnicodeDecodeError:
            raise Failure("it is not UTF-8 text; save it as UTF-8") from None
    return block.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in block else block
