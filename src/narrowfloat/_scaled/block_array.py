"""Arrays stored as blocks of narrow elements that share a scale."""

import functools
import math
from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import asarray, kernel_input
from .._exchange.packing import as_shape, packed_bytes
from .._types.formats import Array, as_dtype, twin
from .schemes import kernel_scheme, scheme_named


def _with_size(shape: tuple[int, ...], axis: int, size: int) -> tuple[int, ...]:
    return (*shape[:axis], size, *shape[axis + 1 :])


def move_axis(array: Array, source: int, target: int) -> Array:
    """np.moveaxis, which is slow to find that there is nothing to move."""
    return array if (source - target) % array.ndim == 0 else np.moveaxis(array, source, target)


def _as_bytes(what: str, array: Any, format_name: str | None) -> Array:
    bytes_or_codes = asarray(array)
    allowed = [np.dtype(np.uint8), *([as_dtype(format_name)] if format_name else [])]
    if bytes_or_codes.dtype not in allowed:
        raise TypeError(
            f"{what} must be {' or '.join(map(str, allowed))}; got {bytes_or_codes.dtype}"
        )
    return bytes_or_codes.view(np.uint8)


def _checked_tensor_scale(scheme: str, tensor_scale: Any) -> np.float32:
    needed = scheme_named(scheme).has_tensor_scale
    if tensor_scale is None:
        if needed:
            raise TypeError(
                f"{scheme} needs tensor_scale, the factor for the whole array that is stored "
                "beside its scales; give 1 if it has none"
            )
        return np.float32(1)
    value = float(np.asarray(tensor_scale).item())
    # The upper bound is the least number that rounds to infinity in float32.
    if not 2.0**-149 <= value < 2.0**128 - 2.0**103 or (value != 1 and not needed):
        allowed = "a positive, finite float32" if needed else "left out"
        raise ValueError(f"for {scheme}, tensor_scale must be {allowed}; got {value}")
    return np.float32(value)


