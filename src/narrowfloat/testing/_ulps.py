"""Comparing results in units in the last place (ulps): steps between a format's values."""

from typing import Any

from numpy.typing import ArrayLike

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray
from .._rounding.cast import cast
from .._rounding.suspension import ignores_rounding
from .._types.formats import Array, twin
from ._places import WORST_SHOWN, describe_places

_PIECE = 1 << 17


def _format_of(a: Array, b: Array) -> np.dtype[Any]:
    narrow = {np.dtype(x.dtype.type) for x in (a, b) if twin(x.dtype)}
    if len(narrow) == 1:
        return narrow.pop()
    if not narrow and np.float32 in (a.dtype.type, b.dtype.type):
        return np.dtype(np.float32)
    raise TypeError(
        "one array must have a narrow format or float32, and the other the same or a wider dtype; "
        f"got {a.dtype} and {b.dtype}"
    )


def _in_pieces(reads: list[Array], writes: list[Array], order: Any) -> Any:
    """Contiguous pieces in native byte order, which are copies only where they have to be."""
    arrays = [*reads, *writes]
    modes = ["readonly"] * len(reads) + ["writeonly"] * len(writes)
    needs: Any = [[mode, "contig", "aligned"] for mode in modes]
    return np.nditer(
        arrays,
        ["external_loop", "buffered", "zerosize_ok", "refs_ok"],
        needs,
        [np.dtype(array.dtype.type) for array in arrays],
        order,
        buffersize=_PIECE,
    )


def _measure(dtype: np.dtype[Any], a: Array, b: Array, saturate: bool, out: Array) -> Array:
    result, reference = (a, b) if a.dtype == dtype else (b, a)
    _narrowfloat.ulp_distances(dtype, result, reference, saturate, out)
    return out


def _show(given: Any, dtype: np.dtype[Any], saturate: bool) -> str:
    value: Any
    with np.errstate(all="ignore"):
        if dtype != np.float32:
            value = cast(given, dtype, saturate=saturate)[()]
        else:
            value, largest = np.float32(given), np.finfo(np.float32).max
            value = value.clip(-largest, largest) if saturate else value
    if np.isfinite(value) and ulp_distance(value, given, saturate=saturate):
        return f"{float(given)!r} (outside the format)"
    return f"{float(value)!r} (0x{int(value.view(f'u{value.itemsize}')):0{2 * value.itemsize}x})"


@ignores_rounding
def ulp_distance(a: ArrayLike, b: ArrayLike, *, saturate: bool = False) -> Array:
    """Count the steps of a format between the elements of two arrays.

    Parameters
    ----------
    a, b : array_like
        The values to compare. One must have a narrow format or float32, and steps are counted in
        that format. The one with a wider dtype, or else `b`, is the reference, and is first rounded
        to the format.
    saturate : bool, default False
        Count a reference that overflows or is infinite as the largest value. Pass this to test a
        kernel that saturates.

    Returns
    -------
    ndarray of float64
        The counts. A NaN, an infinity and a reference that overflows are infinitely far from every
        number. Two NaNs are 0 apart, and so are the two zeros.

    Raises
    ------
    TypeError
        If neither has a narrow format or float32, or they have two different narrow formats.

    Examples
    --------
    >>> nf.testing.ulp_distance(np.array([1, 2], nf.bf16), [1.001, 2.1]).tolist()
    [0.0, 6.0]
    """
    a, b = np.broadcast_arrays(asarray(a), asarray(b))
    dtype, distances = _format_of(a, b), np.empty_like(a, np.float64)
    with _in_pieces([a, b], [distances], "K") as pieces:
        for x, y, out in pieces:
            _measure(dtype, x, y, saturate, out)
    return distances


@ignores_rounding
def assert_max_ulp(
    a: ArrayLike, b: ArrayLike, maxulp: float = 1, *, atol: float = 0, saturate: bool = False
) -> None:
    """Assert that two arrays are at most `maxulp` steps apart, element by element.

    Steps are counted as in `ulp_distance`.

    Parameters
    ----------
    a, b : array_like
        The values to compare. One must have a narrow format or float32, and steps are counted in
        that format. The one with a wider dtype, or else `b`, is the reference, and is first rounded
        to the format.
    maxulp : float, default 1
        The most steps allowed.
    atol : float, default 0
        Elements that differ by at most this pass too. Use it for results near zero, where steps
        are tiny.
    saturate : bool, default False
        Count a reference that overflows or is infinite as the largest value. Pass this to test a
        kernel that saturates.

    Raises
    ------
    AssertionError
        If the shapes differ, or elements are too far apart. The message shows the worst, and says
        whether they form rows, columns or tiles.
    TypeError
        If neither has a narrow format or float32, or they have two different narrow formats.
    ValueError
        If `maxulp` or `atol` is negative or NaN.

    Examples
    --------
    >>> nf.testing.assert_max_ulp(np.array([1, 2], nf.bf16), [1.001, 2.1], maxulp=1)
    Traceback (most recent call last):
    AssertionError: 1 of 2 bfloat16 elements are more than 1 ulp apart:
      [1]: 2.0 (0x4000) and 2.09375 (0x4006), 6 ulp
    """
    __tracebackhide__ = True
    for name, limit in ("maxulp", maxulp), ("atol", atol):
        if not limit >= 0:
            raise ValueError(f"{name} must be zero or more; got {limit!r}")
    a, b = asarray(a), asarray(b)
    if a.shape != b.shape and a.ndim and b.ndim:
        raise AssertionError(f"shapes differ: {a.shape} and {b.shape}")
    a, b = np.broadcast_arrays(a, b)
    dtype, room = _format_of(a, b), np.empty(min(a.size, _PIECE))
    bad, worst = None, list[tuple[float, int]]()
    pieces = _in_pieces([a, b], [], "C")
    for x, y in pieces:
        distances = _measure(dtype, x, y, saturate, room[: x.size])
        if distances.max() <= maxulp:
            continue
        if atol:
            with np.errstate(all="ignore"):
                distances[np.abs(x.astype(np.float64) - y.astype(np.float64)) <= atol] = 0
        if bad is None:
            bad = np.zeros(a.size, bool)
        bad[pieces.iterindex :][: x.size] = distances > maxulp
        for _ in range(WORST_SHOWN):
            place = int(distances.argmax())
            if distances[place] <= (maxulp if len(worst) < WORST_SHOWN else worst[-1][0]):
                break
            worst.append((float(distances[place]), pieces.iterindex + place))
            worst = sorted(worst, key=lambda each: -each[0])[:WORST_SHOWN]
            distances[place] = 0
    if bad is None or not worst:
        return

    limits = f"{maxulp} ulp" + (f" and more than {atol}" if atol else "")
    lines = [f"{np.count_nonzero(bad)} of {a.size} {dtype} elements are more than {limits} apart:"]
    a_is_reference = a.dtype.type is not dtype.type
    for distance, flat in worst:
        at = tuple(map(int, np.unravel_index(flat, a.shape)))
        first = _show(a[at], dtype, saturate and a_is_reference)
        second = _show(b[at], dtype, saturate and not a_is_reference)
        lines.append(f"  {list(at)}: {first} and {second}, {distance:g} ulp")
    raise AssertionError("\n".join(lines + describe_places(bad.reshape(a.shape))))
