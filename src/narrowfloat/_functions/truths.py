"""Finding what is not zero. NumPy would call the dtype for each element, twice."""

from typing import Any

import numpy as np

from .dtypes import is_plain_array


def nonzero(a: Any, /, *others: Any, **options: Any) -> Any:
    return a.astype(bool).nonzero(*others, **options) if is_plain_array(a) else NotImplemented


def count_nonzero(a: Any, *others: Any, **options: Any) -> Any:
    if not is_plain_array(a):
        return NotImplemented
    return np.count_nonzero(a.astype(bool), *others, **options)
