"""Redis's snapshot format, for string keys.

    | REDIS0009 | notes | for each database: its number, then its keys | EOF | CRC-64 |

A key is an optional deadline, a type (0 for a string), a name and a value. DUMP's payload is one value in the same
encoding. We write version 9, which every current Redis and Valkey reads, and compress nothing.
"""

from server.storage.rdb.payload import dump, restore, serialized_length
from server.storage.rdb.snapshot import OUR_NOTE, Notes, is_snapshot, load, load_in_steps, read_notes, save

__all__ = [
    "OUR_NOTE",
    "Notes",
    "dump",
    "is_snapshot",
    "load",
    "load_in_steps",
    "read_notes",
    "restore",
    "save",
    "serialized_length",
]
