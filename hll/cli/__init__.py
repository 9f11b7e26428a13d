"""The `hll` command: from event files to answers and pictures. docs/cli.md is its manual.

app.py      The options of every command. It imports no heavy package, so that --help is quick.
commands/   What each command does.
files/      From files to a sketch for each group of rows.
store.py    Any Redis-compatible server or cluster, through redis-py.
"""

import atexit
import gc
import os
import sys
from importlib.util import find_spec

from hll.cli.errors import Failure
from hll.cli.output import printable
from hll.errors import SketchError

NEEDED = ("click", "duckdb", "matplotlib", "numpy", "pyarrow", "redis", "rich")


def main() -> None:
    if not all(map(find_spec, NEEDED)):
        sys.exit("hll: this command needs more packages: in the clone, run pip install '.[cli]'")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # numpy would start threads that spin, and that nothing uses
    sys.setswitchinterval(0.0005)  # a thread that is back from Arrow soon has more for it, and should not queue long
    gc.set_threshold(100_000)  # imports make that many objects, and none of them is garbage
    atexit.register(gc.freeze)  # nor need they be searched on the way out
    from hll.cli.app import app

    try:
        app(prog_name="hll")
    except (Failure, SketchError) as error:
        sys.exit(f"hll: {printable(str(error))}")
    except OSError as error:
        sys.exit(f"hll: {printable(f'{error.filename}: {error.strerror}' if error.filename else str(error))}")
