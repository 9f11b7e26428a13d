"""Values to RESP2 or RESP3 bytes."""

from collections.abc import Collection, Set

import cython
from cython import NULL, Py_ssize_t, cast, declare, longlong, p_uchar, uchar
from cython.cimports.libc.string import memcpy

from protocol import integers
from protocol.buffer import Buffer
from protocol.values import Null, Push, ReplyError, Status, Value, Verbatim, to_bytes

LONGEST_HEADER = declare(cython.const[Py_ssize_t], 23)


class Writer(Buffer):
    """A buffer of replies or, as arrays of bulk strings, of commands."""

    def __init__(self, retained: int = 2048) -> None:
        super().__init__(retained)
        self.protocol = 2

    def ok(self) -> None:
        self.append(cast(p_uchar, b"+OK\r\n"), 5)

    def null(self) -> None:
        if self.protocol == 3:
            self.append(cast(p_uchar, b"_\r\n"), 3)
        else:
            self._header(ord("$"), -1)

    def integer(self, number: longlong) -> None:
        self._header(ord(":"), number)

    def array(self, length: Py_ssize_t) -> None:
        """Start an array. Its items are the next values written."""
        self._header(ord("*"), length)

    def bulk(self, data: p_uchar, size: Py_ssize_t) -> None:
        self._string(ord("$"), data, size)

    def bulk_integer(self, number: longlong) -> None:
        digits = declare("unsigned char[20]")
        self.bulk(digits, integers.write(number, digits))

    def value(self, value: Value) -> None:
        """Write any value, in the nearest form that the protocol version has."""
        resp3 = self.protocol == 3
        if value is None or (resp3 and value is Null.ARRAY):
            self.null()
        elif isinstance(value, bytes):
            self.bulk(cast(p_uchar, value), len(value))
        elif isinstance(value, int):
            self.integer(value)
        elif isinstance(value, Status):
            self._line(b"+", str(value))
        elif isinstance(value, ReplyError):
            self._line(b"-", str(value))
        elif resp3 and isinstance(value, Verbatim):
            self._text(ord("="), f"txt:{value}")
        elif resp3 and isinstance(value, float):
            self._line(b",", str(value))
        elif isinstance(value, str | float):
            self._text(ord("$"), str(value))
        elif isinstance(value, dict):
            self._header(ord("%") if resp3 else ord("*"), len(value) if resp3 else 2 * len(value))
            for name, item in value.items():
                self.value(name)
                self.value(item)
        elif isinstance(value, Null):
            if value is Null.ARRAY:
                self.array(-1)
        elif resp3 and isinstance(value, Set | Push):
            self._sequence(ord("~") if isinstance(value, Set) else ord(">"), value)
        else:
            self._sequence(ord("*"), value)

    def _room(self, size: Py_ssize_t) -> p_uchar:
        """Spare the call into another module, where `reserve` would have nothing to do."""
        return self.data + self.size if self.size + size <= self.capacity else self.reserve(size)

    def _header(self, kind: uchar, number: longlong) -> None:
        room: p_uchar = self._room(LONGEST_HEADER)
        if room != NULL:
            self.size += _write_header(room, kind, number)

    def _string(self, kind: uchar, data: p_uchar, size: Py_ssize_t) -> None:
        room: p_uchar = self._room(LONGEST_HEADER + size + 2)
        if room != NULL:
            start: Py_ssize_t = _write_header(room, kind, size)
            memcpy(room + start, data, size)
            memcpy(room + start + size, b"\r\n", 2)
            self.size += start + size + 2

    def _line(self, kind: bytes, text: str) -> None:
        # A line may quote a client's bytes, which must not end it early and pass for another reply.
        line: bytes = kind + to_bytes(text.replace("\r", " ").replace("\n", " ")) + b"\r\n"
        self.append(cast(p_uchar, line), len(line))

    def _text(self, kind: uchar, text: str) -> None:
        data: bytes = to_bytes(text)
        self._string(kind, cast(p_uchar, data), len(data))

    def _sequence(self, kind: uchar, items: Collection[Value]) -> None:
        self._header(kind, len(items))
        for item in items:
            self.value(item)


def encode(value: Value, protocol: int = 2) -> bytes:
    writer: Writer = Writer()
    writer.protocol = protocol
    writer.value(value)
    if writer.overflowed:
        raise MemoryError
    return writer.take()


def _write_header(room: p_uchar, kind: uchar, number: longlong) -> Py_ssize_t:
    room[0] = kind
    digits: Py_ssize_t = 1
    if 0 <= number < 10:
        room[1] = ord("0") + number
    else:
        digits = integers.write(number, room + 1)
    memcpy(room + 1 + digits, b"\r\n", 2)
    return digits + 3
