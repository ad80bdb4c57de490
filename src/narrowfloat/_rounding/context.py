"""Arithmetic and casts under a rounding mode."""

import contextlib
from collections.abc import Iterator
from typing import Any

from .. import _narrowfloat
from .cast import ROUNDINGS, Rounding, checked_seed, require_choice, rounding_options


@contextlib.contextmanager
def rounding(
    mode: Rounding, *, saturate: bool = False, flush_subnormals: bool = False, rng: Any = None
) -> Iterator[None]:
    """Round arithmetic and casts in the mode that you choose, inside a `with` block.

    It governs `+`, `-`, `*`, `/`, `np.sqrt`, `np.square`, `np.reciprocal` and `nf.fma` where the
    result has a narrow format, and casts into such a format. Each result is rounded once, from its
    exact value. Sums, matrix products and other functions are not governed.

    The mode belongs to the thread or task that sets it. Blocks nest, and the innermost one decides
    every option.

    Parameters
    ----------
    mode : str
        Where a value between two neighbours goes: "nearest_even", "nearest_away", "toward_zero",
        "up", "down", "odd" or "stochastic".
    saturate : bool, default False
        Turn overflow and infinity into the largest value of that sign, without an overflow flag.
    flush_subnormals : bool, default False
        Turn a result that is below the smallest normal value, before rounding, into zero.
    rng : int or numpy.random.Generator, optional
        The source of randomness for stochastic rounding: anything that `np.random.default_rng`
        takes.

    Returns
    -------
    context manager
        The mode holds from the start of its `with` block to the end.

    Raises
    ------
    ValueError
        If `mode` is unknown.

    Examples
    --------
    >>> with nf.rounding("up"):
    ...     float(nf.bf16(1) + 2.0**-60)
    1.0078125
    """
    require_choice("mode", mode, ROUNDINGS)
    options = rounding_options(mode, bool(saturate), bool(flush_subnormals))
    variable = _narrowfloat.rounding_variable
    token = variable.set(_narrowfloat.make_rounding_mode(options, checked_seed(mode, rng)))
    try:
        yield
    finally:
        variable.reset(token)
