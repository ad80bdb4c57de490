"""pandas keeps our dtypes in its columns, and computes on wide copies of them.

It has no extension point for NumPy dtypes, so most of these places are private.
"""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
from pandas import Series, core

import numpy as np

from .. import _narrowfloat
from .._functions.dtypes import same_dtype, statistic_dtype
from .._types.families import ALL_TYPES
from . import pandas_rules as rules
from .gate import Gate, redirect, with_standard_arguments


def _at(places: str, rule: rules.Function, proof: Callable[[], object]) -> Gate:
    """Each place is a function or method under `pandas`."""

    def install() -> None:
        for found in {pkgutil.resolve_name(f"pandas.{place}") for place in places.split()}:
            redirect(getattr(found, "__func__", found), rule)

    return Gate("pandas", install, proof)


_E4, _INT4 = ALL_TYPES["float8_e4m3fn"], ALL_TYPES["int4"]
_LARGE, _GAP, _ENDS = (
    np.array([448, 448], _E4),
    np.array([np.nan, 1], _E4),
    np.array([-8, 7], _INT4),
)


def _rounds_a_row_once() -> Any:
    columns = np.array([[256], [1], [1]], ALL_TYPES["bfloat16"])
    return pd.DataFrame(dict(enumerate(columns)), copy=False).sum(axis=1)[0] == 258


def _unstacks() -> Any:
    labels = pd.MultiIndex([[0], [0, 1]], [[0, 0], [0, 1]], verify_integrity=False)
    return Series(_GAP, labels).unstack().iat[0, 1] == 1


_STATISTICS = ("sum", "prod", "mean", "median", "var", "std", "sem", "skew", "kurt")
# These take several steps, or end in a compiled loop. Their results stay float64.
_COMPUTATIONS = """
    Series.pct_change DataFrame.pct_change DataFrame.corrwith pivot_table cut qcut
    core.groupby.ops.WrappedCythonOp.cython_operation core.methods.describe.describe_numeric_1d
    core.nanops.nanargmin core.nanops.nanargmax
    core.reshape.merge._factorize_keys core.reshape.merge._AsOfMerge._convert_values_for_libjoin
"""

GATES = [
    # Recognising our dtypes.
    Gate(
        "pandas",
        partial(_narrowfloat.add_container, pd.DataFrame, rules.holds_ours),
        lambda: rules.holds_ours(pd.DataFrame(_GAP)),
    ),
    Gate("pandas", rules.accept_integers, lambda: Series([3], dtype=_INT4)._mgr._block.is_numeric),
    Gate("pandas", rules.infer_from_scalars, lambda: Series([*_GAP]).dtype == _E4),
    _at(
        "core.reshape.concat._get_result",
        rules.stack_rows,
        lambda: len(pd.concat([pd.DataFrame(_ENDS)] * 2)) == 4,
    ),
    # Statistics.
    _at(
        " ".join(f"core.nanops.nan{name}" for name in _STATISTICS),
        partial(rules.reduce, statistic_dtype),
        lambda: Series(_LARGE).mean() == 448,
    ),
    _at(
        "core.nanops.nanmin core.nanops.nanmax",
        partial(rules.reduce, same_dtype),
        lambda: Series(_GAP).max() == 1,
    ),
    _at("core.nanops.na_accum_func", rules.accumulate, lambda: Series(_GAP).cummax()[1] == 1),
    _at("DataFrame._reduce_axis1", rules.reduce_rows, _rounds_a_row_once),
    _at(
        _COMPUTATIONS, rules.compute, lambda: Series(_LARGE).groupby(np.zeros(2)).cumsum()[1] == 896
    ),
    Gate(
        "pandas",
        rules.widen_groups,
        lambda: Series(_LARGE).groupby(np.zeros(2)).quantile().iloc[0] == 448,
    ),
    # Compiled loops, which exist only for NumPy's dtypes.
    _at(
        "core.algorithms._ensure_data Index._simple_new io.formats.format.format_array",
        with_standard_arguments,
        lambda: len(pd.unique(_LARGE)) == 1,
    ),
    _at("Index.__new__", rules.index, lambda: pd.Index(_ENDS).dtype == np.int64),
    _at("Series.nlargest Series.nsmallest", rules.select, lambda: Series(_GAP).nlargest(1)[1] == 1),
    _at(
        "core.missing._pad_2d core.missing._backfill_2d",
        rules.fill,
        lambda: Series(_GAP).bfill()[0] == 1,
    ),
    _at("core.reshape.reshape._Unstacker.get_new_values", rules.unstack, _unstacks),
    # Values that a column cannot hold.
    _at(
        "core.dtypes.cast.np_can_hold_element",
        rules.hold,
        lambda: not core.dtypes.cast.can_hold_element(_GAP, 1000),
    ),
    _at(
        "core.dtypes.cast.maybe_promote",
        rules.promote,
        lambda: core.dtypes.cast.maybe_promote(_GAP.dtype, 1000)[1] == 1000,
    ),
    _at(
        "core.dtypes.cast.ensure_dtype_can_hold_na",
        rules.dtype_for_nan,
        lambda: Series(_ENDS).shift().dtype == float,
    ),
    _at("core.algorithms.diff", rules.diff, lambda: Series(_ENDS).diff()[1] == 15),
    _at(
        "core.ops.fill_binop",
        rules.fill_operands,
        lambda: core.ops.fill_binop(_GAP, _LARGE, 1000)[0][0] == 1000,
    ),
]
