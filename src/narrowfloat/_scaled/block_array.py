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
from .._rounding.suspension import ignores_rounding
from .._types.formats import Array, as_dtype, twin
from . import construction, decoding, numpy_functions, parts, products, selection, swizzle
from .numpy_functions import as_factor, as_values
from .parts import Shape, move_axis, moved_back, moved_last
from .schemes import NAMED, Scheme, as_scheme, full_block, with_block


@functools.lru_cache(1024)  # making one takes as long as a small kernel
def _decoder(scheme: Scheme, length: int, tensor_scale: float, offset_binary: bool) -> Any:
    return scheme._decoder(length, tensor_scale, offset_binary)


@ignores_rounding
class BlockArray:
    """An array stored as blocks of narrow elements that share a scale.

    `nf.quantize` makes one from values. The constructor takes the tensors of a checkpoint that is
    already quantised, and shares their memory where it can.

    `@` and `np.matmul` multiply without dequantising the whole array. Indexing gives another
    BlockArray or one value, and `==` compares the values. Other arithmetic needs `dequantize`.

    Parameters
    ----------
    data : array_like
        The packed elements, as uint8 or, if they have 8 bits or more, in their own dtype. For the
        last axis, its shape may also be (..., blocks, bytes of a block).
    scales : array_like
        One scale for each block, as floats or as their codes. Axes of length 1 may be left out. If
        the scheme's scales have 16 or 32 bits, these may have any such format. None for a
        scheme such as "q4_0", whose blocks hold their own scales.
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
    biases : array_like, optional
        One for each scale, in the same dtype, if the scheme has them.
    codebook : array_like of float, optional
        Each code's element, if the scheme has a codebook.
    groups : array_like of int, optional
        For each position along `axis`, the number of its block, if the scheme is reordered.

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
        biases: Any = None,
        codebook: Any = None,
        groups: Any = None,
    ) -> None:
        scheme, planes = construction.checked_planes(as_scheme(scheme), scales, zero_points, biases)
        tables = construction.checked_tables(scheme, codebook, groups)
        self._hold(
            scheme,
            *construction.as_rows(scheme, data, planes, shape, axis, tables.get("groups")),
            construction.checked_tensor_scale(scheme, tensor_scale),
            construction.checked_offset(scheme, offset_binary),
            tables,
        )

    def _hold(
        self,
        scheme: Scheme,
        shape: Shape,
        axis: int,
        rows: Array,
        planes: dict[str, Array],
        tensor_scale: np.float32,
        offset_binary: bool = False,
        tables: dict[str, Array] | None = None,
    ) -> None:
        """The tensors have the packed axis last, as kernels want it."""
        self._scheme, self._shape, self._axis = scheme, shape, axis
        self._rows, self._row_planes, self._tables = rows, planes, tables or {}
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
        of_groups: slice | None = None,
    ) -> "BlockArray":
        """Another array, whose tensors these functions make from `data` and from each plane."""
        block, tables = moved_last(block, axis), self._tables
        if self.scheme.reordered:
            block = (*block[:-1], self.scheme.block[-1])
            tables = tables | {"groups": tables["groups"][of_groups or slice(None)]}
        planes = self._block_planes().items()
        return self._from_rows(
            with_block(self.scheme, block),
            shape,
            axis,
            move_axis(of_data(self.data), axis, -1),
            {name: move_axis(of_scales(each), axis, -1) for name, each in planes},
            self._tensor_scale,
            self._offset_binary,
            tables,
        )

    def _planes(self) -> dict[str, Array]:
        """Every tensor but `data`, under the constructor's name for it."""
        return self._block_planes() | self._tables

    def _block_planes(self) -> dict[str, Array]:
        """Those of `scales`, `zero_points` and `biases` that the scheme has."""
        held = self._row_planes.items()
        return {name: move_axis(each.view(), -1, self.axis) for name, each in held}

    def _block(self) -> tuple[int | None, ...]:
        """A reordered block may lie anywhere along the packed axis, so it counts as spanning it."""
        *outer, last = full_block(self.scheme, self.ndim)
        return moved_back((*outer, None if self.scheme.reordered else last), self.axis)

    def _kernel_parts(self) -> tuple[Any, ...]:
        if self._shared_parts is not None:
            return self._shared_parts
        held = self._rows, *self._row_planes.values()
        tensors = list(map(np.ascontiguousarray, held))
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
    def elements(self) -> Array:
        """The elements before any scaling, unpacked into a new array of `scheme.element`.

        With a codebook, these are the codes. GGUF's types raise a TypeError.
        """
        self._require_planes("elements")
        return move_axis(decoding.unpack_elements(self), -1, self.axis)

    def _require_planes(self, wanted: str) -> None:
        if self.scheme._block_bytes:
            raise TypeError(
                f"{self.scheme} has no separate {wanted}, since each block packs its codes and "
                "scales together; use `data` for the bytes, or dequantize() for the values"
            )

    @property
    def scales(self) -> Any:
        """Each block's scale, with as many dimensions as the values; None if `data` holds them."""
        return self._planes().get("scales")

    @property
    def zero_points(self) -> Array | None:
        """Each block's zero point, as int8 or uint8; None if the scheme has none."""
        return self._planes().get("zero_points")

    @property
    def biases(self) -> Array | None:
        """Each block's bias; None if the scheme has none."""
        return self._planes().get("biases")

    @property
    def codebook(self) -> Array | None:
        """Each code's element, as float32; None if the scheme has no codebook."""
        return self._tables.get("codebook")

    @property
    def groups(self) -> Array | None:
        """The block of each position along `axis`; None unless the scheme is reordered."""
        return self._tables.get("groups")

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
        """The bytes that the elements and all the tensors beside them take."""
        planes = sum(each.nbytes for each in self._planes().values())
        return self._rows.nbytes + planes + 4 * self.scheme.has_tensor_scale

    def swizzled_scales(self) -> Array:
        """Return the scales in tiles of 128 rows by 4 blocks, as cuBLAS and CUTLASS take them.

        A row is a run of blocks along `axis`, so an array and its `mT` give the same result.

        Returns
        -------
        ndarray
            A new vector of the scales' dtype for each matrix. Zero bytes pad it to whole tiles.

        Raises
        ------
        TypeError
            If the scheme is not like MX and NVFP4, with scales of 8 bits and blocks within rows.
        ValueError
            If the array is a vector, or `axis` is not one of its last two.

        Examples
        --------
        >>> nf.quantize(np.ones((130, 64)), "nvfp4").swizzled_scales().shape
        (1024,)
        """
        self._require_planes("scales")
        if self.scheme.scale.itemsize > 1 or set(full_block(self.scheme, self.ndim)[:-1]) - {1}:
            raise TypeError(
                "only scales of 8 bits for blocks within rows are swizzled, as in MX and NVFP4; "
                f"got {self.scheme}. Use its `scales`"
            )
        if not 0 <= self.ndim - 2 <= self.axis:
            raise ValueError(
                "swizzling needs matrices with blocks along one of their two axes; "
                f"got axis {self.axis} of shape {self.shape}"
            )
        return swizzle.swizzle(self._row_planes["scales"])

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
        values = np.empty(moved_last(self._shape, self._axis), target.type)
        self._decode(values)
        return move_axis(values.astype(target, copy=False), -1, self.axis)

    def _decode(self, values: Array) -> None:
        """`values` has the packed axis last."""
        if self._decoder is None:
            decoding.decode(self, values)
        else:
            _narrowfloat.dequantize(self._kernel_parts(), values)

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

    def __getitem__(self, index: Any) -> Any:
        """An integer for every axis gives a value. Otherwise `axis` takes only slices."""
        indices = selection.one_for_each_axis(index, self.ndim)
        if any(isinstance(part, slice) or np.ndim(part) for part in indices):
            return self._select(indices)
        place = selection.checked_place(indices[self.axis], self.shape[self.axis])
        step = math.lcm(self._block()[self.axis] or 1, 8)  # whole blocks, and whole bytes
        start = place - place % step
        indices[self.axis] = slice(start, start + step)
        return self._select(indices).dequantize()[place - start]

    def _select(self, indices: list[Any]) -> "BlockArray":
        chosen = [
            selection.select(part, size, extent, self.scheme if k == self.axis else None)
            for k, (part, size, extent) in enumerate(
                zip(indices, self.shape, self._block(), strict=True)
            )
        ]
        return self._view(
            tuple(size for each in chosen for size in each.shape),
            sum(len(each.shape) for each in chosen[: self.axis]),
            tuple(extent for each in chosen for extent in each.block),
            lambda data: data[tuple(each.of_data for each in chosen)],
            lambda scales: scales[tuple(each.of_scales for each in chosen)],
            chosen[self.axis].of_groups,
        )

    def __matmul__(self, other: Any) -> Any:
        return products.matmul(self, as_factor(other))

    def __rmatmul__(self, other: Any) -> Any:
        return products.matmul(as_factor(other), self)

    def __eq__(self, other: object) -> Any:
        return self.dequantize() == as_values(other)

    def __ne__(self, other: object) -> Any:
        return self.dequantize() != as_values(other)

    __hash__ = None  # type: ignore[assignment]

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        return numpy_functions.call_ufunc(ufunc, method, operands, options)

    def __array_function__(
        self, function: Any, types: Any, arguments: Sequence[Any], options: dict[str, Any]
    ) -> Any:
        return numpy_functions.call_function(function, arguments, options)

    def _options(self) -> dict[str, Any]:
        """The constructor's arguments that are no tensors."""
        options = {"shape": self.shape, "axis": self.axis, "tensor_scale": float(self.tensor_scale)}
        return options | ({"offset_binary": True} if self.offset_binary else {})

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a pickle depends on public names alone.
        options: dict[str, Any] = self._options() | self._planes()
        scheme = str(self.scheme) if self.scheme in NAMED else self.scheme
        tensors = self.data, options.pop("scales", None)
        return functools.partial(BlockArray, **options), (*tensors, scheme)

    def __repr__(self) -> str:
        bits = f", {8 * self.nbytes / self.size:.3g} bits an element" if self.size else ""
        return (
            f"<BlockArray {self.scheme}, shape {self.shape}, blocks along axis {self.axis}, "
            f"{self.nbytes} bytes{bits}>"
        )


BlockArray.__module__ = "narrowfloat"
