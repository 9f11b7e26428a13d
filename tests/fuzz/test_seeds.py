"""The fuzzers' checks hold for their seeds, so `make fuzz` starts from a clean slate."""

import pytest

from tests.fuzz import seeds
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("name", TARGETS)
def test_seeds_pass(name):
    inputs = list(getattr(seeds, name)())
    assert inputs
    for seed in inputs:
        TARGETS[name](seed)
