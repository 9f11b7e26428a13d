"""Texts that differ, but that a person would take for the same."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from unicodedata import normalize

from hll.cli.output import some


def plain(text: str) -> str:
    """Return what texts that a person would take for the same have in common."""
    return normalize("NFKC", text).strip().casefold()


def lookalikes(groups: Iterable[Sequence[str]]) -> list[str]:
    """Point out labels that were kept apart, as an application's keys would be, but may be meant as one."""
    spellings = defaultdict(set)
    for at, label in {each for group in groups for each in enumerate(group)}:
        spellings[at, plain(label).rstrip(".")].add(label)
    alike = sorted(" and ".join(map(ascii, sorted(labels))) for labels in spellings.values() if len(labels) > 1)
    return [f"these look alike, but are spelled differently and so counted apart: {some(alike)}"] if alike else []
