"""The tests that compare us with Redis, run again beside each peer that we claim to match."""

import pytest

from tests.integration.test_differential import *  # noqa: F403
from tests.integration.test_sketch_bytes import (  # noqa: F401
    test_a_sketch_travels_and_goes_on_counting,
    test_redis_reads_our_unions,
)
from tests.support.servers import PEERS

del test_transactions_do_not_nest  # noqa: F821 (Valkey words this refusal its own way, and we follow Redis)


@pytest.fixture(params=PEERS)
def peer(request, start):
    return start(kind=request.param)
