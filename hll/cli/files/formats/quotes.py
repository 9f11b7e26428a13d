"""CSV's quotes. Arrow does not check them, and would let an open one swallow the rows after it."""

import re

QUOTED = rb'"[^"]*+(?:""[^"]*+)*(?:"|\Z)'  # its end may be yet to come


class Quoting:
    def __init__(self, separator: str) -> None:
        escaped = re.escape(separator.encode())
        cell = rb'(?>%b|(?! *")[^%b\n]*+)' % (QUOTED, escaped)
        self._sound_rows = re.compile(rb"(?>%b(?:%b%b)*\n)*" % (cell, escaped, cell))
        self._quoted_cell = re.compile(rb"(?<![^%b\n]) *(%b) *" % (escaped, QUOTED))

    def cut(self, text: bytes) -> tuple[bytes, bytes]:
        """Return the leading rows whose quotes are sound, without any spaces around those, and the rest."""
        whole, rest = self._cut(text)
        more, rest = self._cut(self.unpadded(rest))  # this is slow, and mostly has little or nothing to do
        return whole + more, rest

    def find(self, row: str, rows: bytes) -> list[tuple[int, int]]:
        """Return where a row stands among sound rows, and not where a quoted cell holds the same text."""
        pattern = rb"(?m)(^%b$)|%b" % (re.escape(self.unpadded(row.encode())), self._quoted_cell.pattern)
        return [match.span() for match in re.finditer(pattern, rows) if match[1]]

    def unpadded(self, text: bytes) -> bytes:
        return b"".join(self._quoted_cell.split(text))

    def _cut(self, text: bytes) -> tuple[bytes, bytes]:
        end = sound.end() if b'"' in text and (sound := self._sound_rows.match(text)) else len(text)
        return text[:end], text[end:]