class BlockArray:
    """An array stored as blocks of narrow elements that share a scale, in MX or NVFP4.

    `nf.quantize` makes one from values. The constructor takes the tensors of a checkpoint that is
    already quantised, and shares their memory where it can.

    `q @ x` and `x @ q.T` multiply without dequantising the whole array. `q[rows]` selects rows,
    unless the blocks run along the first axis.

    Parameters
    ----------
    data : array_like
        The packed elements, as uint8 or, in an 8-bit scheme, in the elements' format. Its length
        along `axis` counts bytes. For the last axis, its shape may also be (..., blocks, bytes of a
        block).
    scales : array_like
        One scale for each block along `axis`, as uint8 or in the scales' format.
    scheme : str
        One of the schemes that `nf.quantize` takes.
    shape : sequence of int, optional
        The shape of the values. It is needed only if the last block is short.
    axis : int, default -1
        The axis along which the blocks run.
    tensor_scale : float, optional
        The factor for the whole array. NVFP4 needs it; pass 1 if the checkpoint has none.

    Raises
    ------
    TypeError
        If `data` or `scales` has another dtype, or NVFP4 is given no `tensor_scale`.
    ValueError
        If the scheme is unknown, the shapes do not fit each other, or `tensor_scale` is not a
        positive, finite float32 or is given to a scheme that has none.

    Examples
    --------
    >>> data = np.full(16, 0x21, np.uint8)  # the codes of 0.5 and 1, in turn
    >>> scales = np.array([4], nf.float8_e8m0fnu)
    >>> nf.BlockArray(data, scales, "mxfp4").dequantize()[:4].tolist()
    [2.0, 4.0, 2.0, 4.0]
    """

    # NumPy's operators then leave `x @ q` to us, and its ufuncs refuse to dequantise unasked.
    __array_ufunc__ = None

    def __init__(
        self,
        data: Any,
        scales: Any,
        scheme: str,
        *,
        shape: Sequence[int] | None = None,
        axis: int = -1,
        tensor_scale: float | None = None,
    ) -> None:
        described = scheme_named(scheme)
        data = _as_bytes("data", data, described.element if described.bits == 8 else None)
        scales = _as_bytes("scales", scales, described.scale)
        axis = normalize_axis_index(axis, scales.ndim)
        block_bytes = packed_bytes(described.block, described.bits)
        if axis == scales.ndim - 1 and data.shape == (*scales.shape, block_bytes):
            data = data.reshape(*scales.shape[:-1], scales.shape[-1] * block_bytes)

        whole_blocks = _with_size(scales.shape, axis, scales.shape[axis] * described.block)
        shape = whole_blocks if shape is None else as_shape(shape)
        length = shape[axis] if len(shape) == scales.ndim else 0
        for what, array, size in [
            ("scales", scales, -(-length // described.block)),
            ("data", data, packed_bytes(length, described.bits)),
        ]:
            if len(shape) != array.ndim or array.shape != _with_size(shape, axis, size):
                raise ValueError(
                    f"{scheme} of shape {shape} in blocks along axis {axis} needs {what} of shape "
                    f"{_with_size(shape, axis, size)}; got {array.shape}"
                )

        self._scheme, self._shape, self._axis = scheme, shape, axis
        self._tensor_scale = _checked_tensor_scale(scheme, tensor_scale)
        self._kernel_scheme = kernel_scheme(scheme, float(self._tensor_scale))
        self._scale_dtype = described.dtypes[1]
        # Kernels want the blocks along the last axis.
        self._rows = np.ascontiguousarray(move_axis(data, axis, -1))
        self._row_scales = np.ascontiguousarray(move_axis(scales, axis, -1))

    @property
    def scheme(self) -> str:
        """The name of the scheme, such as "mxfp4"."""
        return self._scheme

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the values."""
        return self._shape

    @property
    def axis(self) -> int:
        """The axis along which the blocks run."""
        return self._axis

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of values."""
        return math.prod(self.shape)

    @property
    def data(self) -> Array:
        """The packed elements, as uint8; `axis` counts bytes."""
        return np.moveaxis(self._rows, -1, self.axis)

    @property
    def scales(self) -> Array:
        """Each block's scale, as float8_e8m0fnu or, for NVFP4, float8_e4m3fn."""
        return np.moveaxis(self._row_scales, -1, self.axis).view(self._scale_dtype)

    @property
    def tensor_scale(self) -> np.float32:
        """NVFP4's factor for the whole array; 1 for the others."""
        return self._tensor_scale

    @property
    def nbytes(self) -> int:
        """The bytes that the elements and all the scales take."""
        return (
            self._rows.nbytes
            + self._row_scales.nbytes
            + 4 * scheme_named(self.scheme).has_tensor_scale
        )

    @functools.cached_property
    def T(self) -> "BlockArray":
        """The transpose, which shares this array's memory."""
        # Not through the constructor, which would copy rows that are out of order.
        view = object.__new__(BlockArray)
        vars(view).update(vars(self))
        view._shape, view._axis = self.shape[::-1], self.ndim - 1 - self.axis
        order = (*reversed(range(self.ndim - 1)), -1)
        view._rows, view._row_scales = (
            self._rows.transpose(order),
            self._row_scales.transpose(order),
        )
        return view

    def _like(self, data: Array, scales: Array, shape: tuple[int, ...], axis: int) -> "BlockArray":
        return BlockArray(
            data, scales, self.scheme, shape=shape, axis=axis, tensor_scale=float(self.tensor_scale)
        )

    def dequantize(self, dtype: DTypeLike = np.float32) -> Array:
        """Return the values: each element times its block's scale.

        A value that is too large for `dtype` raises NumPy's overflow flag.

        Parameters
        ----------
        dtype : dtype, default np.float32
            A floating-point type, narrow or NumPy's own.

        Returns
        -------
        ndarray
            A new array of this array's shape.

        Raises
        ------
        TypeError
            If `dtype` is not a floating-point type.

        Examples
        --------
        >>> nf.quantize([1.0, 2.9, 6.0], "mxfp4").dequantize().tolist()
        [1.0, 3.0, 6.0]
        """
        target = as_dtype(dtype)
        if not np.issubdtype(twin(target) or target, np.floating):
            raise TypeError(f"dtype must be a floating-point type; got {target}")
        values = np.empty((*self._rows.shape[:-1], self.shape[self.axis]), target.type)
        rows, scales = np.ascontiguousarray(self._rows), np.ascontiguousarray(self._row_scales)
        _narrowfloat.dequantize(self._kernel_scheme, rows, scales, values)
        return move_axis(values.astype(target, copy=False), -1, self.axis)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a BlockArray has to be dequantised into new memory")
        return self.dequantize(np.float32 if dtype is None else dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> "BlockArray":
        """Rows, by an integer, a slice or an array of indices."""
        if self.axis == 0 or isinstance(rows, tuple) or rows is Ellipsis:
            raise IndexError(
                "a BlockArray is indexed along its first axis alone, and its blocks must run "
                "along another; dequantize() it for more"
            )
        selector = np.asarray(rows)
        if selector.dtype == bool and selector.ndim != 1:
            raise IndexError(f"a mask of rows must have one dimension; got shape {selector.shape}")
        scales = self.scales[rows]
        axis = self.axis + scales.ndim - self.ndim
        return self._like(
            self.data[rows], scales, _with_size(scales.shape, axis, self.shape[self.axis]), axis
        )

    def _multiply(self, other: Any, contracted_axis: int, shapes: str) -> Array:
        """The last axis of `other` against one axis of a matrix."""
        if self.ndim != 2:
            raise ValueError(f"@ needs a BlockArray of two dimensions; got {shapes}")
        if other.ndim == 0 or other.shape[-1] != self.shape[contracted_axis]:
            raise ValueError(f"@ needs the inner dimensions to match; got {shapes}")
        if twin(other.dtype) is None:
            other = other.astype(np.float32, casting="same_kind", copy=False)
        rows = other.reshape(math.prod(other.shape[:-1]), other.shape[-1])
        lines = self.shape[1 - contracted_axis]
        out = np.empty((len(rows), lines), other.dtype if other.itemsize == 2 else np.float32)
        along_depth = self.axis == contracted_axis
        _narrowfloat.multiply_blocks(
            self._kernel_scheme, self._rows, self._row_scales, along_depth, rows, out
        )
        return out.reshape(*other.shape[:-1], lines)

    def __matmul__(self, other: Any) -> Array:
        x = kernel_input(other)
        shapes = f"{self.shape} and {x.shape}"
        return self._multiply(x, 1, shapes) if x.ndim < 2 else self._multiply(x.mT, 1, shapes).mT

    def __rmatmul__(self, other: Any) -> Array:
        x = kernel_input(other)
        return self._multiply(x, 0, f"{x.shape} and {self.shape}")

    def _options(self) -> dict[str, Any]:
        return {"shape": self.shape, "axis": self.axis, "tensor_scale": float(self.tensor_scale)}

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a pickle depends on public names alone.
        return functools.partial(BlockArray, **self._options()), (
            self.data,
            self.scales,
            self.scheme,
        )

    def __repr__(self) -> str:
        bits = f", {8 * self.nbytes / self.size:.3g} bits an element" if self.size else ""
        return (
            f"<BlockArray {self.scheme}, shape {self.shape}, blocks along axis {self.axis}, "
            f"{self.nbytes} bytes{bits}>"
        )


BlockArray.__module__ = "narrowfloat"
