"""Sketches of every form for tests: a model in plain Python to check them against, and a simulator of large ones."""

import numpy

from hll import Form, Sketch

# Every kind and hash, both ends of the range of precisions, and Redis's own form.
FORMS = [
    Form(),
    Form("hll", 4),
    Form("hll", 10),
    Form("hll", 16),
    Form("hll", 11, "pg-text"),
    Form("hll", 14, "pg-integer"),
    Form("ultra", 4),
    Form("ultra", 12, "pg-bigint"),
    Form("ultra", 14),
    Form("ultra", 18),
]


def name(form):
    return f"{form.kind}-{form.precision}-{form.hash}"


def options(form):
    return "KIND", form.kind, "PRECISION", form.precision, "HASH", form.hash


def build(form, elements=()):
    sketch = Sketch.empty(form)
    sketch.update(elements)
    return sketch


def model_registers(form, hashes):
    """The registers by their definition."""
    seen = [set() for _ in range(2**form.precision)]
    for hashed in hashes:
        rest, index = divmod(hashed, 2**form.precision)
        if rest or form.hash == "redis":
            seen[index].add((rest & -rest).bit_length() or 65 - form.precision)
    tops = [max(ranks, default=0) for ranks in seen]
    if form.kind == "hll":
        return bytes(tops)
    return bytes(4 * top + 2 * (top - 1 in ranks) + (top - 2 in ranks) for top, ranks in zip(tops, seen, strict=True))


def simulate(form, count, rng):
    """A sketch of exactly `count` elements with ideal hashes. A large one takes no longer than its registers do."""
    sketch, registers = Sketch.empty(form), 2**form.precision
    if count <= 8 * registers:
        sketch.add_hashes(rng.integers(0, 2**64, count, dtype=numpy.uint64))
        return sketch
    ranks = numpy.arange(1, 65 - form.precision)
    for rank, elements in zip(ranks.tolist(), rng.multinomial(count, 0.5**ranks).tolist(), strict=True):
        if elements > 40 * registers:  # they miss a register once in 10^17
            hit = numpy.arange(registers, dtype=numpy.uint64)
        else:
            hit = rng.integers(0, registers, elements, dtype=numpy.uint64)
        # Only the highest ranks of a register matter, and those that every register has far exceeded leave no trace.
        if elements < 400 * registers:
            sketch.add_hashes(hit | numpy.uint64(1 << (form.precision + rank - 1)))
    return sketch
