"""The config.json of a converted model."""

from typing import Any

DTYPE_KEYS = ("dtype", "torch_dtype")


def plain_config(config: dict[str, Any], dtype: str | None) -> dict[str, Any]:
    """Without its quantisation, and with `dtype` if given; likewise the parts' configurations."""
    plain = {}
    for key, value in config.items():
        if key in ("quantization_config", "compression_config", "quantization", "expert_dtype"):
            continue
        if key.endswith("_config") and isinstance(value, dict):
            value = plain_config(value, dtype)
        plain[key] = dtype if dtype and key in DTYPE_KEYS else value
    return plain


def quantized_config(
    config: dict[str, Any], dtype: str, settings: dict[str, Any]
) -> dict[str, Any]:
    """The dtype is always stated, since a loader cannot tell it from quantised weights."""
    config = plain_config(config, dtype)
    if "model_type" in config and not config.keys() & DTYPE_KEYS:
        config["dtype"] = dtype
    return config | {"quantization_config": settings}
