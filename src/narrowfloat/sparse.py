"""Sparse vectors and matrices of narrow floats, stored by levels as in MLIR's sparse runtime."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import DTypeLike

import numpy as np

from . import _narrowfloat
from ._exchange.arrays import asarray, kernel_input
from ._exchange.packing import as_shape
from ._rounding.cast import require_choice
from ._rounding.suspension import ignores_rounding
from ._types.formats import Array, as_dtype, layout_of, twin

__all__ = ["SparseArray", "array", "intersection", "union"]

Shape = tuple[int, ...]


class _Compressed(NamedTuple):
    """Parent p has the children from positions[p] up to positions[p + 1]."""

    positions: Array
    coordinates: Array


def _frozen_indices(what: str, indices: Array, largest: int, dtype: DTypeLike | None) -> Array:
    needed = np.min_scalar_type(largest)
    if dtype is not None and np.iinfo(dtype).max < largest:
        raise ValueError(
            f"index_dtype {np.dtype(dtype)} cannot hold {what} up to {largest}; use {needed}"
        )
    chosen = needed if dtype is None else np.dtype(dtype).type
    # Over bytes, so that nobody can make checked indices writable again.
    return np.frombuffer(indices.astype(chosen).tobytes(), chosen)


@ignores_rounding
class SparseArray:
    """A sparse vector or matrix of a narrow format. Make one with `nf.sparse.array`.

    Its structure is fixed, but you may write to `values`. `@` takes a dense operand on either side.

    Examples
    --------
    >>> a = nf.sparse.array([[1, 0, 2], [0, 0, 3]], dtype=nf.bf16)
    >>> (a @ np.float32([1, 1, 1])).tolist()
    [3.0, 3.0]
    """

    __array_ufunc__ = None  # NumPy's `@` then defers to ours

    def __init__(
        self,
        keys: Array,
        values: Array,
        shape: Shape,
        levels: tuple[str, ...],
        index_dtype: DTypeLike | None,
    ) -> None:
        """`keys` are the entries' flat indices: rising, distinct and in range."""
        self._shape, self._levels, self._index_dtype = shape, levels, index_dtype
        self._storage: list[_Compressed | None] = []
        # Each entry's slot among those of the level above, and how many slots that has.
        slots, count = np.zeros(len(keys), np.int64), 1
        for size, level, coordinates in zip(shape, levels, _unravel(keys, shape), strict=True):
            if level == "dense":
                slots, count = slots * size + coordinates, count * size
                self._storage.append(None)
                continue
            children, slots = np.unique(slots * size + coordinates, return_inverse=True)
            parents, coordinates = np.divmod(children, max(size, 1))
            positions = np.searchsorted(parents, np.arange(count + 1))
            count = len(children)
            self._storage.append(
                _Compressed(
                    _frozen_indices("positions", positions, count, index_dtype),
                    _frozen_indices("coordinates", coordinates, max(size - 1, 0), index_dtype),
                )
            )
        self._values = np.zeros(count, values.dtype)
        self._values[slots] = values

    @property
    def shape(self) -> Shape:
        """The shape of the dense array that this stands for."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of dimensions: 1 or 2."""
        return len(self._shape)

    @property
    def levels(self) -> tuple[str, ...]:
        """How each axis is stored: "dense" or "compressed"."""
        return self._levels

    @property
    def dtype(self) -> np.dtype[Any]:
        """The format of the values."""
        return self._values.dtype

    @property
    def values(self) -> Array:
        """The stored values in C order, with the zeros that a dense level brings."""
        return self._values.view()

    @property
    def positions(self) -> tuple[Array | None, ...]:
        """For each level, where each parent's entries start; None if it is dense."""
        return tuple(level and level.positions.view() for level in self._storage)

    @property
    def coordinates(self) -> tuple[Array | None, ...]:
        """For each level, its entries' indices; None if it is dense."""
        return tuple(level and level.coordinates.view() for level in self._storage)

    @property
    def nbytes(self) -> int:
        """The bytes that the values and the indices take."""
        return self._values.nbytes + sum(
            part.nbytes for level in self._storage for part in level or ()
        )

    def _keys(self) -> Array:
        keys = np.zeros(1, np.int64)
        for size, level in zip(self.shape, self._storage, strict=True):
            if level is None:
                keys = (keys[:, None] * size + np.arange(size)).ravel()
            else:
                counts = np.diff(level.positions).astype(np.intp)
                keys = np.repeat(keys * size, counts) + level.coordinates.astype(np.int64)
        return keys

    def to_coordinates(self) -> tuple[Array, tuple[Array, ...], Shape]:
        """Return the stored entries in the form that `nf.sparse.array` takes.

        Returns
        -------
        tuple
            The values, a tuple with their indices along each axis, and the shape.

        Examples
        --------
        >>> a = nf.sparse.array([[1, 0, 2], [0, 0, 3]], dtype=nf.bf16)
        >>> values, (rows, columns), shape = a.to_coordinates()
        >>> values.tolist(), rows.tolist(), columns.tolist()
        ([1.0, 2.0, 3.0], [0, 0, 1], [0, 2, 2])
        """
        return self.values, _unravel(self._keys(), self.shape), self.shape

    def toarray(self) -> Array:
        """Return the dense array.

        Returns
        -------
        ndarray
            A new array of the same shape and dtype, with zeros where nothing is stored.

        Examples
        --------
        >>> a = nf.sparse.array([[1, 0, 2], [0, 0, 3]], dtype=nf.bf16)
        >>> a.toarray().tolist()
        [[1.0, 0.0, 2.0], [0.0, 0.0, 3.0]]
        """
        dense = np.zeros(self.shape, self.dtype)
        dense.reshape(-1)[self._keys()] = self._values
        return dense

    def to_scipy(self) -> Any:
        """Convert to a sparse array of scipy's.

        Returns
        -------
        scipy.sparse.csr_array
            It has dtype float32, which holds every narrow value exactly.

        Examples
        --------
        >>> a = nf.sparse.array([[1, 0, 2], [0, 0, 3]], dtype=nf.bf16)
        >>> a.to_scipy().data
        array([1., 2., 3.], dtype=float32)
        """
        import scipy.sparse

        values, indices, shape = self.to_coordinates()
        return scipy.sparse.csr_array((values.astype(np.float32), indices), shape)

    def sum(self, dtype: DTypeLike | None = None) -> Any:
        """Sum all the elements, as accurately as a dense array does.

        Parameters
        ----------
        dtype : dtype, optional
            The type of the result. By default, that of a dense array's sum.

        Returns
        -------
        scalar
            The sum.

        Raises
        ------
        TypeError
            If `dtype` is not a dtype.

        Examples
        --------
        >>> a = nf.sparse.array([[1, 0, 2], [0, 0, 3]], dtype=nf.bf16)
        >>> a.sum(np.float32)
        np.float32(6.0)
        """
        return self._values.sum(dtype=None if dtype is None else as_dtype(dtype))

    @property
    def T(self) -> "SparseArray":
        """The transpose: a new array with the same levels, built on each use."""
        values, indices, shape = self.to_coordinates()
        return array((values, indices[::-1], shape[::-1]), levels=self.levels)

    def __matmul__(self, other: Any) -> Any:
        x = asarray(other)
        if x.ndim not in (1, 2) or len(x) != self.shape[-1]:
            raise ValueError(
                f"@ needs a dense vector or matrix of {self.shape[-1]} rows; got shape {x.shape}"
            )
        dtype = np.matmul.resolve_dtypes((self.dtype, x.dtype, None))[2]
        wide = np.float64 if dtype == np.float64 else np.float32
        columns = x.reshape(len(x), math.prod(x.shape[1:]))
        columns = kernel_input(columns.astype(wide, casting="safe", copy=False), "C")

        *outer, last = self._storage
        stored_rows = (
            len(outer[0].coordinates) if outer and outer[0] else math.prod(self.shape[:-1])
        )
        if last is None:
            sums = self._values.reshape(stored_rows, len(x)) @ columns
        else:
            sums = np.empty((stored_rows, columns.shape[1]), wide)
            _narrowfloat.multiply_sparse(*last, self._values, columns, sums)
        result = sums.astype(dtype, copy=False)
        if outer and outer[0]:
            result, rows = np.zeros((self.shape[0], columns.shape[1]), dtype), result
            result[outer[0].coordinates] = rows
        return result.reshape(self.shape[:-1] + x.shape[1:])[()]

    def __rmatmul__(self, other: Any) -> Any:
        return (self.T @ asarray(other).T).T

    def __reduce__(self) -> tuple[Any, ...]:
        # Through `array`, which checks the indices again.
        rebuild = functools.partial(array, levels=self.levels, index_dtype=self._index_dtype)
        return rebuild, (self.to_coordinates(),)

    def __repr__(self) -> str:
        return (
            f"<SparseArray {self.dtype}, shape {self.shape}, levels {self.levels}, "
            f"{self._values.size} stored>"
        )


