"""The words of an inline command, quoted as redis-cli and redis.conf quote them."""

import re

_WORD = re.compile(
    rb"""\s*+(?=\S)
        (?P<bare>[^ \t\r\n"']*+)
        (?: "(?P<double>(?:\\.|[^"])*+)" (?!\S)
          | '(?P<single>(?:\\'|[^'])*+)' (?!\S)
          | (?!["']) )""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(rb"\\(?:x([0-9a-fA-F]{2})|(.))", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"r": b"\r", b"t": b"\t", b"b": b"\b", b"a": b"\a"}
_PLAIN_LINE = re.compile(rb"""[^"'\v\f]*""")


def split(line: bytes) -> list[bytes]:
    """Return a line's words, or raise ValueError if its quotes do not balance."""
    if _PLAIN_LINE.fullmatch(line):
        return line.split()
    words, at = [], 0
    while word := _WORD.match(line, at):
        double_quoted = _ESCAPE.sub(_unescape, word["double"] or b"")
        single_quoted = (word["single"] or b"").replace(b"\\'", b"'")
        words.append(word["bare"] + double_quoted + single_quoted)
        at = word.end()
    if line[at:].strip():
        raise ValueError("unbalanced quotes")
    return words


def _unescape(escape: re.Match[bytes]) -> bytes:
    return bytes([int(escape[1], 16)]) if escape[1] else _CONTROLS.get(escape[2], escape[2])
