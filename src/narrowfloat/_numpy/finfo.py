"""Corrects np.finfo where NumPy does not ask the dtype."""

import contextlib
from typing import Any

import numpy as np

from .assumptions import assume


def amend_finfo(scalar_type: type[np.floating[Any]], **values: object) -> None:
    info = np.finfo(scalar_type)
    with contextlib.suppress(AttributeError):  # reported below
        for name, value in values.items():
            setattr(info, name, value)
    kept = np.finfo(scalar_type)
    assume(
        all(getattr(kept, name, None) is value for name, value in values.items()),
        "np.finfo keeps one object for each dtype, whose attributes can be set",
    )
