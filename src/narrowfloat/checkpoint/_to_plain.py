"""Stores a tensor in a plain format, with no scale."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._files.safetensors_reader import Tensor
from .._files.safetensors_writer import Entry, Group
from .._scaled.block_array import BlockArray
from .._types.formats import Array
from ._pieces import Loss, row_pieces


def _rounded(
    name: str, tensor: Tensor | BlockArray, dtype: np.dtype[Any], loss: Loss
) -> Iterator[tuple[str, Array]]:
    for values in row_pieces(tensor):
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
        yield name, rounded


def plain_group(name: str, tensor: Tensor | BlockArray, dtype: np.dtype[Any], loss: Loss) -> Group:
    return Group([Entry(name, dtype, tensor.shape)], _rounded(name, tensor, dtype, loss))
