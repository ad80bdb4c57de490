"""gpt-oss and DeepSeek-style checkpoints, against the decoders in transformers."""

import json
import warnings

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
with warnings.catch_warnings(action="ignore"):
    mxfp4 = pytest.importorskip("transformers.integrations.mxfp4")
    fp8 = pytest.importorskip("transformers.integrations.finegrained_fp8")


def load(folder, tensors, **settings):
    nf.safetensors.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"quantization_config": settings}))
    (weight,) = nf.checkpoint.load(folder).values()
    return weight


def test_gpt_oss(tmp_path, rng):
    blocks = rng.integers(0, 256, (3, 10, 4, 16), np.uint8)
    scales = rng.integers(100, 140, (3, 10, 4), np.uint8)
    ours = load(tmp_path, {"w_blocks": blocks, "w_scales": scales}, quant_method="mxfp4")
    theirs = mxfp4.convert_moe_packed_tensors(torch.tensor(blocks), torch.tensor(scales))
    np.testing.assert_array_equal(ours.dequantize(), theirs.float().numpy(), strict=True)


def assert_decoded_alike(ours, codes, scales):
    tensors = {"weight": nf.to_torch(codes), "weight_scale_inv": nf.to_torch(scales)}
    expected = nf.asarray(fp8.Fp8Dequantize(None).convert(tensors)["weight"])
    np.testing.assert_array_equal(ours.dequantize(expected.dtype), expected)


def test_deepseek_v4_experts(tmp_path, rng):
    codes = rng.permutation(256).astype(np.uint8).view(np.int8).reshape(4, 64)
    scales = rng.uniform(0.01, 1, (4, 4)).astype(nf.float8_e8m0fnu)
    tensors = {"weight": codes, "scale": scales}
    ours = load(tmp_path, tensors, quant_method="fp8", weight_block_size=[128, 128])
    assert_decoded_alike(ours, codes, scales)


@pytest.mark.parametrize(
    ("method", "grid"), [("mxfp8", (128, 8)), ("fp8", ()), ("fp8", (128, 1)), ("fp8", (1, 2))]
)
def test_fp8_with_no_block_size(tmp_path, rng, method, grid):
    codes = rng.normal(0, 50, (128, 256)).astype(nf.float8_e4m3fn)
    scales = np.asarray(rng.integers(120, 134, grid), np.uint8 if method == "mxfp8" else "f4")
    ours = load(tmp_path, {"weight": codes, "weight_scale_inv": scales}, quant_method=method)
    assert_decoded_alike(ours, codes, scales)


@pytest.mark.parametrize("scale_dtype", [np.float32, nf.bf16, nf.float8_e8m0fnu])
@pytest.mark.parametrize("experts", [(), (2,)])
def test_deepseek(tmp_path, rng, scale_dtype, experts):
    codes = rng.normal(0, 50, (*experts, 256, 384)).astype(nf.float8_e4m3fn)
    scales = rng.uniform(0.01, 1, (*experts, 2, 3)).astype(scale_dtype)
    tensors = {"weight": codes, "weight_scale_inv": scales}
    ours = load(tmp_path, tensors, quant_method="fp8", weight_block_size=[128, 128])
    assert_decoded_alike(ours, codes, scales)
