"""Model folders, with each quantised weight as one BlockArray."""

from ._compare import Comparison, compare
from ._convert import Conversion, convert
from ._load import load
from ._metadata import load_metadata

__all__ = ["Comparison", "Conversion", "compare", "convert", "load", "load_metadata"]
