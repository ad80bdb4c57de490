"""Finds each weight's Hessian, and factorises it once for all the weights that share it."""

import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._exchange.arrays import asarray
from .._files.gguf_reader import find_gguf
from .._files.safetensors_reader import StrPath
from .._scaled.calibration import Calibration
from .._types.formats import Array
from ._architectures import Architecture
from ._choice import Floats
from ._gguf_names import hessians_by_gguf_name
from ._hessians import load_hessians
from ._load import Model, load
from ._metadata import load_metadata


def _by_source_name(
    hessians: Mapping[str, Any] | StrPath, source: Path, model: Model, known: Architecture
) -> Mapping[str, Any]:
    if not isinstance(hessians, Mapping):
        hessians = load(hessians) if Path(hessians).is_file() else load_hessians(hessians)
    if find_gguf(source):
        return hessians_by_gguf_name(hessians, model.tensors, load_metadata(source))
    # transformers renames some layers as it loads them, and a head puts a prefix before them all.
    keys = {key.partition(".")[2]: key for key in hessians} | {key: key for key in hessians}
    found = {}
    for name in model.tensors:
        loaded = known.loader_name(name)
        if key := keys.get(name) or keys.get(loaded):
            found[name] = hessians[key]
        elif (bare := loaded.partition(".")[2]) in hessians and bare not in model.tensors:
            found[name] = hessians[bare]
    return found


def match_hessians(
    hessians: Mapping[str, Any] | StrPath,
    weights: Floats,
    source: Path,
    model: Model,
    known: Architecture | None,
) -> dict[str, Any]:
    """Those of the weights that are to be quantised."""
    if not weights:
        raise ValueError("Hessians serve only a scheme; choose one, such as nvfp4, or pass none")
    named = _by_source_name(hessians, source, model, known or Architecture())
    matched = {name: named[name] for name in weights if name in named}
    if not matched:
        raise ValueError(
            "none of the Hessians is for a weight that is to be quantised; each needs a weight's "
            f"name, such as {next(iter(weights))!r}"
        )
    for name, hessian in matched.items():
        n, shape = weights[name].shape[-1], tuple(np.shape(hessian))
        if shape not in ((n, n), (n,)):
            raise ValueError(
                f"the Hessian of {name!r} must have shape ({n}, {n}) or ({n},); got {shape}"
            )
    # An embedding looks its rows up, so it has no inputs.
    if lacking := [name for name in weights if name not in matched and "embd" not in name]:
        warnings.warn(
            f"there is no Hessian for {len(lacking)} of the weights, such as {lacking[0]!r}, so "
            "those are quantised without one",
            stacklevel=3,
        )
    return matched


class Calibrations:
    """Holds a factorisation only until the last weight that needs it has taken it."""

    def __init__(self, hessians: Mapping[str, Any]) -> None:
        self._hessians = hessians
        self._users = Counter(map(id, hessians.values()))
        self._ready: dict[int, tuple[Array, Calibration]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._hessians

    def take(self, name: str) -> tuple[Array, Calibration]:
        """The Hessian as float32, and made ready for `quantize`."""
        key = id(self._hessians[name])
        if key not in self._ready:
            hessian = asarray(self._hessians[name])
            try:
                calibration = Calibration(hessian, len(hessian))
            except (TypeError, ValueError) as error:
                raise type(error)(f"for {name!r}, {error}") from None
            self._ready[key] = hessian.astype(np.float32, copy=False), calibration
        self._users[key] -= 1
        return self._ready[key] if self._users[key] else self._ready.pop(key)
