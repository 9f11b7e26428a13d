"""Every input is fed whole, and byte by byte."""

import hiredis
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from protocol import buffer, integers
from protocol.parser import Parser
from protocol.values import ProtocolError

seeded = settings(derandomize=True, database=None, deadline=None)


def parse_in_pieces(data, size, **attributes):
    """Return the requests, and then the error if there is one."""
    parser, results = Parser(), []
    for name, value in attributes.items():
        setattr(parser, name, value)
    try:
        for at in range(0, len(data), size):
            parser.feed(data[at : at + size])
            results += iter(parser.next_request, None)
    except ProtocolError as error:
        results.append(str(error).removeprefix("ERR Protocol error: "))
    return results


def parse(data, **attributes):
    whole = parse_in_pieces(data, len(data) or 1, **attributes)
    assert parse_in_pieces(data, 1, **attributes) == parse_in_pieces(data, 7, **attributes) == whole
    return whole


@seeded
@given(st.lists(st.lists(st.binary(max_size=120), min_size=1, max_size=12), max_size=5))
def test_arrays_are_read_as_hiredis_reads_them(requests):
    data = b"".join(hiredis.pack_command((b"X", *request)) for request in requests)
    oracle = hiredis.Reader()
    oracle.feed(data)
    assert parse(data) == list(iter(oracle.gets, False)) == [[b"X", *request] for request in requests]


@seeded
@given(st.lists(st.sampled_from([b"*", b"$", b"\r\n", b"\r", b"\n", b"1", b"2", b"0", b"-", b"a", b" ", b'"', b"\0"])))
def test_any_bytes_give_the_same_result_however_they_are_split(pieces):
    assert all(isinstance(result, list | str) for result in parse(b"".join(pieces)))


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"PING\r\n", [[b"PING"]]),
        (b"\r\n\n  \r\n*0\r\n*-1\r\nPING\n", [[b"PING"]]),
        (b"  SET\ta  b \r\n", [[b"SET", b"a", b"b"]]),
        (rb'SET "a b" "\x41\n\"\q" ""' + b"\r\n", [[b"SET", b"a b", b'A\n"q', b""]]),
        (rb"SET 'it\'s' '\n' a'b c'" + b"\r\n", [[b"SET", b"it's", rb"\n", b"ab c"]]),
        (b'SET "a\r\n', ["unbalanced quotes in request"]),
        (b'SET "a"b\r\n', ["unbalanced quotes in request"]),
        (b"*1\r\n$0\r\n\r\n*1\r\n$4\r\nPI", [[b""]]),
        (b"*1\r\n$1\r\na\r\nb\n*1\r\n$1\r\nc\r\n*x\r\n", [[b"a"], [b"b"], [b"c"], "invalid multibulk length"]),
        (b"*x\r\n", ["invalid multibulk length"]),
        (b"*01\r\n", ["invalid multibulk length"]),
        (b"*2147483648\r\n", ["invalid multibulk length"]),
        (b"*1\r\n:1\r\n", ["expected '$', got ':'"]),
        (b"*1\r\n$-1\r\n", ["invalid bulk length"]),
        (b"*1\r\n$536870913\r\n", ["invalid bulk length"]),
        (b"*1\r\n$18446744073709551617\r\n", ["invalid bulk length"]),
        (b"*1\r\n$1\r\nab\r\n", ["invalid CRLF in request"]),
    ],
)
def test_requests(data, expected):
    assert parse(data) == expected


@pytest.mark.parametrize(
    ("start", "error"),
    [(b"", "too big inline request"), (b"*", "too big mbulk count string"), (b"*1\r\n$", "too big bulk count string")],
)
def test_endless_lines_are_refused(start, error):
    assert parse(start + b"1" * 70_000) == [error]


def test_requests_that_were_parsed_ahead_survive_more_input():
    requests = [[b"GET", b"%d" % number] for number in range(100)]
    data = b"".join(map(hiredis.pack_command, map(tuple, requests)))
    parser, taken = Parser(), []
    for at in range(0, len(data), 90):
        parser.feed(data[at : at + 90])
        taken.append(parser.next_request())
    assert taken + list(iter(parser.next_request, None)) == requests


def test_limits_are_low_before_authentication():
    assert parse(b"*11\r\n", trusted=False) == ["unauthenticated multibulk length"]
    assert parse(b"*1\r\n$16385\r\n", trusted=False) == ["unauthenticated bulk length"]


def test_announced_lengths_take_no_memory():
    before = buffer.used()
    parser = Parser()
    parser.feed(b"*2000000000\r\n$500000000\r\nabc")
    assert parser.next_request() is None
    assert buffer.used() - before < 2000


@pytest.mark.parametrize("text", [b"", b"-", b"+1", b"01", b"-0", b" 1", b"1 ", b"1.0", b"%d" % 2**63, b"9" * 20])
def test_integers_are_strict(text):
    assert integers.parse(text) is None


@seeded
@given(st.integers(-(2**63), 2**63 - 1))
def test_integers_cover_64_bits(number):
    assert integers.parse(b"%d" % number) == number
