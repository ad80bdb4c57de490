"""nf.checkpoint.convert with Hessians, with searches, and with several schemes."""

import pytest
from test_convert import config_of, save

import narrowfloat as nf
import numpy as np
from narrowfloat.checkpoint import _matched_hessians, _pieces, _quantizing, convert, load

NAMES = KEY, OUT, QUERY = [f"model.layers.0.self_attn.{each}_proj.weight" for each in "koq"]
INT4 = nf.Scheme(nf.int4, 32, nf.bf16)


@pytest.fixture
def weights(rng):
    return {name: rng.normal(size=(48, 64)).astype(nf.bf16) for name in NAMES}


@pytest.fixture
def source(tmp_path, weights):
    return save(tmp_path / "source", weights)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


@pytest.fixture
def inputs(rng):
    return rng.normal(size=(200, 64)) @ rng.normal(size=(64, 64))


@pytest.mark.parametrize("is_diagonal", [False, True])
@pytest.mark.parametrize(
    "scheme",
    [
        *("mxfp4", "nvfp4", INT4),
        nf.Scheme(nf.uint4, 32, nf.bf16, zero_point=True),
        nf.Scheme(nf.float8_e4m3fn, (16, 16), nf.bf16),
        nf.Scheme(nf.float8_e4m3fn, (None, None), nf.bf16),
    ],
)
def test_bands_give_what_the_whole_weight_does(
    source, target, weights, inputs, monkeypatch, scheme, is_diagonal
):
    monkeypatch.setattr(_quantizing, "_ROWS_WITH_FEEDBACK", 20)
    inputs = np.diag(inputs[0]) if is_diagonal else inputs
    hessian = np.square(inputs).sum(0) if is_diagonal else inputs.T @ inputs
    done = convert(source, target, scheme, hessians=dict.fromkeys(NAMES, hessian))
    found, exact = load(target)[OUT], weights[OUT].astype(np.float64)
    expected = nf.quantize(weights[OUT], scheme, hessian=hessian).dequantize(np.float64)
    np.testing.assert_allclose(found.dequantize(np.float64), expected, 2**-22)
    error = np.linalg.norm(inputs @ (expected - exact).T) / np.linalg.norm(inputs @ exact.T)
    assert done.errors[OUT] == pytest.approx(error, rel=1e-3)


def test_siblings_share_a_factorisation(source, target, inputs, monkeypatch):
    made, make = [], _matched_hessians.Calibration
    monkeypatch.setattr(_matched_hessians, "Calibration", lambda *a: made.append(a) or make(*a))
    shared = inputs.T @ inputs
    convert(source, target, INT4, hessians={KEY: shared, OUT: np.eye(64), QUERY: shared})
    assert len(made) == 2


@pytest.mark.parametrize("key", [OUT, f"language_model.{OUT}", OUT.removeprefix("model.")])
def test_a_file_of_some_hessians(tmp_path, source, target, weights, inputs, key):
    nf.safetensors.save_file({key: inputs.T @ inputs}, tmp_path / "h.safetensors")
    with pytest.warns(UserWarning, match="no Hessian for 2 of") as caught:
        convert(source, target, INT4, hessians=tmp_path / "h.safetensors")
    assert caught[0].filename == __file__
    assert (load(target)[OUT] == nf.quantize(weights[OUT], INT4, hessian=inputs.T @ inputs)).all()
    assert (load(target)[KEY] == nf.quantize(weights[KEY], INT4, scales="search")).all()


def test_the_first_pattern_counts(source, target, weights):
    done = convert(source, target, {"k_proj": "fp8_channel", "[kq]_proj": INT4})
    loaded, fp8 = load(target), nf.Scheme(nf.float8_e4m3fn, (1, None), nf.bf16)
    assert (loaded[KEY] == nf.quantize(weights[KEY], fp8, scales="search")).all()
    assert (loaded[QUERY] == nf.quantize(weights[QUERY], INT4, scales="search")).all()
    assert done.left == {OUT: "not asked for"}
    assert config_of(target)["quantization_config"]["format"] == "mixed-precision"


@pytest.mark.parametrize(
    ("to", "scales"),
    [
        *((to, "search") for to in ("nvfp4", "fp8_channel", INT4)),
        *((to, "largest") for to in ("int8_channel", "fp8_tensor", "fp8_block")),
        *((to, "largest") for to in ("mxfp4", "mxfp8_e4m3")),
    ],
)
def test_which_schemes_search_by_default(tmp_path, source, to, scales):
    errors = {
        each: convert(source, tmp_path / each, to, scales=each).errors
        for each in ("auto", "search", "largest")
    }
    assert errors["auto"] == errors[scales]
    assert sum(errors["search"].values()) <= sum(errors["largest"].values())


def test_scales_take_the_dtype_that_the_rest_is_given(source, target):
    convert(source, target, {"k_proj": INT4, "*": "float32"})
    assert config_of(target)["torch_dtype"] == load(target)[KEY].scales.dtype.name == "float32"


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_large_block_of_zeros(tmp_path, target, monkeypatch, dtype):
    monkeypatch.setattr(_pieces, "PIECE", 64)
    source = save(tmp_path / "source", {KEY: np.zeros((8, 64), nf.bf16)}, {"dtype": dtype})
    convert(source, target, "fp8_tensor")
    assert not load(target)[KEY].dequantize().any()
