"""The configuration file, in the format of redis.conf: reading it, and bringing it up to date."""

import codecs
import glob
import os
import shutil
from pathlib import Path

from protocol.values import to_bytes, to_text
from server.config import directives
from server.config.directives import ConfigError
from server.config.kinds import join, split
from server.config.settings import TABLE, Settings, canonical
from server.storage import files


def read(path: Path, settings: Settings, including: tuple[Path, ...] = ()) -> None:
    if path.resolve() in including:
        raise ConfigError(f"{path} includes itself")
    for number, line in enumerate(_lines(path), 1):
        place = f"{path}, line {number}"
        try:
            if words := _words(line):
                name, *values = words
                place += f": {join(name)}"
                if name.lower() != "include":
                    directives.apply(settings, name, values)
                    continue
                for included in _included(values):
                    read(Path(included), settings, (*including, path.resolve()))
        except ValueError as reason:
            raise ConfigError(f"{place}: {reason}") from None


def rewrite(path: Path, settings: Settings) -> None:
    """Change the lines of the settings that the file would not restore. Included files are left as they are."""
    on_file = Settings()
    read(path, on_file)
    lines = _lines(path)
    names = [canonical("".join(_words(line)[:1])) for line in lines]
    last_include = max((at for at, name in enumerate(names) if name == "include"), default=-1)
    stale = [name for name in TABLE if _is_stale(name, settings, on_file)]
    missing = {name: _directives(settings, name, after_include=last_include >= 0) for name in stale}
    rewritten = []
    for at, (name, line) in enumerate(zip(names, lines, strict=True)):
        if name == "user" and "requirepass" in stale:
            continue  # it repeats the old password
        if name not in stale:
            rewritten.append(line)
        elif at > last_include:  # any earlier, an included file could override it
            rewritten += missing.pop(name, [])
    rewritten += [line for remaining in missing.values() for line in remaining]
    _replace(path.resolve(), to_bytes("".join(f"{line}\n" for line in rewritten)))


def _is_stale(name: str, settings: Settings, on_file: Settings) -> bool:
    if (variable := TABLE[name].variable) and os.environ.get(variable) == settings.show(name):
        return False  # a secret stays in the environment
    differs = settings.show(name) != on_file.show(name)
    if name == "save":  # its default follows from `appendonly`, so what counts is whether it was given
        return name in settings.given and (differs or name not in on_file.given)
    return differs


def _lines(path: Path) -> list[str]:
    try:
        contents = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in contents:
        raise ConfigError(f"{path} holds zero bytes; save it as UTF-8 text")
    return [to_text(line) for line in contents.splitlines()]


def _words(line: str) -> list[str]:
    return [] if line.lstrip().startswith("#") else split(line)


def _included(words: list[str]) -> list[str]:
    """A pattern may match nothing, but a plain name must exist."""
    if len(words) != 1:
        raise ValueError("expected PATH")
    return words if glob.escape(words[0]) == words[0] else sorted(glob.glob(words[0]))


def _directives(settings: Settings, name: str, *, after_include: bool) -> list[str]:
    kind, text = TABLE[name].kind, settings.show(name)
    words = split(text) if kind.several_words else []
    if kind.partial:  # Redis takes one part to a line
        width = len(kind.metavar.split())
        return [join(name, *words[at : at + width]) for at in range(0, len(words), width)]
    line = join(name, *words) if len(words) > 1 else join(name, text)
    return [join(name, ""), line] if kind.combine and text and after_include else [line]


def _replace(path: Path, contents: bytes) -> None:
    draft = files.draft_of(path)
    draft.touch(0o600)  # it may hold a password
    files.create(draft, [contents])
    shutil.copymode(path, draft)
    files.publish(draft, path)
