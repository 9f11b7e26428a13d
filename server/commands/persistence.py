"""Saving, rewriting the log, and shutting down."""

import logging

from protocol.values import OK, ReplyError, Status, Value
from server import errors
from server.commands.registry import command
from server.requests.client import Client

log = logging.getLogger(__name__)

ALREADY_SAVING = "ERR Background save already in progress"


@command("SAVE", "admin noscript no_async_loading no_multi")
def save(client: Client) -> Value:
    """Write a snapshot. Every client waits meanwhile, so prefer BGSAVE."""
    storage = client.server.storage
    if storage.saving.started is not None:
        raise ReplyError(ALREADY_SAVING)
    try:
        storage.save()
    except OSError as error:
        log.error("Cannot write %s: %s", storage.saver.path, error.strerror)
        raise ReplyError(f"ERR Cannot write the snapshot: {error.strerror}") from None
    return OK


@command("BGSAVE [SCHEDULE]", "admin noscript no_async_loading")
def bgsave(client: Client, *options: bytes) -> Value:
    """Write a snapshot in the background. LASTSAVE changes when it is done."""
    if [option.upper() for option in options] not in ([], [b"SCHEDULE"]):
        raise ReplyError(errors.SYNTAX)
    storage = client.server.storage
    if storage.saving.started is not None:
        raise ReplyError(ALREADY_SAVING)
    return Status(f"Background saving {'started' if storage.request(storage.saving) else 'scheduled'}")


@command("BGREWRITEAOF", "admin noscript no_async_loading")
def bgrewriteaof(client: Client) -> Value:
    """Replace the log by a snapshot of its result, in the background."""
    storage = client.server.storage
    if storage.recorder is None:
        raise ReplyError("ERR There is no append only file to rewrite: appendonly is off")
    if storage.rewriting.started is not None:
        raise ReplyError("ERR Background append only file rewriting already in progress")
    outcome = "started" if storage.request(storage.rewriting) else "scheduled"
    return Status(f"Background append only file rewriting {outcome}")


@command("LASTSAVE", "loading stale fast")
def lastsave(client: Client) -> Value:
    """Return the Unix time of the last successful snapshot, or of the start."""
    return int(client.server.storage.saver.last_save)


@command("SHUTDOWN [NOSAVE|SAVE] [NOW] [FORCE] [ABORT]", "admin noscript loading stale no_multi allow_busy")
def shutdown(client: Client, *arguments: bytes) -> Value:
    """Sync the log, write a snapshot, wait for replicas unless NOW, and exit. FORCE exits even if saving fails."""
    options = {option.upper() for option in arguments}
    if options - {b"NOSAVE", b"SAVE", b"NOW", b"FORCE", b"ABORT"} or options >= {b"SAVE", b"NOSAVE"}:
        raise ReplyError(errors.SYNTAX)
    if b"ABORT" in options:
        raise ReplyError(errors.SYNTAX if len(options) > 1 else "ERR No shutdown in progress.")
    save = b"SAVE" in options if options & {b"SAVE", b"NOSAVE"} else None
    if not client.server.shut_down(save=save, force=b"FORCE" in options, now=b"NOW" in options):
        raise ReplyError("ERR Errors trying to SHUTDOWN. Check logs.")
    return None  # never sent: this connection has been closed
