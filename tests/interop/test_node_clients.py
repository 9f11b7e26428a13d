"""node-redis and ioredis, with their default settings."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.client import PATIENCE


@pytest.fixture(scope="module")
def application(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("node"), tmp_path_factory.mktemp("node") / "application")
    subprocess.run(["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("library", ["node-redis", "ioredis"])
def test_an_application_sees_what_it_sees_on_redis(application, library, server, peer):
    def run(on):
        done = subprocess.run(
            ["node", f"{library}.mjs", str(on.port)], cwd=application, capture_output=True, timeout=PATIENCE
        )
        assert (done.returncode, done.stderr) == (0, b"")
        return json.loads(done.stdout)

    seen = run(server)
    assert seen == run(peer)
    assert seen["visitors"] == pytest.approx(1000, rel=0.02)
    assert seen["keys"] == ["monday", "today", "tuesday"]
