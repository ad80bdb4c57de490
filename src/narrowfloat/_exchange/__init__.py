"""Arrays as other libraries hold them: shared memory, DLPack and packed codes."""

# Functions pickled by 0.1.0 name this module.
from .arrays import asarray, to_ml_dtypes, to_torch

__all__ = ["asarray", "to_ml_dtypes", "to_torch"]