def _unravel(keys: Array, shape: Shape) -> tuple[Array, ...]:
    return (keys,) if len(shape) == 1 else np.divmod(keys, max(shape[1], 1))


def _check_shape(shape: Shape) -> Shape:
    if len(shape) not in (1, 2) or math.prod(max(size, 1) for size in shape) >= 2**63:
        raise ValueError(
            f"expected a vector or a matrix of fewer than 2**63 elements; got shape {shape}"
        )
    return shape


def _value_dtype(given: DTypeLike | None, source: np.dtype[Any]) -> np.dtype[Any]:
    dtype = source if given is None else as_dtype(given)
    if twin(dtype) is None:
        raise TypeError(
            f"values must have a narrow format; got {dtype}, so pass dtype=nf.bf16 or another"
        )
    if layout_of(dtype).subnormals == "none":
        raise TypeError(f"{dtype} has no zero, so it cannot be sparse")
    return np.dtype(twin(dtype))


def _from_coordinates(
    values: Array, indices: Any, shape: Any, dtype: np.dtype[Any]
) -> tuple[Array, Array, Shape]:
    axes = [np.asarray(axis) for axis in indices]
    if not axes or axes[0].ndim == 0:  # a vector's, not wrapped in a tuple
        axes = [np.asarray(indices)]
    if any(axis.size and axis.dtype.kind not in "iu" for axis in axes):
        raise TypeError(f"coordinates must be integers; got {[str(axis.dtype) for axis in axes]}")
    shape = _check_shape(
        as_shape([int(axis.max(initial=0)) + 1 for axis in axes] if shape is None else shape)
    )
    if (
        len(axes) != len(shape)
        or values.ndim != 1
        or any(axis.shape != values.shape for axis in axes)
    ):
        raise ValueError(
            f"values of shape {values.shape} in an array of shape {shape} need {len(shape)} flat "
            f"arrays of as many coordinates; got shapes {[axis.shape for axis in axes]}"
        )
    keys = np.zeros(len(values), np.int64)
    for number, (axis, size) in enumerate(zip(axes, shape, strict=True)):
        if (outside := axis[(axis < 0) | (axis >= size)]).size:
            raise ValueError(f"coordinate {outside[0]} is outside axis {number}, of size {size}")
        keys = keys * size + axis.astype(np.int64)

    order = np.argsort(keys, stable=True)
    keys, starts = np.unique(keys[order], return_index=True)
    values = values[order]
    if len(keys) < len(values):
        values = np.add.reduceat(values.astype(np.float64), starts)
    return keys, values.astype(dtype), shape


