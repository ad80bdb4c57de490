"""Reads a tensor in pieces small enough for the cache, and adds up the error of rounding them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._files.safetensors_reader import Tensor
from .._scaled.block_array import BlockArray
from .._types.formats import Array

PIECE = 1 << 19  # elements


def row_pieces(tensor: Tensor | BlockArray, multiple: int = 1) -> Iterator[Array]:
    """The values in C order, as matrices. All but the last have a `multiple` of rows."""
    *outer, columns = tensor.shape if len(tensor.shape) > 1 else (*tensor.shape, 1, 1)[:2]
    rows = math.prod(outer)
    if not rows * columns:
        return
    if isinstance(tensor, BlockArray):
        if len(outer) > 1:
            for index in range(outer[0]):
                yield from row_pieces(tensor[index])
            return
        # A slice starts at a block and at a whole byte, which every eighth element does.
        multiple = math.lcm(multiple, tensor._block()[0] or 1, 8)
    step = max(PIECE // (columns * multiple), 1) * multiple
    for start in range(0, rows, step):
        count = min(step, rows - start)
        if isinstance(tensor, BlockArray):
            piece = tensor[start : start + count].dequantize(np.float32)
        else:
            piece = tensor.elements(start * columns, count * columns)
        yield piece.reshape(count, columns)


@dataclass
class Loss:
    """Sums over the finite values."""

    squares: float = 0
    squared_error: float = 0

    def add(self, values: Array, rounded: Array) -> bool:
        """Overwrites `rounded`, which is float32. Returns whether all the values are finite."""
        with np.errstate(all="ignore"):
            errors = np.subtract(rounded, values, out=rounded)
            squares, squared_error = (
                float(np.vecdot(x.ravel(), x.ravel(), dtype=np.float32)) for x in (values, errors)
            )
            all_finite = True
            if not math.isfinite(squares + squared_error):
                finite = np.isfinite(values)
                all_finite = bool(finite.all())
                squares, squared_error = (
                    float(np.square(x[finite], dtype=np.float64).sum()) for x in (values, errors)
                )
        self.squares += squares
        self.squared_error += squared_error
        return all_finite

    @property
    def relative(self) -> float:
        return math.sqrt(self.squared_error / self.squares) if self.squares else 0.0
