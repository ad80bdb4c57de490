"""The FP8 and FP4 layouts of DeepSeek V4, Mistral, MiniMax, ModelOpt and ComfyUI."""

import json

import pytest
from test_checkpoint_load import modelopt, nibbles, swizzle

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main

E4M3, E8M0 = nf.float8_e4m3fn, nf.float8_e8m0fnu
UNSTATED = {"quant_method": "fp8"}
V4 = UNSTATED | {"scale_fmt": "ue8m0", "weight_block_size": [128, 128]}
MARKER = {"scaled_fp8": np.zeros(0, E4M3)}


@pytest.fixture
def save(tmp_path):
    def write(tensors, settings=None, header=None):
        folder = tmp_path / "model"
        folder.mkdir()
        nf.safetensors.save_file(tensors, folder / "model.safetensors", metadata=header)
        if settings:
            (folder / "config.json").write_text(json.dumps({"quantization_config": settings}))
        return folder if settings else folder / "model.safetensors"

    return write


@pytest.fixture
def check(tmp_path, capsys):
    """Checks that load, inspect and convert see these values, and no other tensors."""

    def run(path, values, activation_scales=()):
        loaded = nf.checkpoint.load(path)
        assert loaded.keys() == {*values, *activation_scales}
        assert main(["inspect", str(path), "--json"]) == 0
        records = {each["name"]: each for each in json.loads(capsys.readouterr().out)["tensors"]}
        nf.checkpoint.convert(path, tmp_path / "converted", "float64")
        converted = nf.checkpoint.load(tmp_path / "converted")
        assert converted.keys() == values.keys()
        for name, expected in values.items():
            np.testing.assert_array_equal(np.asarray(loaded[name], float), expected, strict=True)
            np.testing.assert_array_equal(converted[name], expected)
            assert records[name]["max"] == pytest.approx(expected.max())
        return loaded

    return run


def spread(scales, block, shape):
    return np.kron(scales, np.ones(block))[tuple(map(slice, shape))]


