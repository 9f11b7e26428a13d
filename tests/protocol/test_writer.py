import pytest

from protocol.values import OK, Null, Push, ReplyError, Status, Verbatim, to_text
from protocol.writer import Writer, encode


@pytest.mark.parametrize(
    ("value", "resp2", "resp3"),
    [
        (OK, b"+OK\r\n", None),
        (True, b":1\r\n", None),
        (-(2**63), b":-9223372036854775808\r\n", None),
        (10**18, b":1000000000000000000\r\n", None),
        (b"\r\n\0", b"$3\r\n\r\n\0\r\n", None),
        (to_text(b"\xff\xc3\xa9"), b"$3\r\n\xff\xc3\xa9\r\n", None),
        ([1, [b""]], b"*2\r\n:1\r\n*1\r\n$0\r\n\r\n", None),
        (ReplyError("ERR a\r\n+OK"), b"-ERR a  +OK\r\n", None),
        (Status("a\nb"), b"+a b\r\n", None),
        (None, b"$-1\r\n", b"_\r\n"),
        (Null.ARRAY, b"*-1\r\n", b"_\r\n"),
        (0.5, b"$3\r\n0.5\r\n", b",0.5\r\n"),
        (Verbatim("hi"), b"$2\r\nhi\r\n", b"=6\r\ntxt:hi\r\n"),
        ({"a": 1}, b"*2\r\n$1\r\na\r\n:1\r\n", b"%1\r\n$1\r\na\r\n:1\r\n"),
        ({1}, b"*1\r\n:1\r\n", b"~1\r\n:1\r\n"),
        (Push([1]), b"*1\r\n:1\r\n", b">1\r\n:1\r\n"),
    ],
)
def test_values(value, resp2, resp3):
    assert encode(value, 2) == resp2
    assert encode(value, 3) == (resp3 or resp2)


def test_a_write_past_the_limit_is_dropped_and_noted():
    writer = Writer()
    writer.limit = 1000
    writer.value(b"x" * 500)
    assert not writer.overflowed
    writer.value(b"x" * 500)
    assert writer.overflowed
    assert writer.capacity <= 1000
