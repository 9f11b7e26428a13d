"""The commands and their options. Each imports its own work when it runs, so that --help waits for none of it."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from hll import Form
from hll.cli import times
from hll.cli.errors import Failure
from hll.cli.output import show
from hll.cli.templates import Field, Template

app = Typer(
    help="Count distinct things in event files, and on any Redis-compatible server.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)

LOCAL_SERVER = "redis://127.0.0.1:6379"

Files = Annotated[
    list[str] | None,
    Argument(metavar="FILE", help="Plain lines, CSV, TSV, JSON Lines or Parquet. None, or -, is standard input."),
]
Column = Annotated[str | None, Option(metavar="NAME", help="The column of identifiers. Plain lines need none.")]
Format = Annotated[
    Literal["lines", "csv", "tsv", "jsonl", "parquet"] | None,
    Option(help="The files' format, where their names or content mislead."),
]
Zone = Annotated[str, Option(metavar="NAME", help="The time zone of days, and of times that name none.")]
TimeFormat = Annotated[
    str | None, Option(metavar="FORMAT", help="How times are written, unless year first: %d/%m/%Y, unix, unix-ms.")
]
Trim = Annotated[bool, Option("--trim", help="Drop white space around identifiers.")]
AllowDecimals = Annotated[bool, Option("--allow-decimals", help="Take CSV cells such as 12.50 as text, not as floats.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Read the files on this Dask scheduler's workers.")]
Url = Annotated[str, Option("--url", envvar="HLL_URL", metavar="URL", help="The server, or any node of a cluster.")]
Json = Annotated[bool, Option("--json", help="Print JSON, for programs.")]
Last = Annotated[str | None, Option(metavar="DURATION", help="The days or hours up to and with this one: 7d, 24h.")]
From = Annotated[str | None, Option("--from", metavar="DAY", help="The first day, such as 2026-03-01.")]
To = Annotated[str | None, Option("--to", metavar="DAY", help="The last day, if not today.")]


@app.command()
def count(
    files: Files = None,
    column: Column = None,
    by: Annotated[
        list[str] | None, Option(metavar="NAME,...", help="Count per group. time:%Y-%m-%d groups a time by day.")
    ] = None,
    exact: Annotated[bool, Option("--exact", help="Show the true count too. This keeps every identifier.")] = False,
    precision: Annotated[int, Option(metavar="4..18", help="Two more halve the error.")] = 14,
    kind: Annotated[Literal["hll", "ultra"], Option(help="Redis's sketch, or the more accurate UltraLogLog.")] = "hll",
    format: Format = None,
    zone: Zone = "UTC",
    time_format: TimeFormat = None,
    trim: Trim = False,
    allow_decimals: AllowDecimals = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Count the distinct identifiers in files, with no server.

    \b
    hll count events.csv --column user --by shop,time:%Y-%m-%d
    cut -d' ' -f1 access.log | hll count
    """
    from hll.cli.commands.count import count
    from hll.cli.files.job import Job

    fields = tuple(Field.parse(field) for names in by or () for field in names.split(","))
    job = Job(column, fields, format, times.zone_named(zone), time_format, trim, allow_decimals, exact)
    show(count(files or ["-"], job, Form(kind, precision), scheduler), json)


