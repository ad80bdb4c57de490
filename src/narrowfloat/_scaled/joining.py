"""np.concatenate of BlockArrays, which joins their codes and their scales."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._types.arguments import is_block_array
from .._types.formats import Array
from .parts import checked_axis

if TYPE_CHECKING:
    from .block_array import BlockArray

_ADVICE = "dequantize() them, join the values, and quantise those"


def _require_alike(arrays: Sequence["BlockArray"], axis: int) -> None:
    for name in ("scheme", "ndim", "axis", "tensor_scale", "offset_binary"):
        values = [getattr(each, name) for each in arrays]
        if other := [value for value in values if value != values[0]]:
            raise ValueError(
                f"BlockArrays can be joined only if they have the same {name}; got {values[0]} "
                f"and {other[0]}; {_ADVICE}"
            )
    if len({each.shape[:axis] + each.shape[axis + 1 :] for each in arrays}) > 1:
        shapes = ", ".join(str(each.shape) for each in arrays)
        raise ValueError(f"the shapes may differ only along axis {axis}; got {shapes}")


def concatenate(arrays: Iterable[Any], /, axis: int | None = 0) -> "BlockArray":
    from .block_array import BlockArray

    given = list(arrays)
    if axis is None or not all(map(is_block_array, given)):
        raise TypeError(f"a BlockArray can be joined only to others, along an axis; {_ADVICE}")
    along = checked_axis(axis, given[0].ndim)
    _require_alike(given, along)
    pieces = [each for each in given if each.shape[along]] or given[:1]
    first: BlockArray = pieces[0]
    extent = first._block()[along]
    for length in (each.shape[along] for each in pieces[:-1]):
        if length % (extent or 1) or (along == first.axis and length * first.scheme.bits % 8):
            raise ValueError(
                f"a length of {length} along axis {along} ends inside a block or a byte of "
                f"{first.scheme}; {_ADVICE}"
            )

    def joined(name: str) -> Array:
        parts: list[Array] = [getattr(each, name) for each in pieces]
        if extent or name == "data":
            return np.concatenate(parts, along)
        if any(part.tobytes() != parts[0].tobytes() for part in parts):
            raise ValueError(
                f"a block of {first.scheme} spans axis {along}, and the arrays' {name} differ; "
                f"{_ADVICE}"
            )
        return parts[0].copy()

    length = sum(each.shape[along] for each in pieces)
    options = first._options()
    options["shape"] = (*first.shape[:along], length, *first.shape[along + 1 :])
    options |= {name: joined(name) for name in first.scheme._planes}
    for name, table in first._tables.items():
        tables = [each._tables[name] for each in pieces]
        if name == "groups" and along == first.axis:
            options[name] = np.concatenate(tables)
        elif all(np.array_equal(each, table, equal_nan=True) for each in tables):
            options[name] = table.copy()
        else:
            raise ValueError(f"the arrays differ in their {name}; {_ADVICE}")
    return BlockArray(joined("data"), options.pop("scales", None), first.scheme, **options)
