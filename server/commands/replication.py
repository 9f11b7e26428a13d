"""The commands of replication: those that people send, and those that replicas do."""

import asyncio
import re
import time

from protocol.values import OK, Null, ReplyError, Status, Value, to_text
from server import errors
from server.commands.arguments import Options, integer
from server.commands.registry import command
from server.config.kinds import HOST
from server.replication.replica import OUR_CAPABILITY
from server.requests.client import Client

SYNC_FLAGS = "admin noscript no_async_loading no_multi"


@command("REPLICAOF host port", "admin noscript stale no_async_loading")
def replicaof(client: Client, host: bytes, port: bytes) -> Value:
    """Follow a primary, whose data replaces this server's. REPLICAOF NO ONE stops following, and keeps the data."""
    server, primary = client.server, None
    if (host.upper(), port.upper()) != (b"NO", b"ONE"):
        if not 0 <= (number := integer(port, "ERR Invalid master port")) <= 65535:
            raise ReplyError("ERR Invalid master port")
        primary = _host(host), number
    if client.journal.in_written_transaction:
        raise ReplyError("ERR the role cannot change in a transaction that has written")
    replication = server.replication
    if primary != server.settings.replicaof:
        server.settings.change("replicaof", primary)
    elif replication.link:
        if replication.link.state != "stopped":
            return Status("OK Already connected to specified master")
        replication.follow(primary)
    if replication.link:
        replication.link.is_ordered = True
    return OK


@command("SLAVEOF host port", "admin noscript stale no_async_loading")
def slaveof(client: Client, host: bytes, port: bytes) -> Value:
    """The older name of REPLICAOF."""
    return replicaof(client, host, port)


@command("ROLE", "noscript loading stale fast")
def role(client: Client) -> Value:
    """Say whether this server is a primary or a replica, and how far along the stream is."""
    replication = client.server.replication
    if link := replication.link:
        state = "connect" if link.state == "stopped" else link.state
        return ["slave", link.host, link.port, state, replication.offset() if state == "connected" else -1]
    online = [replica for replica in replication.replicas if replica.state == "online"]
    described: list[Value] = [[each.host, str(each.port), str(max(each.acknowledged, 0))] for each in online]
    return ["master", replication.offset(), described]


@command("WAIT numreplicas timeout", "blocking")
def wait(client: Client, numreplicas: bytes, timeout: bytes) -> Value:
    """Wait until replicas have all writes so far, and return how many do. The timeout is in milliseconds; 0 is none."""
    replication = client.server.replication
    if replication.link:
        raise ReplyError(
            "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if a replica is "
            "configured to be writable (which is not the default) writes to replicas are just local and are not "
            "propagated."
        )
    wanted, milliseconds = integer(numreplicas), integer(timeout, "ERR timeout is not an integer or out of range")
    if milliseconds < 0:
        raise ReplyError("ERR timeout is negative")
    if milliseconds + client.clock.now >= 2**63:
        raise ReplyError("ERR timeout is out of range")
    # Not just this client's writes: an add that changed nothing relies on the one that made it needless.
    offset = replication.offset()
    reached = replication.waiting.count(offset)
    if reached >= wanted or client.journal.in_transaction:
        return reached
    replication.waiting.block(client, offset, wanted, milliseconds)
    return Null.NO_REPLY


@command("PSYNC replicationid offset", SYNC_FLAGS, arity=-3)
def psync(client: Client, stream_id: bytes, offset: bytes, *unsupported: bytes) -> Value:
    """Sent by a replica, to get the stream from an offset or else a snapshot first."""
    if unsupported:
        raise ReplyError(errors.SYNTAX)
    return _attach(client, (to_text(stream_id), integer(offset) - 1))  # it names the first byte that it lacks


@command("SYNC", SYNC_FLAGS)
def sync(client: Client) -> Value:
    """Sent by `redis-cli --rdb`, to get a snapshot and then the stream."""
    return _attach(client, None)


@command("REPLCONF [option value ...]", "admin noscript loading stale allow_busy")
def replconf(client: Client, *arguments: bytes) -> Value:
    """Sent between a replica and its primary, to describe the replica and to acknowledge the stream."""
    if len(arguments) % 2:
        raise ReplyError(errors.SYNTAX)
    replication, options = client.server.replication, Options(arguments)
    for option in options:
        value = options.value()
        if option == b"GETACK":
            if client.replaying and replication.link:
                asyncio.get_running_loop().call_soon(replication.link.acknowledge)
            return Null.NO_REPLY
        replica = replication.replicas.of(client)
        match option:
            case b"ACK":
                replica.acknowledged = max(replica.acknowledged, integer(value))
                replica.last_heard = time.monotonic()
                replication.waiting.review()
                return Null.NO_REPLY
            case b"LISTENING-PORT":
                replica.port = integer(value)
            case b"IP-ADDRESS":
                replica.host = _host(value)
            case b"CAPA":
                replica.capabilities |= {value.lower()} & {b"psync2", OUR_CAPABILITY}
            case b"SHARD":
                cluster = client.server.cluster
                if not cluster or cluster.place.shard_id != to_text(value):
                    place = cluster.place if cluster else "no cluster"
                    raise ReplyError(f"ERR this primary is not in the replica's shard, but in {place}")
                replica.is_in_shard = True
            case b"RDB-ONLY":
                replica.snapshot_only = bool(integer(value))
            case _:
                raise ReplyError(f"ERR Unrecognized REPLCONF option: {errors.quote(option.lower())}")
    return OK


def _attach(client: Client, position: tuple[str, int] | None) -> Value:
    if client.role != "replica":
        client.server.replication.replicas.attach(client, position)
    return Null.NO_REPLY


def _host(name: bytes) -> str:
    """A host's name ends up in INFO and in the log, where it must not pass for more than a name."""
    if not re.fullmatch(HOST, to_text(name)):
        raise ReplyError("ERR Invalid host name")
    return to_text(name)
