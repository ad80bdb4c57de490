"""Reads a tensor in pieces small enough for the cache, and adds up the error of rounding them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._files.safetensors_reader import Tensor
from .._scaled.block_array import BlockArray
from .._scaled.runs import dequantize_run
from .._types.formats import Array

PIECE = 1 << 19  # elements


def elements(tensor: Tensor | BlockArray, start: int, count: int) -> Array:
    if isinstance(tensor, BlockArray):
        return dequantize_run(tensor, start, count)
    return tensor.elements(start, count)


def flat_pieces(tensor: Tensor | BlockArray) -> Iterator[tuple[int, Array]]:
    """Runs of the values in C order, each with the index of its first."""
    size = math.prod(tensor.shape)
    for start in range(0, size, PIECE):
        yield start, elements(tensor, start, min(PIECE, size - start))


class Tile(NamedTuple):
    """A rectangle of a matrix."""

    rows: range
    columns: range

    @property
    def fits_a_piece(self) -> bool:
        return len(self.rows) * len(self.columns) <= PIECE

    def cut(self, height: int, width: int) -> Iterator["Tile"]:
        """Tiles of whole blocks of that size: as many as fit a piece, and at least one.

        A tile is either as wide as this one, or one block high.
        """
        height, width = min(height, len(self.rows)), min(width, len(self.columns))
        across = max(PIECE // (height * width), 1) * width
        down = max(PIECE // (height * len(self.columns)), 1) * height
        if height * len(self.columns) <= PIECE:
            across = len(self.columns)
        for top in range(0, len(self.rows), down):
            for left in range(0, len(self.columns), across):
                yield Tile(self.rows[top : top + down], self.columns[left : left + across])

    def runs(self, row_length: int) -> tuple[range, int]:
        """Where its unbroken runs start, in a matrix with such rows; and their length."""
        first = self.rows.start * row_length + self.columns.start
        if len(self.columns) == row_length:
            return range(first, first + 1), len(self.rows) * row_length
        return range(first, self.rows.stop * row_length, row_length), len(self.columns)

    def read(self, matrix: Tensor | BlockArray) -> Array:
        starts, length = self.runs(matrix.shape[-1])
        runs = [elements(matrix, start, length) for start in starts]
        return (runs[0] if len(runs) == 1 else np.concatenate(runs)).reshape(len(self.rows), -1)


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
            # The squares may have overflowed float32, or vanished in it.
            if not math.isfinite(squares + squared_error) or squares < 1e-25:
                finite = np.isfinite(values)
                all_finite = bool(finite.all())
                squares, squared_error = (
                    float(np.square(x[finite], dtype=np.float64).sum()) for x in (values, errors)
                )
        self.squares += squares
        self.squared_error += squared_error
        return all_finite

    def add_outputs(self, values: Array, rounded: Array, hessian: Array) -> None:
        """Like `add`, for the outputs of the layer that has these rows and this float32 Hessian."""
        values = values.astype(np.float32)
        errors = np.subtract(rounded, values, out=rounded)
        squares, squared_error = (
            float(np.vecdot(x @ hessian if hessian.ndim == 2 else x * hessian, x).sum(dtype=float))
            for x in (values, errors)
        )
        self.squares += max(squares, 0)
        self.squared_error += max(squared_error, 0)

    @property
    def relative(self) -> float:
        return math.sqrt(self.squared_error / self.squares) if self.squares else 0.0
