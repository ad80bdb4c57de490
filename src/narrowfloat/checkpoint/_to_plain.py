"""Rounds a tensor to a plain format, with no scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._files.safetensors_reader import Tensor
from .._files.safetensors_writer import Entry
from .._scaled.block_array import BlockArray
from .._types.formats import Array
from ._containers import Rounded
from ._pieces import Loss, flat_pieces

# Rounding to 4 bits costs about 12%, if the values suit the format's range.
_LARGEST_ERROR = 0.25


def _refuse_ruin(entry: Entry, error: float) -> None:
    if error > _LARGEST_ERROR:
        if entry.bits > 8:
            advice = "bfloat16, which has a wider range"
        else:
            advice = f"the scheme {'nvfp4' if entry.bits == 4 else 'fp8_channel'}, which has scales"
        raise ValueError(
            f"{entry.dtype} would ruin {entry.name!r}, with an error of {error:.0%}: its values "
            f"are too small for that format; keep that tensor, or choose {advice}"
        )


def _runs(
    entry: Entry, tensor: Tensor | BlockArray, loss: Loss | None
) -> Iterator[tuple[int, Array]]:
    name, dtype, _ = entry
    for start, values in flat_pieces(tensor):
        try:
            with np.errstate(all="ignore", over="raise", invalid="raise"):
                rounded = values.astype(dtype)
        except FloatingPointError:
            worst = np.abs(values.astype(np.float64)).max()
            raise ValueError(
                f"{name!r} holds a value of magnitude {worst:.6g}, which {dtype} cannot hold (its "
                f"largest is {float(np.finfo(dtype).max):.6g}); keep that tensor, or choose a "
                "wider format or a scheme"
            ) from None
        if loss:
            loss.add(values, rounded.astype(np.float32))
        yield start, rounded
    if loss:
        _refuse_ruin(entry, loss.relative)


def rounded_to(
    name: str, tensor: Tensor | BlockArray, dtype: np.dtype[Any], loss: Loss | None = None
) -> Rounded:
    """With a `loss`, the error is added up in it, and a ruinous error is refused."""
    return Rounded(dtype, tensor.shape, _runs(Entry(name, dtype, tensor.shape), tensor, loss))
