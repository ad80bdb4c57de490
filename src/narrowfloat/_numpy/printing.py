"""Makes our arrays print as NumPy's own float arrays do, under np.printoptions."""

import sys
from typing import Any

import numpy as np

from .._types.formats import Array, twin
from .assumptions import assume

_numpy: Any = sys.modules.get("numpy._core.arrayprint")
_numpys_choice: Any = getattr(_numpy, "_get_format_function", None)


def _stand_in(value: Any, precision: int | None, notation: str) -> np.float32:
    """A float32 that prints with the value's own shortest digits, if `precision` allows them."""
    shortest = float(str(value))
    fits = precision is None or float(f"{shortest:.{precision}{notation}}") == shortest
    return np.float32(shortest if fits else value)


def _choose_formatter(data: Array, **options: Any) -> Any:
    if twin(data.dtype) is not data.dtype.type:
        return _numpys_choice(data, **options)
    with np.errstate(all="ignore"):
        formatter = _numpys_choice(data.astype(np.float32), **options)
        if not isinstance(formatter, _numpy.FloatingFormat):
            return formatter  # the user's own
        if options["floatmode"] == "fixed":
            return lambda value: formatter(np.float32(value))
        precision = None if options["floatmode"] == "unique" else options["precision"]
        notation = "e" if formatter.exp_format else "f"
        stand_ins = [_stand_in(value, precision, notation) for value in data.flat]
        formatter = _numpys_choice(np.reshape(stand_ins, data.shape), **options)
    return lambda value: formatter(_stand_in(value, precision, notation))


def _check_numpy() -> None:
    """Watch NumPy print one float32."""
    assume(
        _numpys_choice and hasattr(_numpy, "FloatingFormat"),
        "numpy._core.arrayprint has _get_format_function and FloatingFormat",
    )
    calls = []

    def watch(*arguments: Any, **options: Any) -> Any:
        calls.append((arguments, options))
        return _numpys_choice(*arguments, **options)

    _numpy._get_format_function = watch
    try:
        np.array2string(np.zeros(1, np.float32), formatter={})
    finally:
        _numpy._get_format_function = _numpys_choice
    arguments, options = calls[0] if calls else ((), {})
    assume(
        len(arguments) == 1 and {"floatmode", "precision"} <= options.keys(),
        "arrays are printed through _get_format_function(data, floatmode=..., precision=...)",
    )
    assume(
        hasattr(_numpys_choice(*arguments, **options), "exp_format"),
        "the formatter of a float array has the attribute exp_format",
    )


def install() -> None:
    _check_numpy()
    _numpy._get_format_function = _choose_formatter