@app.command()
def load(
    key: Annotated[str, Option(metavar="TEMPLATE", help="Each row's key. {{ and }} are literal braces.")],
    files: Files = None,
    column: Column = None,
    ttl: Annotated[str | None, Option(metavar="DURATION", help="The life of keys that this creates: 90d.")] = None,
    url: Url = LOCAL_SERVER,
    format: Format = None,
    zone: Zone = "UTC",
    time_format: TimeFormat = None,
    trim: Trim = False,
    allow_decimals: AllowDecimals = False,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Merge the identifiers in files into a server's sketches.

    Loading twice, from several machines at once, or again after an interruption gives the same counts.

    \b
    hll load events.csv --column user --key 'uv:{shop}:{time:%Y%m%d}' --ttl 90d
    """
    from hll.cli.commands.load import load
    from hll.cli.files.job import Job
    from hll.cli.store import Store

    template, life = Template.parse(key), _milliseconds(ttl)
    job = Job(column, template.fields, format, times.zone_named(zone), time_format, trim, allow_decimals)
    show(load(files or ["-"], job, template, Store(url), life, scheduler), json)


@app.command()
def union(
    patterns: Annotated[list[str], Argument(metavar="PATTERN", help="Keys, globs, or templates with a time.")],
    last: Last = None,
    first: From = None,
    final: To = None,
    into: Annotated[str | None, Option(metavar="KEY", help="Replace this key with the union.")] = None,
    ttl: Annotated[str | None, Option(metavar="DURATION", help="The life of the --into key: 2d.")] = None,
    zone: Zone = "UTC",
    url: Url = LOCAL_SERVER,
    json: Json = False,
) -> None:
    """Count, or roll up, the keys that match patterns.

    \b
    hll union 'uv:*:20260301'
    hll union 'uv:berlin:{time:%Y%m%d}' --last 7d --into week:berlin
    """
    from hll.cli.commands.unions import union
    from hll.cli.store import Store

    if ttl is not None and into is None:
        raise Failure("--ttl is the life of the --into key, and there is none")
    span, life = times.span(last, first, final, times.zone_named(zone)), _milliseconds(ttl)
    show(union(Store(url), patterns, span, into, life), json)


@app.command()
def compare(
    a: Annotated[str, Argument(metavar="A", help="A key, a glob, or a template with a time.")],
    b: Annotated[str, Argument(metavar="B", help="Another. It shares A's range, unless it is given its own.")],
    last: Last = None,
    first: From = None,
    final: To = None,
    b_last: Annotated[str | None, Option(metavar="DURATION", help="--last, for B alone.")] = None,
    b_from: Annotated[str | None, Option(metavar="DAY", help="--from, for B alone.")] = None,
    b_to: Annotated[str | None, Option(metavar="DAY", help="--to, for B alone.")] = None,
    zone: Zone = "UTC",
    url: Url = LOCAL_SERVER,
    json: Json = False,
) -> None:
    """Estimate retention and overlap between two groups of keys.

    \b
    hll compare 'uv:*:202603*' 'uv:*:202604*'
    hll compare 'uv:berlin:{time:%Y%m%d}' 'uv:paris:{time:%Y%m%d}' --last 30d
    """
    from hll.cli.commands.unions import compare
    from hll.cli.store import Store

    where = times.zone_named(zone)
    spans = times.span(last, first, final, where), times.span(b_last, b_from, b_to, where)
    show(compare(Store(url), a, b, *spans), json)


@app.command()
def inspect(
    key: Annotated[str, Argument(metavar="KEY", help="A sketch of any kind.")],
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw the registers, as .png, .svg or .pdf.")] = None,
    url: Url = LOCAL_SERVER,
    json: Json = False,
) -> None:
    """Describe a key, and check its registers against theory."""
    from hll.cli.commands.inspect import inspect
    from hll.cli.store import Store

    show(inspect(Store(url), key, plot), json)


@app.command()
def migrate(
    source: Annotated[str, Option("--from", envvar="HLL_FROM", metavar="URL", help="The server to read.")],
    target: Annotated[str, Option("--to", envvar="HLL_TO", metavar="URL", help="The server to merge into.")],
    match: Annotated[str, Option(metavar="GLOB", help="Only these keys.")] = "*",
    json: Json = False,
) -> None:
    """Copy a live server's sketches to another, and verify them.

    The source is only read. Sketches merge into what the target holds, and no key's life there gets shorter, so it is
    safe to migrate again after the writers have moved.
    """
    from hll.cli.commands.migrate import migrate
    from hll.cli.store import Store

    show(migrate(Store(source), Store(target), match), json)


@app.command()
def accuracy(
    out: Annotated[Path, Option(metavar="DIR", help="Where the four pictures go.")] = Path("accuracy"),
    json: Json = False,
) -> None:
    """Measure the sketches' error and memory, and draw them."""
    from hll.cli.commands.accuracy import accuracy

    show(accuracy(out), json)


def _milliseconds(duration: str | None) -> int | None:
    return None if duration is None else 1000 * times.seconds(duration)
