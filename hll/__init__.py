"""Sketches that count distinct things. This package knows no sockets and no keys."""

from hll.errors import CorruptSketchError, NotASketchError, SketchError
from hll.hyperloglog import HyperLogLog

__all__ = ["CorruptSketchError", "HyperLogLog", "NotASketchError", "SketchError"]
