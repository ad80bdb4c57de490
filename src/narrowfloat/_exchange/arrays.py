"""Sharing memory with torch, JAX, ml_dtypes and any DLPack producer."""

import sys
from typing import Any

import numpy as np

from .._types.bits import to_bits
from .._types.formats import Array, formats, peers, twin
from .dlpack import from_dlpack


def _is_instance(obj: object, module: str, name: str) -> bool:
    """A library that has not been imported has made no objects."""
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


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
    if name not in formats:
        return np.asarray(tensor.numpy())
    words = tensor.view(torch.uint8 if tensor.itemsize == 1 else torch.int16)
    return np.asarray(words.numpy()).view(formats[name])


def asarray(obj: Any) -> Array:
    """`obj` as a NumPy array that shares its memory, with our dtype if it has a narrow format.

    Takes torch CPU tensors, JAX, ml_dtypes and np.float16 arrays, DLPack producers, and whatever
    np.asarray takes.
    """
    if _is_instance(obj, "torch", "Tensor"):
        return _from_torch(obj)
    if _is_instance(obj, "jax", "Array"):
        if elsewhere := [device for device in obj.devices() if device.platform != "cpu"]:
            raise ValueError(f"the array is on {elsewhere[0]}; fetch it with jax.device_get first")
    elif not isinstance(obj, np.ndarray | np.generic) and hasattr(obj, "__dlpack__"):
        return from_dlpack(obj)
    array = np.asarray(obj)
    ours = twin(array.dtype)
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


def to_torch(x: Any) -> Any:
    """A torch tensor that shares the memory of `x`."""
    import torch

    array = asarray(x)
    if not array.dtype.isnative or any(stride < 0 for stride in array.strides):
        raise ValueError(
            "torch can share neither negative strides nor swapped bytes; "
            "pass x.astype(x.dtype.type, order='C')"
        )
    if twin(array.dtype) is None:
        return torch.from_numpy(array)
    name = array.dtype.type.__name__
    if name not in peers or not hasattr(torch, name):
        raise _lacks("torch", name)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, name))


def to_ml_dtypes(x: Any) -> Array:
    """A view of `x` with ml_dtypes' dtype (np.float16 for float16), as JAX and ONNX take."""
    array = asarray(x)
    if twin(array.dtype) is None:
        return array
    name = array.dtype.type.__name__
    if name not in peers:
        raise _lacks("ml_dtypes", name)
    return _retyped(to_bits(array), peers[name])
