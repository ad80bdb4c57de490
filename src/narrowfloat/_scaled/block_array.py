"""Arrays stored as blocks of narrow elements that share a scale."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

import numpy as np

from .. import _narrowfloat
from .._exchange.arrays import kernel_input
from .._exchange.packing import as_shape, packed_bytes
from .._types.formats import Array, as_dtype, twin
from . import joining, parts, products, selection
from .parts import Shape, move_axis, moved_back, moved_last
from .schemes import SCHEMES, Scheme, as_scheme, full_block, with_block


@functools.lru_cache(1024)  # making one takes as long as a small kernel
def _decoder(
    scheme: Scheme, length: int, tensor_scale: float, offset_binary: bool
) -> _narrowfloat.BlockDecoder:
    return _narrowfloat.BlockDecoder(
        element=scheme.element,
        scale=scheme.scale,
        length=length,
        tensor_scale=tensor_scale,
        has_zero_points=scheme.zero_point,
        offset_binary=offset_binary,
    )


def _implied_shape(scheme: Scheme, data: Array, scales: Array, axis: int) -> Shape:
    """A number of bytes leaves the number of packed elements open, so blocks count as whole."""
    shape, extent = moved_last(data.shape, axis), scheme.block[-1]
    length = shape[-1] * data.itemsize * 8 // scheme.bits
    if extent and scales.ndim == data.ndim and (scheme.bits < 8 or scheme.scale.itemsize == 1):
        length = scales.shape[axis] * extent
    return moved_back((*shape[:-1], length), axis)


class BlockArray:
    """An array stored as blocks of narrow elements that share a scale.

    `nf.quantize` makes one from values. The constructor takes the tensors of a checkpoint that is
    already quantised, and shares their memory where it can.

    `@` and `np.matmul` multiply without dequantising the whole array. Indexing gives another
    BlockArray, and `==` compares the values. Other arithmetic needs `dequantize` first.

    Parameters
    ----------
    data : array_like
        The packed elements, as uint8 or, if they have 8 bits or more, in their own dtype. For the
        last axis, its shape may also be (..., blocks, bytes of a block).
    scales : array_like
        One scale for each block, as floats or as their codes. Axes of length 1 may be left out. If
        the scheme's scales have 16 or 32 bits, these may have any such format.
    scheme : str or Scheme
        One of the schemes that `nf.quantize` takes.
    shape : sequence of int, optional
        The shape of the values. It is needed only if the last block is short.
    axis : int, default -1
        The axis along which the elements are packed. It counts as the last for the scheme's block.
    tensor_scale : float, optional
        The factor for the whole array. NVFP4 needs it; pass 1 if the checkpoint has none.
    zero_points : array_like of int, optional
        One for each scale, if the scheme has them.
    offset_binary : bool, default False
        Whether signed integers are stored as their distance from the least, so that int4's codes 0
        to 15 mean -8 to 7. Otherwise they are in two's complement.

    Raises
    ------
    TypeError
        If a tensor has another dtype, or one that the scheme needs is missing.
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

    def __init__(
        self,
        data: Any,
        scales: Any,
        scheme: str,
        *,
        shape: Sequence[int] | None = None,
        axis: int = -1,
        tensor_scale: float | None = None,
        zero_points: Any = None,
        offset_binary: bool = False,
    ) -> None:
        scheme, scales = parts.checked_scales(as_scheme(scheme), scales)
        data = parts.checked_data(scheme, data)
        zero_points = parts.checked_zero_points(scheme, zero_points)
        block_bytes = packed_bytes(scheme.block[-1] or 0, scheme.bits)
        if (
            full_block(scheme, data.ndim)[:-1] == (1,) * scales.ndim
            and data.shape == (*scales.shape, block_bytes)
            and scales.ndim
            and axis in (-1, scales.ndim - 1)
            and (shape is None or len(as_shape(shape)) == scales.ndim)
        ):
            data = data.reshape(*scales.shape[:-1], scales.shape[-1] * block_bytes)
        axis = parts.checked_axis(axis, data.ndim)
        shape = _implied_shape(scheme, data, scales, axis) if shape is None else as_shape(shape)
        if len(shape) != data.ndim:
            raise ValueError(
                f"shape {shape} needs data of {len(shape)} dimensions; got {data.shape}"
            )

        data_shape, scales_shape = parts.shapes_of_parts(scheme, moved_last(shape, axis))

        def as_rows(what: str, array: Array, row_shape: Shape) -> Array:
            needed = moved_back(row_shape, axis)
            if (array := parts.with_shape(array, needed)).shape != needed:
                raise ValueError(
                    f"{scheme} of shape {shape} in blocks along axis {axis} needs {what} of shape "
                    f"{needed}; got {array.shape}"
                )
            return np.ascontiguousarray(move_axis(array, axis, -1))

        scales = as_rows("scales", scales, scales_shape)
        data = as_rows("data", data, (*data_shape[:-1], data_shape[-1] // data.itemsize))
        if zero_points is not None:
            zero_points = as_rows("zero_points", zero_points, scales_shape)
        self._hold(
            scheme,
            shape,
            axis,
            data.view(np.uint8),
            scales,
            zero_points,
            parts.checked_tensor_scale(scheme, tensor_scale),
            parts.checked_offset(scheme, offset_binary),
        )

    def _hold(
        self,
        scheme: Scheme,
        shape: Shape,
        axis: int,
        rows: Array,
        scales: Array,
        zero_points: Array | None,
        tensor_scale: np.float32,
        offset_binary: bool = False,
    ) -> None:
        """The tensors have the packed axis last, as kernels want it."""
        self._scheme, self._shape, self._axis = scheme, shape, axis
        self._rows, self._row_scales, self._row_zero_points = rows, scales, zero_points
        self._tensor_scale, self._offset_binary = tensor_scale, offset_binary
        self._extents = parts.kernel_extents(scheme, moved_last(shape, axis))
        self._decoder = _decoder(scheme, self._extents[-1], float(tensor_scale), offset_binary)
        self._shared_parts: tuple[Any, ...] | None = None

    @staticmethod
    def _from_rows(*held: Any) -> "BlockArray":
        """Takes what `_hold` does, with no checks and no copy."""
        array = object.__new__(BlockArray)
        array._hold(*held)
        return array

    def _view(
        self,
        shape: Shape,
        axis: int,
        block: tuple[int | None, ...],
        of_data: Callable[[Array], Array],
        of_scales: Callable[[Array], Array],
    ) -> "BlockArray":
        """Another array, whose tensors these functions make from `data` and `scales`."""
        zero_points = self.zero_points
        return self._from_rows(
            with_block(self.scheme, moved_last(block, axis)),
            shape,
            axis,
            move_axis(of_data(self.data), axis, -1),
            move_axis(of_scales(self.scales), axis, -1),
            None if zero_points is None else move_axis(of_scales(zero_points), axis, -1),
            self._tensor_scale,
            self._offset_binary,
        )

    def _block(self) -> tuple[int | None, ...]:
        return moved_back(full_block(self.scheme, self.ndim), self.axis)

    def _kernel_parts(self) -> tuple[Any, ...]:
        if self._shared_parts is not None:
            return self._shared_parts
        held = self._rows, self._row_scales, self._row_zero_points
        tensors = [None if tensor is None else np.ascontiguousarray(tensor) for tensor in held]
        kernel_parts = self._decoder, self._extents, *tensors
        if all(map(operator.is_, tensors, held)):  # a copy would miss later writes to the tensors
            self._shared_parts = kernel_parts
        return kernel_parts

    @property
    def scheme(self) -> Scheme:
        """The scheme, which equals its name if it has one, such as "mxfp4"."""
        return self._scheme

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the values."""
        return self._shape

    @property
    def axis(self) -> int:
        """The axis along which the elements are packed."""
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
        return move_axis(self._rows.view(), -1, self.axis)

    @property
    def scales(self) -> Array:
        """Each block's scale, with as many dimensions as the values."""
        return move_axis(self._row_scales.view(self.scheme.scale), -1, self.axis)

    @property
    def zero_points(self) -> Array | None:
        """Each block's zero point, as int8 or uint8; None if the scheme has none."""
        rows = self._row_zero_points
        return None if rows is None else move_axis(rows.view(), -1, self.axis)

    @property
    def offset_binary(self) -> bool:
        """Whether `data` holds signed integers as their distance from the least."""
        return self._offset_binary

    @property
    def tensor_scale(self) -> np.float32:
        """NVFP4's factor for the whole array; 1 for schemes without one."""
        return self._tensor_scale

    @property
    def nbytes(self) -> int:
        """The bytes that the elements, all the scales and the zero points take."""
        zero_points = self._row_scales.size * self.scheme.zero_point
        tensor_scale = 4 * self.scheme.has_tensor_scale
        return self._rows.nbytes + self._row_scales.nbytes + zero_points + tensor_scale

    def _transposed(self, axes: Sequence[int] | None = None) -> "BlockArray":
        order = normalize_axis_tuple(range(self.ndim)[::-1] if axes is None else axes, self.ndim)
        if len(order) != self.ndim:
            raise ValueError(f"axes must name all {self.ndim} axes; got {axes}")
        shape, block = (tuple(items[k] for k in order) for items in (self.shape, self._block()))
        turn = functools.partial(np.transpose, axes=order)
        return self._view(shape, order.index(self.axis), block, turn, turn)  # type: ignore[arg-type]

    @functools.cached_property
    def T(self) -> "BlockArray":
        """The transpose, which shares this array's memory."""
        return self._transposed()

    @functools.cached_property
    def mT(self) -> "BlockArray":
        """The transpose of each matrix, which shares this array's memory."""
        if self.ndim < 2:
            raise ValueError(f"mT needs at least two dimensions; got shape {self.shape}")
        return self._transposed([*range(self.ndim - 2), -1, -2])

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
        _narrowfloat.dequantize(self._kernel_parts(), values)
        return move_axis(values.astype(target, copy=False), -1, self.axis)

    def astype(self, dtype: DTypeLike) -> Array:
        """Return the values as an ordinary array of any dtype.

        Parameters
        ----------
        dtype : dtype
            For a floating-point type this is `dequantize`. Any other is cast from float64.

        Returns
        -------
        ndarray
            A new array of this array's shape.

        Raises
        ------
        TypeError
            If `dtype` is not a dtype.

        Examples
        --------
        >>> nf.quantize([1.0, 2.9, 6.0], "mxfp4").astype(int).tolist()
        [1, 3, 6]
        """
        target = as_dtype(dtype)
        if twin(target) or (target.kind == "f" and issubclass(target.type, np.floating)):
            return self.dequantize(target)
        return self.dequantize(np.float64).astype(target)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a BlockArray has to be dequantised into new memory")
        return self.astype(np.float32 if dtype is None else dtype)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "BlockArray":
        """Slices that start at a block; and integers or arrays of them, but not along `axis`."""
        chosen = [
            selection.select(part, size, extent, self.scheme.bits if k == self.axis else None)
            for k, (part, size, extent) in enumerate(
                zip(
                    selection.one_for_each_axis(index, self.ndim),
                    self.shape,
                    self._block(),
                    strict=True,
                )
            )
        ]
        return self._view(
            tuple(size for each in chosen for size in each.shape),
            sum(len(each.shape) for each in chosen[: self.axis]),
            tuple(extent for each in chosen for extent in each.block),
            lambda data: data[tuple(each.of_data for each in chosen)],
            lambda scales: scales[tuple(each.of_scales for each in chosen)],
        )

    def __matmul__(self, other: Any) -> Any:
        return products.matmul(self, _as_factor(other))

    def __rmatmul__(self, other: Any) -> Any:
        return products.matmul(_as_factor(other), self)

    def __eq__(self, other: object) -> Any:
        return self.dequantize() == _as_values(other)

    def __ne__(self, other: object) -> Any:
        return self.dequantize() != _as_values(other)

    __hash__ = None  # type: ignore[assignment]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc is np.matmul and method == "__call__":
            return _matmul(*operands, **options)
        if ufunc in (np.equal, np.not_equal) and method == "__call__" and not options:
            return ufunc(*map(_as_values, operands))
        raise _not_unasked(ufunc)

    def __array_function__(
        self, function: Any, types: Any, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        if function in (np.array_equal, np.array_equiv, np.allclose, np.isclose):
            given = {name: _as_values(value) for name, value in options.items()}
            return function(*map(_as_values, arguments), **given)
        if function not in _FUNCTIONS:
            raise _not_unasked(function)
        return _FUNCTIONS[function](*arguments, **options)

    def _options(self) -> dict[str, Any]:
        """The constructor's arguments that are no tensors."""
        options = {"shape": self.shape, "axis": self.axis, "tensor_scale": float(self.tensor_scale)}
        return options | ({"offset_binary": True} if self.offset_binary else {})

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a pickle depends on public names alone.
        options = self._options()
        if self.scheme.zero_point:
            options["zero_points"] = self.zero_points
        scheme = str(self.scheme) if self.scheme in SCHEMES else self.scheme
        return functools.partial(BlockArray, **options), (self.data, self.scales, scheme)

    def __repr__(self) -> str:
        bits = f", {8 * self.nbytes / self.size:.3g} bits an element" if self.size else ""
        return (
            f"<BlockArray {self.scheme}, shape {self.shape}, blocks along axis {self.axis}, "
            f"{self.nbytes} bytes{bits}>"
        )


BlockArray.__module__ = "narrowfloat"


def _as_factor(operand: Any) -> Any:
    if isinstance(operand, BlockArray) or products.is_ready(operand):
        return operand
    return kernel_input(operand)


def _as_values(operand: Any) -> Any:
    return operand.dequantize() if isinstance(operand, BlockArray) else operand


def _not_unasked(function: Any) -> TypeError:
    return TypeError(
        f"{function.__name__} would have to dequantise a whole BlockArray; "
        "call its dequantize() for the values, or take its data and scales for the codes"
    )


def _matmul(left: Any, right: Any, /, out: Any = None, *, dtype: DTypeLike | None = None) -> Any:
    if out is None:
        return products.matmul(_as_factor(left), _as_factor(right), dtype)
    (out,) = out if isinstance(out, tuple) else (out,)
    result = _matmul(left, right, dtype=out.dtype if dtype is None else dtype)
    if result.shape != out.shape:
        raise ValueError(f"out must have shape {result.shape}; got {out.shape}")
    np.copyto(out, result)
    return out


def _dot(a: Any, b: Any, out: Any = None) -> Any:
    if not 1 <= np.ndim(b) <= 2 or np.ndim(a) == 0:
        raise _not_unasked(np.dot)
    return _matmul(a, b, out)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
    np.transpose: lambda a, axes=None: a._transposed(axes),
    np.matrix_transpose: lambda x: x.mT,
    np.linalg.matrix_transpose: lambda x: x.mT,
    np.linalg.matmul: _matmul,
    np.dot: _dot,
    np.concatenate: joining.concatenate,
}
