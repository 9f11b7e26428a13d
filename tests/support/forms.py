"""Sketches of every form for tests: a model in plain Python to check them against, and a simulator of large ones."""

from collections.abc import Iterable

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


def name(form: Form) -> str:
    return f"{form.kind}-{form.precision}-{form.hash}"


def options(form: Form) -> tuple[str | int, ...]:
    return "KIND", form.kind, "PRECISION", form.precision, "HASH", form.hash


def build(form: Form, elements: Iterable[object] = ()) -> Sketch:
    sketch = Sketch.empty(form)
    sketch.update(elements)
    return sketch


def model_registers(form: Form, hashes: Iterable[int]) -> bytes:
    """The registers by their definition."""
    seen: list[set[int]] = [set() for _ in range(2**form.precision)]
    for hashed in hashes:
        rest, index = divmod(hashed, 2**form.precision)
        if rest or form.hash == "redis":
            seen[index].add((rest & -rest).bit_length() or 65 - form.precision)
    tops = [max(ranks, default=0) for ranks in seen]
    if form.kind == "hll":
        return bytes(tops)
    return bytes(4 * top + 2 * (top - 1 in ranks) + (top - 2 in ranks) for top, ranks in zip(tops, seen, strict=True))


def simulate(form: Form, count: int, rng: numpy.random.Generator) -> Sketch:
    """A sketch of `count` elements with ideal hashes. A large one takes no longer than its registers do."""
    sketch, registers = Sketch.empty(form), 2**form.precision
    if count <= 64 * registers:
        sketch.add_hashes(rng.integers(0, 2**64, count, dtype=numpy.uint64))
        return sketch
    # Draw each register from its distribution. This makes the count Poisson, which adds under 2% to the error.
    load = count / registers
    top = numpy.ceil(numpy.log2(load / rng.exponential(size=registers))).clip(1, 65 - form.precision)
    if form.kind == "ultra":
        below = [(top > gap) & (rng.exponential(size=registers) < load * 2 ** (gap - top)) for gap in (1, 2)]
        top = 4 * top + 2 * below[0] + below[1]
    return Sketch.from_registers(form, top.astype("u1").tobytes())
