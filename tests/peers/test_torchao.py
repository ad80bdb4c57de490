import warnings

import pytest

import narrowfloat as nf
import numpy as np

torch = pytest.importorskip("torch")
with warnings.catch_warnings(action="ignore"):
    mx = pytest.importorskip("torchao.prototype.mx_formats.mx_tensor")
    nv = pytest.importorskip("torchao.prototype.mx_formats.nvfp4_tensor")

ELEMENTS = {
    "mxfp8_e4m3": torch.float8_e4m3fn,
    "mxfp8_e5m2": torch.float8_e5m2,
    "mxfp6_e2m3": "fp6_e2m3",
    "mxfp6_e3m2": "fp6_e3m2",
    "mxfp4": torch.float4_e2m1fn_x2,
}


def assert_equal_to_torchao(x, scheme, rule="floor"):
    ours, tensor = nf.quantize(x, scheme, scale_rounding=rule), nf.to_torch(x)
    if scheme == "nvfp4":
        tensor_scale = nv.per_tensor_amax_to_scale(tensor.abs().max())
        assert ours.tensor_scale == tensor_scale.item()
        scales, data = nv.nvfp4_quantize(tensor, 16, tensor_scale)
    else:
        scales, data = mx.to_mx(tensor, ELEMENTS[scheme], 32, mx.ScaleCalculationMode(rule))
    data = data.view(torch.uint8).numpy()
    if "fp6" in scheme:  # torchao leaves these one to a byte
        data = nf.pack(data.view(nf.float6_e2m3fn))
    assert ours.scales.tobytes() == nf.asarray(scales).tobytes()
    assert ours.data.tobytes() == data.tobytes()


@pytest.mark.parametrize("scheme", [*ELEMENTS, "nvfp4"])
@pytest.mark.parametrize("dtype", [np.float32, nf.bf16])
def test_heavy_tails(scheme, dtype, rng):
    assert_equal_to_torchao(rng.standard_t(1.5, (500, 640)).astype(dtype), scheme)


@pytest.mark.parametrize("scheme", ELEMENTS)
@pytest.mark.parametrize("rule", ["ceil", "rceil", "even"])
def test_other_scale_rules(scheme, rule, rng):
    assert_equal_to_torchao(
        rng.standard_t(3, (200, 640)).astype(nf.bf16).astype(np.float32), scheme, rule
    )


@pytest.mark.parametrize("scheme", [*ELEMENTS, "nvfp4"])
def test_a_real_model(scheme, smollm2):
    for weights in nf.safetensors.load_file(smollm2).values():
        assert_equal_to_torchao(np.atleast_2d(weights), scheme)


@pytest.mark.parametrize("scheme", ["mxfp8_e4m3", "nvfp4"])
@pytest.mark.parametrize("shape", [(1, 32), (128, 128), (300, 416)])
def test_swizzled_scales(scheme, shape, rng):
    q = nf.quantize(rng.standard_t(1.5, shape), scheme)
    theirs = nf.asarray(nv.to_blocked(nf.to_torch(nf.to_bits(q.scales))))
    np.testing.assert_array_equal(nf.to_bits(q.swizzled_scales()), theirs, strict=True)
