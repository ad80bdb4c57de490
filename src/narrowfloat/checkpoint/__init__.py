"""Model folders, with each quantised weight as one BlockArray."""

from ._compare import Comparison, compare
from ._convert import Conversion, convert
from ._hessians import collect_hessians, load_hessians
from ._load import load
from ._metadata import load_metadata
from ._save import save

__all__ = [
    "Comparison",
    "Conversion",
    "collect_hessians",
    "compare",
    "convert",
    "load",
    "load_hessians",
    "load_metadata",
    "save",
]
