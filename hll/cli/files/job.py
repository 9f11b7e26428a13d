"""What to read from each file. It travels to Dask's workers, so it holds only plain data."""

from dataclasses import dataclass
from datetime import UTC, tzinfo

from hll.cli.templates import Field


@dataclass(frozen=True)
class Job:
    column: str | None  # of the identifiers; plain lines have none
    fields: tuple[Field, ...] = ()  # that rows are grouped by
    format: str | None = None
    zone: tzinfo = UTC
    time_format: str | None = None
    trim: bool = False
    allow_decimals: bool = False
    exact: bool = False

    @property
    def columns(self) -> list[str]:
        return [self.column or "", *(field.column for field in self.fields)]
