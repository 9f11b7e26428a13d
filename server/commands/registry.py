"""How a command is declared. A handler's docstring is its summary, and its flags are spelled as Redis's."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from protocol.values import Status, Value
from server.catalogue.command import Command
from server.requests.client import Client

Handler = TypeVar("Handler", bound=Callable[..., Value])

COMMANDS: dict[str, Command] = {}


def command(
    syntax: str, flags: str = "", *, arity: int | None = None, in_kernel: bool = False, never_queued: bool = False
) -> Callable[[Handler], Handler]:
    """Declare a command, or a subcommand such as CONFIG GET.

    An ordinary handler takes the client and the arguments as bytes, and returns the reply or raises a ReplyError.
    One `in_kernel` takes only the client, reads the arguments where they lie, and writes its own reply.
    Either kind must record any change that it makes, with the client's `record` methods.
    """

    def declare(handler: Handler) -> Handler:
        declared = Command(
            syntax,
            handler,
            summary=(handler.__doc__ or "").partition("\n")[0],
            flags=flags,
            arity=arity,
            in_kernel=in_kernel,
            never_queued=never_queued,
        )
        container, _, name = declared.name.rpartition("|")
        if container:
            _container(container).subcommands[name.encode()] = declared
        else:
            COMMANDS[name] = declared
        return handler

    return declare


def every_command() -> Iterator[Command]:
    for declared in COMMANDS.values():
        yield declared
        yield from declared.subcommands.values()


def _container(name: str) -> Command:
    """Return the command that holds subcommands, making it and its HELP when the first is declared."""
    if name not in COMMANDS:
        summary = f"A container for the {name.upper()} commands."
        COMMANDS[name] = Command(f"{name.upper()} subcommand", None, summary=summary, arity=-2)
    container = COMMANDS[name]

    def show_help(client: Client) -> Value:
        lines = [f"{name.upper()} <subcommand> [<arg> [value] [opt] ...]. Subcommands are:"]
        for _, subcommand in sorted(container.subcommands.items()):
            lines += [subcommand.syntax.partition(" ")[2], f"    {subcommand.summary}"]
        return [Status(line) for line in lines]

    if b"help" not in container.subcommands:
        container.subcommands[b"help"] = Command(
            f"{name.upper()} HELP", show_help, summary="List the subcommands.", flags="loading stale"
        )
    return container
