"""The record of one command, from which dispatch, COMMAND and the help texts all work."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from typing import Any

from protocol import integers
from server.catalogue.redis_commands import GROUP_OF


class Command:
    """The name, the arity and the key positions all follow from the syntax, which is written as in Redis's manual.

    Leading words in capitals name the command, square brackets mark what is optional, and a word that ends in "key"
    is a key. After "numkeys" come as many keys as it says.
    """

    def __init__(
        self,
        syntax: str,
        handler: Any,
        *,
        summary: str,
        flags: str = "",
        arity: int | None = None,
        in_kernel: bool = False,
        never_queued: bool = False,
    ) -> None:
        required = syntax.partition("[")[0].split()
        self.name = "|".join(itertools.takewhile(re.compile("[A-Z._-]+").fullmatch, required[:2])).lower()
        self.name_words = 1 + self.name.count("|")
        self.spelling = self.name.encode()
        self.syntax, self.handler, self.summary = syntax, handler, summary
        self.group = GROUP_OF.get(self.name.partition("|")[0], "hyperloglog")  # all that Redis lacks is about sketches
        # Counting the name itself. A negative arity is a minimum.
        self.arity = arity or (-len(required) if "[" in syntax else len(required))
        fixed, counted, _ = syntax.partition(" numkeys ")
        self.key_positions = _key_positions(fixed)
        self.key_count_at = len(fixed.split()) if counted else 0
        self.flags = tuple(flags.split()) + (("movablekeys",) if counted and "movablekeys" not in flags else ())
        self.subcommands: dict[bytes, Command] = {}
        self.in_kernel = in_kernel
        self.writes = "write" in self.flags
        self.grows = "denyoom" in self.flags
        self.slow_with_many_keys = self.key_positions[1] < 0 and "fast" not in self.flags
        self.never_queued = never_queued
        self.not_in_transactions = "no_multi" in self.flags
        self.reset_stats()

    def keys(self, request: Sequence[bytes]) -> list[bytes]:
        """Return the keys in a request of the right arity, or none if it miscounts them."""
        first, last, step = self.key_positions
        keys = list(request[first : last + 1 or None : step]) if first else []
        if self.key_count_at:
            number, rest = integers.parse(request[self.key_count_at]), list(request[self.key_count_at + 1 :])
            return keys + rest[:number] if number is not None and 0 < number <= len(rest) else []
        return keys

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
