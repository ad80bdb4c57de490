"""SciPy computes in the dtype that it is given, or refuses it. So it is given float32 or int64."""

import functools
import io
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .._functions.dtypes import is_our_integer
from .._functions.widening import dtypes_in
from .._types.families import ALL_TYPES
from .gate import Gate, as_standard, redirect, with_standard_arguments
from .namespaces import redirect_public

# The public transforms are not Python functions. They dispatch to those in these modules.
_FFT_BACKENDS = ("_basic_backend", "_realtransforms_backend", "_fftlog_backend")


def _gate(name: str, trial: Callable[[Any, Any], Any], *more: str) -> Gate:
    """`trial(module, x)` is a call that goes wrong without the gate. `more` names submodules."""
    module = f"scipy.{name}"

    def install() -> None:
        names = [module, *(f"{module}.{each}" for each in more)]
        # A distribution's `vecentropy` is its `_entropy` under a public name.
        special = ("__new__", "__init__", "__call__", "_entropy")
        # These operators keep a dtype, and hand vectors to the caller's own function.
        redirect_public(*names, special=special, but=("LinearOperator", "LaplacianNd"))

    def is_as_for_float32() -> bool:
        x = np.array([[-448, 0.75], [20, 416]], np.float32)
        ours = np.asarray(trial(sys.modules[module], x.astype(ALL_TYPES["float8_e4m3fn"])))
        theirs = np.asarray(trial(sys.modules[module], x))
        return ours.dtype == theirs.dtype and bool((ours == theirs).all())

    return Gate(module, install, is_as_for_float32)


def _with_wide_integers(original: Any, /, *arguments: Any, **options: Any) -> Any:
    """NumPy would choose the float32 loop for them, which in some of SciPy's ufuncs gives NaN."""
    count = original.__self__.nin
    if not any(map(is_our_integer, dtypes_in(arguments[:count]))):
        return NotImplemented
    return original(*as_standard(arguments[:count]), *arguments[count:], **options)


def _redirect_ufuncs() -> None:
    for ufunc in {f for f in vars(sys.modules["scipy.special"]).values() if type(f) is np.ufunc}:
        redirect(ufunc, _with_wide_integers)


def _has_wide_loops() -> bool:
    return type(sys.modules["scipy.special"].gamma(ALL_TYPES["int4"](3))) is np.float64


def _wrap_sobol_indices() -> None:
    """Its data come in a dictionary or from a function, where redirection cannot see them."""
    stats = sys.modules["scipy.stats"]
    original = stats.sobol_indices

    @functools.wraps(original)
    def sobol_indices(*, func: Any, **options: Any) -> Any:
        if isinstance(func, dict):
            return original(func={k: as_standard(v) for k, v in func.items()}, **options)
        widened = (lambda x: as_standard(func(x))) if callable(func) else func
        return original(func=widened, **options)

    for module in (stats, sys.modules[original.__module__]):  # pickle looks in the second
        vars(module)["sobol_indices"] = sobol_indices


def _has_sobol_indices() -> bool:
    x = np.array([[448, -448]], ALL_TYPES["float16"])
    data = {"f_A": x, "f_B": x, "f_AB": np.array([-x, x])}
    return bool(sys.modules["scipy.stats"].sobol_indices(func=data, n=2).total_order[0] == 2)


def _widen_text_files() -> None:
    """`mmwrite` takes a dtype that it does not know for an integer."""
    redirect(sys.modules["scipy.io"].mmwrite, with_standard_arguments)


def _writes_fractions() -> bool:
    file = io.BytesIO()
    sys.modules["scipy.io"].mmwrite(file, np.full((1, 1), 1.5, ALL_TYPES["bfloat16"]))
    return b"1.5" in file.getvalue()


GATES = [
    Gate("scipy.io", _widen_text_files, _writes_fractions),
    Gate("scipy.special", _redirect_ufuncs, _has_wide_loops),
    Gate("scipy.stats", _wrap_sobol_indices, _has_sobol_indices),
    _gate("cluster.vq", lambda m, x: m.vq(x, x / 2)[1]),
    _gate("differentiate", lambda m, x: m.derivative(np.negative, x, maxiter=1).df),
    _gate("fft", lambda m, x: m.dct(x), *_FFT_BACKENDS),
    _gate("fftpack", lambda m, x: m.dct(x)),
    _gate("integrate", lambda m, x: m.trapezoid(x)),
    _gate("interpolate", lambda m, x: m.KroghInterpolator(*x).c),
    _gate("linalg", lambda m, x: m.khatri_rao(x, x)),
    _gate("ndimage", lambda m, x: m.uniform_filter1d(x, 2)),
    _gate("optimize", lambda m, x: m.rosen(x)),
    _gate("optimize.elementwise", lambda m, x: m.find_root(np.negative, x, maxiter=0).f_bracket),
    _gate("signal", lambda m, x: m.convolve2d(x, x), "windows"),
    _gate("sparse.linalg", lambda m, x: m.aslinearoperator(x).A),
    _gate("spatial", lambda m, x: m.distance.sqeuclidean(*x), "distance", "transform"),
    _gate("special", lambda m, x: m.softmax(x)),
    # The classes of frozen distributions are only in `_multivariate`.
    _gate("stats", lambda m, x: m.kurtosis(x), "contingency", "mstats", "qmc", "_multivariate"),
]
