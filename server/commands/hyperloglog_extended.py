"""The commands for sketches that Redis lacks: choosing a form, looking inside, comparing and exchanging."""

from hll import Form, IncompatibleSketchError, NotASketchError, Sketch, compare, forms, postgres
from protocol.values import OK, ReplyError, Value, to_text
from server import errors
from server.commands.arguments import integer
from server.commands.hyperloglog import form_for_new_key, unite_into
from server.commands.registry import command
from server.commands.sketch_forms import form_of_union, key_name, reservation
from server.keyspace import key_rules
from server.requests.client import Client


@command(f"HLL.RESERVE key {key_rules.SYNTAX}", "write denyoom fast")
def hll_reserve(client: Client, key: bytes, *options: bytes) -> Value:
    """Create an empty sketch of a chosen form."""
    form = key_rules.parse_form([to_text(option) for option in options])
    if key in client.database:
        raise ReplyError(f"ERR {key_name(key)} already exists")
    client.database.put(key, Sketch.empty(form).to_bytes())
    if form == forms.REDIS:
        client.record(b"PFADD", key)
    else:
        client.record(b"HLL.RESERVE", key, *reservation(form))
    return OK


@command("HLL.INFO key [REGISTERS]", "readonly")
def hll_info(client: Client, key: bytes, *options: bytes) -> Value:
    """Describe a sketch, or the one that PFADD would create: its form, its count and the count's 95% interval."""
    if [option.upper() for option in options] not in ([], [b"REGISTERS"]):
        raise ReplyError(errors.SYNTAX)
    stored = client.database.get(key)
    sketch = Sketch.empty(form_for_new_key(client, key)) if stored is None else Sketch.from_bytes(stored)
    low, high = sketch.interval()
    description: dict[str, Value] = {
        "kind": sketch.kind,
        "precision": sketch.precision,
        "hash": sketch.hash,
        "encoding": "none" if stored is None else sketch.encoding,
        "bytes": len(stored or b""),
        "count": sketch.count(),
        "low": low,
        "high": high,
    }
    if options:
        description["registers"] = sketch.histogram()
    return description


# The count is not called numkeys here, because that would declare that only so many keys follow.
@command("HLL.COMPARE count key key [key ...]", "readonly")
def hll_compare(client: Client, count: bytes, *keys: bytes) -> Value:
    """Estimate how the union of the first `count` sketches overlaps the union of the rest, with 95% intervals."""
    middle, end = 2 + integer(count), 2 + len(keys)
    if not 2 < middle < end:
        raise ReplyError("ERR the number of keys must leave at least one key on each side")
    common = form_of_union(client, keys)
    a, b = Sketch.empty(common), Sketch.empty(common)
    unite_into(a, client, 2, middle)
    unite_into(b, client, middle, end)
    return {
        name.replace("_", "-") + suffix: figure
        for name, estimate in compare(a, b)._asdict().items()
        for suffix, figure in zip(("", "-low", "-high"), estimate, strict=True)
    }


@command("HLL.EXPORT key <REDIS|POSTGRES>", "readonly")
def hll_export(client: Client, key: bytes, system: bytes) -> Value:
    """Return a sketch as the bytes that Redis or postgresql-hll would have built from the same elements."""
    if system.lower() not in (b"redis", b"postgres"):
        raise ReplyError(errors.SYNTAX)
    if (stored := client.database.get(key)) is None:
        return None
    sketch = Sketch.from_bytes(stored)
    try:
        return postgres.dumps(sketch) if system.lower() == b"postgres" else _for_redis(sketch)
    except IncompatibleSketchError as reason:
        raise ReplyError(f"ERR {key_name(key)} cannot be exported: {reason}") from None


@command("HLL.IMPORT key bytes [HASH <PG-TEXT|PG-INTEGER|PG-BIGINT>]", "write denyoom")
def hll_import(client: Client, key: bytes, data: bytes, *options: bytes) -> Value:
    """Merge the bytes of any sketch, or those of postgresql-hll, into a key."""
    if options and (len(options) != 2 or options[0].upper() != b"HASH"):
        raise ReplyError(errors.SYNTAX)
    imported = _read(data, Form(hash=to_text(options[1]).lower()).hash if options else None)
    stored = client.database.get(key)
    sketch = Sketch.empty(imported.form) if stored is None else Sketch.from_bytes(stored)
    forms.of_union({imported.form: "the imported sketch", sketch.form: key_name(key)}, sketch.form)
    sketch.sparse_max_bytes = client.database.sparse_max_bytes
    before = sketch.copy()
    sketch.merge(imported)
    if stored is None or sketch != before:
        client.journal.reserve(len(key) + len(merged := sketch.to_bytes()))
        client.database.update(key, merged)
        client.record(b"SET", key, merged, b"KEEPTTL")
    return OK


def _for_redis(sketch: Sketch) -> bytes:
    if sketch.hash != forms.REDIS.hash:
        raise IncompatibleSketchError(f"Redis lacks the {sketch.hash} hash, and elements cannot be rehashed")
    if sketch.precision < forms.REDIS.precision:
        raise IncompatibleSketchError(f"Redis's precision is 14, and precision {sketch.precision} cannot be raised")
    return (sketch if sketch.form == forms.REDIS else sketch.fold(forms.REDIS.precision, "hll")).to_bytes()


def _read(data: bytes, hash: str | None) -> Sketch:
    if postgres.recognises(data):
        if hash is None:
            raise ReplyError("ERR a postgresql-hll sketch names no hash; add HASH pg-text|pg-integer|pg-bigint")
        return postgres.loads(data, hash)
    try:
        sketch = Sketch.from_bytes(data)
    except NotASketchError:
        raise ReplyError("ERR these bytes are not a whole sketch of Redis's, postgresql-hll's or ours") from None
    if hash not in (None, sketch.hash):
        raise ReplyError(f"ERR the imported sketch has hash {sketch.hash}, not {hash}")
    return sketch
