"""COMMAND: the declarations, as clients read them."""

from protocol.values import Status, Value, to_text
from server.client import Client
from server.command import Command
from server.commands.registry import COMMANDS, command, every_command


@command("COMMAND", "loading stale", arity=-1)
def command_table(client: Client) -> Value:
    """Describe every command."""
    return command_info(client)


@command("COMMAND COUNT", "loading stale")
def command_count(client: Client) -> Value:
    """Return the number of commands."""
    return len(COMMANDS)


@command("COMMAND LIST", "loading stale")
def command_list(client: Client) -> Value:
    """Return the names of all commands."""
    return [declared.name for declared in every_command()]


@command("COMMAND INFO [command-name ...]", "loading stale")
def command_info(client: Client, *names: bytes) -> Value:
    """Return the arity, flags and key positions of commands."""
    return [_info(declared) if declared else None for declared in _named(names)]


@command("COMMAND DOCS [command-name ...]", "loading stale")
def command_docs(client: Client, *names: bytes) -> Value:
    """Return the documentation of commands."""
    return {declared.name: _docs(declared) for declared in _named(names) if declared}


def _named(names: tuple[bytes, ...]) -> list[Command | None]:
    by_name = {declared.name: declared for declared in every_command()}
    return [by_name.get(to_text(name).lower()) for name in names] or list(COMMANDS.values())


def _info(declared: Command) -> Value:
    flags = {Status(flag): None for flag in declared.flags}.keys()  # a set, in order
    subcommands = [_info(subcommand) for subcommand in declared.subcommands.values()]
    return [declared.name, declared.arity, flags, *declared.key_positions, set(), set(), set(), subcommands]


def _docs(declared: Command) -> Value:
    docs: dict[str, Value] = {"summary": declared.summary, "group": declared.group}
    if declared.subcommands:
        docs["subcommands"] = {subcommand.name: _docs(subcommand) for subcommand in declared.subcommands.values()}
    return docs
