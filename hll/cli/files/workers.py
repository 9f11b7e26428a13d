"""Reading many files into one tally: here, or on a Dask cluster."""

import logging
import os
from collections.abc import Sequence
from importlib.util import find_spec

from hll.cli.errors import Failure
from hll.cli.files.job import Job
from hll.cli.files.streams import STDIN
from hll.cli.files.tally import FormsOf, Tally
from hll.cli.output import progress

CONNECT_TIMEOUT = 10  # seconds


def tally_files(paths: Sequence[str], job: Job, forms_of: FormsOf, scheduler: str | None) -> Tally:
    if scheduler is not None:
        return _on_dask(paths, job, forms_of, scheduler)
    sizes = [0 if path == STDIN else os.path.getsize(path) for path in paths]  # a missing file fails before any work
    tally = Tally(job)
    with progress("Reading", sum(sizes) or None) as advance:
        for path in paths:
            tally.read(path, forms_of, advance)
    return tally


def tally_file(path: str, job: Job, forms_of: FormsOf) -> Tally:
    """A worker's task. It writes nothing, so Dask may run it again wherever a worker is lost."""
    tally = Tally(job)
    tally.read(path, forms_of)
    return tally


def _on_dask(paths: Sequence[str], job: Job, forms_of: FormsOf, scheduler: str) -> Tally:
    if not find_spec("distributed"):
        raise Failure("--scheduler needs more packages: in the clone, run pip install '.[dask]'")
    if STDIN in paths:
        raise Failure("Dask's workers cannot read standard input; name files that they can all see")
    from distributed import Client, KilledWorker, as_completed
    from distributed.client import FutureCancelledError

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise Failure(f"cannot use the Dask scheduler at {scheduler}: {error}") from None
    total = Tally(job)
    with client, progress("Reading on Dask", len(paths)) as advance:
        tasks = (client.submit(tally_file, os.path.abspath(path), job, forms_of, pure=False) for path in paths)
        try:
            for task in as_completed(tasks, loop=client.loop):
                total.merge(task.result())
                task.release()
                advance(1)
        except (KilledWorker, FutureCancelledError) as error:
            raise Failure(f"Dask gave up: {error}") from None
    return total
