"""While the disk fails, nothing is acknowledged that is not logged."""

import resource
import select
import sys

import pytest

from tests.support.client import encode
from tests.support.data import increment, populate, state, wait_for_background
from tests.support.servers import wait_until

# The server, with an fsync that hangs or fails while a file of that name is in its data folder.
FAULTY_FSYNC = """
import errno, os, pathlib, sys, time
from server.main import main

folder, real_fsync = pathlib.Path(sys.argv[sys.argv.index("--dir") + 1]), os.fsync

def fsync(file):
    while (folder / "hang").exists():
        (folder / "hanging").touch()
        time.sleep(0.01)
    if (folder / "fail").exists():
        raise OSError(errno.EIO, os.strerror(errno.EIO))
    real_fsync(file)

os.fsync = fsync
main()
"""


@pytest.fixture
def start_faulty(start):
    return lambda *options: start(*options, command=[sys.executable, "-c", FAULTY_FSYNC])


def limit_files(server, size=resource.RLIM_INFINITY):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def has_reply(client):
    return bool(select.select([client.socket], [], [], 0)[0])


def test_a_full_disk_holds_the_reply_and_refuses_further_writes(server, client):
    populate(client)
    limit_files(server, increment(server).stat().st_size + 10)
    writer, queuer = server.connect(), server.connect()
    queuer.pipeline([("MULTI",), ("PFADD", "visitors", "alice")])
    writer.send(encode(("PFADD", "visitors", "alice")))
    wait_until(lambda: client.info("persistence")["aof_last_write_status"] == "err")

    assert client("PFADD", "visitors", "alice").startswith("MISCONF")  # though it would raise no register
    assert "MISCONF" in queuer("EXEC")
    assert client("PFCOUNT", "a:small") == 2
    assert not has_reply(writer)

    limit_files(server)
    assert writer.read().value == 1
    assert client("PFADD", "visitors", "bob") == 1
    assert client.info("persistence")["aof_last_write_status"] == "ok"
    expected = state(server)
    server.kill()
    assert state(server.restart()) == expected


def test_a_failed_rewrite_leaves_the_log_whole(server, client):
    populate(client)
    limit_files(server, 5000)
    client("BGREWRITEAOF")
    assert wait_for_background(client)["aof_last_bgrewrite_status"] == "err"
    assert client("PFADD", "later", 1) == 1
    expected = state(server)
    server.kill()
    assert state(server.restart()) == expected
    assert not list(server.directory.rglob("temp-*"))


def test_without_the_log_failing_snapshots_stop_writes_and_the_shutdown(start):
    server = start("--appendonly", "no")
    client = server.connect()
    populate(client)
    limit_files(server, 5000)
    client("BGSAVE")
    assert wait_for_background(client)["rdb_last_bgsave_status"] == "err"
    assert client("PFADD", "later", 1).startswith("MISCONF")
    assert client("SAVE").startswith("ERR")
    assert client("SHUTDOWN") == "ERR Errors trying to SHUTDOWN. Check logs."
    limit_files(server)
    assert client("SAVE") == "OK"
    assert client("PFADD", "later", 1) == 1


def test_always_replies_after_the_fsync_and_serves_reads_meanwhile(start_faulty):
    server = start_faulty("--appendfsync", "always")
    writer, retrier, reader = server.connect(), server.connect(), server.connect()
    (server.directory / "hang").touch()
    writer.send(encode(("PFADD", "visitors", "alice")))
    wait_until((server.directory / "hanging").exists)
    retrier.send(encode(("PFADD", "visitors", "alice")))
    wait_until(lambda: "calls=2," in reader.info("commandstats")["cmdstat_pfadd"])
    assert reader("PFCOUNT", "visitors") == 1
    assert not has_reply(writer)
    assert not has_reply(retrier)
    (server.directory / "hang").unlink()
    assert (writer.read().value, retrier.read().value) == (1, 0)


def test_everysec_syncs_off_the_event_loop(start_faulty):
    server = start_faulty()
    client = server.connect()
    (server.directory / "hang").touch()
    assert client("PFADD", "visitors", "alice") == 1
    wait_until((server.directory / "hanging").exists)
    assert client("PFADD", "visitors", "bob") == 1


def test_after_a_failed_fsync_only_a_rewrite_lets_writes_resume(start_faulty):
    server = start_faulty("--appendfsync", "always")
    writer, client = server.connect(), server.connect()
    (server.directory / "fail").touch()
    writer.send(encode(("PFADD", "visitors", "alice")))
    wait_until(lambda: client.info("persistence")["aof_last_bgrewrite_status"] == "err")
    assert client("PFADD", "visitors", "bob").startswith("MISCONF")
    assert not has_reply(writer)
    (server.directory / "fail").unlink()
    client("BGREWRITEAOF")
    assert writer.read().value == 1
    assert client("PFADD", "visitors", "bob") == 1
    server.kill()
    assert server.restart().connect()("PFCOUNT", "visitors") == 2
