"""The one table of settings, from which the command line and CONFIG both work."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from protocol import integers
from protocol.values import to_bytes

T = TypeVar("T")


@dataclass(frozen=True)
class Kind(Generic[T]):
    """How a setting is written. `parse` raises ValueError with the reason, in Redis's words."""

    metavar: str
    parse: Callable[[str], T]
    show: Callable[[T], str] = str


def _within(number: int, lowest: int, highest: int) -> int:
    if not lowest <= number <= highest:
        raise ValueError(f"argument must be between {lowest} and {highest} inclusive")
    return number


def integer(lowest: int, highest: int) -> Kind[int]:
    def parse(text: str) -> int:
        number = integers.parse(to_bytes(text))
        if number is None:
            raise ValueError("argument couldn't be parsed into an integer")
        return _within(number, lowest, highest)

    return Kind("N", parse)


def size(lowest: int = 0, highest: int = 2**63 - 1) -> Kind[int]:
    units = {"": 1, "b": 1, "k": 10**3, "kb": 2**10, "m": 10**6, "mb": 2**20, "g": 10**9, "gb": 2**30}

    def parse(text: str) -> int:
        written = re.fullmatch(r"([0-9]{1,30})([kmg]?b?)", text.lower())
        if not written:
            raise ValueError("argument must be a memory value")
        return _within(int(written[1]) * units[written[2]], lowest, highest)

    return Kind("BYTES", parse)


WORDS: Kind[tuple[str, ...]] = Kind("WORD ...", lambda text: tuple(text.split()), " ".join)
FOLDER: Kind[Path] = Kind("PATH", lambda text: Path(text).absolute())


class Setting(Generic[T]):
    """An attribute of Settings. Its name, with hyphens for underscores, is the name that users see."""

    def __init__(self, kind: Kind[T], default: str, summary: str, *, mutable: bool = True) -> None:
        self.kind, self.default, self.summary, self.mutable = kind, default, summary, mutable

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = attribute.replace("_", "-")
        TABLE[self.name] = self

    def __get__(self, settings: "Settings", owner: type) -> T:
        value: T = settings.values[self.name]
        return value


TABLE: dict[str, Setting[Any]] = {}


class Settings:
    port = Setting(integer(1, 65535), "6379", "The TCP port to listen on.", mutable=False)
    bind = Setting(WORDS, "127.0.0.1", "The addresses to listen on.", mutable=False)
    dir = Setting(FOLDER, ".", "The folder for data files. It is created if it is missing.", mutable=False)
    databases = Setting(integer(1, 1024), "16", "How many databases SELECT can choose from.", mutable=False)
    hll_sparse_max_bytes = Setting(size(), "3000", "The size past which a sparse sketch turns dense.")

    def __init__(self, given: dict[str, Any] | None = None) -> None:
        self.values = {name: setting.kind.parse(setting.default) for name, setting in TABLE.items()} | (given or {})
        self._followers: defaultdict[str, list[Callable[[Any], None]]] = defaultdict(list)

    def show(self, name: str) -> str:
        return TABLE[name].kind.show(self.values[name])

    def follow(self, name: str, follower: Callable[[Any], None]) -> None:
        """Call a function with a setting's value, now and whenever it changes. It may refuse with a ValueError."""
        follower(self.values[name])
        self._followers[name].append(follower)

    def change(self, name: str, value: Any) -> None:
        """Give a setting a parsed value. If a follower refuses it, the setting stays as it was."""
        old = self.values[name]
        if value == old:
            return
        self.values[name] = value
        try:
            for follower in self._followers[name]:
                follower(value)
        except ValueError:
            self.values[name] = old
            raise
