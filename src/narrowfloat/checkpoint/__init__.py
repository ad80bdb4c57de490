"""Model folders, with each quantised weight as one BlockArray."""

from ._load import load

__all__ = ["load"]
