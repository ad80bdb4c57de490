"""Model folders, with each quantised weight as one BlockArray."""

from ._convert import Conversion, convert
from ._load import load
from ._metadata import load_metadata

__all__ = ["Conversion", "convert", "load", "load_metadata"]
