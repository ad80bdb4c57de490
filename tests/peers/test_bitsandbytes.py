"""Layers that bitsandbytes quantises and writes, against what it reads back."""

import warnings

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
safetensors_torch = pytest.importorskip("safetensors.torch")
with warnings.catch_warnings(action="ignore"):
    bnb = pytest.importorskip("bitsandbytes")


@pytest.fixture(autouse=True)
def eager():
    """bitsandbytes would spend half a minute compiling its decoder for rows of odd length."""
    with torch.compiler.set_stance("force_eager"):
        yield


def written(folder, layer):
    safetensors_torch.save_file(layer.state_dict(prefix="a."), folder / "model.safetensors")
    loaded = nf.checkpoint.load(folder)
    assert list(loaded) == ["a.bias", "a.weight"]
    return loaded["a.weight"].dequantize()


@pytest.mark.parametrize("storage", [torch.uint8, torch.bfloat16], ids=str)
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("kind", ["nf4", "fp4"])
@pytest.mark.parametrize("shape", [(160, 128), (20, 96), (12, 67)])
def test_four_bits(tmp_path, shape, kind, nested, storage):
    torch.manual_seed(0)
    options = {"quant_type": kind, "compress_statistics": nested, "quant_storage": storage}
    layer = bnb.nn.Linear4bit(*shape[::-1], **options).to("cpu")
    theirs = bnb.functional.dequantize_4bit(layer.weight.data, layer.weight.quant_state)
    np.testing.assert_array_equal(written(tmp_path, layer), theirs)


def test_eight_bits(tmp_path):
    torch.manual_seed(0)
    layer = bnb.nn.Linear8bitLt(96, 20, has_fp16_weights=False).to("cpu")
    theirs = bnb.functional.int8_vectorwise_dequant(layer.weight.data, layer.weight.SCB)
    # It divides by 127 last, and we divide the scale first.
    nf.testing.assert_max_ulp(written(tmp_path, layer), theirs.numpy(), 2)
