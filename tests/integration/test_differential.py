"""Our server and real Redis get the same commands, and must give the same replies."""

import shlex

import pytest

from tests.support.client import Error
from tests.support.random_session import RandomSession
from tests.support.sketches import visitors

# Each script starts with a sketch `s`, a string `t`, and no key `none`. Commands are separated by semicolons.
SCRIPTS = {
    "pfadd": """
        PFADD new; GET new; PFADD new; PFADD new ''; PFADD new ''; GET new; pfadd new a a b; PfCount new; GET new;
        PFADD new a; GET new; PFADD new c; GET new; PFADD '' a; PFCOUNT ''; PFADD t a; PFADD t; GET t""",
    "pfcount": """
        PFCOUNT none; PFCOUNT none none; EXISTS none; PFCOUNT s none; GET s; PFCOUNT s s; GET s; PFCOUNT s; GET s;
        PFCOUNT t; PFCOUNT s t; PFCOUNT t s""",
    "pfmerge": """
        PFMERGE empty; GET empty; PFMERGE other none; GET other; PFMERGE s; GET s; PFCOUNT s; PFMERGE s s; GET s;
        PFADD u x y; PFMERGE u s; PFCOUNT u; PFMERGE new s t; EXISTS new; PFMERGE t s; GET t;
        PFDEBUG TODENSE s; PFMERGE u s; PFDEBUG ENCODING u; GET u""",
    "pfdebug": """
        PFDEBUG ENCODING s; PFDEBUG decode s; PFDEBUG GETREG s; PFDEBUG ENCODING s; PFDEBUG DECODE s; GET s;
        PFDEBUG TODENSE s; PFADD u a; PFCOUNT u; PFDEBUG TODENSE u; GET u; PFDEBUG ENCODING none; PFDEBUG GETREG t;
        PFDEBUG NONSENSE s""",
    "writes to a sketch keep its expiry": """
        EXPIREAT s 4102444800; PFADD s more; EXPIRETIME s; PFMERGE s none; EXPIRETIME s; PFDEBUG TODENSE s;
        EXPIRETIME s; PFMERGE u s; EXPIRETIME u; APPEND s x; EXPIRETIME s; SETRANGE s 0 x; EXPIRETIME s;
        RENAME s u; EXPIRETIME u; SET u x; EXPIRETIME u""",
    "a sketch is a string": """
        TYPE s; STRLEN s; GETRANGE s 0 3; GETRANGE s -3 -1; APPEND s ''; SETRANGE s 0 ''; PFCOUNT s;
        SETRANGE s 0 X; PFCOUNT s; SETRANGE s 0 H; PFCOUNT s; PFADD s d; GET s; SET s text; PFCOUNT s""",
    "strings": """
        GET none; STRLEN none; GETRANGE none 0 -1; SETRANGE none 5 ''; EXISTS none; APPEND new ''; EXISTS new;
        SETRANGE pad 5 x; GET pad; SETRANGE t -1 x; SETRANGE t x x; SETRANGE t 536870912 x; GETRANGE t 2 1;
        GETRANGE t -100 100; GETRANGE t -1 -3; GETRANGE t 0 x; SET t v nonsense; GET t; SET '' ''; GET ''""",
    "keys": """
        EXISTS s s none t; TYPE none; RENAME none x; RENAME none none; RENAME s s; RENAME s t; PFCOUNT t; EXISTS s;
        DEL t t none; UNLINK none; DBSIZE; KEYS *; SCAN 0; OBJECT ENCODING none; MEMORY USAGE none""",
    "scan": """
        SCAN x; SCAN 0 COUNT 0; SCAN 0 COUNT -1; SCAN 0 COUNT x; SCAN 0 COUNT; SCAN 0 MATCH; SCAN 0 NONSENSE 1;
        SCAN 0 MATCH s COUNT 1000; SCAN 18446744073709551616""",
    "expiry": """
        TTL none; PTTL none; EXPIRETIME none; PEXPIRETIME none; TTL s; PTTL s; EXPIRETIME s; PEXPIRETIME s;
        EXPIRE none 100; PERSIST none; PERSIST s; PEXPIREAT s 4102444800499; EXPIRETIME s; PEXPIRETIME s;
        PEXPIREAT s 4102444800500; EXPIRETIME s; PERSIST s; TTL s; EXPIRE s 0; EXISTS s; PEXPIREAT t 1; DBSIZE""",
    "expiry conditions": """
        EXPIREAT s 4102444800 XX; EXPIREAT s 4102444800 GT; EXPIREAT s 4102444800 lt; EXPIREAT s 4102444800 NX;
        EXPIREAT s 4102444800 GT; EXPIREAT s 4102444800 LT; EXPIREAT s 4102444801 XX GT; EXPIRETIME s;
        EXPIRE s -1 GT; EXPIRE s -1 NX; EXPIRE t 100 XX LT; EXPIRE t 100 NX NX; EXPIRE s 1 NX XX; EXPIRE s 1 NX GT;
        EXPIRE s 1 GT LT; EXPIRE s 1 SOON; EXPIRE s x SOON; EXPIRE none 1 SOON; EXPIRE s -1 LT; EXISTS s""",
    "transactions": """
        EXEC; DISCARD; MULTI; EXEC; MULTI; PFADD s d; PFADD t d; PFCOUNT s; GET none; EXEC;
        MULTI; DEL s; DISCARD; EXISTS s; MULTI; SELECT 1; SET t other; EXEC; GET t; SELECT 0; GET t""",
    "refused transactions": """
        MULTI; DEL s; PFADD; EXEC; EXISTS s; MULTI; DEL s; NONSENSE; EXEC; EXISTS s; MULTI; NONSENSE; DISCARD;
        MULTI; PING; EXEC; MULTI; DEL s; EXEC now; EXEC; EXISTS s""",
    "databases": """
        SELECT 15; DBSIZE; SET t other; SELECT 16; SELECT -1; SELECT x; GET t; FLUSHDB; SELECT 0; DBSIZE;
        FLUSHDB NONSENSE; FLUSHALL SYNC ASYNC; DBSIZE; FLUSHDB ASYNC; DBSIZE; SET t v; SELECT 1; FLUSHALL sync;
        SELECT 0; DBSIZE""",
    "connection": """
        PING; PING hello; PING a b; ECHO ''; CLIENT GETNAME; CLIENT SETNAME web-1; CLIENT GETNAME;
        CLIENT SETNAME 'two words'; CLIENT SETNAME ''; CLIENT GETNAME; HELLO 1; HELLO 4; HELLO x; HELLO 3 NONSENSE;
        HELLO 3 SETNAME; GET none; QUIT""",
    "unknown commands": """
        NONSENSE; nonsense a 'b c'; ''; 'line\r\nbreak' 'and\nanother'; CLIENT NONSENSE; CONFIG nonsense;
        OBJECT NONSENSE s; MEMORY NONSENSE; COMMAND NONSENSE""",
    "config": """
        CONFIG GET hll-sparse-max-bytes; CONFIG GET hll-sparse-*; CONFIG GET nonsense; CONFIG GET databases;
        CONFIG SET hll-sparse-max-bytes 1kb; CONFIG GET hll-sparse-max-bytes; CONFIG SET nonsense 1;
        CONFIG SET hll-sparse-max-bytes x; CONFIG SET hll-sparse-max-bytes -1; CONFIG GET hll-sparse-max-bytes;
        CONFIG SET hll-sparse-max-bytes 0; PFADD new; GET new; PFADD new a; GET new; CONFIG RESETSTAT""",
}

