"""A matrix that stays as another tool arranged it, and is repacked a few rows at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .._types.formats import Array
from . import selection
from .block_array import BlockArray
from .parts import bands
from .schemes import Scheme

# Given the numbers of some rows, it returns those rows of one of BlockArray's tensors.
RowReader = Callable[[Array], Array]


@ignores_rounding
class Repacked(BlockArray):
    """Its `data`, its planes and its slices are copies, made when they are asked for.

    `readers` has one for "data" and one for each of the scheme's planes. Blocks lie within rows.
    """

    def __init__(
        self,
        scheme: Scheme,
        shape: tuple[int, int],
        readers: dict[str, RowReader],
        tables: dict[str, Array],
        stored_bytes: int,
    ) -> None:
        self._scheme, self._shape, self._axis = scheme, shape, 1
        self._readers, self._tables, self._stored_bytes = readers, tables, stored_bytes
        self._tensor_scale, self._offset_binary, self._decoder = np.float32(1), False, None

    def _read(self, name: str, rows: Array) -> Array:
        return np.ascontiguousarray(self._readers[name](rows))

    def _read_all(self, name: str) -> Array:
        count, length = self.shape[1 - self.axis], self.shape[self.axis]
        no_rows = self._read(name, np.arange(0))
        whole = np.empty((count, no_rows.shape[1]), no_rows.dtype)
        for band in bands(count, length):
            whole[band] = self._read(name, np.arange(band.start, band.stop))
        return whole

    @property
    def _rows(self) -> Array:  # type: ignore[override]
        return self._read_all("data")

    @property
    def _row_planes(self) -> dict[str, Array]:  # type: ignore[override]
        return {name: self._read_all(name) for name in self.scheme._planes}

    @property
    def nbytes(self) -> int:
        """The bytes that the stored tensors take."""
        return self._stored_bytes

    def band(self, rows: Array) -> BlockArray:
        """These stored rows, which are columns if this is the transpose."""
        length = self.shape[self.axis]
        return self._from_rows(
            self.scheme,
            (len(rows), length) if self.axis else (length, len(rows)),
            self.axis,
            self._read("data", rows),
            {name: self._read(name, rows) for name in self.scheme._planes},
            self._tensor_scale,
            self._offset_binary,
            self._tables,
        )

    def _decode(self, values: Array) -> None:
        for band in bands(*values.shape):
            self.band(np.arange(band.start, band.stop))._decode(values[band])

    def _transposed(self, axes: Sequence[int] | None = None) -> BlockArray:
        if self.band(np.arange(0))._transposed(axes).axis == self.axis:
            return self
        turned = Repacked(self.scheme, (0, 0), self._readers, self._tables, self._stored_bytes)
        turned._shape, turned._axis = self.shape[::-1], 1 - self.axis
        return turned

    def _select(self, indices: list[Any]) -> BlockArray:
        parts, along = list(indices), 1 - self.axis
        part, count = parts[along], self.shape[along]
        if isinstance(part, slice):
            rows, parts[along] = np.arange(*part.indices(count)), slice(None)
        else:
            rows = np.asarray(selection.select(part, count, 1, None).of_scales)
            parts[along] = np.arange(rows.size).reshape(rows.shape)
        return self.band(rows.ravel())._select(parts)
