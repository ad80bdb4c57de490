"""Finding what is not zero. NumPy would call the dtype for each element, twice."""

from typing import Any

import numpy as np

from .dtypes import is_ours


def _is_plain(a: Any) -> bool:
    return type(a) is np.ndarray and is_ours(a.dtype)


def nonzero(a: Any, /, *others: Any, **options: Any) -> Any:
    return a.astype(bool).nonzero(*others, **options) if _is_plain(a) else NotImplemented


def count_nonzero(a: Any, *others: Any, **options: Any) -> Any:
    return np.count_nonzero(a.astype(bool), *others, **options) if _is_plain(a) else NotImplemented
