"""Sharing memory with torch, JAX, ml_dtypes, Arrow and any DLPack producer."""

import sys
from typing import Any

import numpy as np

from .._rounding.suspension import ignores_rounding
from .._types.arguments import is_instance, refuse_block_array
from .._types.bits import to_bits
from .._types.complex_types import COMPLEX_TYPES
from .._types.families import ALL_TYPES, our_type, peer_of
from .._types.formats import Array, formats, peers
from .arrow import as_arrow, from_arrow, is_arrow
from .dlpack import from_dlpack


def _retyped(array: Array, scalar_type: type) -> Array:
    dtype: np.dtype[Any] = np.dtype(scalar_type)
    return array.view(dtype if array.dtype.isnative else dtype.newbyteorder())


def _from_torch(tensor: Any) -> Array:
    torch = sys.modules["torch"]
    name = str(tensor.dtype).removeprefix("torch.")
    if tensor.device.type != "cpu":
        raise ValueError(f"the tensor is on {tensor.device}; move it with tensor.cpu() first")
    if tensor.requires_grad:
        raise ValueError("the tensor requires grad; pass tensor.detach()")
    if name == "float4_e2m1fn_x2":
        raise TypeError(
            f"{name} holds two values in a byte; use "
            "nf.unpack(tensor.view(torch.uint8), nf.float4_e2m1fn, shape)"
        )
    if tensor.layout != torch.strided:
        raise TypeError(f"the tensor's layout is {tensor.layout}; pass tensor.to_dense()")
    if name not in formats and name not in COMPLEX_TYPES:
        return np.asarray(tensor.numpy())
    words = tensor.view(getattr(torch, f"int{8 * tensor.itemsize}"))
    return np.asarray(words.numpy()).view(ALL_TYPES[name])


@ignores_rounding
def asarray(obj: Any) -> Array:
    """View another library's array as a NumPy array, without copying.

    Parameters
    ----------
    obj : array_like
        A torch CPU tensor; a JAX, ml_dtypes or `np.float16` array; an Arrow array; a DLPack
        producer; or anything else that `np.asarray` takes, except a BlockArray.

    Returns
    -------
    ndarray
        An array that shares the memory of `obj`, if that is an array. If `obj` has a narrow format,
        the result has narrowfloat's dtype for it. An Arrow array is copied if it has several
        chunks, or nulls, which become NaN. Its fixed-size lists become rows.

    Raises
    ------
    TypeError
        If `obj` is a BlockArray, or a tensor that is sparse or holds two values in each byte.
    ValueError
        If `obj` is not on the CPU, is a tensor that requires grad, or has nulls in a type that
        lacks NaN.

    Examples
    --------
    >>> import ml_dtypes
    >>> nf.asarray(np.ones(2, ml_dtypes.bfloat16)).dtype.type is nf.bf16
    True
    """
    refuse_block_array(obj)
    if is_instance(obj, "torch", "Tensor"):
        return _from_torch(obj)
    if is_instance(obj, "jax", "Array"):
        if elsewhere := [device for device in obj.devices() if device.platform != "cpu"]:
            raise ValueError(f"the array is on {elsewhere[0]}; fetch it with jax.device_get first")
    elif not isinstance(obj, np.ndarray | np.generic):
        if is_arrow(obj):
            return from_arrow(obj)
        if hasattr(obj, "__dlpack__"):
            return from_dlpack(obj)
    array = np.asarray(obj)
    ours = our_type(array.dtype)
    return array if ours in (None, array.dtype.type) else _retyped(array, ours)


def kernel_input(obj: Any, order: Any = "K") -> Array:
    """`obj` as the extension's functions need it: aligned, and in native byte order."""
    array = asarray(obj)
    array = array.astype(array.dtype.newbyteorder("="), order=order, copy=False)
    return array if array.flags.aligned else array.copy(order)


def _lacks(library: str, name: str) -> TypeError:
    return TypeError(
        f"{library} has no {name}; convert with astype(np.float32), or pass the codes, "
        "nf.to_bits(x)"
    )


@ignores_rounding
def to_torch(x: Any) -> Any:
    """View an array as a torch tensor, without copying.

    Parameters
    ----------
    x : array_like
        Anything that `nf.asarray` takes.

    Returns
    -------
    torch.Tensor
        A tensor that shares the memory of `x`.

    Raises
    ------
    TypeError
        If torch lacks the format, or `x` is a BlockArray.
    ValueError
        If `x` has negative strides or swapped bytes.

    Examples
    --------
    >>> nf.to_torch(np.ones(2, nf.bf16))
    tensor([1., 1.], dtype=torch.bfloat16)
    """
    import torch

    array = asarray(x)
    if not array.dtype.isnative or any(stride < 0 for stride in array.strides):
        raise ValueError(
            "torch can share neither negative strides nor swapped bytes; "
            "pass x.astype(x.dtype.type, order='C')"
        )
    if our_type(array.dtype) is None:
        return torch.from_numpy(array)
    name = array.dtype.type.__name__
    if (name not in peers and name not in COMPLEX_TYPES) or not hasattr(torch, name):
        raise _lacks("torch", name)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, name))


@ignores_rounding
def to_arrow(x: Any) -> Any:
    """View an array as an Arrow array, which Parquet, Feather and Lance can store.

    Parameters
    ----------
    x : array_like
        Anything that `nf.asarray` takes.

    Returns
    -------
    pyarrow.Array
        An array of an extension type, or of Arrow's own float16. Each axis after the first becomes
        a fixed-size list. It shares the memory of `x`, if that is C-contiguous and in native byte
        order. `nf.asarray` takes it back.

    Raises
    ------
    TypeError
        If `x` is a BlockArray.
    ValueError
        If `x` has no axes.

    Examples
    --------
    >>> rows = nf.to_arrow(np.ones((2, 3), nf.float8_e4m3fn))
    >>> len(rows), nf.asarray(rows).dtype.name
    (2, 'float8_e4m3fn')
    """
    return as_arrow(asarray(x))


@ignores_rounding
def to_ml_dtypes(x: Any) -> Array:
    """View an array with ml_dtypes' dtype, which JAX and ONNX take.

    Parameters
    ----------
    x : array_like
        Anything that `nf.asarray` takes.

    Returns
    -------
    ndarray
        A view of `x`. float16 becomes `np.float16`, and a dtype that is not narrow is kept.

    Raises
    ------
    TypeError
        If ml_dtypes lacks the format, or `x` is a BlockArray.

    Examples
    --------
    >>> nf.to_ml_dtypes(np.ones(2, nf.bf16)).dtype.type
    <class 'ml_dtypes.bfloat16'>
    """
    array = asarray(x)
    if our_type(array.dtype) is None:
        return array
    if (peer := peer_of(array.dtype.type)) is None:
        raise _lacks("ml_dtypes", array.dtype.type.__name__)
    return _retyped(to_bits(array), peer)
