"""Finds codes and their scales in a layout that narrowfloat does not know."""

import math
import re
from collections import defaultdict

from .._files.safetensors_reader import DTYPES, Tensor
from ._parts import holds_codes

_SCALE_WORD = re.compile(r"scal(e|ing)|a(bs)?max")
# The last parts of names that say what else a tensor is for.
_NOT_A_SCALE = re.compile(r"^weight$|bias|logit_scale")
_NOT_CODES = re.compile(r"mask|bias|position|_ids$")
# What writers add to a weight's name to name its codes, as in `w_packed` and `w._data._data`.
_CODES_SUFFIX = re.compile(r"([._]+(packed|q?data|q|quant(ized)?|codes|blocks|int\d))+$")


def _leaf(name: str) -> str:
    return name.rpartition(".")[2]


def _module(name: str) -> str:
    return name.rpartition(".")[0]


def _has_one_for_each_block(scales: Tensor, codes: Tensor) -> bool:
    count = math.prod(scales.shape)
    if len(codes.shape) < 2 or scales.file_dtype == codes.file_dtype:
        return False
    if not 0 < 8 * count <= codes.data.size:  # the smallest blocks in use fill 8 bytes
        return False
    if len(scales.shape) != len(codes.shape):
        return math.prod(codes.shape) % count == 0
    return all(
        length % blocks == 0 or any(blocks == -(-length // size) for size in (16, 32, 64, 128))
        for blocks, length in zip(scales.shape, codes.shape, strict=True)
    )


def _is_scale_of(scale_name: str, scale: Tensor, name: str, codes: Tensor, namesake: bool) -> bool:
    """A namesake's name begins with that of the codes; any other scale is in the same module."""
    is_called_scale = bool(_SCALE_WORD.search(_leaf(scale_name)))
    if namesake and is_called_scale:
        return True
    if not holds_codes(codes) or _NOT_CODES.search(_leaf(name)):
        return False
    is_weight = "weight" in _leaf(name)
    if is_weight and is_called_scale:
        return True
    has_a_hint = namesake or is_weight or is_called_scale or len(scale.shape) == len(codes.shape)
    return has_a_hint and _has_one_for_each_block(scale, codes)


def codes_and_scale(tensors: dict[str, Tensor]) -> tuple[str, str] | None:
    """The names of an integer or narrow tensor, and of a tensor beside it that could scale it."""
    by_prefix: dict[str, list[str]] = defaultdict(list)
    # One of each kind is enough, and keeps the search short in a module of thousands of tensors.
    by_module: dict[str, dict[object, str]] = defaultdict(dict)
    for name, tensor in tensors.items():
        is_called_scale = bool(_SCALE_WORD.search(_leaf(name)))
        is_float = DTYPES[tensor.file_dtype].kind not in "iubc"
        could_scale = is_float or is_called_scale or tensor.file_dtype == "U8"
        if could_scale and not _NOT_A_SCALE.search(_leaf(name)):
            by_module[_module(name)][tensor.file_dtype, tensor.shape, is_called_scale] = name
            for separator in re.finditer(r"[._]", name):
                by_prefix[name[: separator.start()]].append(name)

    for name, codes in tensors.items():
        is_scale = _SCALE_WORD.search(_leaf(name))
        if is_scale or not (holds_codes(codes) or (codes.file_dtype == "I64" and codes.shape)):
            continue
        stem = _CODES_SUFFIX.sub("", name)
        neighbours = [*by_module[_module(name)].values(), *by_module[_module(stem)].values()]
        for namesake, scale_names in ((True, by_prefix[stem]), (False, neighbours)):
            for scale_name in scale_names:
                if _is_scale_of(scale_name, tensors[scale_name], name, codes, namesake):
                    return name, scale_name
    return None
