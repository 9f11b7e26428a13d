"""The commands and their options. Each imports its own work when it runs, so that --help waits for none of it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from click import Choice, argument, group, option

from hll import Form, forms
from hll.cli import times
from hll.cli.errors import Failure
from hll.cli.files.job import Job
from hll.cli.output import show
from hll.cli.templates import Field, Template

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


json_option = option("--json", is_flag=True, help="Print JSON, for programs.")
url_option = option(
    "--url",
    default="redis://127.0.0.1:6379",
    envvar="HLL_URL",
    show_envvar=True,
    metavar="URL",
    help="The server, or any node of a cluster.",
)
zone_option = option(
    "--zone",
    default="UTC",
    callback=lambda context, parameter, name: times.zone_named(name),
    metavar="NAME",
    help="The time zone of days, and of times that name none.",
)
file_options = together(
    argument("files", nargs=-1, metavar="[FILE]...", callback=lambda context, parameter, files: files or ["-"]),
    option("--column", metavar="NAME", help="The column of identifiers. Plain lines need none."),
    option(
        "--format",
        type=Choice(["lines", "csv", "tsv", "jsonl", "parquet"]),
        help="The files' format, where their names or content mislead.",
    ),
    zone_option,
    option(
        "--time-format", metavar="FORMAT", help="How times are written, unless year first: %d/%m/%Y, unix, unix-ms."
    ),
    option("--trim", is_flag=True, help="Drop white space around identifiers."),
    option("--allow-decimals", is_flag=True, help="Take CSV cells such as 12.50 as text, not as floats."),
    option("--scheduler", metavar="ADDRESS", help="Read the files on this Dask scheduler's workers."),
)
range_options = together(
    option("--last", metavar="DURATION", help="The days or hours up to and with this one: 7d, 24h."),
    option("--from", "first", metavar="DAY", help="The first day, such as 2026-03-01."),
    option("--to", "final", metavar="DAY", help="The last day, if not today."),
    zone_option,
)


@group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110, "show_default": True})
def app() -> None:
    """Count distinct things in event files, and on any Redis-compatible server."""


@app.command()
@option("--by", multiple=True, metavar="NAME,...", help="Count per group. time:%Y-%m-%d groups a time by day.")
@option("--exact", is_flag=True, help="Show the true count too. This keeps every identifier.")
@option("--precision", default=14, metavar="4..18", help="Two more halve the error.")
@option("--kind", type=Choice(forms.KINDS), default="hll", help="Redis's sketch, or the more accurate UltraLogLog.")
@file_options
@json_option
def count(
    files: list[str], by: list[str], precision: int, kind: str, scheduler: str | None, json: bool, **reading: Any
) -> None:
    """Count the distinct identifiers in files, with no server.

    A FILE holds plain lines, CSV, TSV, JSON Lines or Parquet. None, or -, is standard input.

    \b
    hll count events.csv --column user --by shop,time:%Y-%m-%d
    cut -d' ' -f1 access.log | hll count
    """
    from hll.cli.commands.count import count

    fields = tuple(Field.parse(field) for names in by for field in names.split(","))
    show(count(files, Job(fields=fields, **reading), Form(kind, precision), scheduler), json)


@app.command()
@option("--key", required=True, metavar="TEMPLATE", help="Each row's key. {{ and }} are literal braces.")
@option("--ttl", metavar="DURATION", help="The life of keys that this creates: 90d.")
@url_option
@file_options
@json_option
def load(
    files: list[str], key: str, ttl: str | None, url: str, scheduler: str | None, json: bool, **reading: Any
) -> None:
    """Merge the identifiers in files into a server's sketches.

    A FILE is as for `hll count`. Loading twice, from several machines at once, or again after an interruption gives the
    same counts.

    \b
    hll load events.csv --column user --key 'uv:{shop}:{time:%Y%m%d}' --ttl 90d
    """
    from hll.cli.commands.load import load
    from hll.cli.store import Store

    template, life = Template.parse(key), _milliseconds(ttl)
    show(load(files, Job(fields=template.fields, **reading), template, Store(url), life, scheduler), json)


@app.command()
@argument("patterns", nargs=-1, required=True, metavar="PATTERN...")
@range_options
@option("--into", metavar="KEY", help="Replace this key with the union.")
@option("--ttl", metavar="DURATION", help="The life of the --into key: 2d.")
@url_option
@json_option
def union(patterns: list[str], into: str | None, ttl: str | None, url: str, json: bool, **days: Any) -> None:
    """Count, or roll up, the keys that match patterns.

    A PATTERN is a key, a glob, or a template with a time.

    \b
    hll union 'uv:*:20260301'
    hll union 'uv:berlin:{time:%Y%m%d}' --last 7d --into week:berlin
    """
    from hll.cli.commands.unions import union
    from hll.cli.store import Store

    if ttl is not None and into is None:
        raise Failure("--ttl is the life of the --into key, and there is none")
    span, life = times.span(**days), _milliseconds(ttl)
    show(union(Store(url), patterns, span, into, life), json)


@app.command()
@argument("a")
@argument("b")
@range_options
@option("--b-last", metavar="DURATION", help="--last, for B alone.")
@option("--b-from", metavar="DAY", help="--from, for B alone.")
@option("--b-to", metavar="DAY", help="--to, for B alone.")
@url_option
@json_option
def compare(
    a: str, b: str, b_last: str | None, b_from: str | None, b_to: str | None, url: str, json: bool, **days: Any
) -> None:
    """Estimate retention and overlap between two groups of keys.

    A and B are each a key, a glob, or a template with a time. B shares A's range, unless it is given its own.

    \b
    hll compare 'uv:*:202603*' 'uv:*:202604*'
    hll compare 'uv:berlin:{time:%Y%m%d}' 'uv:paris:{time:%Y%m%d}' --last 30d
    """
    from hll.cli.commands.unions import compare
    from hll.cli.store import Store

    spans = times.span(**days), times.span(b_last, b_from, b_to, days["zone"])
    show(compare(Store(url), a, b, *spans), json)


@app.command()
@argument("key")
@option("--plot", type=Path, metavar="FILE", help="Draw the registers, as .png, .svg or .pdf.")
@url_option
@json_option
def inspect(key: str, plot: Path | None, url: str, json: bool) -> None:
    """Describe a key, and check its registers against theory."""
    from hll.cli.commands.inspect import inspect
    from hll.cli.store import Store

    show(inspect(Store(url), key, plot), json)


@app.command()
@option("--from", "source", required=True, envvar="HLL_FROM", show_envvar=True, metavar="URL", help="Read this server.")
@option("--to", "target", required=True, envvar="HLL_TO", show_envvar=True, metavar="URL", help="Merge into this one.")
@option("--match", default="*", metavar="GLOB", help="Only these keys.")
@json_option
def migrate(source: str, target: str, match: str, json: bool) -> None:
    """Copy a live server's sketches to another, and verify them.

    The source is only read. Sketches merge into what the target holds, and no key's life there gets shorter, so it is
    safe to migrate again after the writers have moved.
    """
    from hll.cli.commands.migrate import migrate
    from hll.cli.store import Store

    show(migrate(Store(source), Store(target), match), json)


@app.command()
@option("--out", type=Path, default="accuracy", metavar="DIR", help="Where the four pictures go.")
@json_option
def accuracy(out: Path, json: bool) -> None:
    """Measure the sketches' error and memory, and draw them."""
    from hll.cli.commands.accuracy import accuracy

    show(accuracy(out), json)


def _milliseconds(duration: str | None) -> int | None:
    return None if duration is None else 1000 * times.seconds(duration)
