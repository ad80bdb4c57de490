"""A gate makes one library right on our arrays, and proves that it has."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from types import FunctionType
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._functions.widening import widen
from .._numpy.redirect import Rule
from .._rounding.suspension import ignores_rounding


@ignores_rounding
@dataclass(frozen=True)
class Gate:
    module: str  # it is installed just after this has been imported
    install: Callable[[], object]
    # One small call, which is true only if the gate works.
    proof: Callable[[], object]
    advice: str = "convert arrays with astype(np.float32) first"

    def open(self) -> None:
        """A new release of the library may have changed what we rely on. Its import must go on."""
        try:
            with np.errstate(all="ignore"):
                self.install()
                fault = None if self.proof() else "a trial call gave a wrong result"
        except Exception as error:
            fault = repr(error)
        if fault:
            warnings.warn(
                f"narrowfloat cannot prepare this version of {self.module} ({fault}), so it may "
                f"be wrong on narrowfloat's arrays; {self.advice}",
                RuntimeWarning,
                stacklevel=1,
            )


def redirect(function: Callable[..., Any], replacement: Callable[..., Any]) -> None:
    """Sends the calls that involve our types to `replacement(original, *arguments, **options)`.

    The function keeps its identity, and other calls pay a few nanoseconds. The replacement may
    return NotImplemented, to let the call go on as it is.

    The replacement ignores `nf.rounding`. `original` follows it, as it would without the gate,
    since the library may call the user's own functions.
    """
    original = _narrowfloat.redirect(function, (Rule(replacement),))
    if not original:
        raise TypeError(f"{function!r} cannot be redirected")
    if isinstance(original, FunctionType):
        _narrowfloat.set_rounding_in(original, suspends=False)


def wrap(owner: Any, name: str, replacement: Callable[..., Any]) -> None:
    """Sends every call to the replacement, which ignores `nf.rounding`.

    This serves compiled functions, and methods of objects that `redirect` cannot see into.
    """
    original = getattr(owner, name)

    @ignores_rounding
    @functools.wraps(original)
    def wrapper(*arguments: Any, **options: Any) -> Any:
        return replacement(original, *arguments, **options)

    setattr(owner, name, wrapper)


def as_standard(value: Any) -> Any:
    """Our floats as float32, our integers as int64 and our complex types as complex64."""
    return widen(value, np.float32, np.int64, twins=False)


def with_standard_arguments(
    original: Callable[..., Any], /, *arguments: Any, **options: Any
) -> Any:
    """The usual replacement."""
    return original(*as_standard(arguments), **{k: as_standard(v) for k, v in options.items()})
