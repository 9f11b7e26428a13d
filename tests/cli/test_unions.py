from datetime import UTC, datetime

import pytest

from hll.cli import times
from tests.support.command import answer, refusal, run, url
from tests.support.sketches import visitors

BERLIN = "uv:berlin:{time:%Y%m%d}"
MARCH_1_TO_4 = "--from", "2026-03-01", "--to", "2026-03-04"


def fill(server):
    """Each day has 3,000 visitors, of whom 2,000 came the day before. The third is missing."""
    client = server.connect()
    for shop, offset in (("berlin", 0), ("paris", 100_000)):
        for day in (1, 2, 4, 5):
            client("PFADD", f"uv:{shop}:2026030{day}", *visitors(offset + 1000 * day, offset + 1000 * day + 3000))
    return client


def test_a_range_of_days_names_those_that_are_missing(either):
    client = fill(either)
    keys = [f"uv:berlin:2026030{day}" for day in (1, 2, 4)]
    result = answer("union", BERLIN, *MARCH_1_TO_4, "--url", url(either))
    assert (result["count"], result["keys"]) == (client("PFCOUNT", *keys), keys)
    assert result["missing"] == ["uv:berlin:20260303"]
    assert answer("union", BERLIN, "--last", "4d", "--to", "2026-03-04", "--url", url(either)) == result

    for pattern in ("uv:*:{time:%Y%m%d}", "uv:{shop}:{time:%Y}{time:%m%d}"):
        outcome = run("union", pattern, *MARCH_1_TO_4, "--url", url(either))
        assert outcome.notes == "hll: missing: uv:*:20260303\n"
        assert f"{client('PFCOUNT', *keys, *(key.replace('berlin', 'paris') for key in keys)):,}" in outcome.out


def test_globs_match_what_the_server_matches(peer):
    client = peer.connect()
    for key in ("a", "b", "c", "-", "^", "a*", "a[", "a.b", "a\nb", "{t}:a", b"a\xff"):
        client("PFADD", key, key)
    for glob in ("*", "?", "a*", "a\\*", "[ab]", "[^a]", "[c-a]", "[a\\-c]", "a?b", "a\\[", "{t}:*", "{{t}}:a", "a?"):
        expected = client("KEYS", glob.replace("{{t}}", "{t}"))
        assert answer("union", glob, "--url", url(peer))["count"] == len(expected), glob


def test_no_match_is_an_error_and_leaves_the_destination_alone(either):
    client = fill(either)
    client("PFADD", "week", "a")
    client("PFADD", "uv:{rome}:20260301", "a")
    for arguments in (["none*"], ["uv:*", "typo"], [BERLIN, "--last", "7d", "--to", "2025-01-01"]):
        assert "no sketch" in refusal("union", *arguments, "--into", "week", "--url", url(either))
    assert client("PFCOUNT", "week") == 1
    assert answer("union", "uv:{{rome}}:{time:%Y%m%d}", *MARCH_1_TO_4, "--url", url(either))["count"] == 1
    client("DEL", *client("KEYS", "uv:[bp]*"))
    assert "{{tag}}" in refusal("union", "uv:{rome}:{time:%Y%m%d}", *MARCH_1_TO_4, "--url", url(either))


def test_into_replaces_its_key_and_never_reads_it(either):
    client = fill(either)
    days = client("KEYS", "uv:berlin:*")
    client("PFADD", "uv:berlin:all", *visitors(500_000, 510_000))
    command = "union", "uv:berlin:*", "--into", "uv:berlin:all", "--url", url(either)
    assert answer(*command, "--ttl", "2d")["count"] == client("PFCOUNT", "uv:berlin:all") == client("PFCOUNT", *days)
    assert 86400 < client("TTL", "uv:berlin:all") <= 2 * 86400
    answer(*command)
    assert client("TTL", "uv:berlin:all") == -1
    assert "cannot be a source too" in refusal(*command, "uv:berlin:all")


