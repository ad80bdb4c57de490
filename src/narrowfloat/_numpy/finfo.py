"""Corrects np.finfo where NumPy does not ask the dtype."""

import contextlib
from typing import Any

import ml_dtypes

import numpy as np

from .._narrowfloat import make_finfo_cache_class
from .assumptions import assume

_our_limits: dict[type, Any] = {}


def _keep_caches_apart() -> None:
    """As keys of finfo's caches, our dtypes would be taken for their twins."""
    cache_class = make_finfo_cache_class(_our_limits)
    for owner in (np.finfo, ml_dtypes.finfo):
        cache = getattr(owner, "_finfo_cache", None)
        assume(isinstance(cache, dict), "finfo keeps its objects in a dictionary")
        owner._finfo_cache = cache_class(cache)  # type: ignore[union-attr]


_keep_caches_apart()


def amend_finfo(scalar_type: type[np.floating[Any]], **values: object) -> None:
    info = _our_limits[scalar_type] = np.finfo(scalar_type)
    with contextlib.suppress(AttributeError):  # reported below
        for name, value in values.items():
            setattr(info, name, value)
    kept = np.finfo(scalar_type)
    assume(
        all(getattr(kept, name, None) is value for name, value in values.items()),
        "np.finfo keeps one object for each dtype, whose attributes can be set",
    )


def share_finfo(complex_type: type, part_type: type[np.floating[Any]]) -> None:
    """The limits of a complex type are those of its parts."""
    _our_limits[complex_type] = np.finfo(part_type)