@ignores_rounding
def array(
    source: Any,
    *,
    dtype: DTypeLike | None = None,
    levels: Sequence[str] | None = None,
    index_dtype: DTypeLike | None = None,
) -> SparseArray:
    """Make a sparse vector or matrix.

    Parameters
    ----------
    source : array_like, scipy sparse array, SparseArray or tuple
        A tuple is (values, coordinates, shape), with an array of coordinates for each axis.
        Repeated entries are summed, and the shape may be left out.
    dtype : dtype, optional
        A narrow format that has a zero. By default, the dtype of `source`.
    levels : sequence of {"dense", "compressed"}, optional
        How each axis is stored: with every index, or only with those that have entries. By default
        only the last axis is compressed, which for a matrix is CSR.
    index_dtype : dtype, optional
        uint8 to uint64. By default each index array gets the smallest that fits.

    Returns
    -------
    SparseArray
        A new array.

    Raises
    ------
    TypeError
        If the values, the coordinates or `index_dtype` have a dtype that is not allowed.
    ValueError
        If the array is not a vector or a matrix, a coordinate is outside the shape, `levels` does
        not fit the shape, or `index_dtype` is too small.

    Examples
    --------
    >>> a = nf.sparse.array(([5, 1], ([0, 1], [2, 0]), (2, 3)), dtype=nf.bf16)
    >>> a.toarray().tolist()
    [[0.0, 0.0, 5.0], [1.0, 0.0, 0.0]]
    """
    if hasattr(source, "tocoo"):
        entries = source.tocoo()
        source = entries.data, entries.coords, entries.shape
    elif isinstance(source, SparseArray):
        source = source.to_coordinates()
    if isinstance(source, tuple):
        if len(source) not in (2, 3):
            raise ValueError(
                f"a tuple must be (values, coordinates, shape); got {len(source)} items"
            )
        values, indices, shape = asarray(source[0]), source[1], (*source, None)[2]
        keys, values, shape = _from_coordinates(
            values, indices, shape, _value_dtype(dtype, values.dtype)
        )
    else:
        dense = asarray(source)
        shape = _check_shape(dense.shape)
        flat = dense.astype(_value_dtype(dtype, dense.dtype), copy=False).ravel()
        keys = np.flatnonzero(flat.astype(bool))
        values = flat[keys]

    levels = ("dense", "compressed")[-len(shape) :] if levels is None else tuple(levels)
    for level in levels:
        require_choice("each level", level, ("dense", "compressed"))
    if len(levels) != len(shape):
        raise ValueError(f"shape {shape} needs {len(shape)} levels; got {levels}")
    if index_dtype is not None and np.dtype(index_dtype).kind != "u":
        raise TypeError(f"index_dtype must be uint8 to uint64; got {np.dtype(index_dtype)}")
    return SparseArray(keys, values, shape, levels, index_dtype)


