"""matplotlib scales, bins and adds in the dtype that it is handed, so it gets standard ones."""

import functools
import inspect
import sys
from collections.abc import Iterable
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np

from .._types.formats import formats
from .gate import Gate, as_standard, redirect, with_standard_arguments

_ONE = np.ones(1, formats["float8_e4m3fn"])


def _takes_data(name: str) -> bool:
    return name in ("__init__", "__call__") or not name.startswith(("_", "get_"))


def _widen_methods(classes: Iterable[type]) -> None:
    """Beneath its decorators, a method also sees the arrays that `data=` has supplied."""
    methods = {
        inspect.unwrap(getattr(value, "__func__", value))
        for owner in {base for each in classes for base in each.__mro__}
        if owner.__module__.startswith(("matplotlib.", "mpl_toolkits."))
        for name, value in vars(owner).items()
        if _takes_data(name) and isinstance(value, FunctionType | staticmethod)
    }
    for method in methods:
        if isinstance(method, FunctionType):
            redirect(method, with_standard_arguments)


def _widen_colours() -> None:
    colors = sys.modules["matplotlib.colors"]
    classes = [each for each in vars(colors).values() if isinstance(each, type)]
    _widen_methods([*classes, sys.modules["matplotlib.cm"].ScalarMappable])
    for function in (colors.rgb_to_hsv, colors.hsv_to_rgb, colors.to_rgba_array):
        redirect(inspect.unwrap(function), with_standard_arguments)
    # Artists pass their data through this when it is replaced, as by `image.set_data`.
    redirect(sys.modules["matplotlib.cbook"].safe_masked_invalid, with_standard_arguments)


def _norms_are_wide() -> bool:
    values, _ = sys.modules["matplotlib.colors"].Normalize.process_value(_ONE)
    return bool(values.dtype == np.float32)


def _widen_axes() -> None:
    projections = sys.modules["matplotlib.projections"]
    _widen_methods(map(projections.get_projection_class, projections.get_projection_names()))
    axes = sys.modules["matplotlib.axes"].Axes
    original = axes.violin

    @functools.wraps(original)
    def violin(self: Any, vpstats: Any, *rest: Any, **options: Any) -> Any:
        # Redirection does not look into dictionaries.
        wide = [{key: as_standard(value) for key, value in each.items()} for each in vpstats]
        return original(self, wide, *rest, **options)

    axes.violin = violin


def _plots_are_wide() -> bool:
    """Real axes would take tens of milliseconds to make."""
    axes = SimpleNamespace(set_xscale=lambda scale: None, plot=lambda values: values)
    return bool(sys.modules["matplotlib.axes"].Axes.semilogx(axes, _ONE).dtype == np.float32)


GATES = [
    Gate("matplotlib.cm", _widen_colours, _norms_are_wide),
    Gate("matplotlib.projections", _widen_axes, _plots_are_wide),
]
