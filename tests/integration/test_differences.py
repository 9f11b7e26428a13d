"""Where we differ from Redis on purpose, shown beside what Redis does."""

import pytest

from tests.support.sketches import MAX_RANK, REGISTERS, dense, registers, sparse, visitors

RANK_31 = bytes.fromhex("1fafacea6e17d6c7")
RANK_32 = bytes.fromhex("8412c4009688cd81")


def values(replies):
    return tuple(reply.value for reply in replies)


def test_a_register_of_32_promotes(both):
    both("PFADD", "key", RANK_31)
    assert both("PFDEBUG", "ENCODING", "key") == "sparse"
    both("PFADD", "key", RANK_32)
    assert values(both.ask("PFDEBUG", "ENCODING", "key")) == ("dense", "sparse")
    ours, theirs = values(both.ask("GET", "key"))
    assert registers(ours) == registers(theirs)
    both("SET", "key", theirs)
    assert both("PFCOUNT", "key") == 1


def test_object_encoding_names_the_encoding(both):
    both("PFADD", "small", "a")
    both("PFADD", "large", *visitors(0, 2000))
    assert values(both.ask("OBJECT", "ENCODING", "small")) == (b"hll-sparse", b"raw")
    assert values(both.ask("OBJECT", "ENCODING", "large")) == (b"hll-dense", b"raw")


@pytest.mark.parametrize("empty", [sparse(b"\x7f\xff", cache=42), dense([0] * REGISTERS, cache=42)], ids=len)
def test_a_forged_cached_count_is_not_believed(both, empty):
    both("SET", "key", empty)
    assert values(both.ask("PFCOUNT", "key")) == (0, 42)


@pytest.mark.parametrize("rank", [MAX_RANK - 1, MAX_RANK])
def test_a_huge_estimate_saturates(client, rank):
    client("SET", "key", dense([rank] * REGISTERS))
    for command in ["PFCOUNT key", "PFCOUNT key", "PFCOUNT key key"]:
        assert client(*command.split()) == 2**63 - 1


def test_a_count_does_not_trip_watch(both):
    both("PFADD", "key", "a")
    both("WATCH", "key")
    both("PFCOUNT", "key")
    both("MULTI")
    assert values(both.ask("EXEC")) == ([], None)
