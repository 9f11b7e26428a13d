"""Reading the arguments of ordinary commands."""

from collections.abc import Iterator, Sequence

from protocol import integers
from protocol.values import ReplyError
from server import errors


def integer(argument: bytes, complaint: str = errors.NOT_AN_INTEGER) -> int:
    number = integers.parse(argument)
    if number is None:
        raise ReplyError(complaint)
    return number


class Options:
    """A cursor over arguments such as `COUNT 10 MATCH uv:*`. Iterating gives each option's name, in capitals."""

    def __init__(self, arguments: Sequence[bytes]) -> None:
        self._rest = iter(arguments)

    def __iter__(self) -> Iterator[bytes]:
        return map(bytes.upper, self._rest)

    def value(self) -> bytes:
        value = next(self._rest, None)
        if value is None:
            raise ReplyError(errors.SYNTAX)
        return value

    def integer(self) -> int:
        return integer(self.value())
