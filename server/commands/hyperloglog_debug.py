"""PFDEBUG and PFSELFTEST."""

import math
import random
from collections.abc import Iterator

from hll import HyperLogLog, Sketch, forms
from protocol.values import OK, ReplyError, Status, Value
from server import errors
from server.commands.registry import command
from server.requests.client import Client

STANDARD_ERROR = 1.04 / math.sqrt(16384)


@command("PFDEBUG subcommand key", "write denyoom admin")
def pfdebug(client: Client, subcommand: bytes, key: bytes) -> Value:
    """Look inside a sketch with GETREG, DECODE or ENCODING, or turn it dense with TODENSE (GETREG does so too)."""
    if (stored := client.database.get(key)) is None:
        raise ReplyError("ERR The specified key does not exist")
    sketch = Sketch.from_bytes(stored)
    was_sparse = sketch.encoding == "sparse"
    match subcommand.upper():
        case b"ENCODING":
            return Status(sketch.encoding)
        case b"DECODE":
            if not was_sparse:
                raise ReplyError("ERR HLL encoding is not sparse")
            return " ".join(_opcodes(stored[16:]))
        case b"TODENSE" if sketch.form != forms.REDIS:
            raise ReplyError("ERR only a sketch of Redis's form has a dense encoding")
        case b"GETREG" | b"TODENSE" as action:
            if was_sparse:
                sketch.make_dense()
                client.database.update(key, sketch.to_bytes())
                client.record(b"PFDEBUG", b"TODENSE", key)
            return list(sketch.registers()) if action == b"GETREG" else was_sparse
    raise ReplyError(f"ERR Unknown PFDEBUG subcommand '{errors.quote(subcommand)}'")


def _opcodes(runs: bytes) -> Iterator[str]:
    """Spell out the opcodes of a sparse sketch that has been validated."""
    remaining = iter(runs)
    for byte in remaining:
        if byte & 0x80:
            yield f"v:{(byte >> 2 & 31) + 1},{(byte & 3) + 1}"
        elif byte & 0x40:
            yield f"Z:{((byte & 63) << 8 | next(remaining)) + 1}"
        else:
            yield f"z:{byte + 1}"


@command("PFSELFTEST", "admin")
def pfselftest(client: Client) -> Value:
    """Check on random elements that the two encodings agree, and that counts are as accurate as they should be."""
    growing, dense = HyperLogLog(sparse_max_bytes=client.database.sparse_max_bytes), HyperLogLog()
    dense.make_dense()
    prefix, added = random.randbytes(8), 0
    for size in (1, 10, 100, 1000, 10_000, 50_000):
        for number in range(added, size):
            element = b"%s%d" % (prefix, number)
            growing.add(element)
            dense.add(element)
        added = size
        reread = HyperLogLog.from_bytes(growing.to_bytes())
        if reread.registers() != dense.registers() or growing.count() != dense.count():
            raise ReplyError("TESTFAILED dense/sparse disagree")
        # Among a few elements, one or two may share a register by chance.
        if abs(dense.count() - size) > 6 * STANDARD_ERROR * size + 2:
            raise ReplyError(f"TESTFAILED Too big error. card:{size} abserr:{abs(dense.count() - size)}")
    return OK
