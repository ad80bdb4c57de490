"""`assert_matmul_close`: how it reads the factors and `like`, and what it says on a failure."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._gpus.factors import format_name
from .._gpus.matmul import real_values, result_shape, unit_or_format
from .._gpus.units import MatrixUnit, mode_for
from .._rounding.suspension import ignores_rounding
from .._scaled.block_array import BlockArray
from .._scaled.parts import bands
from .._types.formats import Array, twin
from .._types.limits import finfo
from ._bounds import Adder, ShortTotal, Side, bound_product, power_below
from ._places import WORST_SHOWN, describe_places

Factor = Array | BlockArray

# The V100 loses the most of the units with a float32 total: 1.5 times 2^-23 for each product.
_FLOAT32 = Adder(np.dtype(np.float32), 2.0**-22, 128)
_FLOAT64 = Adder(np.dtype(np.float64), 2.0**-51, 128)


def _is_float(dtype: np.dtype[Any]) -> bool:
    return bool(twin(dtype)) or issubclass(dtype.type, np.floating)


def _element(x: Factor) -> np.dtype[Any]:
    return x.scheme.element if isinstance(x, BlockArray) else x.dtype


def _promotion(x: Factor, inner_axis: int) -> int | None:
    """FP8 block scales apply outside the unit, so its total starts again with each block."""
    if isinstance(x, BlockArray) and format_name(x) != x.scheme:
        return x._block()[inner_axis]
    return None


def _unit_adder(unit: MatrixUnit, a: Factor, b: Factor, result: np.dtype[Any]) -> Adder:
    left, right = format_name(a), format_name(b)
    if {left, right} <= set(unit.integers):
        return _FLOAT32
    is_float16 = result.name == "float16" and any(
        {left, right} <= set(mode.inputs) and "float16" in mode.totals for mode in unit.modes
    )
    total = np.dtype(np.float16 if is_float16 else np.float32)
    mode = mode_for(unit, left, right, total.name)
    if mode.method != "nvidia":
        return _FLOAT32._replace(loss=max(_FLOAT32.loss, 2.0 ** (1 - mode.fraction_bits)))
    if not is_float16 and min(mode.fraction_bits, mode.kept_bits) >= 23 and mode.group >= 4:
        return _FLOAT32
    run = _promotion(a, -1) or _promotion(b, max(b.ndim - 2, 0))
    return _FLOAT32._replace(stretch=mode.group, short=ShortTotal(mode, total, run))


def _adder(
    like: MatrixUnit | np.dtype[Any] | None, a: Factor, b: Factor, result: np.dtype[Any]
) -> Adder:
    if isinstance(like, MatrixUnit):
        return _unit_adder(like, a, b, result)
    if like is not None:
        return Adder(like, float(finfo(like).eps), 16 if twin(like) else 128)
    return _FLOAT64 if result == np.float64 and result in (_element(a), _element(b)) else _FLOAT32


def _tf32(carry: Callable[[Array], Any]) -> Callable[[Array], Array]:
    def read(x: Array) -> Array:
        if x.dtype != np.float32:
            return x
        bits = x.view(np.uint32)
        return np.asarray((bits + carry(bits)) >> 13 << 13).view(np.float32)

    return read


def _flushed(x: Array) -> Array:
    if x.dtype.name not in ("float16", "bfloat16"):
        return x
    return np.where(np.abs(x) < finfo(x.dtype).smallest_normal, np.zeros((), x.dtype), x)


_READINGS = (
    _tf32(lambda bits: 0),
    _tf32(lambda bits: 0x1000),  # to nearest, with ties away from zero
    _tf32(lambda bits: 0xFFF + (bits >> 13 & 1)),  # with ties to even
    _flushed,
)


def _other_readings(a: Factor, b: Factor) -> Iterator[tuple[Factor, Factor]]:
    """The factors as a GPU may read them, where that changes them."""
    for read in _READINGS:
        left, right = (x if isinstance(x, BlockArray) else read(x) for x in (a, b))
        if any(
            x is not given and not np.array_equal(x, given) for x, given in ((left, a), (right, b))
        ):
            yield left, right


def _side(x: Factor, vector_shape: tuple[int, int], total: np.dtype[Any]) -> Side:
    values, scales = x.astype(np.float64), np.ones(())
    least: float | Array = float(finfo(total).smallest_normal)
    if _is_float(_element(x)):
        if isinstance(x, BlockArray) and (stored := x.scales) is not None:
            extents = zip(x.shape, x._block(), strict=True)
            blocks = np.ix_(*(np.arange(size) // (each or size or 1) for size, each in extents))
            scales = np.abs(stored.astype(np.float64) * float(x.tensor_scale))[blocks]
        least = np.maximum(least, scales * float(finfo(_element(x)).smallest_normal))
    magnitudes = np.abs(values)
    np.maximum(magnitudes, least, out=magnitudes, where=values != 0)
    planes = values, magnitudes, np.broadcast_to(scales, x.shape)
    return Side(*(each.reshape(vector_shape) if x.ndim == 1 else each for each in planes))


def _judge(actual: Array, a: Factor, b: Factor, adder: Adder) -> tuple[Array, Array, Array]:
    """For matrices of results: which are bad, their exact values, and the errors allowed."""
    left, right = _side(a, (1, a.size), adder.total), _side(b, (b.size, 1), adder.total)
    bad, (exact, allowed) = np.empty(actual.shape, bool), np.zeros((2, *actual.shape))
    *batch, rows, columns = actual.shape
    for band in bands(rows, 8 * math.prod(batch) * columns, 32):
        here = (..., band, slice(None))
        given = actual[here].astype(np.float64)
        bound = bound_product(left.part(band, slice(None)), right, adder, given.shape)
        exact[here] = bound.exact
        if not _is_float(actual.dtype):
            bad[here] = given != bound.exact
            continue
        limits = finfo(actual.dtype)
        top, most = float(limits.max), np.abs(bound.exact) + bound.error
        half_ulp = (
            power_below(most.clip(float(limits.smallest_normal), top)) * float(limits.eps) / 2
        )
        allowed[here] = bound.error + half_ulp
        is_close = np.abs(given - bound.exact.clip(-top, top)) <= allowed[here]
        may_be_special = bound.may_overflow | ~(most <= top)
        bad[here] = ~np.where(
            np.isfinite(given), is_close & np.isfinite(bound.exact), may_be_special
        )
    return bad, exact, allowed


def _message(actual: Array, bad: Array, exact: Array, allowed: Array) -> list[str]:
    places = np.flatnonzero(bad)
    errors = np.abs(actual[bad].astype(np.float64) - exact[bad])
    excess = np.nan_to_num(errors / allowed[bad], nan=np.inf)
    lines = [f"{len(places)} of {bad.size} {actual.dtype} elements are too far from a @ b:"]
    for flat in places[np.lexsort((-errors, -excess))[:WORST_SHOWN]]:
        at = tuple(map(int, np.unravel_index(flat, bad.shape)))
        lines.append(
            f"  {list(at)}: {actual[at]!s}, expected {exact[at]:.10g} +- {allowed[at]:.2g}"
        )
    return lines + describe_places(bad)


@ignores_rounding
def assert_matmul_close(actual: Any, a: Any, b: Any, *, like: Any = None) -> None:
    """Assert that `actual` differs from `a @ b` by no more than rounding can explain.

    Each element has its own bound, from the sizes of its products and running totals, the length
    of the inner axis, and the formats.

    Parameters
    ----------
    actual : array_like
        The result to judge, in the dtype that the kernel gave. Integers must be exact.
    a, b : array_like or BlockArray
        The factors, in the formats that the kernel read. Their shapes broadcast as for `@`.
    like : str, MatrixUnit or dtype, optional
        What added the products. By default that is any CPU or GPU with a float32 total. Name the
        GPU, as for `nf.emulate_matmul`, to allow its shorter totals: those of fp8, and float16 if
        `actual` has that format. A format allows each input, product and sum to be rounded to it.

    Raises
    ------
    AssertionError
        If `actual` has the wrong shape, or elements are too far off. The message shows the worst,
        and says whether they form rows, columns or tiles.
    TypeError
        If an array does not hold real numbers, or the GPU lacks the factors' formats.
    ValueError
        If `like` is unknown, or the factors' shapes do not fit.

    Examples
    --------
    >>> x = np.array([256, 1], nf.float8_e4m3fn)
    >>> nf.testing.assert_matmul_close(nf.emulate_matmul(x, x, "h100"), x, x, like="h100")
    """
    __tracebackhide__ = True
    actual, like = real_values("actual", actual), None if like is None else unit_or_format(like)
    a, b = (
        x if isinstance(x, BlockArray) else real_values(name, x) for name, x in (("a", a), ("b", b))
    )
    batch, matrix = result_shape(a.shape, b.shape)
    if actual.shape != batch + matrix:
        raise AssertionError(f"a @ b has shape {batch + matrix}; got {actual.shape}")
    adder = _adder(like, a, b, actual.dtype)
    matrices = actual.reshape(*batch, math.prod(a.shape[-2:-1]), math.prod(b.shape[1:][-1:]))

    with np.errstate(all="ignore"):
        verdict = _judge(matrices, a, b, adder)
        if verdict[0].any() and not isinstance(like, np.dtype):
            for factors in _other_readings(a, b):
                other = _judge(matrices, *factors, adder)
                if not other[0].any():
                    return
                verdict = min(verdict, other, key=lambda each: int(np.count_nonzero(each[0])))
        if not verdict[0].any():
            return
        lines = _message(actual, *(each.reshape(actual.shape) for each in verdict))
    if like is None and all(_element(x).name.startswith("float8") for x in (a, b)):
        lines.append(
            "Some GPUs keep only 13 bits of an fp8 total. To allow that, pass like='h100'."
        )
    raise AssertionError("\n".join(lines))
