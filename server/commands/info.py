"""INFO."""

from protocol.values import Value, Verbatim, to_text
from server.commands.registry import command
from server.monitoring.report import SECTIONS
from server.requests.client import Client

ONLY_ON_REQUEST = {"commandstats"}
ACRONYMS = {"cpu", "hll"}


@command("INFO [section ...]", "loading stale")
def info(client: Client, *sections: bytes) -> Value:
    """Report on the server, with Redis's sections and field names."""
    wanted = {to_text(section).lower() for section in sections} or {"default"}
    if wanted & {"all", "everything"}:
        wanted |= SECTIONS.keys()
    elif "default" in wanted:
        wanted |= SECTIONS.keys() - ONLY_ON_REQUEST
    paragraphs = [
        f"# {name.upper() if name in ACRONYMS else name.capitalize()}\r\n"
        + "".join(f"{field}:{value}\r\n" for field, value in section(client.server).items())
        for name, section in SECTIONS.items()
        if name in wanted
    ]
    return Verbatim("\r\n".join(paragraphs))
