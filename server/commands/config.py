"""CONFIG."""

from typing import Any

from protocol.values import OK, ReplyError, Value, to_text
from server import errors
from server.commands.registry import command, every_command
from server.config import file
from server.config.directives import ConfigError
from server.config.settings import TABLE, canonical
from server.keyspace import patterns
from server.requests.client import Client

FLAGS = "admin noscript loading stale"


@command("CONFIG GET parameter [parameter ...]", FLAGS)
def config_get(client: Client, *wanted: bytes) -> Value:
    """Return the settings whose names match any of the patterns."""
    matchers = [patterns.matcher(pattern.lower()) for pattern in wanted]
    names = [name for name in TABLE if any(matches(name.encode()) for matches in matchers)]
    # A name that is asked for in full comes back as it was spelled.
    spellings = {name: name for name in names} | {
        name.lower(): name for name in map(to_text, wanted) if canonical(name) in TABLE
    }
    return {spelled: client.server.settings.show(canonical(spelled)) for spelled in spellings.values()}


@command("CONFIG SET parameter value [parameter value ...]", FLAGS)
def config_set(client: Client, *pairs: bytes) -> Value:
    """Change settings: all of them, or none."""
    if len(pairs) % 2:
        raise ReplyError(errors.SYNTAX)
    settings = client.server.settings
    before, given = settings.values.copy(), settings.given.copy()
    values: dict[str, Any] = {}
    try:
        for spelled, text in zip(pairs[::2], pairs[1::2], strict=True):
            name = canonical(to_text(spelled))
            if name not in TABLE:
                raise ReplyError(
                    f"ERR Unknown option or number of arguments for CONFIG SET - '{errors.quote(spelled)}'"
                )
            if not TABLE[name].mutable:
                raise ValueError("can't set immutable config")
            if name in values:
                raise ValueError("duplicate parameter")
            values[name] = settings.parse(name, to_text(text))
        settings.given |= values.keys()
        for name, value in values.items():
            settings.change(name, value)
    except ValueError as reason:
        settings.given = given
        for changed in values:
            settings.change(changed, before[changed])
        raise ReplyError(f"ERR CONFIG SET failed (possibly related to argument '{name}') - {reason}") from None
    return OK


@command("CONFIG REWRITE", FLAGS)
def config_rewrite(client: Client) -> Value:
    """Bring the configuration file up to date with the settings, keeping its comments and other lines."""
    if client.server.settings.file is None:
        raise ReplyError("ERR The server is running without a config file")
    try:
        file.rewrite(client.server.settings.file, client.server.settings)
    except (OSError, ConfigError) as error:
        raise ReplyError(f"ERR Rewriting config file: {getattr(error, 'strerror', error)}") from None
    return OK


@command("CONFIG RESETSTAT", FLAGS)
def config_resetstat(client: Client) -> Value:
    """Set INFO's counters back to zero."""
    client.stats.reset()
    client.server.gauges.reset()
    for declared in every_command():
        declared.reset_stats()
    return OK
