"""What a server that is in no cluster tells the clients that ask. Some of them go on only after these very words."""

from protocol.values import ReplyError, Value
from server.client import Client
from server.commands.registry import command

DISABLED = "ERR This instance has cluster support disabled"


@command("READONLY", "loading stale fast")
def readonly(client: Client) -> Value:
    """Allow reads from a cluster's replica. Outside a cluster this is an error."""
    raise ReplyError(DISABLED)


@command("READWRITE", "loading stale fast")
def readwrite(client: Client) -> Value:
    """Undo READONLY. Outside a cluster this is an error."""
    raise ReplyError(DISABLED)