def _combine(ufunc: np.ufunc, a: SparseArray, b: SparseArray, keep_lone: bool) -> SparseArray:
    if not (isinstance(a, SparseArray) and isinstance(b, SparseArray)):
        raise TypeError(f"expected two arrays from nf.sparse.array; got {type(a)} and {type(b)}")
    if a.shape != b.shape:
        raise ValueError(f"shapes differ: {a.shape} and {b.shape}")
    keys_a, keys_b = a._keys(), b._keys()
    keys, in_a, in_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
    values = ufunc(a.values[in_a], b.values[in_b])
    if twin(values.dtype) is None:
        raise TypeError(
            f"{ufunc.__name__} of {a.dtype} and {b.dtype} gives {values.dtype}, "
            "which is no narrow format"
        )
    if keep_lone:
        keys = np.concatenate([keys, np.delete(keys_a, in_a), np.delete(keys_b, in_b)])
        values = np.concatenate([values, np.delete(a.values, in_a), np.delete(b.values, in_b)])
    return array((values, _unravel(keys, a.shape), a.shape), levels=a.levels)


@ignores_rounding
def union(ufunc: np.ufunc, a: SparseArray, b: SparseArray) -> SparseArray:
    """Combine two sparse arrays, keeping the entries that either stores.

    Parameters
    ----------
    ufunc : numpy.ufunc
        A ufunc of two arguments.
    a, b : SparseArray
        Arrays of the same shape. The zeros in a dense level count as stored entries.

    Returns
    -------
    SparseArray
        An array with the levels of `a`. It holds the ufunc's result where both store an entry, and
        the stored value where only one does.

    Raises
    ------
    TypeError
        If an operand is not a SparseArray, or the ufunc's result is not a narrow format.
    ValueError
        If the shapes differ.

    Examples
    --------
    >>> a = nf.sparse.array([1, 2, 0], dtype=nf.bf16)
    >>> b = nf.sparse.array([0, 5, 4], dtype=nf.bf16)
    >>> nf.sparse.union(np.add, a, b).toarray().tolist()
    [1.0, 7.0, 4.0]
    """
    return _combine(ufunc, a, b, keep_lone=True)


@ignores_rounding
def intersection(ufunc: np.ufunc, a: SparseArray, b: SparseArray) -> SparseArray:
    """Combine two sparse arrays, keeping the entries that both store.

    Parameters
    ----------
    ufunc : numpy.ufunc
        A ufunc of two arguments.
    a, b : SparseArray
        Arrays of the same shape. The zeros in a dense level count as stored entries.

    Returns
    -------
    SparseArray
        An array with the levels of `a`. It holds the ufunc's result where both store an entry, and
        nothing elsewhere.

    Raises
    ------
    TypeError
        If an operand is not a SparseArray, or the ufunc's result is not a narrow format.
    ValueError
        If the shapes differ.

    Examples
    --------
    >>> a = nf.sparse.array([1, 2, 0], dtype=nf.bf16)
    >>> b = nf.sparse.array([0, 5, 4], dtype=nf.bf16)
    >>> nf.sparse.intersection(np.multiply, a, b).toarray().tolist()
    [0.0, 10.0, 0.0]
    """
    return _combine(ufunc, a, b, keep_lone=False)
