"""A gate makes one library right on our arrays, and proves that it has."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._functions.widening import widen
from .._numpy.redirect import Rule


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
    """
    if not _narrowfloat.redirect(function, (Rule(replacement),)):
        raise TypeError(f"{function!r} cannot be redirected")


def as_standard(value: Any) -> Any:
    """Our floats as float32, our integers as int64 and our complex types as complex64."""
    return widen(value, np.float32, np.int64, twins=False)


def with_standard_arguments(
    original: Callable[..., Any], /, *arguments: Any, **options: Any
) -> Any:
    """The usual replacement."""
    return original(*as_standard(arguments), **{k: as_standard(v) for k, v in options.items()})
