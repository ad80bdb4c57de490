"""Makes our arrays print as NumPy's own float arrays do, under np.printoptions."""

import sys
from typing import Any

import numpy as np

from .._types.formats import Array
from .assumptions import assume

_numpy: Any = sys.modules.get("numpy._core.arrayprint")
assume(hasattr(_numpy, "FloatingFormat"), "numpy._core.arrayprint has FloatingFormat")
assume(
    hasattr(_numpy.FloatingFormat(np.zeros(0), 8, "maxprec", False, legacy=999), "exp_format"),
    "the formatter of a float array has the attribute exp_format",
)


def _stand_in(value: Any, precision: int | None, notation: str) -> np.float32:
    """A float32 that prints with the value's own shortest digits, if `precision` allows them."""
    shortest = float(str(value))
    fits = precision is None or float(f"{shortest:.{precision}{notation}}") == shortest
    return np.float32(shortest if fits else value)


def _choose_complex_formatter(numpys_choice: Any, data: Array, **options: Any) -> Any:
    precision = None if options["floatmode"] == "unique" else options["precision"]

    def stand_in(value: Any) -> np.complex64:
        if options["floatmode"] == "fixed":
            return np.complex64(value)
        return np.complex64(*(_stand_in(part, precision, "f") for part in (value.real, value.imag)))

    stand_ins = np.array([stand_in(value) for value in data.flat], np.complex64)
    formatter = numpys_choice(stand_ins.reshape(data.shape), **options)
    if not isinstance(formatter, _numpy.ComplexFloatingFormat):
        return formatter  # the user's own
    return lambda value: formatter(stand_in(value))


def choose_formatter(numpys_choice: Any, data: Array, **options: Any) -> Any:
    if issubclass(data.dtype.type, np.integer):
        of_bytes = numpys_choice(data.astype(np.int8), **options)
        return lambda value: of_bytes(np.int8(value))
    if issubclass(data.dtype.type, np.complexfloating):
        return _choose_complex_formatter(numpys_choice, data, **options)
    with np.errstate(all="ignore"):
        formatter = numpys_choice(data.astype(np.float32), **options)
        if not isinstance(formatter, _numpy.FloatingFormat):
            return formatter  # the user's own
        if options["floatmode"] == "fixed":
            return lambda value: formatter(np.float32(value))
        precision = None if options["floatmode"] == "unique" else options["precision"]
        notation = "e" if formatter.exp_format else "f"
        stand_ins = [_stand_in(value, precision, notation) for value in data.flat]
        formatter = numpys_choice(np.reshape(stand_ins, data.shape), **options)
    return lambda value: formatter(_stand_in(value, precision, notation))
