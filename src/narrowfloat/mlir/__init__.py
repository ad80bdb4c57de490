"""MLIR's dense and sparse constants, to and from arrays."""

from ._parse import MAX_BYTES, MAX_RANK, loads
from ._print import dumps

__all__ = ["MAX_BYTES", "MAX_RANK", "dumps", "loads"]
