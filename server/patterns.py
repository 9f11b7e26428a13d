"""Redis's glob patterns: *, ?, [a-z], [^abc] and backslash escapes."""

import re
from collections.abc import Callable
from functools import lru_cache

from protocol.values import ReplyError

LONGEST_PATTERN = 4096

_TOKEN = re.compile(rb"(?P<star>\*+)|(?P<any>\?)|\[(?P<not>\^?)(?P<set>(?:\\.|[^]]-.|[^]])*+)\]?|\\?(?P<byte>.)", re.S)
_SET_MEMBER = re.compile(rb"\\(.)|(.)-(.)|(.)", re.S)


@lru_cache(maxsize=64)
def matcher(pattern: bytes) -> Callable[[bytes], object]:
    """Return a test of whether a name matches. It takes at most the name's length times the pattern's."""
    if len(pattern) > LONGEST_PATTERN:
        raise ReplyError(f"ERR pattern is longer than {LONGEST_PATTERN} bytes")
    parts = [b"" if pattern in (b"", b"*") else b"(?=.)"]  # in Redis, no other pattern matches the empty name
    for token in _TOKEN.finditer(pattern):
        if token["star"]:
            parts.append(b"")
        else:
            parts[-1] += _one_byte(token)
    # The earliest match of a part between two stars is always the best, so an atomic group never tries another.
    middle = b"".join(b"(?>.*?%s)" % part for part in parts[1:-1])
    end = b".*" + parts[-1] if len(parts) > 1 else b""
    return re.compile(parts[0] + middle + end, re.DOTALL).fullmatch


def _one_byte(token: re.Match[bytes]) -> bytes:
    if token["any"]:
        return b"."
    if token["byte"]:
        return re.escape(token["byte"])
    ranges = b"".join(
        b"\\x%02x-\\x%02x" % (min(ends), max(ends)) for ends in map(b"".join, _SET_MEMBER.findall(token["set"]))
    )
    if not ranges:
        return b"." if token["not"] else b"(?!)"
    return b"[%s%s]" % (token["not"], ranges)
