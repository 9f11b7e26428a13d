"""Error texts that several commands share. They are Redis's, because clients match on them."""

from protocol.values import ReplyError, to_text
from server.catalogue.redis_commands import GROUP_OF, SUBCOMMANDS_OF

SYNTAX = "ERR syntax error"
NOT_AN_INTEGER = "ERR value is not an integer or out of range"
NO_SUCH_KEY = "ERR no such key"
NO_SUCH_DATABASE = "ERR DB index is out of range"
SAME_OBJECT = "ERR source and destination objects are the same"
NOT_A_SKETCH = "WRONGTYPE Key is not a valid HyperLogLog string value."
CORRUPT_SKETCH = "INVALIDOBJ Corrupted HLL object detected"
OUT_OF_MEMORY = "OOM the server could not allocate the memory for this command"
ONLY_IN_REDIS = "(Redis has this command, but hll-server does not)"

LONGEST_QUOTE = 128


def quote(argument: bytes, longest: int = LONGEST_QUOTE) -> str:
    """Return as much of an argument as Redis would show in an error."""
    return to_text(argument[:longest].partition(b"\0")[0])


def wrong_arity(name: str) -> ReplyError:
    return ReplyError(f"ERR wrong number of arguments for '{name}' command")


def invalid_expire_time(name: str) -> ReplyError:
    return ReplyError(f"ERR invalid expire time in '{name}' command")


def unknown_command(name: bytes, *arguments: bytes) -> ReplyError:
    shown = ""
    for argument in arguments:
        if len(shown) >= LONGEST_QUOTE:
            break
        shown += f"'{quote(argument, LONGEST_QUOTE - len(shown))}' "
    note = ONLY_IN_REDIS if to_text(name).lower() in GROUP_OF else ""
    return ReplyError(f"ERR unknown command '{quote(name)}', with args beginning with: {shown}{note}")


def unknown_subcommand(container: str, name: bytes) -> ReplyError:
    note = f" {ONLY_IN_REDIS}" if to_text(name).lower() in SUBCOMMANDS_OF.get(container, ()) else ""
    return ReplyError(f"ERR unknown subcommand '{quote(name)}'. Try {container.upper()} HELP.{note}")
