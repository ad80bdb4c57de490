"""Says where the bad elements of a result lie."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._types.formats import Array

WORST_SHOWN = 5
_PARTS_SHOWN = 4


class _Tiling(NamedTuple):
    height: int
    width: int
    touched: Array  # for each tile of each matrix, whether it holds a bad element


def _coarser(touched: Array, axis: int) -> Iterator[tuple[int, Array]]:
    """Joins neighbours along an axis again and again, and gives the extent of each result."""
    extent, touched = 1, touched.swapaxes(axis, 0)
    yield extent, touched.swapaxes(axis, 0)
    while len(touched) > 1:
        joined = touched[::2].copy("K")
        joined[: len(touched) // 2] |= touched[1::2]
        extent, touched = 2 * extent, joined
        yield extent, touched.swapaxes(axis, 0)


def _area(tiling: _Tiling, rows: int, columns: int) -> int:
    """The elements in the touched tiles. Tiles at the edges may be short."""
    height, width, touched = tiling
    last_height, last_width = (rows - 1) % height + 1, (columns - 1) % width + 1
    return sum(
        int(np.count_nonzero(touched[..., down, across])) * tall * wide
        for down, tall in ((slice(-1), height), (-1, last_height))
        for across, wide in ((slice(-1), width), (-1, last_width))
    )


def _log_choices(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)


def _best_tiling(bad: Array, count: int) -> _Tiling | None:
    """The tiling that describes `bad` most briefly: which tiles, and then which of their elements.

    A fault seldom spoils every element of its tile, so a tile need not be full.
    """
    # Scattered elements fit some tiling a little better by chance, hence the margin.
    best, least = None, _log_choices(bad.size, count) - 8
    for height, bands in _coarser(bad, -2):
        for width, touched in _coarser(bands, -1):
            tiling = _Tiling(height, width, touched)
            length = _log_choices(touched.size, int(np.count_nonzero(touched)))
            length += _log_choices(_area(tiling, *bad.shape[-2:]), count)
            if length < least:
                best, least = tiling, length
    return best


def _box(spans: list[tuple[int, int]]) -> str:
    return f"[{', '.join(f'{start}:{stop}' for start, stop in spans)}]"


def _counted(count: int, one: str, many: str) -> str:
    return f"{count} {one if count == 1 else many}"


def _pattern(bad: Array, count: int) -> str:
    if (tiling := _best_tiling(bad, count)) is None:
        return "They form no rows, columns or tiles."
    (height, width, touched), (rows, columns) = tiling, bad.shape[-2:]
    area, places = _area(tiling, rows, columns), np.argwhere(touched)
    if height >= rows and width >= columns:
        what = _counted(len(places), "whole matrix", "whole matrices")
    elif width >= columns:
        what = _counted(area // columns, "whole row", "whole rows")
    elif height >= rows:
        what = _counted(area // rows, "whole column", "whole columns")
    else:
        what = f"{_counted(len(places), 'tile', 'tiles')} of {height} x {width}"
    extents = np.array([*[1] * (bad.ndim - 2), height, width])
    boxes = [
        _box(list(zip(start, np.minimum(start + extents, bad.shape), strict=True)))
        for start in places[:_PARTS_SHOWN] * extents
    ]
    share = "" if count == area else f"{min(max(100 * count // area, 1), 99)}% of "
    return f"They fill {share}{what}: {', '.join(boxes)}{', ...' * (len(places) > len(boxes))}."


def describe_places(bad: Array) -> list[str]:
    """The last lines of a failure's message. A few elements are listed, and need no more."""
    count = int(np.count_nonzero(bad))
    if count <= WORST_SHOWN:
        return []
    axes = range(bad.ndim)
    hits = (np.flatnonzero(bad.any(tuple(set(axes) - {axis}))) for axis in axes)
    box = _box([(each[0], each[-1] + 1) for each in hits])
    lines = [f"The bad elements lie within {box} of shape {bad.shape}."]
    if count < bad.size and bad.ndim > 1:
        lines.append(_pattern(bad, count))
    return lines
