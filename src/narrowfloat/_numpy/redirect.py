"""Puts our replacements behind NumPy's functions and methods, for calls that involve our types."""

import functools
import operator
import os
import sys
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from .. import _narrowfloat
from .import_hook import after_import

# Takes the call's own arguments. It may return NotImplemented, to pass the call on.
Replacement: TypeAlias = Callable[..., Any]


@dataclass(frozen=True)
class Rule:
    """A replacement that several functions share. It gets NumPy's own as its first argument."""

    apply: Callable[..., Any]


# By the name under `numpy`, such as "linalg.norm" or "ndarray.dot". A tuple is tried in turn.
Table: TypeAlias = Mapping[str, Replacement | Rule | tuple[Replacement | Rule, ...]]


class _FollowsRounding(tuple[Replacement | Rule, ...]):
    pass


def following_rounding(table: Table) -> Table:
    """Marks replacements whose casts are the user's own. All others ignore `nf.rounding`."""
    return {name: _FollowsRounding(_as_tuple(entry)) for name, entry in table.items()}


def _as_tuple(entry: Any) -> tuple[Any, ...]:
    return entry if isinstance(entry, tuple) else (entry,)


# NumPy's own version of each callable that has been redirected.
originals: dict[str, Callable[..., Any]] = {}
_wanted: list[str] = []
_left_alone: list[str] = []


def is_wanted() -> bool:
    setting = os.environ.get("NARROWFLOAT_REDIRECT", "").strip()
    if setting not in ("", "0", "1"):
        raise ValueError(f"NARROWFLOAT_REDIRECT must be 0 or 1; got {setting!r}")
    return setting != "0"


def _module_of(name: str) -> str:
    """The module that must be imported before the name exists, such as numpy.ma."""
    first, dot, _ = name.partition(".")
    return f"numpy.{first}" if dot and first not in vars(np) else "numpy"


def _redirect(module: str, name: str, replacements: tuple[Any, ...]) -> Callable[..., Any] | None:
    path = f"numpy.{name}".removeprefix(f"{module}.")
    try:
        target = operator.attrgetter(path)(sys.modules[module])
    except AttributeError:
        return None
    original = _narrowfloat.redirect(target, replacements, type(replacements) is _FollowsRounding)
    if name.endswith(".__init__"):
        # Setting it again makes the interpreter drop the short cuts that it has made to it.
        owner = operator.attrgetter(path.removesuffix(".__init__"))(sys.modules[module])
        owner.__init__ = target
    return original


def _install_in(module: str, table: Table) -> None:
    for name, entry in table.items():
        if original := _redirect(module, name, _as_tuple(entry)):
            originals[name] = original
    if missed := [name for name in table if name not in originals]:
        _left_alone.extend(missed)
        warnings.warn(
            f"narrowfloat has left alone what NumPy {np.__version__} does not build as expected, "
            f"so these may be wrong or slow on its arrays: {', '.join(missed)}",
            RuntimeWarning,
            stacklevel=1,
        )


def install(table: Table, essential: Table) -> None:
    """NumPy imports some modules on first use. Their names are redirected then."""
    _install_in("numpy", essential)
    if not is_wanted():
        return
    _wanted.extend(table)
    by_module: dict[str, dict[str, Any]] = {}
    for name, entry in table.items():
        by_module.setdefault(_module_of(name), {})[name] = entry
    for module, entries in by_module.items():
        after_import(module, functools.partial(_install_in, module, entries))


def install_indexing(convert_index: Replacement, spread_value: Replacement) -> None:
    """An index that NumPy refuses is tried again as `convert_index(index)`, unless NotImplemented.

    Under stochastic rounding, `x[index] = value` assigns `spread_value(x, index, value)`.
    """
    if is_wanted():
        _narrowfloat.redirect_indexing(convert_index, spread_value)


def describe() -> str:
    if not _wanted:
        return "off"
    but = f"; left alone: {', '.join(_left_alone)}" if _left_alone else ""
    return f"{len(_wanted) - len(_left_alone)} of NumPy's functions and methods{but}"
