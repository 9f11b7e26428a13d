"""Finding a command by its name, in any letter case, with no object made for the name."""

from __future__ import annotations

from collections.abc import Iterable

import cython
from cython import Py_ssize_t, address, bint, cast, declare, p_uchar, uint
from cython.cimports.libc.string import memcpy

from server.catalogue.command import Command

if not cython.compiled:
    from protocol.types import Slice

PLACES = declare(cython.const[Py_ssize_t], 1024)


class Names:
    """A hash table with linear probing, which is mostly empty."""

    def __init__(self, commands: Iterable[Command]) -> None:
        self._commands: list[Command | None] = [None] * PLACES
        command: Command
        for command in commands:
            at: Py_ssize_t = _place(Slice(cast(p_uchar, command.spelling), len(command.spelling)))
            while self._commands[at] is not None:
                at = (at + 1) & (PLACES - 1)
            self._commands[at] = command

    @cython.boundscheck(False)
    @cython.wraparound(False)
    def find(self, name: Slice) -> Command | None:
        at: Py_ssize_t = _place(name)
        while True:
            command: Command | None = cast(Command, self._commands[at])
            if command is None or _spells(name, command.spelling):
                return command
            at = (at + 1) & (PLACES - 1)


def _place(name: Slice) -> Py_ssize_t:
    """Hash a name by its length and three of its letters."""
    if name.size == 0:
        return 0
    letters: Py_ssize_t = (
        (name.data[0] & 31) * 961 + (name.data[name.size >> 1] & 31) * 31 + (name.data[name.size - 1] & 31)
    )
    return (letters * 7 + name.size) & (PLACES - 1)


def _spells(name: Slice, spelling: bytes) -> bint:
    """Compare a name with one of two or more small letters, several at a time. The last two steps may overlap."""
    if name.size != len(spelling):
        return False
    letters: p_uchar = cast(p_uchar, spelling)
    if name.size < 4:
        return _same(name.data, letters, 2) and _same(name.data + name.size - 2, letters + name.size - 2, 2)
    at: Py_ssize_t = 0
    while at < name.size - 4:
        if not _same(name.data + at, letters + at, 4):
            return False
        at += 4
    return _same(name.data + name.size - 4, letters + name.size - 4, 4)


def _same(text: p_uchar, letters: p_uchar, size: Py_ssize_t) -> bint:
    given: uint = 0
    wanted: uint = 0
    memcpy(address(given), text, size)
    memcpy(address(wanted), letters, size)
    case_bits: uint = wanted & wanted >> 1 & 0x20202020  # set for a to z, but not for punctuation
    return given | case_bits == wanted
