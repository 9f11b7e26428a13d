"""MULTI, EXEC, DISCARD, WATCH and UNWATCH."""

from protocol.values import OK, Null, ReplyError, Value
from server.commands.registry import command
from server.requests.client import Client, Transaction

FLAGS = "noscript loading stale fast allow_busy"


@command("MULTI", FLAGS, never_queued=True)
def multi(client: Client) -> Value:
    """Start queueing commands for EXEC."""
    if client.transaction is not None:
        raise ReplyError("ERR MULTI calls can not be nested")
    client.transaction = Transaction(client.parser.request_offset)
    return OK


@command("EXEC", "noscript loading stale skip_slowlog", in_kernel=True, never_queued=True)
def execute(client: Client) -> None:
    """Run the queued commands with nothing in between, unless a watched key has changed."""
    transaction, client.transaction = client.transaction, None
    if transaction is None:
        raise ReplyError("ERR EXEC without MULTI")
    unchanged = client.unwatch()
    if transaction.doomed:
        raise ReplyError("EXECABORT Transaction discarded because of previous errors.")
    if unchanged:
        client.server.dispatcher.execute(client, transaction)
    else:
        client.reply.value(Null.ARRAY)


@command("DISCARD", FLAGS, never_queued=True)
def discard(client: Client) -> Value:
    """Drop the queued commands."""
    if client.transaction is None:
        raise ReplyError("ERR DISCARD without MULTI")
    client.transaction = None
    return unwatch(client)


@command("WATCH key [key ...]", FLAGS, never_queued=True)
def watch(client: Client, *keys: bytes) -> Value:
    """Make the next EXEC do nothing if one of these keys changes first."""
    if client.transaction is not None:
        raise ReplyError("ERR WATCH inside MULTI is not allowed")
    for key in keys:
        client.watch(key)
    return OK


@command("UNWATCH", FLAGS)
def unwatch(client: Client) -> Value:
    """Stop watching all keys."""
    client.unwatch()
    return OK