def fp8(rng, shape, block):
    """Codes, the biased exponents of their scales, and their values."""
    codes = rng.normal(0, 50, shape).astype(E4M3)
    counts = [-(-length // size) for length, size in zip(shape, block, strict=True)]
    exponents = rng.integers(120, 134, counts, np.uint8)
    return codes, exponents, codes.astype(float) * spread(2 ** (exponents - 127.0), block, shape)


def fp4(rng, rows=3, blocks=4):
    packed = rng.integers(0, 256, (rows, 16 * blocks), np.uint8)
    exponents = rng.integers(120, 134, (rows, blocks), np.uint8)
    return packed.view(np.int8), exponents, nibbles(packed) * 2 ** (exponents.repeat(32, 1) - 127.0)


def as_floats(exponents):
    return (2 ** (exponents - 127.0)).astype(np.float32)


def test_a_scale_named_after_its_module(save, check):
    tensors = {"wo.weight": np.full((1, 1), 3, E4M3), "wo.scale": np.full((1, 1), 0.5, E8M0)}
    check(save(tensors, V4), {"wo.weight": np.array([[1.5]])})


@pytest.mark.parametrize("requantized", [False, True])
def test_deepseek_v4(save, check, rng, requantized):
    codes, exponents, dense = fp8(rng, (130, 260), (128, 128))
    packed, fp4_exponents, expert = fp4(rng)
    plain = {"hc_attn_scale": np.ones(3), "gate.weight": np.eye(4), "gate.scale": np.ones(4)}
    tensors = plain | {"wo.weight": codes, "wo.scale": exponents.view(E8M0)}
    tensors |= {"mtp.0.w1.weight": packed, "mtp.0.w1.scale": fp4_exponents.view(E8M0)}
    values, settings = plain | {"wo.weight": dense, "mtp.0.w1.weight": expert}, V4
    if requantized:
        more, values["ffn.experts.0.w1.weight"] = modelopt(rng, layer="ffn.experts.0.w1")
        tensors |= more
        layers = {"ffn.experts": {"quant_algo": "NVFP4", "group_size": 16}}
        settings = V4 | {"quant_algo": "MIXED_PRECISION", "quantized_layers": layers}
    assert check(save(tensors, settings), values)["mtp.0.w1.weight"].scheme == "mxfp4"


@pytest.mark.parametrize("leaf", ["weight_scale_inv", "weight_scale", "qscale_weight"])
@pytest.mark.parametrize("arrange", [np.asarray, np.squeeze])
@pytest.mark.parametrize(
    ("shape", "block"),
    [
        ((6, 6), (6, 6)),
        ((6, 6), (1, 6)),
        ((130, 260), (128, 128)),
        ((3, 3, 8), (3, 3, 8)),
        ((3, 3, 8), (1, 3, 8)),
        ((3, 3, 8), (1, 1, 8)),
    ],
)
def test_scales_show_the_block_if_none_is_stated(save, check, rng, shape, block, arrange, leaf):
    codes, exponents, values = fp8(rng, shape, block)
    tensors = {"a.weight": codes, f"a.{leaf}": arrange(as_floats(exponents))}
    tensors["a.qscale_act"] = np.float32(2)
    check(save(tensors, UNSTATED), {"a.weight": values}, ["a.qscale_act"])


@pytest.mark.parametrize("stated", [{}, {"weight_block_size": [1, 32]}])
@pytest.mark.parametrize("dtype", [np.uint8, E8M0])
def test_mxfp8(save, check, rng, stated, dtype):
    codes, exponents, values = fp8(rng, (5, 96), (1, 32))
    tensors = {"a.weight": codes, "a.weight_scale_inv": exponents.view(dtype)}
    loaded = check(save(tensors, {"quant_method": "mxfp8"} | stated), {"a.weight": values})
    assert loaded["a.weight"].scheme == "mxfp8_e4m3"


def mixed(**algorithms):
    layers = {name: {"quant_algo": algorithm} for name, algorithm in algorithms.items()}
    return {"quant_method": "modelopt", "quant_algo": "MIXED_PRECISION", "quantized_layers": layers}


@pytest.mark.parametrize("suffix", ["_scale", "_scale_inv"])
def test_modelopt_mixed_precision(save, check, rng, suffix):
    values = {}
    tensors, values["experts.7.up.weight"] = modelopt(rng, layer="experts.7.up")
    tensors["q.weight"], exponent, values["q.weight"] = fp8(rng, (4, 8), (4, 8))
    tensors |= {"q.weight_scale": as_floats(exponent).squeeze(), "q.input_scale": np.float32(3)}
    tensors["o.weight"], tensors[f"o.weight{suffix}"], values["o.weight"] = fp8(
        rng, (4, 64), (1, 32)
    )
    settings = mixed(experts="W4A16_NVFP4", q="FP8", o="MXFP8")
    check(save(tensors, settings), values, ["q.input_scale"])


@pytest.mark.parametrize("size", [16.0, None])
def test_a_group_size_as_other_json_writers_spell_it(save, check, rng, size):
    tensors, values = modelopt(rng)
    settings = {"quant_method": "modelopt", "quant_algo": "NVFP4", "group_size": size}
    check(save(tensors, settings), {"a.weight": values})


def listing(**layers):
    return {"_quantization_metadata": json.dumps({"format_version": "1.0", "layers": layers})}


def test_a_single_file_of_modelopts_is_not_read_in_comfyuis_order(save, check, rng):
    tensors, values = modelopt(rng, arrange=swizzle)
    settings = {"quant_method": "modelopt", "quant_algo": "W4A16_NVFP4"}
    header = listing(a={"format": "nvfp4"}) | {"quantization_config": json.dumps(settings)}
    check(save(tensors, header=header), {"a.weight": values})


@pytest.mark.parametrize("prefix", ["", "model.diffusion_model."])
@pytest.mark.parametrize("marker", [np.zeros(0, E4M3), np.zeros(2, np.float32)])
def test_comfyui_with_a_marker(save, check, rng, prefix, marker):
    codes, _, _ = fp8(rng, (4, 8), (4, 8))
    kernel, exact = codes.reshape(2, 4, 2, 2), codes.astype(float)
    tensors = {
        "scaled_fp8": marker,
        "a.weight": codes,
        "a.scale_weight": np.float32(3),
        "a.scale_input": np.float32(5),
        "conv.weight": kernel,
        "conv.scale_weight": np.float32([0.5]),
        "wide.weight": codes.astype(nf.bf16),
        "wide.scale_weight": np.float32(1),
        "unscaled.weight": codes,
    }
    values = {"a": exact * 3, "conv": kernel.astype(float) / 2, "wide": exact, "unscaled": exact}
    check(
        save({prefix + name: tensor for name, tensor in tensors.items()}),
        {f"{prefix}{layer}.weight": each for layer, each in values.items()},
        [f"{prefix}a.scale_input"],
    )


def described(**description):
    return np.frombuffer(json.dumps(description).encode(), np.uint8)


@pytest.mark.parametrize("where", ["tensors", "header", "header, without the prefix"])
def test_comfyui_with_described_layers(save, check, rng, where):
    values = {}
    tensors, low_first = modelopt(rng, 144, 6, "a", swizzle)
    values["a.weight"] = low_first.reshape(144, -1, 2)[..., ::-1].reshape(144, -1)
    tensors["b.weight"], exponents, values["b.weight"] = fp8(rng, (160, 160), (1, 32))
    tensors["b.weight_scale"] = swizzle(exponents)
    tensors["c.weight"], exponent, values["c.weight"] = fp8(rng, (4, 8), (4, 8))
    tensors["c.weight_scale"] = as_floats(exponent).squeeze()
    formats, header = {"a": "nvfp4", "b": "mxfp8", "c": "float8_e4m3fn"}, None
    if where == "tensors":
        tensors |= {f"{name}.comfy_quant": described(format=form) for name, form in formats.items()}
    else:
        header = listing(**{name: {"format": form} for name, form in formats.items()})
    prefix = "model.diffusion_model." if "prefix" in where else ""
    path = save({prefix + name: tensor for name, tensor in tensors.items()}, header=header)
    check(path, {prefix + name: each for name, each in values.items()})


CODES = {"a.weight": np.ones((4, 64), E4M3)}
SCALED = CODES | {"a.weight_scale": np.float32(2)}
PAIRS = {"a.weight": np.ones((4, 32), np.int8)}
WIDE = {"a.weight": np.ones((4, 64), nf.bf16)}


@pytest.mark.parametrize(
    ("tensors", "settings", "message"),
    [
        (PAIRS, V4, "I8 codes, but it has no scale"),
        (PAIRS | {"a.scale": np.ones((4, 1), E8M0)}, V4, r"'a.scale' must have shape \(4, 2\)"),
        (PAIRS | {"a.scale": np.ones((4, 2), np.float32)}, V4, "got F32"),
        (WIDE | {"a.scale": np.ones((1, 1), E8M0)}, V4, "either codes or values"),
        (CODES | {"a.scale": np.ones((4, 2), E8M0)}, V4, r"shape \(1, 1\); got \(4, 2\)"),
        (CODES | {"a.scale": np.ones((1, 4), np.float32)}, UNSTATED, r"got \(1, 4\)"),
        (CODES | {"a.scale": np.ones(64, np.float32)}, UNSTATED, r"got \(64,\)"),
        (SCALED | {"a.weight_scale_inv": np.float32(2)}, UNSTATED, "a.weight_scale"),
        (SCALED, {"quant_method": "mxfp8"}, r"must have shape \(4, 2\)"),
        (SCALED, V4 | {"quant_method": "mxfp8"}, r"must be \[1, 32\]"),
        (SCALED, mixed(), "no quantized_layers"),
        (SCALED, mixed(b="FP8"), "does not describe it"),
        (SCALED, mixed(a="NVFP4"), "does not describe it"),
        (SCALED, mixed(a="FP8", b="NVFP4_AWQ"), "not its NVFP4_AWQ"),
        (MARKER | SCALED, None, "does not describe it"),
        (MARKER | {"a.scale_weight": np.float32(2)}, None, "'a.weight' is missing"),
        (MARKER | WIDE | {"a.scale_weight": np.float32(2)}, None, "got BF16"),
        (MARKER | CODES | {"a.scale_weight": np.ones(4, np.float32)}, None, "must have shape"),
        (CODES | {"a.comfy_quant": described(format="float8_e4m3fn")}, None, "scale' is missing"),
        (SCALED | {"a.comfy_quant": described(format="awq_w4a16")}, None, "awq_w4a16"),
        (SCALED | {"a.comfy_quant": described(format="nvfp4", convrot=True)}, None, "rotated"),
        (SCALED | {"a.comfy_quant": described(format="nvfp4")[:-1]}, None, "not valid JSON"),
    ],
)
def test_refusals_name_the_cause(save, tensors, settings, message):
    with pytest.raises(ValueError, match=message):
        nf.checkpoint.load(save(tensors, settings))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "no JSON object"),
        ("{}", "does not list its layers"),
        ('{"layers": {"b": "mxfp8"}}', "'b.weight' is missing"),
    ],
)
def test_a_damaged_list_of_layers_is_refused(save, text, message):
    with pytest.raises(ValueError, match=message):
        nf.checkpoint.load(save(SCALED, header={"_quantization_metadata": text}))
