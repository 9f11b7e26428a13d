"""Redis's sketch format, read and written plainly, as an oracle that shares nothing with the product."""

REGISTERS = 16384
HEADER_BYTES = 16
DENSE_BYTES = HEADER_BYTES + REGISTERS * 6 // 8
MAX_RANK = 51
STALE = 1 << 63

NOT_A_SKETCH = "WRONGTYPE Key is not a valid HyperLogLog string value."
CORRUPT = "INVALIDOBJ Corrupted HLL object detected"


def header(encoding: int, cache: int = STALE) -> bytes:
    return b"HYLL" + bytes([encoding, 0, 0, 0]) + cache.to_bytes(8, "little")


def sparse(opcodes: bytes, cache: int = STALE) -> bytes:
    return header(1, cache) + opcodes


def dense(values: list[int], cache: int = STALE) -> bytes:
    groups = zip(*[iter(values)] * 4, strict=True)
    return header(0, cache) + b"".join((a | b << 6 | c << 12 | d << 18).to_bytes(3, "little") for a, b, c, d in groups)


def registers(sketch: bytes) -> list[int]:
    """The registers of a sketch. Bad bytes raise a ValueError with the text of the reply that they deserve."""
    kind, body = sketch[:5], sketch[HEADER_BYTES:]
    if kind == b"HYLL\0" and len(sketch) == DENSE_BYTES:
        groups = (int.from_bytes(body[i : i + 3], "little") for i in range(0, len(body), 3))
        values = [group >> shift & 63 for group in groups for shift in (0, 6, 12, 18)]
    elif kind == b"HYLL\1" and len(sketch) >= HEADER_BYTES:
        values = _expand_runs(body)
    else:
        raise ValueError(NOT_A_SKETCH)
    if len(values) != REGISTERS or max(values) > MAX_RANK:
        raise ValueError(CORRUPT)
    return values


def fault(sketch: bytes) -> str | None:
    try:
        registers(sketch)
    except ValueError as error:
        return str(error)
    return None


def _expand_runs(body: bytes) -> list[int]:
    values: list[int] = []
    opcodes = iter(body)
    for opcode in opcodes:
        if opcode & 0x80:
            values += [(opcode >> 2 & 31) + 1] * ((opcode & 3) + 1)
        elif not opcode & 0x40:
            values += [0] * (opcode + 1)
        elif (low := next(opcodes, None)) is not None:
            values += [0] * (((opcode & 63) << 8 | low) + 1)
        else:
            raise ValueError(CORRUPT)
        if len(values) > REGISTERS:
            break
    return values


def visitors(start: int, stop: int) -> list[bytes]:
    return [b"user:%d" % number for number in range(start, stop)]
