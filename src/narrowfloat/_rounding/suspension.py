"""Keeps the mode of `nf.rounding` out of narrowfloat's own functions."""

import functools
from collections.abc import Iterator
from types import FunctionType
from typing import TypeVar

from .._narrowfloat import set_rounding_in

Target = TypeVar("Target")


def _public_methods(owner: type) -> Iterator[FunctionType]:
    """Special methods and properties count too."""
    for name, member in vars(owner).items():
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, functools.cached_property):
            member = member.func
        elif isinstance(member, classmethod | staticmethod):
            member = member.__func__
        # All dataclasses share one `__replace__`, which is not ours to change.
        is_special = name.endswith("__") and name != "__replace__"
        if isinstance(member, FunctionType) and (name[0] != "_" or is_special):
            yield member


def ignores_rounding(target: Target) -> Target:
    """Suspends the mode during each call of a function, or of a class's public methods.

    The target is changed in place, so it keeps its signature, its docstring and its identity.
    """
    for function in _public_methods(target) if isinstance(target, type) else [target]:
        set_rounding_in(function, suspends=True)
    return target
