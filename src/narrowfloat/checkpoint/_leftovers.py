"""Checks the tensors that no layout has read, so that codes are never taken for weights."""

import math
import re
from collections.abc import Mapping
from typing import Any

from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled.block_array import BlockArray
from ._loose_scales import codes_and_scale
from ._parts import holds_codes

# The ends of names that give a layout away.
_FOREIGN = {
    r"pre_quant_scale": "ModelOpt's AWQ or SmoothQuant",
    r"weight(\._data)+": "quanto",
    r"W_q": "HQQ",
    r"trellis": "EXL3",
}
# Likewise for layouts that narrowfloat reads, given their settings and all their tensors.
_KNOWN = {
    r"weight_g_idx": "reordered groups (actorder)",
    r"qweight|qzeros": "GPTQ or AWQ",
    r"weight\.(absmax|quant_state\.\w+)|SCB": "bitsandbytes",
}
_WEIGHT_PART = re.compile(r"(.*\bweight)_(scale(_inv|_2)?|global_scale|zero_point|packed)")
_ACTIVATION_SCALE = re.compile(
    r"(?P<owner>.*[._])?"
    r"((input|output|activation|(?P<attention>q|k|v|kv))_(global_)?(scale|zero_point)"
    r"|scale_input|qscale_act)"
)


def _refuse_endings(tensors: dict[str, Tensor], endings: dict[str, str], reason: str) -> None:
    for ending, layout in endings.items():
        pattern = re.compile(rf"(^|\.)({ending})$")
        if name := next(filter(pattern.search, tensors), None):
            raise ValueError(f"{name!r} belongs to {layout}, {reason}")


def refuse_foreign(tensors: dict[str, Tensor]) -> None:
    _refuse_endings(tensors, _FOREIGN, "which narrowfloat does not read")


def is_plain(tensors: dict[str, Tensor]) -> bool:
    return not any(
        holds_codes(tensor) or _ACTIVATION_SCALE.fullmatch(name) or _WEIGHT_PART.fullmatch(name)
        for name, tensor in tensors.items()
    )


def refuse_codes(left: dict[str, Tensor], settings: dict[str, Any]) -> None:
    # compressed-tensors can save the original weights, with the scales that it would give them.
    status = settings.get("quantization_status", "compressed")
    is_compressed = settings and status == "compressed" and settings.get("format") != "dense"
    reason = (
        "the configuration does not describe it"
        if settings
        else "no config.json beside it has a quantization_config"
    )
    _refuse_endings(left, _KNOWN, f"but {reason}")
    for_activations = activation_scales(left, {})
    if pair := codes_and_scale({n: t for n, t in left.items() if n not in for_activations}):
        raise ValueError(
            f"{pair[0]!r} seems to be quantised, with the scale {pair[1]!r}, but {reason}; "
            "nf.safetensors.load_file gives the tensors as they are stored"
        )
    for name, tensor in left.items():
        if (part := _WEIGHT_PART.fullmatch(name)) and part[1] not in left:
            raise ValueError(f"{name!r} is a part of a quantised weight, but {reason}")
        if part and is_compressed:
            raise ValueError(
                f"{part[1]!r} has {name!r} beside it, but its dtype is {left[part[1]].file_dtype}, "
                "so it may hold either codes or values"
            )
        # Without settings, narrow floats that have no scale are simply a model in that format.
        is_integer = DTYPES[tensor.file_dtype].kind in "iu"
        is_weight = name.endswith((".weight", "_packed")) and is_integer
        is_matrix = len(tensor.shape) >= 2
        needs_scale = settings and not is_integer and not settings.get("has_unscaled_floats")
        if holds_codes(tensor) and is_matrix and (is_weight or needs_scale):
            raise ValueError(f"{name!r} holds {tensor.file_dtype} codes, but it has no scale")


def _quantizes_attention(settings: dict[str, Any]) -> bool:
    settings = settings.get("quantization") or settings.get("quantization_config") or settings
    groups = (settings.get("config_groups") or {}).values()
    return any(value for key, value in settings.items() if key.startswith("kv_cache")) or any(
        not group.get("weights") for group in groups
    )


def activation_scales(
    tensors: Mapping[str, Tensor | BlockArray], settings: dict[str, Any]
) -> frozenset[str]:
    """The tensors that surely scale activations or the KV cache for quantisation.

    A name is not enough: Gemma 3n's `correct_output_scale` is trained.
    """
    found, in_attention = set(), _quantizes_attention(settings)
    for name, scale in tensors.items():
        if not (match := _ACTIVATION_SCALE.fullmatch(name)):
            continue
        owner, count = match["owner"] or "", math.prod(scale.shape)
        is_stacked = owner.endswith("_")  # as in `experts.up_proj_input_scale`
        weight = tensors.get(owner[:-1] if is_stacked else f"{owner}weight")
        if weight is not None and len(weight.shape) >= 2:
            if count in (1, math.prod(weight.shape[:-2])):
                found.add(name)
        elif in_attention and match["attention"] and not is_stacked:
            is_one_for_each_head = scale.shape[1:] == (1, 1)
            if count == 1 or is_one_for_each_head:
                found.add(name)
    return frozenset(found)


def unused_weight_scales(left: dict[str, Tensor]) -> frozenset[str]:
    """The scales of weights that were calibrated, but saved unquantised."""
    return frozenset(filter(_WEIGHT_PART.fullmatch, left))
