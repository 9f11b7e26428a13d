"""DuckDB, which reads JSON Lines, Parquet and times.

No text of a user's is in any query: columns go by their positions, files by their descriptors, and the rest are
variables.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, tzinfo
from typing import Any

import pyarrow

from hll.cli.errors import Failure
from hll.cli.files import threads
from hll.cli.files.formats import Batch

ROWS = 1 << 17
SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "preserve_insertion_order": False,
    "enable_external_file_cache": False,
    "arrow_large_buffer_size": True,
    "temp_directory": "",
}


def connect(zone: tzinfo = UTC, **settings: Any) -> Any:
    """Return a connection in which times that name no zone are in this one."""
    import duckdb  # it takes a tenth of a second to load, and many files need none of it

    connection = duckdb.connect(config=SETTINGS | settings)
    connection.execute("SET enable_progress_bar = false; SET Calendar = 'gregorian'")
    connection.execute("SET TimeZone = ?", [str(zone)])
    return connection


@contextmanager
def explaining() -> Iterator[None]:
    """Turn DuckDB's errors into Failures."""
    import duckdb

    try:
        yield
    except (duckdb.Error, pyarrow.ArrowException, OSError) as error:
        raise Failure(_cause(str(error))) from None


def batches(connection: Any, cells: Sequence[str], source: str) -> Iterator[Batch]:
    with connection.sql(f"SELECT {', '.join(cells)} FROM {source}").to_arrow_reader(ROWS) as reader:
        for batch in threads.ahead(iter(reader)):
            yield [batch.column(0).view(pyarrow.large_binary()), *batch.columns[1:]]


def _cause(message: str) -> str:
    """Cut DuckDB's page of advice, which is about its own options."""
    if record := re.search(r"Malformed JSON.* in line (\d+): ([^.]*)", message):
        return f"a line near line {record[1]} is not a whole JSON object: {record[2]}"
    return re.sub(r"^.*? Error: |( in)?( file)? ['\"]/dev/fd/\d+['\"]", "", message.partition("\n")[0])
