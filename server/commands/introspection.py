"""COMMAND, which gives the declarations as clients read them, and TIME."""

import time
from collections.abc import Set

from protocol.values import ReplyError, Status, Value, to_text
from server import errors
from server.catalogue import syntax
from server.catalogue.command import Command
from server.commands.registry import COMMANDS, command, every_command
from server.keyspace import patterns
from server.requests.client import Client


@command("TIME", "loading stale fast")
def server_time(client: Client) -> Value:
    """Return the Unix time, as seconds and microseconds."""
    return [str(part) for part in divmod(time.time_ns() // 1000, 1_000_000)]


@command("COMMAND", "loading stale", arity=-1)
def command_table(client: Client) -> Value:
    """Describe every command."""
    return command_info(client)


@command("COMMAND COUNT", "loading stale")
def command_count(client: Client) -> Value:
    """Return the number of commands."""
    return len(COMMANDS)


@command("COMMAND LIST [FILTERBY <MODULE module-name|ACLCAT category|PATTERN pattern>]", "loading stale")
def command_list(client: Client, *arguments: bytes) -> Value:
    """Return the names of commands. None is in a module or an ACL category."""
    names = [declared.name for declared in every_command()]
    match [argument.lower() for argument in arguments]:
        case []:
            return names
        case [b"filterby", b"pattern", pattern]:
            return [name for name in names if patterns.matcher(pattern)(name.encode())]
        case [b"filterby", b"module" | b"aclcat", _]:
            return []
    raise ReplyError(errors.SYNTAX)


@command("COMMAND INFO [command-name ...]", "loading stale")
def command_info(client: Client, *names: bytes) -> Value:
    """Return the arity, flags and key positions of commands."""
    named = _named(names)
    infos = {declared: _info(declared) for declared in set(named) if declared}
    return [infos[declared] if declared else None for declared in named]


@command("COMMAND DOCS [command-name ...]", "loading stale")
def command_docs(client: Client, *names: bytes) -> Value:
    """Return the documentation of commands."""
    return {declared.name: _docs(declared) for declared in dict.fromkeys(_named(names)) if declared}


@command("COMMAND GETKEYS command [arg ...]", "loading stale")
def command_getkeys(client: Client, *request: bytes) -> Value:
    """Return the keys that a command would use."""
    declared = COMMANDS.get(to_text(request[0]).lower())
    if declared and declared.subcommands and len(request) > 1:
        declared = declared.subcommands.get(request[1].lower())
    if declared is None:
        raise ReplyError("ERR Invalid command specified")
    if not _key_specs(declared):
        raise ReplyError("ERR The command has no key arguments")
    if len(request) != declared.arity and not 0 < -declared.arity <= len(request):
        raise ReplyError("ERR Invalid number of arguments specified for command")
    if keys := declared.keys(request):
        return keys
    raise ReplyError("ERR Invalid arguments specified for command")


def _named(names: tuple[bytes, ...]) -> list[Command | None]:
    by_name = {declared.name: declared for declared in every_command()}
    return [by_name.get(to_text(name).lower()) for name in names] or list(COMMANDS.values())


def _info(declared: Command) -> Value:
    categories = tips = _flags()
    return [
        declared.name,
        declared.arity,
        _flags(*declared.flags),
        *declared.key_positions,
        categories,
        tips,
        _key_specs(declared),
        [_info(subcommand) for subcommand in declared.subcommands.values()],
    ]


def _key_specs(declared: Command) -> list[Value]:
    def spec(start: int, kind: str, **fields: int) -> Value:
        return {
            "flags": _flags("RW" if declared.writes else "RO"),
            "begin_search": {"type": "index", "spec": {"index": start}},
            "find_keys": {"type": kind, "spec": fields},
        }

    first, last, step = declared.key_positions
    specs = [spec(first, "range", lastkey=max(last - first, -1), keystep=step, limit=0)] if first else []
    if declared.key_count_at:
        specs.append(spec(declared.key_count_at, "keynum", keynumidx=0, firstkey=1, keystep=1))
    return specs


def _docs(declared: Command) -> Value:
    docs: dict[str, Value] = {"summary": declared.summary, "group": declared.group}
    if declared.subcommands:
        docs["subcommands"] = {subcommand.name: _docs(subcommand) for subcommand in declared.subcommands.values()}
    elif arguments := syntax.parse(declared.syntax[len(declared.name) :]):
        docs["arguments"] = [_argument_docs(argument) for argument in arguments]
    return docs


def _argument_docs(argument: syntax.Argument) -> Value:
    docs: dict[str, Value] = {"name": argument.name, "type": argument.type}
    if argument.token:
        docs["token"] = argument.token
    flags = {
        "optional": argument.optional,
        "multiple": argument.multiple,
        "multiple_token": argument.multiple and bool(argument.token),
    }
    if any(flags.values()):
        docs["flags"] = _flags(*filter(flags.get, flags))
    if argument.parts:
        docs["arguments"] = [_argument_docs(part) for part in argument.parts]
    return docs


def _flags(*names: str) -> Set[Value]:
    return dict.fromkeys(map(Status, names)).keys()  # a set, in order
