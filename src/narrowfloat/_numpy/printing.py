"""Makes our arrays print as NumPy's own float arrays do, under np.printoptions."""

from typing import Any

from numpy._core import arrayprint

import numpy as np

from .._types.formats import Array, twin

_numpy: Any = arrayprint
_numpys_choice = _numpy._get_format_function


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


def install() -> None:
    _numpy._get_format_function = _choose_formatter
