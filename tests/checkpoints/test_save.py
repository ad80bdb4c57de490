"""nf.checkpoint.save. tests/peers has transformers load what it writes."""

import os

import pytest
from test_convert import config_of
from test_convert import save as write_source
from test_convert_architectures import experts

import narrowfloat as nf
import numpy as np
from narrowfloat.checkpoint import load, save

LAYER = "model.layers.0."
QUERY, KEY, DOWN = (
    f"{LAYER}{name}_proj.weight" for name in ("self_attn.q", "self_attn.k", "mlp.down")
)
EMBEDDING, NORM = "model.embed_tokens.weight", "model.norm.weight"
SHAPES = {QUERY: (128, 256), KEY: (20, 256), DOWN: (128, 96), EMBEDDING: (8, 256), NORM: (256,)}
UNSIGNED = nf.Scheme(nf.uint4, 32, zero_point=True)


@pytest.fixture
def tensors(rng):
    floats = {name: rng.normal(size=shape).astype(nf.bf16) for name, shape in SHAPES.items()}
    return floats | {"positions": np.arange(4)}


@pytest.fixture
def source(tmp_path, tensors):
    return write_source(tmp_path / "source", tensors)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


@pytest.mark.parametrize(
    "scheme",
    [
        *("fp8_tensor", "fp8_channel", "fp8_block", "int8_channel", "int4_group"),
        *("mxfp8_e4m3", "mxfp4", "nvfp4", UNSIGNED),
        nf.Scheme(nf.int4, 64, nf.f16, zero_point=True),
        nf.Scheme(np.int8, (1, None), zero_point=True),
        nf.Scheme(np.uint8, 32, nf.bf16, zero_point=True),
    ],
)
def test_blocks_come_back_and_the_rest_is_the_sources(tmp_path, source, target, tensors, scheme):
    mine = {KEY: nf.quantize(tensors[KEY], scheme), DOWN: nf.quantize(tensors[DOWN], "mxfp4")}
    assert save(mine, target, like=source) == {}
    save({}, tmp_path / "again", like=target)
    for folder in (target, tmp_path / "again"):
        loaded = load(folder)
        for name, given in mine.items():
            back = loaded.pop(name)
            assert back.scales.tobytes() == given.scales.tobytes()
            tolerance = 2**-22 * (scheme == "nvfp4")  # its tensor scale is stored as a reciprocal
            np.testing.assert_allclose(back.dequantize(), given.dequantize(), tolerance)
        assert loaded.keys() == tensors.keys() - mine.keys()
        for name, back in loaded.items():
            np.testing.assert_array_equal(back, tensors[name], strict=True)


def test_plain_arrays_keep_their_dtype_in_any_memory_order(source, target, rng):
    mine = {
        KEY: rng.normal(size=(256, 20)).astype(nf.float4_e2m1fn).T,
        NORM: rng.normal(size=512).astype(">f4")[::2],
    }
    save(mine, target, like=source)
    for name, given in mine.items():
        np.testing.assert_array_equal(load(target)[name], given)
        assert load(target)[name].dtype.name == given.dtype.name
    assert config_of(target) == config_of(source)


def test_the_configuration_follows_most_of_the_values(source, target, tensors):
    save({name: tensors[name].astype(np.float32) for name in SHAPES}, target, like=source)
    assert config_of(target)["torch_dtype"] == "float32"


def test_siblings_with_different_tensor_scales_get_a_warning(source, target, tensors):
    mine = {
        name: nf.quantize(tensors[name], "nvfp4", tensor_scale=scale)
        for name, scale in [(QUERY, 0.5), (KEY, 0.25)]
    }
    with pytest.warns(UserWarning, match="vLLM.*same tensor_scale") as caught:
        save(mine, target, like=source)
    assert caught[0].filename == __file__
    assert [load(target)[name].tensor_scale for name in mine] == [0.5, 0.25]


def with_zero_point_16(x):
    q = nf.quantize(x, UNSIGNED)
    return nf.BlockArray(q.data, q.scales, q.scheme, zero_points=np.full(q.scales.shape, 16))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (KEY, lambda x: x.T, r"shape, \(20, 256\)"),
        (KEY, lambda x: x.astype(np.int8), "must be floats"),
        ("positions", lambda x: x / 2, "no floats"),
        (KEY, lambda x: x.astype(object), "cannot hold|object"),
        (KEY, lambda x: x.astype(nf.float8_e4m3fn), "no scale"),
        (KEY, lambda x: nf.quantize(x, "mxint8"), "choose one of"),
        (KEY, lambda x: nf.quantize(x, "q4_0"), "convert_hf_to_gguf"),
        (KEY, lambda x: nf.quantize(x, "mxfp4", axis=0), "last axis"),
        (KEY, with_zero_point_16, "zero point"),
        (DOWN, lambda x: nf.quantize(x, "int4_group"), "rows of 96.*another scheme"),
        (EMBEDDING, lambda x: nf.quantize(x, "mxfp4"), "embedding.*plain array"),
        (NORM, lambda x: nf.quantize(x, "mxfp4"), "not a linear layer"),
    ],
)
def test_refusals_leave_nothing(tmp_path, source, target, tensors, name, change, message):
    mine = {QUERY: nf.quantize(tensors[QUERY], "mxfp4"), name: change(tensors[name])}
    with pytest.raises((TypeError, ValueError), match=message):
        save(mine, target, like=source)
    assert os.listdir(tmp_path) == ["source"]


def test_a_wrong_name_and_an_unsafe_target_are_refused(source, target, tensors):
    with pytest.raises(ValueError, match=f"such as '{KEY}'"):
        save({KEY.removeprefix("model."): tensors[KEY]}, target, like=source)
    with pytest.raises(ValueError, match="inside the source"):
        save({}, source, like=source)


def test_scales_that_a_float16_model_would_ruin_are_refused(tmp_path, target, tensors):
    source = write_source(tmp_path / "source", tensors, {"dtype": "float16"})
    tiny = nf.quantize(tensors[KEY].astype(np.float32) * 1e-5, "fp8_channel")
    with pytest.raises(ValueError, match="rounds scales to the model's dtype, float16"):
        save({KEY: tiny}, target, like=source)


@pytest.mark.parametrize(
    ("first", "others", "message"),
    [
        ("nvfp4", "nvfp4", "misread"),
        (None, "fp8_channel", "both, or neither"),
        ("int4_group", "fp8_channel", "experts in one scheme"),
        (UNSIGNED, UNSIGNED, "zero points"),
    ],
)
def test_experts_that_would_be_misread_are_refused(tmp_path, target, first, others, message):
    weights = {f"{name}.weight": np.ones(shape, nf.bf16) for name, shape in experts(128).items()}
    source = write_source(tmp_path / "source", weights, {"model_type": "qwen3_moe"})
    schemes = {name: first if "experts.0" in name else others for name in weights}
    mine = {name: nf.quantize(weights[name], each) for name, each in schemes.items() if each}
    with pytest.raises(ValueError, match=message):
        save(mine, target, like=source)
