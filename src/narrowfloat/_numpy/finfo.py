"""Corrects np.finfo where NumPy does not ask the dtype."""

import contextlib
from typing import Any

import ml_dtypes

import numpy as np

from .assumptions import assume

_our_limits: dict[type, Any] = {}


def _is_our_dtype(key: object) -> bool:
    return isinstance(key, np.dtype) and key.type.__module__ == "narrowfloat"


class _CacheOfOthers(dict[Any, Any]):
    """A cache by dtype that keeps ours apart: as keys, they would be taken for their twins."""

    def get(self, key: Any, default: Any = None, /) -> Any:
        if _is_our_dtype(key):
            return _our_limits.get(key.type, default)
        return dict.get(self, key, default)

    def __setitem__(self, key: Any, limits: Any, /) -> None:
        if _is_our_dtype(key):
            _our_limits[key.type] = limits
        else:
            super().__setitem__(key, limits)


def _keep_caches_apart() -> None:
    for owner in (np.finfo, ml_dtypes.finfo):
        cache = getattr(owner, "_finfo_cache", None)
        assume(isinstance(cache, dict), "finfo keeps its objects in a dictionary")
        owner._finfo_cache = _CacheOfOthers(cache)  # type: ignore[attr-defined, arg-type]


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
