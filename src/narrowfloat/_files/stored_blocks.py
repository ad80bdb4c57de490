"""How a safetensors file describes the BlockArrays in it."""

import json
import re
import reprlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._scaled.block_array import BlockArray
from .._scaled.schemes import NAMED, Scheme, as_scheme
from .safetensors_reader import File, Tensor

# The metadata entry that holds the descriptions, as JSON.
BLOCKS_KEY = "narrowfloat.blocks"

# What each field must be, in words and as a test. The constructors check the ranges, but they
# would take true for an axis, or the text "false" for True.
_Fields = dict[str, tuple[str, Callable[[Any], bool]]]


def _is_list_of(value: Any, *types: type) -> bool:
    return type(value) is list and all(type(item) in types for item in value)


def _names_a_dtype(value: Any) -> bool:
    return type(value) is str and bool(re.fullmatch(r"[<>|][iuf][1248]|narrowfloat[.\w]+", value))


_FLAG = "true or false", lambda value: type(value) is bool
_ARRAY_FIELDS: _Fields = {
    "scheme": ("a name or an object", lambda value: type(value) in (str, dict)),
    "shape": ("a list of integers", lambda value: _is_list_of(value, int)),
    "axis": ("an integer", lambda value: type(value) is int),
    "tensor_scale": ("a number", lambda value: type(value) in (int, float)),
    "offset_binary": _FLAG,
}
_SCHEME_FIELDS: _Fields = {
    "element": ("a dtype as .npy files name it", _names_a_dtype),
    "block": ("a list of integers or nulls", lambda value: _is_list_of(value, int, type(None))),
    "scale": ("a dtype as .npy files name it", _names_a_dtype),
    "bits": ("an integer", lambda value: type(value) is int),
    **dict.fromkeys(["zero_point", "bias", "codebook", "reordered"], _FLAG),
}


def describe(array: BlockArray) -> dict[str, Any]:
    scheme = array.scheme
    parameters = {
        "element": np.lib.format.dtype_to_descr(scheme.element),
        "block": scheme.block,
        "scale": np.lib.format.dtype_to_descr(scheme.scale),
        "zero_point": scheme.zero_point,
        **scheme._options,
    }
    return {"scheme": str(scheme) if scheme in NAMED else parameters, **array._options()}


def _checked(stored: Any, fields: _Fields, *needed: str) -> dict[str, Any]:
    if not isinstance(stored, dict):
        raise ValueError(f"its description must be an object; got {reprlib.repr(stored)}")
    if missing := [key for key in needed if key not in stored]:
        raise ValueError(f"the description of its scheme lacks the field {missing[0]!r}")
    for key, value in stored.items():
        if key not in fields:
            raise ValueError(f"its description has the unknown field {key!r}")
        wanted, is_right = fields[key]
        if not is_right(value):
            raise ValueError(f"{key} must be {wanted}; got {reprlib.repr(value)}")
    return stored


def _assemble(name: str, description: Any, tensors: dict[str, Tensor]) -> BlockArray:
    """Takes its parts out of `tensors`."""

    def take(part: str) -> Any:
        if f"{name}.{part}" not in tensors:
            raise ValueError(f"the tensor '{name}.{part}' is missing")
        return tensors.pop(f"{name}.{part}").array()

    options = _checked(description, _ARRAY_FIELDS, "scheme")
    if isinstance(scheme := options["scheme"], dict):
        options["scheme"] = Scheme(**_checked(scheme, _SCHEME_FIELDS, "element", "block"))
    scheme = as_scheme(options["scheme"])
    data, planes = take("blocks"), {part: take(part) for part in (*scheme._planes, *scheme._tables)}
    return BlockArray(data, **{"scales": None, **planes, **options})


def tensors_of(file: File) -> dict[str, Tensor | BlockArray]:
    """The file's tensors, with each BlockArray in place of its parts."""
    left, arrays, subject = dict(file.tensors), {}, f"the metadata {BLOCKS_KEY!r}"
    try:
        descriptions = json.loads(file.metadata.get(BLOCKS_KEY, "{}"))
        if not isinstance(descriptions, dict):
            raise ValueError("it holds no JSON object")
        for name, description in descriptions.items():
            subject = f"the BlockArray {name!r}"
            if name in file.tensors:
                raise ValueError("a plain tensor has the same name")
            arrays[name] = _assemble(name, description, left)
    except (ValueError, TypeError, RecursionError) as error:
        raise ValueError(f"{file.path}: {subject} is inconsistent: {error}") from error
    return {**left, **arrays}
