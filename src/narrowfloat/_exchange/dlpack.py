"""DLPack, for formats that NumPy has no dtype of its own for."""

import ctypes
from collections.abc import Callable
from typing import Any

import numpy as np

from .._numpy.dlpack_export import register_export
from .._types.families import ALL_TYPES
from .._types.formats import Array

# DLDataTypeCode in dlpack.h, with the bits that go with it.
_UNSIGNED = 1
_FORMATS = {
    (2, 16): "float16",
    (4, 16): "bfloat16",
    (5, 32): "complex32",
    (7, 8): "float8_e3m4",
    (8, 8): "float8_e4m3",
    (9, 8): "float8_e4m3b11fnuz",
    (10, 8): "float8_e4m3fn",
    (11, 8): "float8_e4m3fnuz",
    (12, 8): "float8_e5m2",
    (13, 8): "float8_e5m2fnuz",
    (14, 8): "float8_e8m0fnu",
    (18, 32): "bcomplex32",
}
_INTEGERS = {
    (code, bits): f"{prefix}int{bits}"
    for code, prefix in enumerate(("", "u"))
    for bits in (1, 2, 4)
}
_INTEGER_CODES = {name: code_and_bits for code_and_bits, name in _INTEGERS.items()}
# From this version on, a flag can say that elements of fewer than 8 bits have a byte each.
_PADDED_SINCE, _IS_PADDED = (1, 1), 4
# The processor's own memory, and that pinned by CUDA and by ROCm.
_HOST_DEVICES = (1, 3, 11)


class _TensorHead(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
    )


class _VersionedHead(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("context", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _TensorHead),
    )


def _head_of(capsule: object) -> Any:
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    name = name_of(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    address = pointer_of(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
    if name == b"dltensor":
        return _TensorHead.from_address(address)
    if name == b"dltensor_versioned" and _VersionedHead.from_address(address).version[0] == 1:
        return _VersionedHead.from_address(address)
    raise BufferError(f"expected an unused capsule of DLPack 0 or 1; got {name!r}")


class _Relabelled:
    """Shows NumPy a narrow tensor as unsigned integers."""

    def __init__(self, producer: Any) -> None:
        self.producer = producer
        self.format: str | None = None

    def __dlpack__(self, **options: Any) -> Any:
        if "max_version" in options:
            options["max_version"] = _PADDED_SINCE
        self.capsule = self.producer.__dlpack__(**options)
        head = _head_of(self.capsule)
        self.tensor = getattr(head, "tensor", head)
        self.code, self.bits = self.tensor.code, self.tensor.bits
        if self.bits < 8 and not getattr(head, "flags", 0) & _IS_PADDED:
            raise BufferError(
                f"a tensor of packed {self.tensor.bits}-bit elements cannot be shared; "
                "export its bytes as uint8, and use nf.unpack"
            )
        self.format = (_FORMATS | _INTEGERS).get((self.code, self.bits))
        if self.format:
            self.tensor.code, self.tensor.bits = _UNSIGNED, max(self.bits, 8)
        return self.capsule


def from_dlpack(producer: Any) -> Array:
    device = producer.__dlpack_device__()[0]
    if device not in _HOST_DEVICES:
        raise ValueError(
            f"the tensor is on a device of DLPack type {device}; copy it to the CPU first"
        )
    relabelled = _Relabelled(producer)
    try:
        array = np.from_dlpack(relabelled)
    finally:
        if relabelled.format:
            # The producer's to keep.
            relabelled.tensor.code, relabelled.tensor.bits = relabelled.code, relabelled.bits
    return array.view(ALL_TYPES[relabelled.format]) if relabelled.format else array


def export_integers(original: Callable[..., Any], array: Array, /, **options: Any) -> Any:
    """`ndarray.__dlpack__` for the narrow integers, which NumPy would describe as packed."""
    name = array.dtype.type.__name__
    if name not in _INTEGER_CODES:
        return NotImplemented
    if (options.get("max_version") or (0, 0)) < _PADDED_SINCE:
        raise BufferError(
            f"{name} has a byte for each element, which only DLPack 1.1 and later can say; "
            "pass x.astype(np.int8) or nf.pack(x)"
        )
    capsule = original(array.view(np.uint8), **options)
    head = _head_of(capsule)
    head.version[1] = max(head.version[1], _PADDED_SINCE[1])
    head.flags |= _IS_PADDED
    head.tensor.code, head.tensor.bits = _INTEGER_CODES[name]
    return capsule


def enable_export() -> None:
    for code_and_bits, name in _FORMATS.items():
        register_export(code_and_bits, np.dtype(ALL_TYPES[name]))
