"""Model folders, with each quantised weight as one BlockArray."""

from ._convert import Conversion, convert
from ._load import load

__all__ = ["Conversion", "convert", "load"]
