"""Redis's glob patterns: *, ?, [a-z], [^abc] and backslash escapes."""

import re
from collections.abc import Callable
from functools import lru_cache

from protocol.values import ReplyError

LONGEST_PATTERN = 4096
LONGEST_VAGUE_PART = 64  # plain bytes are searched for in linear time, but the others are tried at every offset

_TOKEN = re.compile(rb"(?P<star>\*+)|(?P<any>\?)|\[(?P<not>\^?)(?P<set>(?:\\.|[^]]-.|[^]])*+)\]?|\\?(?P<byte>.)", re.S)
_SET_MEMBER = re.compile(rb"\\(.)|(.)-(.)|(.)", re.S)


@lru_cache(maxsize=64)
def matcher(pattern: bytes) -> Callable[[bytes], object]:
    """Return a test of whether a name matches. It takes time in proportion to the name's length."""
    if len(pattern) > LONGEST_PATTERN:
        raise ReplyError(f"ERR pattern is longer than {LONGEST_PATTERN} bytes")
    parts: list[list[re.Match[bytes]]] = [[]]
    for token in _TOKEN.finditer(pattern):
        if token["star"]:
            parts.append([])
        else:
            parts[-1].append(token)
    if any(len(part) > LONGEST_VAGUE_PART and not all(token["byte"] for token in part) for part in parts[1:-1]):
        raise ReplyError(f"ERR a pattern's part between two stars may span {LONGEST_VAGUE_PART} bytes if it has ? or [")
    first, *others = (re.compile(b"".join(map(_one_byte, part)), re.DOTALL) for part in parts)
    if not others:
        return first.fullmatch
    last, last_size = others.pop(), len(parts[-1])
    searches = [first.match, *(part.search for part in others)]

    def matches(name: bytes) -> object:
        at = 0
        for search in searches:  # the earliest match of a part is always the best, so no other is tried
            if not (found := search(name, at)):
                return False
            at = found.end()
        # In Redis, no other pattern with a star matches the empty name.
        return last.fullmatch(name, max(at, len(name) - last_size)) if name else pattern == b"*"

    return matches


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
