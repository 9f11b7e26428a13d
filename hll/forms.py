"""A sketch's form is its kind, precision and hash. These are the rules by which forms mix."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from hll.errors import IncompatibleSketchError, SketchError

# A kind's or a hash's place in these is its number in a sketch's header.
KINDS = ("hll", "ultra")
HASHES = ("redis", "pg-text", "pg-integer", "pg-bigint")
PRECISIONS = range(4, 19)

ERROR_FACTORS = {"hll": 1.04, "ultra": 0.761}


@dataclass(frozen=True)
class Form:
    """The default form is Redis's."""

    kind: str = "hll"
    precision: int = 14
    hash: str = "redis"

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise SketchError(f"the kind must be {' or '.join(KINDS)}")
        if not isinstance(self.precision, int) or self.precision not in PRECISIONS:
            raise SketchError(f"the precision must be a whole number from {PRECISIONS[0]} to {PRECISIONS[-1]}")
        if self.hash not in HASHES:
            raise SketchError(f"the hash must be one of {', '.join(HASHES)}")

    @staticmethod
    def choose(
        kind: str = "hll", precision: int | None = None, error: float | None = None, hash: str = "redis"
    ) -> Form:
        """Return the form with this precision, or the smallest whose standard error is at most `error`."""
        if error is None:
            return Form(kind, REDIS.precision if precision is None else precision, hash)
        if precision is not None:
            raise SketchError("give a precision or an error, not both")
        best = Form(kind, PRECISIONS[-1], hash).error
        if not best <= error < 1:
            raise SketchError(f"the error must be a fraction below 1, and for kind {kind} at least {best + 5e-6:.5f}")
        return next(form for each in PRECISIONS if (form := Form(kind, each, hash)).error <= error)

    @property
    def error(self) -> float:
        """The relative standard error of a large count."""
        return ERROR_FACTORS[self.kind] / math.sqrt(2**self.precision)

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        """The form as the kernel takes it."""
        return KINDS.index(self.kind), self.precision, HASHES.index(self.hash)


REDIS = Form()


@cache
def of_shape(kind: int, precision: int, hash: int) -> Form:
    return Form(KINDS[kind], precision, HASHES[hash])


def of_union(inputs: Mapping[Form, str], destination: Form | None = None) -> Form:
    """Return the form of a union, or raise the reason why there may be none.

    `inputs` gives, for each form, what to call a sketch of that form in an error. A destination that already exists
    is among them.
    """
    if not inputs:
        return REDIS
    first = destination or next(iter(inputs))
    lowest = min(inputs, key=lambda form: form.precision)
    plainest = min(inputs, key=lambda form: KINDS.index(form.kind))
    for form, name in inputs.items():
        if form.hash != first.hash:
            raise IncompatibleSketchError(
                f"{name} has hash {form.hash} and {inputs[first]} has hash {first.hash}, "
                "so an element that both have seen would count twice"
            )
    for form, name in inputs.items():  # only now, as this error's advice is no use to sketches of different hashes
        if not destination and form.precision > lowest.precision < REDIS.precision:
            raise IncompatibleSketchError(
                f"{inputs[lowest]} has precision {lowest.precision}, which would lower that of {name} from "
                f"{form.precision}; if you mean that, merge into a sketch made with precision {lowest.precision}"
            )
    if destination and destination.precision > lowest.precision:
        raise IncompatibleSketchError(
            f"{inputs[lowest]} has precision {lowest.precision}, "
            f"which would lower that of {inputs[destination]} from {destination.precision}"
        )
    if destination and destination.kind != plainest.kind:
        raise IncompatibleSketchError(
            f"{inputs[plainest]} is of kind {plainest.kind}, "
            f"which would lower {inputs[destination]} from kind {destination.kind}"
        )
    return Form(plainest.kind, lowest.precision, first.hash)
