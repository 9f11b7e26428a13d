"""views.pxd, for the type checker."""

from collections.abc import Sequence
from typing import TypeAlias

byte_array: TypeAlias = Sequence[int]
integer_array: TypeAlias = Sequence[int]
word_array: TypeAlias = Sequence[int]