def test_other_data_is_named_and_damage_is_an_error(peer):
    client = fill(peer)
    client("LPUSH", "uv:list", "a")
    client("SET", "uv:text", "a")
    assert answer("union", "uv:*", "--url", url(peer))["not_sketches"] == ["uv:list", "uv:text"]
    assert "'uv:list' is not a sketch" in refusal("union", "uv:*", "uv:list", "--url", url(peer))
    client("APPEND", "uv:paris:20260301", "x")
    assert "'uv:paris:20260301' holds a damaged sketch" in refusal("union", "uv:*", "--url", url(peer))


def test_forms_mix_as_they_do_on_the_server(server, client):
    forms = {"a": ("KIND", "ultra"), "b": ("PRECISION", 16), "c": ("HASH", "pg-text"), "d": ("PRECISION", 10)}
    for number, (key, form) in enumerate(forms.items()):
        client("HLL.RESERVE", key, *form)
        client("PFADD", key, *visitors(1000 * number, 20_000))
    assert answer("union", "[ab]", "--url", url(server))["count"] == client("PFCOUNT", "a", "b")
    for other in "cd":
        assert refusal("union", "a", other, "--url", url(server))[5:] in client("PFCOUNT", "a", other)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([BERLIN], "needs --last or --from"),
        (["uv:*", "--last", "7d"], "needs a pattern with a time"),
        ([BERLIN, "--last", "7"], "not a duration"),
        ([BERLIN, "--last", "999999999w"], "before the year"),
        ([BERLIN, "--from", "01/03/2026"], "not a day"),
        ([BERLIN, "--from", "2026-03-02", "--to", "2026-03-01"], "ends before it starts"),
        ([BERLIN, "--last", "7d", "--from", "2026-03-01"], "either --last or --from"),
        ([BERLIN, "--last", "7d", "--zone", "Berlin"], "not a time zone"),
        (["uv:{time:%Y%m}", "--from", "2024-03-02", "--to", "2024-03-31"], "'uv:202403' also holds times outside"),
        (["uv:*", "--ttl", "1d"], "--into"),
    ],
)
def test_mistakes(peer, arguments, cause):
    assert cause in refusal("union", *arguments, "--url", url(peer))


@pytest.mark.parametrize(
    ("last", "zone", "start", "stop"),
    [
        ("7d", "UTC", "2026-03-23T00:00Z", "2026-03-30T00:00Z"),
        ("2d", "Europe/Berlin", "2026-03-29T00:00+01:00", "2026-03-31T00:00+02:00"),
        ("3h", "Asia/Kolkata", "2026-03-30T02:00+05:30", "2026-03-30T05:00+05:30"),
    ],
)
def test_last_ends_with_the_present_day_or_hour(monkeypatch, last, zone, start, stop):
    class Stopped(datetime):
        @staticmethod
        def now(zone):
            return datetime(2026, 3, 29, 22, 40, 10, tzinfo=UTC).astimezone(zone)

    monkeypatch.setattr(times, "datetime", Stopped)
    span = times.span(last, None, None, times.zone_named(zone))
    assert span[:2] == tuple(datetime.fromisoformat(each).timestamp() for each in (start, stop))


def test_compare(either):
    fill(either)
    second = "--b-from", "2026-03-04", "--b-to", "2026-03-05"
    result = answer("compare", BERLIN, BERLIN, "--last", "2d", "--to", "2026-03-02", *second, "--url", url(either))
    truth = {"only_a": 3000, "only_b": 3000, "intersection": 1000, "union": 7000, "retention": 1 / 4, "jaccard": 1 / 7}
    for name, value in truth.items():
        assert 0.85 * value < result[name]["low"] < value < result[name]["high"] < 1.15 * value, name
    assert answer("compare", "uv:berlin:*", "uv:paris:*", "--url", url(either))["retention"]["low"] == 0
    assert "no sketch" in refusal("compare", "uv:berlin:*", "none", "--url", url(either))
