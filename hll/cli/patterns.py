"""Which keys a pattern stands for: a key's name, a glob, or a template with a time in it and a range of days."""

import re
import time
from collections.abc import Iterable
from typing import NamedTuple

from hll.cli.errors import Failure
from hll.cli.store import Store
from hll.cli.templates import Template
from hll.cli.times import Span

MOST_STEPS = 1_000_000
TIME_FIELD = re.compile(r"\{[^{}]*:[^{}]*%[^{}]*\}")
GLOB_PART = re.compile(r"\\(.)|\[(\^?)((?:\\.|[^\]\\])+)\]|(\*+|\?)|(.)", re.DOTALL)

Period = tuple[str, ...]  # what the time fields print


class Choice(NamedTuple):
    """The keys that one period, or a pattern without a time, stands for."""

    name: str
    keys: list[str]
    exact: bool  # the key is spelled out, and may not exist


def has_time(pattern: str) -> bool:
    return bool(TIME_FIELD.search(pattern))


def choose(store: Store, pattern: str, span: Span | None) -> list[Choice]:
    if not has_time(pattern):
        # With no field to tell it from, a hash tag may have single braces.
        template, periods = Template((pattern.replace("{{", "{").replace("}}", "}"),), ()), [Period()]
    elif span is None:
        raise Failure(f"'{pattern}' has a time in it, so it needs --last or --from")
    else:
        template = Template.parse(pattern)
        periods = _periods(template, span)

    if all(field.format for field in template.fields) and not any(map(_has_wildcard, template.texts)):
        literal = template._replace(texts=tuple(map(_unescape, template.texts)))
        return [Choice(key, [key], exact=True) for key in map(literal.render, periods)]

    choices = {period: Choice(_name(template, period), [], exact=False) for period in periods}
    matcher = _matcher(template, periods)
    for key in sorted(store.scan(template.render(["*"] * len(template.fields)))):
        if (match := matcher.fullmatch(key)) and match.groups() in choices:
            choices[match.groups()].keys.append(key)
    return list(choices.values())


def _periods(template: Template, span: Span) -> list[Period]:
    fields = [field for field in template.fields if field.format]

    def period(second: int) -> Period:
        return tuple(field.label(second, span.zone) for field in fields)

    seconds = range(span.start, span.stop, min(field.step(span.zone) for field in fields))
    if len(seconds) > MOST_STEPS:
        raise Failure("this range is too long for keys of so short a period")
    periods = dict.fromkeys(map(period, seconds))
    for outside in (span.start - 1, span.stop):
        if outside <= time.time() and period(outside) in periods:
            raise Failure(f"'{_name(template, period(outside))}' also holds times outside this range; widen the range")
    return list(periods)


def _name(template: Template, period: Period) -> str:
    labels = iter(period)
    return template.render([next(labels) if field.format else "*" for field in template.fields])


def _matcher(template: Template, periods: list[Period]) -> re.Pattern[str]:
    """Match what a single SCAN found, and capture the labels of the times."""
    labels = (f"({_any_of(column)})" for column in zip(*periods, strict=True))
    # A field's value never starts with a brace: a hash tag that was taken for a field must not match all other tags.
    fields = [next(labels) if field.format else r"(?!\{).*" for field in template.fields]
    return re.compile(template._replace(texts=tuple(map(_glob_to_regex, template.texts))).render(fields), re.DOTALL)


def _any_of(labels: Iterable[str]) -> str:
    return "|".join(map(re.escape, set(labels)))


def _glob_to_regex(glob: str) -> str:
    def member(part: re.Match[str]) -> str:
        return "-".join(map(re.escape, sorted(filter(None, part.groups()))))

    def translate(part: re.Match[str]) -> str:
        escaped, negation, members, wildcard, plain = part.groups()
        if members:
            return "[" + negation + re.sub(r"(?s)\\(.)|(.)(?:-(.))?", member, members) + "]"
        return ("." if wildcard == "?" else ".*") if wildcard else re.escape(escaped or plain)

    return GLOB_PART.sub(translate, glob)


def _has_wildcard(glob: str) -> bool:
    return any(part[3] or part[4] for part in GLOB_PART.finditer(glob))


def _unescape(glob: str) -> str:
    return re.sub(r"(?s)\\(.)", r"\1", glob)
