"""The record of one command, from which dispatch, COMMAND and the help texts all work."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import Any


class Command:
    """The name, the arity and the key positions all follow from the syntax, which is written as in Redis's manual.

    Leading words in capitals name the command, square brackets mark what is optional, and a word that ends in "key"
    is a key.
    """

    def __init__(
        self,
        syntax: str,
        handler: Callable[..., Any] | None,
        *,
        summary: str,
        group: str,
        flags: str = "",
        arity: int | None = None,
        in_kernel: bool = False,
        never_queued: bool = False,
    ) -> None:
        required = syntax.partition("[")[0].split()
        self.name = "|".join(itertools.takewhile(re.compile("[A-Z._-]+").fullmatch, required[:2])).lower()
        self.spelling = self.name.encode()
        self.syntax, self.handler, self.summary, self.group = syntax, handler, summary, group
        self.flags = tuple(flags.split())
        # Counting the name itself. A negative arity is a minimum.
        self.arity = arity or (-len(required) if "[" in syntax else len(required))
        self.key_positions = _key_positions(syntax)
        self.subcommands: dict[bytes, Command] = {}
        self.in_kernel = in_kernel
        self.writes = "write" in self.flags
        self.never_queued = never_queued
        self.reset_stats()

    def reset_stats(self) -> None:
        self.calls = self.nanoseconds = self.rejected = self.failed = 0


def _key_positions(syntax: str) -> tuple[int, int, int]:
    """Return the first key's position, the last one's (-1 for the end), and the step between them."""
    keys = [at for at, word in enumerate(syntax.split()) if word.strip("[]").endswith("key")]
    if not keys:
        return 0, 0, 0
    if repeated := re.search(r"\[(\w*key\b[\w ]*) \.\.\.\]", syntax):
        return keys[0], -1, len(repeated[1].split())
    return keys[0], keys[-1], 1
