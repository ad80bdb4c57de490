"""Checks the tensors that no layout has read, so that codes are never taken for weights."""

import re
from typing import Any

from .._files.safetensors_reader import DTYPES, Tensor
from ._parts import holds_codes

# The ends of names that give a layout away.
_FOREIGN = {
    r"weight_g_idx": "reordered groups (actorder)",
    r"qweight|qzeros": "GPTQ or AWQ",
    r"weight\.(absmax|quant_state\.\w+)|SCB": "bitsandbytes",
    r"pre_quant_scale": "ModelOpt's AWQ or SmoothQuant",
    r"weight\._data": "quanto",
    r"W_q": "HQQ",
    r"trellis": "EXL3",
}
_WEIGHT_PART = re.compile(r"(.*\bweight)_(scale(_inv|_2)?|global_scale|zero_point|packed)")
_ACTIVATION_SCALE = re.compile(
    r"(.*[._])?(input|output|activation|q|k|v|kv)_(global_)?(scale|zero_point)"
)


def refuse_foreign(tensors: dict[str, Tensor]) -> None:
    for ending, layout in _FOREIGN.items():
        pattern = re.compile(rf"(^|\.)({ending})$")
        if name := next(filter(pattern.search, tensors), None):
            raise ValueError(f"{name!r} belongs to {layout}, which narrowfloat does not read")


def is_plain(tensors: dict[str, Tensor]) -> bool:
    return not any(map(holds_codes, tensors.values())) and not calibration_scales(tensors)


def _scale_beside(name: str, tensors: dict[str, Tensor]) -> str | None:
    names = [name + suffix for suffix in ("_scale", "_scale_inv", "_scales", ".scale", ".scales")]
    if name.endswith("weight"):
        module = name.removesuffix("weight")
        names += [module + leaf for leaf in ("scale", "scales", "scale_weight", "qscale_weight")]
    return next((scale for scale in names if scale in tensors), None)


def refuse_codes(left: dict[str, Tensor], settings: dict[str, Any]) -> None:
    # compressed-tensors can save the original weights, with the scales that it would give them.
    status = settings.get("quantization_status", "compressed")
    is_compressed = settings and status == "compressed" and settings.get("format") != "dense"
    reason = (
        "the configuration does not describe it"
        if settings
        else "no config.json beside it has a quantization_config"
    )
    for name, tensor in left.items():
        if holds_codes(tensor) and (scale := _scale_beside(name, left)):
            raise ValueError(f"{name!r} is quantised, with the scale {scale!r}, but {reason}")
        if (part := _WEIGHT_PART.fullmatch(name)) and part[1] not in left:
            raise ValueError(f"{name!r} is a part of a quantised weight, but {reason}")
        if part and is_compressed:
            raise ValueError(
                f"{part[1]!r} has {name!r} beside it, but its dtype is {left[part[1]].file_dtype}, "
                "so it may hold either codes or values"
            )
        # Without settings, narrow floats that have no scale are simply a model in that format.
        is_integer = DTYPES[tensor.file_dtype].kind in "iu"
        is_weight = name.endswith(".weight") and is_integer
        is_matrix = len(tensor.shape) >= 2
        if holds_codes(tensor) and is_matrix and (is_weight or (settings and not is_integer)):
            raise ValueError(f"{name!r} holds {tensor.file_dtype} codes, but it has no scale")


def calibration_scales(left: dict[str, Tensor]) -> frozenset[str]:
    """Those of activations, of the KV cache, and of weights that were saved unquantised."""
    return frozenset(
        name for name in left if _ACTIVATION_SCALE.fullmatch(name) or _WEIGHT_PART.fullmatch(name)
    )
