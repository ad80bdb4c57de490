"""Converting SmolLM2 on one thread, against transformers with compressed-tensors.

Run it as `python -m benchmarks.convert`. Imports are not timed.
"""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
from compressed_tensors.compressors import ModelCompressor
from compressed_tensors.quantization import (
    QuantizationConfig,
    QuantizationScheme,
    apply_quantization_config,
    preset_name_to_scheme,
)
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from huggingface_hub import snapshot_download
from threadpoolctl import threadpool_limits
from transformers import AutoModelForCausalLM

import narrowfloat as nf

_PRESETS = {
    "fp8_channel": "FP8_DYNAMIC",
    "fp8_block": "FP8_BLOCK",
    "int4_group": "W4A16",
    "mxfp4": "MXFP4A16",
    "nvfp4": "NVFP4A16",
}
_ROUNDS = 3


def _set_scales(layer: torch.nn.Linear) -> None:
    """From each block's least and greatest value; compressed-tensors leaves this to its caller."""
    weight, arguments = layer.weight, layer.quantization_scheme.weights
    height, width = arguments.block_structure or (1, arguments.group_size or weight.shape[1])
    if height > 1:
        rows, columns = weight.shape
        weight = torch.nn.functional.pad(weight, (0, -columns % width, 0, -rows % height))
    blocks = weight.unflatten(1, (-1, width)).unflatten(0, (-1, height))
    low, high = blocks.amin((1, 3)), blocks.amax((1, 3))
    global_scale = None
    if hasattr(layer, "weight_global_scale"):
        global_scale = generate_gparam(low.min(), high.max())
        layer.weight_global_scale.copy_(global_scale)
    layer.weight_scale.copy_(calculate_qparams(low, high, arguments, global_scale)[0])


@torch.no_grad()
def _convert_with_peers(source: Path, target: Path, to: str) -> None:
    model = AutoModelForCausalLM.from_pretrained(source)
    weights = preset_name_to_scheme(_PRESETS[to], ["Linear"]).weights
    unfit = [
        name
        for name, layer in model.named_modules()
        if isinstance(layer, torch.nn.Linear) and layer.in_features % (weights.group_size or 1)
    ]
    groups = {"group_0": QuantizationScheme(targets=["Linear"], weights=weights)}
    config = QuantizationConfig(config_groups=groups, ignore=["lm_head", *unfit])
    apply_quantization_config(model, config, show_progress=False)
    for layer in model.modules():
        if hasattr(layer, "weight_scale"):
            _set_scales(layer)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(target)
    compressor.update_config(target)


def _seconds(convert: Callable[[Path, Path, str], object], source: Path, to: str) -> float:
    with tempfile.TemporaryDirectory() as target:
        start = time.perf_counter()
        convert(source, Path(target), to)
        return time.perf_counter() - start


def main() -> None:
    torch.set_num_threads(1)
    nf.set_num_threads(1)
    threadpool_limits(1)
    files = ["config.json", "model.safetensors"]
    source = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files))
    print(f"{'scheme':12}{'ours, s':>9}{'theirs, s':>11}{'ratio':>7}")
    for to in _PRESETS:
        # The peers do not search for scales.
        sides = partial(nf.checkpoint.convert, scales="largest"), _convert_with_peers
        rounds = [[_seconds(side, source, to) for side in sides] for _ in range(_ROUNDS)]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{to:12}{ours:9.2f}{theirs:11.2f}{theirs / ours:7.1f}", flush=True)


if __name__ == "__main__":
    main()
