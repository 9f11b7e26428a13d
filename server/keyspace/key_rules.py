"""How a sketch's form is spelled, in HLL.RESERVE and in the rules that give new keys theirs."""

import operator
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hll import Form, SketchError, forms
from protocol import integers
from protocol.values import ReplyError, to_bytes
from server.config.kinds import Kind, join, split
from server.keyspace import patterns

SYNTAX = "[PRECISION precision|ERROR error] [KIND <HLL|ULTRA>] [HASH <REDIS|PG-TEXT|PG-INTEGER|PG-BIGINT>]"
OPTIONS = ("PRECISION", "ERROR", "KIND", "HASH")


class KeyRule(NamedTuple):
    prefix: bytes  # of every name that matches
    matches: Callable[[bytes], object] | None  # None if the prefix is enough, as it is for `uv:*`
    shape: tuple[int, int, int]
    pattern: str


def parse_form(words: Sequence[str]) -> Form:
    given = dict(zip(map(str.upper, words[::2]), map(str.lower, words[1::2]), strict=False))
    if 2 * len(given) != len(words) or given.keys() - OPTIONS:
        raise SketchError(f"syntax error; the options are {SYNTAX}")
    # What is no number becomes one out of range, for which Form has the message.
    precision = integers.parse(to_bytes(given["PRECISION"])) or 0 if "PRECISION" in given else None
    try:
        error = float(given["ERROR"]) if "ERROR" in given else None
    except ValueError:
        error = 0
    return Form.choose(given.get("KIND", "hll"), precision, error, given.get("HASH", "redis"))


def spell_form(form: Form) -> tuple[str, ...]:
    return "PRECISION", str(form.precision), "KIND", form.kind, "HASH", form.hash


def _parse_rules(text: str) -> tuple[KeyRule, ...]:
    """Read any number of rules. A word that is not an option, or an option's value, starts the next one."""
    words, rules, start = split(text), [], 0
    while start < len(words):
        end = start + 1
        while end < len(words) and words[end].upper() in OPTIONS:
            end += 2
        if end == start + 1:
            raise ValueError(f"the pattern '{words[start]}' needs at least one of {', '.join(OPTIONS)}")
        rules.append(_rule(words[start], parse_form(words[start + 1 : end])))
        start = end
    return tuple(rules)


def _rule(written: str, form: Form) -> KeyRule:
    pattern = to_bytes(written)
    prefix = re.split(rb"[*?[\\]", pattern)[0]
    try:
        return KeyRule(prefix, None if pattern == prefix + b"*" else patterns.matcher(pattern), form.shape, written)
    except ReplyError as error:
        raise ValueError(str(error).removeprefix("ERR ")) from None


def _show_rules(rules: tuple[KeyRule, ...]) -> str:
    return " ".join(join(rule.pattern, *spell_form(forms.of_shape(*rule.shape))) for rule in rules)


KEY_RULES = Kind("PATTERN OPTION ...", _parse_rules, _show_rules, several_words=True, combine=operator.add)
