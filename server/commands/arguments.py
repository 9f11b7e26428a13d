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


def small_integer(argument: bytes, complaint: str | None = None) -> int:
    """Read what Redis keeps in 32 bits, such as a database's number."""
    number = integer(argument, complaint or errors.NOT_AN_INTEGER)
    if not -(2**31) <= number < 2**31:
        raise ReplyError(complaint or "ERR value is out of range, value must between -2147483648 and 2147483647")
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
