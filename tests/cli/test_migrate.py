import json

from hll.cli.commands.migrate import Migration
from tests.support.command import answer, run, url
from tests.support.sketches import registers, visitors


def migrating(source, target, *options):
    return "migrate", "--from", url(source), "--to", url(target), *options


def test_sketches_come_out_of_a_redis_that_holds_other_data(peer, either):
    old, new = peer.connect(), either.connect()
    keys = [b"uv:%d" % number for number in range(600)] + [b"\xff\n", b""]
    old.pipeline(("PFADD", key, *visitors(0, 5000 if key == b"uv:0" else len(key))) for key in keys)
    old.pipeline([("SET", "text", "HYLLO"), ("LPUSH", "list", "a"), ("HSET", "hash", "a", 1), ("SET", "moved", 1)])
    old("MOVE", "moved", 3)

    assert answer(*migrating(peer, either, "--match", "uv:1?"))["verified"] == new("DBSIZE") == 10
    result = answer(*migrating(peer, either))
    assert result.items() >= {"verified": 602, "created": 592, "failed": {}, "other_databases": {"db3": 1}}.items()
    assert result["left"] == {"hash": 1, "list": 1, "string": 1}
    assert (old("DBSIZE"), new("DBSIZE")) == (605, 602)
    for key in keys[:20] + keys[-2:]:
        assert registers(new("GET", key)) == registers(old("GET", key))


def test_it_merges_and_never_shortens_a_life(peer, either):
    old, new = peer.connect(), either.connect()
    lives = {  # on the source, on the target, and afterwards; None is no key and -1 no end
        "new": (5000, None, 5000),
        "new for ever": (-1, None, -1),
        "longer": (9000, 5000, 9000),
        "shorter": (5000, 9000, 9000),
        "target for ever": (5000, -1, -1),
        "source for ever": (-1, 5000, -1),
    }
    for key, (*before, _) in lives.items():
        for client, life in zip((old, new), before, strict=True):
            if life is not None:
                client("PFADD", key, "old" if client is old else "new")
                assert life < 0 or client("EXPIRE", key, life)
    answer(*migrating(peer, either))
    for key, (_, there, after) in lives.items():
        assert new("PFCOUNT", key) == (1 if there is None else 2)
        assert 0 <= after - new("TTL", key) <= max(0, after / 10), key


def test_what_cannot_be_copied_is_left_untouched_and_fails_the_run(server, peer):
    old, new = server.connect(), peer.connect()
    old("HLL.RESERVE", "ultra", "KIND", "ultra")
    old.pipeline(("PFADD", key, "a") for key in ("fine", "taken", "damaged"))
    old("APPEND", "damaged", "x")
    new("SET", "taken", "text", "EX", 1000)
    outcome = run(*migrating(server, peer, "--json"))
    assert outcome.status == 1
    assert list(json.loads(outcome.out)["failed"]) == ["damaged", "taken", "ultra"]
    assert sorted(new("KEYS", "*")) == [b"fine", b"taken"]
    assert (new("GET", "taken"), new("TTL", "taken") > 0) == (b"text", True)
    assert "no sketch" in run(*migrating(server, peer, "--match", "typo*")).notes


def test_other_forms_move_between_our_servers(start):
    source, target = start(), start()
    old, new = source.connect(), target.connect()
    for key in ("a", "b"):
        old("HLL.RESERVE", key, "KIND", "ultra", "PRECISION", 16)
        old("PFADD", key, *visitors(0, 1000))
    new("PFADD", "b", "another")
    assert answer(*migrating(source, target))["verified"] == 2
    assert new("GET", "a") == old("GET", "a")


def test_verification_notices_a_sketch_that_is_lost(peer, server, monkeypatch):
    peer.connect().pipeline(("PFADD", key, "a") for key in ("evicted", "replaced", "kept"))

    def verify(self, moved, real=Migration._verify):
        server.connect().pipeline([("DEL", "evicted", "replaced"), ("PFADD", "replaced", "b"), ("PFADD", "kept", "b")])
        real(self, moved)

    monkeypatch.setattr(Migration, "_verify", verify)
    assert list(json.loads(run(*migrating(peer, server, "--json")).out)["failed"]) == ["evicted", "replaced"]
