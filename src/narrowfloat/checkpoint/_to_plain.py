"""Stores a tensor in a plain format, with no scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._files.safetensors_reader import Tensor
from .._files.safetensors_writer import Entry, Group, Piece
from .._scaled.block_array import BlockArray
from ._pieces import Loss, flat_pieces


def _rounded(entry: Entry, tensor: Tensor | BlockArray, loss: Loss) -> Iterator[Piece]:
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
        loss.add(values, rounded.astype(np.float32))
        yield name, start * entry.bits // 8, rounded


def plain_group(name: str, tensor: Tensor | BlockArray, dtype: np.dtype[Any], loss: Loss) -> Group:
    entry = Entry(name, dtype, tensor.shape)
    return Group([entry], _rounded(entry, tensor, loss))
