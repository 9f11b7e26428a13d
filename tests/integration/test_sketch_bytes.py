"""Sketches as bytes: travelling to and from real Redis, and arriving damaged."""

import random

import pytest

from tests.support.sketches import (
    CORRUPT,
    DENSE_BYTES,
    MAX_RANK,
    NOT_A_SKETCH,
    REGISTERS,
    dense,
    fault,
    header,
    sparse,
    visitors,
)

ALL_ZERO = b"\x7f\xff"  # one run of 16,384 empty registers

DAMAGED = {
    "empty": (b"", NOT_A_SKETCH),
    "short header": (header(1)[:15], NOT_A_SKETCH),
    "wrong magic": (b"HYLX" + sparse(ALL_ZERO)[4:], NOT_A_SKETCH),
    "unknown encoding": (header(2) + ALL_ZERO, NOT_A_SKETCH),
    "Redis's internal raw encoding": (header(255) + bytes(REGISTERS), NOT_A_SKETCH),
    "short dense": (dense([0] * REGISTERS)[:-1], NOT_A_SKETCH),
    "long dense": (dense([0] * REGISTERS) + b"\0", NOT_A_SKETCH),
    "no runs": (sparse(b""), CORRUPT),
    "one register short": (sparse(b"\x7f\xfe"), CORRUPT),
    "one zero too many": (sparse(ALL_ZERO + b"\x00"), CORRUPT),
    "values across the end": (sparse(b"\x7f\xfd\x83"), CORRUPT),
    "half an opcode": (sparse(b"\x00\x7f"), CORRUPT),
    "runs that wrap a 32-bit index": (sparse(ALL_ZERO * (2**18 + 1)), CORRUPT),
    "runs that turn the index negative": (sparse(ALL_ZERO * 2**17 + b"\xff"), CORRUPT),
    "bad runs behind a fresh cache": (sparse(b"\x7f\xfe", cache=5), CORRUPT),
    "first register too high": (dense([MAX_RANK + 1] + [0] * (REGISTERS - 1)), CORRUPT),
    "last register too high": (dense([0] * (REGISTERS - 1) + [63]), CORRUPT),
}


@pytest.mark.parametrize("size", [0, 1, 100, 1600, 1700, 50_000])
@pytest.mark.parametrize("direction", ["to Redis", "from Redis"])
def test_a_sketch_travels_and_goes_on_counting(server, peer, direction, size):
    source, target = server.connect(), peer.connect()
    if direction == "from Redis":
        source, target = target, source
    source("PFADD", "key", *visitors(0, size))
    target("SET", "key", source("GET", "key"))
    follow_up = [
        ("GET", "key"),
        ("PFCOUNT", "key"),
        ("PFADD", "key", *visitors(0, size)),
        ("PFADD", "key", *visitors(size, size + 200)),
        ("GET", "key"),
        ("PFCOUNT", "key"),
        ("GET", "key"),
    ]
    assert target.pipeline(follow_up) == source.pipeline(follow_up)


@pytest.mark.parametrize("sizes", [(10, 20, 30), (500, 500, 500), (900, 900, 900), (5, 5000), (3000,) * 9])
def test_redis_reads_our_unions(server, peer, sizes):
    ours, redis = server.connect(), peer.connect()
    days = [f"day:{number}" for number in range(len(sizes))]
    for client in (ours, redis):
        for number, size in enumerate(sizes):
            client("PFADD", days[number], *visitors(number * 400, number * 400 + size))
        client("PFMERGE", "week", *days)
    redis("SET", "ours", ours("GET", "week"))
    assert redis("PFCOUNT", "ours") == redis("PFCOUNT", "week") == ours("PFCOUNT", "week") == ours("PFCOUNT", *days)
    assert redis("PFDEBUG", "GETREG", "ours") == redis("PFDEBUG", "GETREG", "week")


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_sketch_is_refused_and_nothing_changes(client, name):
    damaged, error = DAMAGED[name]
    client("SET", "bad", damaged)
    client("PFADD", "good", "a")
    good = client("GET", "good")
    for command in [
        "PFADD bad a",
        "PFCOUNT bad",
        "PFCOUNT good bad",
        "PFMERGE bad good",
        "PFMERGE good bad",
        "PFMERGE new good bad",
        "PFDEBUG GETREG bad",
        "PFDEBUG TODENSE bad",
    ]:
        assert client(*command.split()) == error, command
    assert client.pipeline([("GET", "bad"), ("GET", "good"), ("GET", "new")]) == [damaged, good, None]


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_sketch_is_refused_wherever_it_goes(client, name):
    damaged, error = DAMAGED[name]
    client("SET", "bad", damaged)
    for target in ("copied", "renamed", "overwritten"):  # sound, checked and, for the dense, of the same size
        client("SET", target, dense([1] * REGISTERS))
        client("PFADD", target, "a")
    client.pipeline(
        [("COPY", "bad", "copied", "REPLACE"), ("RENAME", "bad", "renamed"), ("SET", "overwritten", damaged)]
    )
    assert client.pipeline([("PFCOUNT", key) for key in ("copied", "renamed", "overwritten")]) == [error] * 3


@pytest.mark.parametrize(
    ("size", "edit", "error"),
    [
        (10, ("APPEND", "key", "x"), CORRUPT),
        (10, ("SETRANGE", "key", 16, ALL_ZERO), CORRUPT),
        (10, ("SETRANGE", "key", 4, b"\0"), NOT_A_SKETCH),
        (5000, ("APPEND", "key", "x"), NOT_A_SKETCH),
        (5000, ("SETRANGE", "key", DENSE_BYTES - 1, b"\xff"), CORRUPT),
        (5000, ("SETRANGE", "key", 4, b"\1"), CORRUPT),
    ],
)
def test_a_sketch_is_checked_again_after_an_edit(client, size, edit, error):
    client("PFADD", "key", *visitors(0, size))
    client("PFCOUNT", "key")
    client(*edit)
    assert client("PFCOUNT", "key") == client("PFADD", "key", "a") == error


@pytest.mark.parametrize("size", [3, 1200, 5000])
def test_randomly_edited_sketches_are_refused_or_counted_as_redis_counts_them(client, peer, size):
    redis, rng = peer.connect(), random.Random(size)
    redis("PFADD", "key", *visitors(0, size))
    original, outcomes = redis("GET", "key"), set()
    for _ in range(300):
        edited = bytearray(original)
        position = rng.choice([rng.randrange(8), *rng.choices(range(16, len(edited)), k=5)])
        flipped = bytes([edited[position] ^ 1 << rng.randrange(8)])
        edited[position : position + 1] = rng.choice([flipped, flipped, b"", rng.randbytes(2)])
        commands = [("SET", "key", bytes(edited)), ("PFCOUNT", "key", "key"), ("PFADD", "key", *visitors(-50, 0))]
        if error := fault(bytes(edited)):
            outcomes.add("refused")
            assert client.pipeline(commands) == ["OK", error, error]
        else:
            outcomes.add("counted")
            commands += [("PFCOUNT", "key"), ("GET", "key")]
            assert client.pipeline(commands) == redis.pipeline(commands)
    assert outcomes == {"refused", "counted"}
