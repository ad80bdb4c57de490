"""Proves at import that each kind of redirect fires.

A redirect changes a slot that NumPy or Python calls through. If a later version stopped calling
through it, nothing would fail: sums would just stall again.
"""

import platform
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _narrowfloat
from .._types.formats import formats
from .._types.integers import integers
from .redirect import Rule, Table, is_wanted, originals

# Python specialises a call that it has made this often, and may then skip a function's entry.
_CALLS_TO_WARM_UP = 12


def _refuse(kind: str) -> None:
    raise ImportError(
        f"narrowfloat {_narrowfloat.version} cannot work with NumPy {np.__version__} on Python "
        f"{platform.python_version()}: its redirection of {kind} has no effect, so results would "
        "be wrong. Install a newer narrowfloat, or an older NumPy or Python. To go on without "
        "redirection, set NARROWFLOAT_REDIRECT=0."
    )


def _is_offered_to(name: str, table: Table, call: Callable[[], object]) -> bool:
    """Whether the name's own replacements get the call, and not those of a call inside it."""
    if name not in originals or not (offered := _narrowfloat.first_offer(call)):
        return False
    entry = table[name]
    first = entry[0] if isinstance(entry, tuple) else entry
    return (
        offered[0].__self__ is originals[name] if isinstance(first, Rule) else offered[0] is first
    )


def _python_code_is_redirected(x: Any) -> bool:
    def function(value: Any) -> bool:
        return False

    class Class:
        def __init__(self, value: Any) -> None:
            self.is_redirected = False

    _narrowfloat.redirect(function, (lambda value: True,))
    _narrowfloat.redirect(Class.__init__, (lambda self, _: setattr(self, "is_redirected", True),))
    return all(function(x) and Class(x).is_redirected for _ in range(_CALLS_TO_WARM_UP))


def _indexing_is_redirected() -> bool:
    array, index = np.zeros(1), np.zeros(1, integers["uint4"])
    try:
        for target in (array, array.flat):
            target[index] = target[index]
    except IndexError:
        return False
    return True


def prove_redirection(table: Table) -> None:
    if not is_wanted():
        return
    x = np.zeros(1, formats["bfloat16"])
    # Between them, these have each of the calling conventions that NumPy uses.
    calls: dict[str, Callable[[], object]] = {
        "dot": lambda: np.dot(x, x),
        "matmul": lambda: x @ x,
        "ufunc.reduce": x.sum,
        "ascontiguousarray": lambda: np.ascontiguousarray(x),
        "ndarray.fill": lambda: x.fill(0),
        "ndarray.mean": lambda: x.mean(),
        "ndarray.nonzero": lambda: x.nonzero(),
        "ndarray.round": lambda: x.round(),
    }
    for name, call in calls.items():
        if not _is_offered_to(name, table, call):
            _refuse(f"np.{name}")
    if not _python_code_is_redirected(x):
        _refuse("functions written in Python")
    if not _indexing_is_redirected():
        _refuse("indexing")
