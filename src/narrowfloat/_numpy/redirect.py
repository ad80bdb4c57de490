"""Puts our replacements behind NumPy's functions and methods, for calls that involve our types."""

import functools
import os
import pkgutil
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FunctionType
from typing import Any, TypeAlias

import numpy as np

from .. import _narrowfloat

# Takes the call's own arguments. It may return NotImplemented, to pass the call on.
Replacement: TypeAlias = Callable[..., Any]


@dataclass(frozen=True)
class Rule:
    """A replacement that several functions share. It gets NumPy's own as its first argument."""

    apply: Callable[..., Any]


# By the name under `numpy`, such as "linalg.norm" or "ndarray.dot". A tuple is tried in turn.
Table: TypeAlias = Mapping[str, Replacement | Rule | tuple[Replacement | Rule, ...]]

# NumPy's own version of each callable that has been redirected.
originals: dict[str, Callable[..., Any]] = {}
_left_alone: list[str] = []


def _is_wanted() -> bool:
    setting = os.environ.get("NARROWFLOAT_REDIRECT", "").strip()
    if setting not in ("", "0", "1"):
        raise ValueError(f"NARROWFLOAT_REDIRECT must be 0 or 1; got {setting!r}")
    return setting != "0"


def _follow_rule(rule: Rule, name: str, /, *arguments: Any, **options: Any) -> Any:
    return rule.apply(originals[name], *arguments, **options)


def _redirect(name: str, replacements: tuple[Replacement, ...]) -> Callable[..., Any] | None:
    path, _, attribute = f"numpy.{name}".rpartition(".")
    try:
        owner = pkgutil.resolve_name(path)
        target = getattr(owner, attribute)
    except (ImportError, AttributeError):
        return None
    if not isinstance(target, FunctionType):
        return _narrowfloat.redirect(target, replacements)
    # A function written in Python cannot be changed from within, so its name is bound anew.
    setattr(owner, attribute, _narrowfloat.make_switch(target, replacements))
    return target


def install(table: Table) -> None:
    for name, entry in table.items() if _is_wanted() else ():
        replacements = tuple(
            functools.partial(_follow_rule, each, name) if isinstance(each, Rule) else each
            for each in (entry if isinstance(entry, tuple) else (entry,))
        )
        if original := _redirect(name, replacements):
            originals[name] = original
        else:
            _left_alone.append(name)
    if _left_alone:
        warnings.warn(
            f"narrowfloat has left alone what NumPy {np.__version__} does not build as expected, "
            f"so these may be wrong or slow on its arrays: {', '.join(_left_alone)}",
            RuntimeWarning,
            stacklevel=2,
        )


def describe() -> str:
    if not originals and not _left_alone:
        return "off"
    but = f"; left alone: {', '.join(_left_alone)}" if _left_alone else ""
    return f"{len(originals)} of NumPy's functions and methods{but}"
