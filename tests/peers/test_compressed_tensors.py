"""Checkpoints that compressed-tensors writes, against what it reads back."""

import warnings

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
safetensors_torch = pytest.importorskip("safetensors.torch")
with warnings.catch_warnings(action="ignore"):
    ct = pytest.importorskip("compressed_tensors")
    quantization = pytest.importorskip("compressed_tensors.quantization")
    helpers = pytest.importorskip("compressed_tensors.quantization.utils")


def preset(name, targets=("Linear",), **changes):
    scheme = quantization.preset_name_to_scheme(name, list(targets))
    scheme.weights = scheme.weights.model_copy(update=changes)
    return scheme


def calibrate(layer):
    """Sets the scales from each block's range, as llm-compressor's simplest observer does."""
    weight, args = layer.weight.data, layer.quantization_scheme.weights
    rows, columns = weight.shape
    height, width = {
        "tensor": (rows, columns),
        "channel": (1, columns),
        "block": args.block_structure,
    }.get(args.strategy, (1, args.group_size))
    padded = torch.nn.functional.pad(weight, (0, -columns % width, 0, -rows % height))
    blocks = padded.reshape(-1, height, padded.shape[1] // width, width)
    factor = None
    if hasattr(layer, "weight_global_scale"):
        factor = layer.weight_global_scale.data = helpers.generate_gparam(
            weight.min(), weight.max()
        )
    found = helpers.calculate_qparams(blocks.amin((1, 3)), blocks.amax((1, 3)), args, factor)
    for name, value in zip(("weight_scale", "weight_zero_point"), found, strict=True):
        if (parameter := getattr(layer, name, None)) is not None:
            parameter.data = value.reshape(parameter.shape).to(parameter.dtype)


def assert_loads_as_written(folder, schemes, dtype, shape=(150, 384), error=0.25):
    torch.manual_seed(0)
    model = torch.nn.ModuleDict(
        {name: torch.nn.Linear(*shape[::-1], dtype=dtype) for name in ("up", "down", "head")}
    )
    for layer in model.values():
        layer.weight.data = (torch.randn(shape) * torch.rand(shape[0], 1) + 0.1).to(dtype)
    original = model["up"].weight.data.double().numpy()
    groups = {f"group_{number}": scheme for number, scheme in enumerate(schemes)}
    quantization.apply_quantization_config(
        model, quantization.QuantizationConfig(config_groups=groups, ignore=["head"])
    )
    calibrate(model["up"])
    calibrate(model["down"])
    compressor = ct.ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    safetensors_torch.save_file(model.state_dict(), folder / "model.safetensors")
    compressor.update_config(folder)
    compressor.decompress_model(model)

    loaded = nf.checkpoint.load(folder)
    assert not [name for name in loaded if "weight_" in name]
    assert isinstance(loaded["head.weight"], np.ndarray)
    for name in ("up", "down"):
        theirs, ours = nf.asarray(model[name].weight.data), loaded[f"{name}.weight"]
        # It divides by NVFP4's factor, and we multiply by the reciprocal, which may round apart.
        allowed = 1 if ours.scheme == "nvfp4" else 0
        nf.testing.assert_max_ulp(theirs, ours.dequantize(theirs.dtype), allowed)
    difference = loaded["up.weight"].dequantize() - original
    assert np.linalg.norm(difference) < error * np.linalg.norm(original)
    return loaded


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32], ids=str)
@pytest.mark.parametrize(
    "name",
    [
        *("FP8", "FP8_DYNAMIC", "FP8_BLOCK", "W8A8", "W8A16", "W4A16", "W4A16_ASYM", "W4AFP8"),
        *("MXFP4A16", "MXFP4", "MXFP6A16", "MXFP8", "NVFP4A16", "NVFP4"),
    ],
)
def test_presets(tmp_path, name, dtype):
    assert_loads_as_written(tmp_path, [preset(name)], dtype)


@pytest.mark.parametrize("name", ["W4A16", "W8A16", "W8A8"])
@pytest.mark.parametrize("strategy", ["channel", "tensor"])
def test_zero_points_and_rows_that_end_within_a_word(tmp_path, name, strategy):
    scheme = preset(name, symmetric=False, strategy=strategy, group_size=None)
    assert_loads_as_written(tmp_path, [scheme], torch.float32, (13, 37))


@pytest.mark.parametrize("bits", [2, 3, 5, 6, 7])
@pytest.mark.parametrize("symmetric", [True, False])
def test_other_widths(tmp_path, bits, symmetric):
    scheme = preset("W4A16", num_bits=bits, symmetric=symmetric)
    assert_loads_as_written(tmp_path, [scheme], torch.float32, error=2.0 ** (2 - bits))


def test_mixed_groups(tmp_path):
    schemes = [preset("NVFP4A16"), preset("FP8_BLOCK", ["re:.*own"])]
    loaded = assert_loads_as_written(tmp_path, schemes, torch.float32)
    assert (loaded["up.weight"].scheme, loaded["down.weight"].scheme) == ("nvfp4", "fp8_block")
