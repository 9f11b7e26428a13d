"""The rarer reasons to refuse a request, and what becomes of one that is refused or fails."""

import logging

from hll.errors import CorruptSketchError, NotASketchError, SketchError
from protocol.values import ReplyError
from server import errors
from server.catalogue.command import Command
from server.cluster.router import RoutingError
from server.requests.client import Client

log = logging.getLogger(__name__)

# A web page can make a browser post commands to this port. One of these words then comes before them.
HTTP_WORDS = (b"post", b"host:")

# In RESP2, other commands' replies could not be told from messages.
ALLOWED_TO_SUBSCRIBERS = {"subscribe", "unsubscribe", "ping", "quit", "reset"}


def unknown(client: Client, name: bytes, *arguments: bytes) -> ReplyError:
    if name.lower() in HTTP_WORDS and not client.replaying:
        client.server.connections[client.id].drop("it sent an HTTP request, as a hostile web page would")
    return errors.unknown_command(name, *arguments)


def check_state(client: Client, command: Command) -> None:
    if not client.parser.trusted and "no_auth" not in command.flags:
        raise ReplyError("NOAUTH Authentication required.")
    if client.channels and client.reply.protocol == 2 and command.name not in ALLOWED_TO_SUBSCRIBERS:
        raise ReplyError(
            f"ERR Can't execute '{command.name}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET "
            "are allowed in this context"
        )
    if command.not_in_transactions and client.transaction is not None:
        raise ReplyError("ERR Command not allowed inside a transaction")


def check_memory(client: Client, command: Command) -> None:
    """Evict for a command that may take more memory, or refuse it. A transaction is judged once, as a whole."""
    grows = client.transaction.grows if client.transaction and command.name == "exec" else command.grows
    if grows and not client.server.evictor.make_room():
        raise ReplyError("OOM command not allowed when used memory > 'maxmemory'.")
    if not client.server.headroom.is_left() and grows:
        raise ReplyError(errors.OUT_OF_MEMORY)


def refuse(client: Client, error: ReplyError) -> None:
    """Answer a request that did not run. It dooms the transaction that it was for."""
    if client.command is not None:
        client.command.rejected += 1
        if client.command.name == "exec":
            client.transaction = None
            client.unwatch()
            if not isinstance(error, RoutingError):
                error = ReplyError(f"EXECABORT Transaction discarded because of: {str(error).removeprefix('ERR ')}")
    if client.transaction is not None:
        client.transaction.doomed = True
    fail(client, error)


def fail(client: Client, error: Exception) -> None:
    """Answer with an error. A replay has nobody to answer, so there it is raised."""
    if isinstance(error, NotASketchError):
        error = ReplyError(errors.NOT_A_SKETCH)
    elif isinstance(error, CorruptSketchError):
        error = ReplyError(errors.CORRUPT_SKETCH)
    elif isinstance(error, SketchError):
        error = ReplyError(f"ERR {error}")
    elif isinstance(error, MemoryError):
        error = ReplyError(errors.OUT_OF_MEMORY)
    elif not isinstance(error, ReplyError):
        log.error("A command failed unexpectedly", exc_info=error)
        error = ReplyError("ERR internal error; see the server's log")
    if client.replaying:
        raise error
    client.stats.errors[str(error).partition(" ")[0]] += 1
    client.reply.value(error)
