"""scikit-learn is given float32 or int64 in the place of our types.

Every estimator passes its data through `check_array`, so that is the main gate. Modules whose
functions skip it, or work in place on what it returns, are gated as a whole.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._types.formats import formats
from .gate import Gate, redirect, with_standard_arguments
from .namespaces import redirect_public


def _proof(module: str, trial: Callable[[Any, Any], Any]) -> Callable[[], bool]:
    return lambda: bool(trial(sys.modules[module], np.array([[448, 0]], formats["float16"])))


def _whole(module: str, trial: Callable[[Any, Any], Any]) -> Gate:
    # FunctionTransformer only hands its data to the caller's own function.
    install = partial(redirect_public, module, but=("FunctionTransformer",))
    return Gate(module, install, _proof(module, trial))


def _redirect_validation() -> None:
    utils = sys.modules["sklearn.utils"]
    for function in (utils.check_array, utils.as_float_array):
        redirect(function, with_standard_arguments)


def _normalizes_in_place(module: Any, x: Any) -> Any:
    module.normalize(x, copy=False)
    return x[0, 0] == 1


def _imputes_in_place(module: Any, x: Any) -> Any:
    module.SimpleImputer(missing_values=0, copy=False).fit_transform(x.T)
    return x[0, 1] == 448


GATES = [
    Gate(
        "sklearn.utils",
        _redirect_validation,
        _proof("sklearn.utils", lambda m, x: m.check_array(x).dtype == np.float32),
    ),
    _whole("sklearn.utils.extmath", lambda m, x: m.squared_norm(x) == 448**2),
    _whole("sklearn.metrics", lambda m, x: m.mean_squared_error(x, -x) == 2 * 448**2),
    _whole(
        "sklearn.metrics.pairwise",
        lambda m, x: m.check_pairwise_arrays(x, x)[0].dtype == np.float32,
    ),
    _whole("sklearn.impute", _imputes_in_place),
    _whole("sklearn.preprocessing", _normalizes_in_place),
]