# The fewest and the most arguments that each command takes; None is any number.
ARGUMENT_COUNTS = {
    (0, 0): "PFSELFTEST, DBSIZE, MULTI, DISCARD, UNWATCH, CLIENT ID, CONFIG RESETSTAT",
    (1, 1): "GET, STRLEN, TYPE, KEYS, TTL, PTTL, EXPIRETIME, PEXPIRETIME, PERSIST, SELECT, ECHO, OBJECT ENCODING, "
    "CLIENT SETNAME",
    (2, 2): "PFDEBUG, APPEND, RENAME",
    (3, 3): "GETRANGE, SETRANGE",
    (1, None): "PFADD, PFCOUNT, PFMERGE, DEL, UNLINK, EXISTS, SCAN, WATCH, OBJECT, MEMORY, CLIENT, CONFIG, "
    "MEMORY USAGE, CONFIG GET",
    (2, None): "SET, EXPIRE, PEXPIRE, EXPIREAT, PEXPIREAT, CONFIG SET",
}

EXTREME_INTEGERS = [
    *(sign * (2**bits + step) for bits in (31, 32, 63, 64) for step in (-1, 0, 1) for sign in (1, -1)),
    *(2**63 // 1000 + step for step in (0, 1)),
    *(-(2**63 // 1000) - step for step in (0, 1)),
    *(
        "",
        " 1",
        "1 ",
        "+1",
        "01",
        "-0",
        "-",
        "1.0",
        "1e3",
        "0x10",
        "1_0",
        "\N{ARABIC-INDIC DIGIT ONE}",
        "1\0",
        "9" * 5000,
    ),
]


def fill(both):
    both("FLUSHALL")
    both("PFADD", "s", "a", "b", "c")
    both("SET", "t", "some text")


def run_script(both, script):
    fill(both)
    for line in script.split(";"):
        both(*shlex.split(line))


@pytest.mark.parametrize("name", SCRIPTS)
def test_script(both, name):
    run_script(both, SCRIPTS[name])


@pytest.mark.parametrize(("seed", "sparse_limit"), [(1, 3000), (2, 3000), (3, 200), (4, 16000)])
def test_random_commands(both, protocol, seed, sparse_limit):
    both("CONFIG", "SET", "hll-sparse-max-bytes", sparse_limit)
    RandomSession(both, seed * 10 + protocol).run(steps=2500)


def test_every_byte_on_the_way_from_empty_to_dense(both):
    for visitor in visitors(0, 1700):
        both("PFADD", "key", visitor)
        both("GET", "key")
    assert both("PFDEBUG", "ENCODING", "key") == "dense"


def test_wrong_numbers_of_arguments(both):
    for (fewest, most), names in ARGUMENT_COUNTS.items():
        for name in names.split(", "):
            for count in [*range(fewest), *([] if most is None else [most + 1])]:
                assert "wrong number of arguments" in both(*name.split(), *["1"] * count)


@pytest.mark.parametrize(
    "template",
    [
        "EXPIRE t {}",
        "PEXPIRE t {}",
        "EXPIREAT t {}",
        "PEXPIREAT t {}",
        "GETRANGE t {} -1",
        "GETRANGE s 0 {}",
        "SETRANGE t {} x",
        "SCAN 0 MATCH t COUNT {}",
    ],
)
def test_extreme_integers(both, template):
    for integer in EXTREME_INTEGERS:
        fill(both)
        both(*(word.format(integer) for word in template.split()))
        both("GET", "t")


def test_extreme_database_numbers(both):
    fill(both)
    for integer in EXTREME_INTEGERS:
        ours, peer = both.ask("SELECT", integer)  # versions of Redis word this error differently
        assert type(ours.value) is type(peer.value) is Error
    assert both("DBSIZE") == 2


def test_key_patterns(both):
    for key in ["", "a", "ab", "abc", "b", "A", "a*", "a?", "[", "]", "\\", "^", "-", "a\nb", b"\xff", "a" * 60]:
        both("SET", key, "")
    patterns = r"* ** ? ?? a* *b a?c a\* a\? [ab] [^a] [a-b] [b-a] [a- [ [] [^] [\]] [a\-b] \\ \ a[ a?b [^a-z]* *a*b*"
    for pattern in [*patterns.split(), b"\xff", "a*" * 25 + "b"]:
        both.unordered("KEYS", pattern)


@pytest.mark.parametrize(
    ("interference", "aborts"),
    [
        ("PFADD s d", True),
        ("PFADD s a", False),
        ("PFMERGE s none", True),
        ("PFMERGE u s", False),
        ("PFADD none", True),
        ("PFADD t a", False),
        ("SET t 'some text'", True),
        ("APPEND t x", True),
        ("SETRANGE t 0 x", True),
        ("DEL s", True),
        ("DEL none", False),
        ("RENAME s u", True),
        ("SET u x; RENAME u none", True),
        ("SET none x; DEL none", True),
        ("EXPIRE s 10000", True),
        ("EXPIRE s 10000 XX", False),
        ("PERSIST s", False),
        ("FLUSHDB", True),
        ("SELECT 1; FLUSHALL", True),
        ("SELECT 1; SET t x; FLUSHDB", False),
    ],
)
def test_watch(both, server, peer, interference, aborts):
    fill(both)
    both("WATCH", "s", "t", "none")
    for other in (server.connect(), peer.connect()):
        other.pipeline(map(shlex.split, interference.split(";")))
    for expected in (None if aborts else ["PONG"], ["PONG"]):  # EXEC forgets the watched keys
        both("MULTI")
        both("PING")
        assert both("EXEC") == expected


def test_transactions_do_not_nest(both):
    run_script(both, "MULTI; MULTI; PING; EXEC; MULTI; WATCH s; PING; EXEC; MULTI; UNWATCH; EXEC")


def test_unwatch_and_discard_forget_the_watched_keys(both):
    run_script(both, "WATCH t; SET t x; UNWATCH; MULTI; PING; EXEC; WATCH t; MULTI; DISCARD; SET t y; MULTI; EXEC")
