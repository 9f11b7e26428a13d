"""Reading one file of the log back, through the same dispatch as a client's commands."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from protocol.values import ReplyError
from server.requests.client import Client
from server.storage import rdb
from server.storage.errors import UnreadableError
from server.storage.files import Contents

if TYPE_CHECKING:
    from server.state import Server

CHUNK_BYTES = 1 << 20
NEXT_COMMAND = re.compile(rb"\r\n\*[0-9]+\r\n\$[0-9]+\r\n[A-Za-z.]+\r\n")


def replay(contents: Contents, server: Server, *, base: bool, has_checksum: bool = False) -> int:
    """Apply a file, and return how much of it was whole. The rest is a torn tail, of which nothing was applied."""
    start = rdb.load(contents, server.keyspace.databases) if base and rdb.is_snapshot(contents) else 0
    end = end_of_data(contents, start)
    client = Client(server, replaying=True)
    parser = client.parser
    parser.allow_inline = False
    try:
        for at in range(start, end, CHUNK_BYTES):
            parser.feed(contents[at : min(at + CHUNK_BYTES, end)])
            while not server.dispatcher.run(client, CHUNK_BYTES):
                client.reply.clear()
    except ReplyError as error:
        raise UnreadableError(ascii(str(error))[1:-1], start + parser.request_offset) from None

    whole = start + parser.offset
    # A damaged length swallows the commands after it. A torn value that holds commands looks the same.
    if not has_checksum and NEXT_COMMAND.search(contents, whole, end):
        raise UnreadableError("a command's length runs past the end of the file, over other commands", whole)
    return start + client.transaction.offset if client.transaction else whole


def end_of_data(contents: Contents, start: int = 0) -> int:
    """Leave out trailing zeros. A power failure can leave a file longer than the data that reached it."""
    end = len(contents)
    while end > start and contents[end - 1] == 0:
        at = max(start, end - CHUNK_BYTES)
        end = at + len(contents[at:end].rstrip(b"\0"))
    return end
