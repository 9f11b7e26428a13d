"""Snapshots, and the switches between them and the log."""

import os
import shutil
import time

import pytest

from tests.support.client import encode
from tests.support.data import files, populate, state, wait_for_background
from tests.support.servers import wait_until

ON, OFF = ("--appendonly", "yes"), ("--appendonly", "no")
REDIS_SCHEDULE = b"3600 1 300 100 60 10000"


@pytest.mark.parametrize("command", ["SAVE", "BGSAVE"])
def test_a_snapshot_holds_the_state(start, command):
    server = start(*OFF)
    client = server.connect()
    populate(client)
    assert int(client.info("persistence")["rdb_changes_since_last_save"]) > 0
    assert client(command) in ("OK", "Background saving started")
    info = wait_for_background(client)
    assert (info["rdb_changes_since_last_save"], info["rdb_saves"]) == ("0", "1")
    assert client("LASTSAVE") == int(info["rdb_last_save_time"])
    expected = state(server)
    server.kill()
    assert state(server.restart()) == expected


def test_replies_are_redis_s(both):
    both("CONFIG", "SET", "appendonly", "yes")
    for command in ["SAVE", "BGSAVE", "BGREWRITEAOF", "BGSAVE SCHEDULE", "BGSAVE LATER", "SHUTDOWN ABORT"]:
        wait_for_background(both.ours)
        wait_for_background(both.peer)
        both(*command.split())
    for command in ["SHUTDOWN SAVE NOSAVE", "SHUTDOWN ABORT NOW", "MULTI", "SAVE", "SHUTDOWN", "EXEC"]:
        both(*command.split())
    ours, peer = both.ask("LASTSAVE")
    assert abs(ours.value - peer.value) < 60


def test_the_schedule_takes_snapshots(start):
    server = start(*OFF, "--save", "1 2")
    server.connect().pipeline([("SET", "a", 1), ("SET", "b", 1)])
    wait_until((server.directory / "dump.rdb").exists)


def test_the_default_schedule_follows_the_log(client):
    assert client("CONFIG", "GET", "save")[1] == b""
    client("CONFIG", "SET", "appendonly", "no")
    assert client("CONFIG", "GET", "save")[1] == REDIS_SCHEDULE
    client("CONFIG", "SET", "appendonly", "yes", "save", "")
    client("CONFIG", "SET", "appendonly", "no")
    assert client("CONFIG", "GET", "save")[1] == b""


def test_a_pure_cache_writes_nothing(start):
    server = start(*OFF, "--save", "")
    populate(server.connect())
    assert server.stop() == 0
    assert files(server.directory) == {}


@pytest.mark.parametrize(
    ("options", "command", "saved"),
    [
        (ON, ["SHUTDOWN"], True),
        (OFF, ["SHUTDOWN"], True),
        (OFF, ["SHUTDOWN", "NOSAVE"], False),
        ((*OFF, "--save", ""), ["SHUTDOWN"], False),
        ((*OFF, "--save", ""), ["SHUTDOWN", "SAVE"], True),
    ],
)
def test_shutdown(start, options, command, saved):
    server = start(*options)
    client = server.connect()
    client("PFADD", "visitors", 1)
    client.send(encode(command))
    assert client.read_until_closed() == b""
    assert server.wait() == 0
    assert (server.directory / "dump.rdb").exists() == saved


def test_a_shutdown_during_a_rewrite_loses_nothing(server, client):
    populate(client)
    expected = state(server)
    client("BGREWRITEAOF")
    assert server.stop() == 0
    assert state(server.restart()) == expected


def test_switching_the_log_between_starts_keeps_the_latest_state(server):
    for step, options in enumerate([OFF, ON, OFF, OFF, ON, ON]):
        client = server.connect()
        populate(client, f"step{step}")
        expected = state(server)
        if client.info("persistence")["aof_enabled"] == "1":
            server.kill()
        assert state(server.restart(*options)) == expected


@pytest.mark.parametrize("options", [ON, OFF])
@pytest.mark.parametrize("switches", [["no"], ["no", "yes"], ["no", "yes", "no"]])
def test_switching_the_log_while_running_keeps_the_latest_state(server, client, switches, options):
    for step, switch in enumerate(switches):
        populate(client, f"step{step}")
        client("BGSAVE")
        assert client("CONFIG", "SET", "appendonly", switch) == "OK"
        assert client.info("persistence")["aof_enabled"] == str(int(switch == "yes"))
    if switches[-1] == "yes":
        populate(client, "logged")
    expected = state(server)
    server.kill()
    assert state(server.restart(*options)) == expected


def test_the_log_cannot_be_switched_inside_a_transaction(client):
    replies = client.pipeline([("MULTI",), ("SET", "a", 1), ("CONFIG", "SET", "appendonly", "no"), ("EXEC",)])
    assert "inside a transaction" in replies[-1][1]
    assert client.info("persistence")["aof_enabled"] == "1"


def test_a_log_that_redis_abandoned_does_not_bring_back_its_state(start):
    peer = start(*ON, kind="redis")
    client = peer.connect()
    populate(client, "logged")
    client("CONFIG", "SET", "appendonly", "no")
    populate(client, "saved")
    expected = state(peer)
    peer.stop()
    for path in peer.directory.glob("appendonlydir/*"):
        os.utime(path, (time.time() - 60,) * 2)
    server = start(directory=peer.directory)
    assert state(server) == expected
    assert "The log is older" in server.log


def test_a_snapshot_that_was_copied_in_beside_our_log_is_not_ignored(server, peer, refusal):
    server.stop()
    populate(peer.connect())
    peer.stop()
    shutil.copy(peer.directory / "dump.rdb", server.directory)
    os.utime(server.directory / "dump.rdb", (0, 0))  # so it is not plainly the later
    assert "move the unwanted one away" in refusal(server.directory)


@pytest.mark.parametrize("source", ["the same server", "another server"])
def test_a_backup_of_ours_that_was_copied_in_beside_the_log_is_not_ignored(start, server, refusal, source):
    origin = server if source == "the same server" else start()
    populate(origin.connect())
    origin.connect()("SAVE")
    backup, expected = (origin.directory / "dump.rdb").read_bytes(), state(origin)
    server.connect()("FLUSHALL")
    server.stop()
    (server.directory / "dump.rdb").write_bytes(backup)
    for path in server.directory.glob("appendonlydir/*"):
        os.utime(path, (path.stat().st_mtime - 0.02,) * 2)  # file times are coarse
    os.utime(server.directory / "dump.rdb", (0, 0))
    assert "move the unwanted one away" in refusal(server.directory)
    shutil.rmtree(server.directory / "appendonlydir")
    assert state(server.restart()) == expected


@pytest.mark.parametrize("snapshot", ["Redis's", "SAVE", "BGSAVE"])
def test_touching_a_snapshot_that_the_log_has_overtaken_changes_nothing(start, peer, snapshot):
    populate(peer.connect(), "saved")
    peer.stop()
    server = start(directory=peer.directory)
    client = server.connect()
    if snapshot != "Redis's":
        client(snapshot)
        wait_for_background(client)
    populate(client, "logged")
    expected = state(server)
    server.kill()
    os.utime(server.directory / "dump.rdb", (time.time() + 60,) * 2)  # as chown -R or cp -r would, and more
    assert state(server.restart()) == expected


def test_a_save_does_not_make_a_rewrite_vanish(client):
    client.pipeline([("BGREWRITEAOF",), ("SAVE",)])
    assert wait_for_background(client)["aof_rewrites"] == "1"
