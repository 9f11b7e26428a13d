"""A reader for each format. Each yields the identifiers as bytes, and each field as text or as timestamps."""

from typing import Any

Batch = list[Any]  # of Arrow columns: the identifiers, and then each field that they are grouped by

FLOATS = "7.0 would not match 7, and long numbers have lost digits; export it as integers or text"
