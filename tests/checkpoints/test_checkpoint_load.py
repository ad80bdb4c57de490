"""Checkpoints built by hand, as their makers' source lays them out."""

import json
import re

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main
from narrowfloat._files.safetensors_reader import DTYPES

E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
DEEPSEEK = {"quant_method": "fp8", "fmt": "e4m3", "weight_block_size": [128, 128]}
MODELOPT = {"quant_algo": "NVFP4", "group_size": 16}
PRESETS = [
    *("mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4", "mxint8", "nvfp4"),
    *("fp8_tensor", "fp8_channel", "fp8_block", "int8_channel", "int4_group"),
]


@pytest.fixture
def save(tmp_path):
    """Writes a model with each tensor in a shard of its own."""

    def write(tensors, settings=None, encoding="utf-8", header=None):
        shard_of = {
            name: f"model-{number:05}-of-{len(tensors):05}.safetensors"
            for number, name in enumerate(tensors, 1)
        }
        for name, shard in shard_of.items():
            nf.safetensors.save_file({name: tensors[name]}, tmp_path / shard, metadata=header)
        texts = {"model.safetensors.index.json": {"weight_map": shard_of}}
        if settings is not None:
            texts["config.json"] = {"quantization_config": settings}
        for name, contents in texts.items():
            (tmp_path / name).write_text(json.dumps(contents, indent=1), encoding, newline="\r\n")
        return tmp_path

    return write


@pytest.fixture
def inspect(capsys):
    def run(*words):
        assert main(["inspect", *map(str, words), "--json"]) == 0
        return {each["name"]: each for each in json.loads(capsys.readouterr().out)["tensors"]}

    return run


def nibbles(packed):
    return E2M1[np.stack([packed & 15, packed >> 4], -1).reshape(*packed.shape[:-1], -1)]


def deepseek(rng, rows=200, columns=300):
    codes = rng.normal(0, 50, (rows, columns)).astype(nf.float8_e4m3fn)
    scales = rng.uniform(1, 2, (-(-rows // 128), -(-columns // 128))).astype(np.float32)
    values = codes.astype(np.float32) * np.kron(scales, np.ones((128, 128), "f4"))[:rows, :columns]
    return {"a.weight": codes, "a.weight_scale_inv": scales}, values


def swizzle(scales):
    """By cuBLAS's formula for each scale's offset."""
    height, width = -(-scales.shape[0] // 128) * 128, -(-scales.shape[1] // 4) * 4
    row, column = np.indices(scales.shape)
    tile = row // 128 * (width // 4) + column // 4
    stored = np.zeros(height * width, scales.dtype)
    stored[tile * 512 + row % 32 * 16 + row % 128 // 32 * 4 + column % 4] = scales
    return stored.reshape(height, width)


def modelopt(rng, rows=4, blocks=2, layer="a", arrange=np.asarray):
    packed = rng.integers(0, 256, (rows, 8 * blocks), np.uint8)
    scales = rng.uniform(1, 400, (rows, blocks)).astype(nf.float8_e4m3fn)
    parts = {"": packed, "_scale": arrange(scales), "_scale_2": np.float32(2**-7)}
    tensors = {f"{layer}.weight{suffix}": part for suffix, part in parts.items()}
    return tensors, nibbles(packed) * scales.astype(float).repeat(16, 1) / 128


def gpt_oss(rng, separator, rows=5):
    blocks = rng.integers(0, 256, (3, rows, 2, 16), np.uint8)
    scales = rng.integers(120, 130, (3, rows, 2), np.uint8)
    values = (nibbles(blocks) * 2.0 ** (scales[..., None] - 127.0)).reshape(3, rows, 64)
    return {f"a{separator}blocks": blocks, f"a{separator}scales": scales}, values


def compressed(*groups, **settings):
    entries = {
        f"group_{number}": {"targets": [target], "weights": weights}
        for number, (target, weights) in enumerate(groups)
    }
    return {"quant_method": "compressed-tensors", "config_groups": entries, **settings}


BY_CHANNEL = {"type": "float", "num_bits": 8, "strategy": "channel"}
CODES = np.ones((4, 4), nf.float8_e4m3fn)
CHANNELS = {"a.weight": CODES, "a.weight_scale": np.float32([[1], [2], [3], [4]])}
FP8 = compressed(("Linear", BY_CHANNEL))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("entry", ["", "model.safetensors.index.json"])
def test_deepseek(save, rng, encoding, entry):
    tensors, values = deepseek(rng)
    others = {"a.input_scale": np.float32(3), "norm.weight": np.ones(3, nf.bf16)}
    loaded = nf.checkpoint.load(save(tensors | others, DEEPSEEK, encoding) / entry)
    assert loaded.keys() == {"a.weight", *others}
    assert loaded["a.weight"].scheme == "fp8_block"
    np.testing.assert_array_equal(loaded["a.weight"].dequantize(), values)


@pytest.mark.parametrize("suffix", ["_scale", "_scale_inv"])
def test_fp8_with_one_scale(save, suffix):
    folder = save({"a.weight": CODES, f"a.weight{suffix}": np.float32(3)}, {"quant_method": "fp8"})
    assert (nf.checkpoint.load(folder)["a.weight"].dequantize() == 3).all()


@pytest.mark.parametrize("key", [None, "quant_method", "quant_library"])
def test_modelopt(save, rng, key):
    tensors, values = modelopt(rng)
    folder = save(tensors, key and MODELOPT | {key: "modelopt"})
    if key is None:
        (folder / "hf_quant_config.json").write_text(json.dumps({"quantization": MODELOPT}))
    (weight,) = nf.checkpoint.load(folder).values()
    assert weight.scheme == "nvfp4"
    np.testing.assert_array_equal(weight.dequantize(), values)


NVFP4 = MODELOPT | {"quant_method": "modelopt"}
REARRANGED = {"quantization_config": json.dumps(NVFP4)}


@pytest.mark.parametrize("arrange", [np.asarray, swizzle])
def test_one_layer_shows_whether_modelopt_swizzled_them_all(save, rng, arrange):
    whole, whole_values = modelopt(rng, 256, 8, "whole", arrange)
    ragged, ragged_values = modelopt(rng, 144, 6, "ragged", arrange)
    loaded = nf.checkpoint.load(save(whole | ragged, NVFP4, header=REARRANGED))
    np.testing.assert_array_equal(loaded["whole.weight"].dequantize(), whole_values)
    np.testing.assert_array_equal(loaded["ragged.weight"].dequantize(), ragged_values)


@pytest.mark.parametrize("blocks", [8, 14])
def test_modelopt_scales_that_may_be_swizzled_are_refused(save, rng, blocks):
    tensors, _ = modelopt(rng, 256, blocks, arrange=swizzle)
    with pytest.raises(ValueError, match="enable_swizzle_layout"):
        nf.checkpoint.load(save(tensors, NVFP4, header=REARRANGED))


def test_modelopt_scales_are_in_rows_if_the_header_is_plain(save, rng):
    tensors, values = modelopt(rng, 256, 8)
    weight = nf.checkpoint.load(save(tensors, NVFP4, header={"format": "pt"}))["a.weight"]
    np.testing.assert_array_equal(weight.dequantize(), values)


def test_gpt_oss_as_openai_names_it(save, rng):
    tensors, values = gpt_oss(rng, ".")
    np.testing.assert_array_equal(nf.checkpoint.load(save(tensors))["a"].dequantize(), values)


@pytest.mark.parametrize("dtype", [np.uint8, nf.float8_e8m0fnu])
def test_gpt_oss_as_transformers_names_it(save, rng, dtype):
    tensors, values = gpt_oss(rng, "_")
    tensors["a_scales"] = tensors["a_scales"].view(dtype)
    weight = nf.checkpoint.load(save(tensors, {"quant_method": "mxfp4"}))["a"]
    np.testing.assert_array_equal(weight.dequantize(), values.mT)


def test_a_lone_file_takes_the_config_beside_it(save):
    path = save({}, FP8) / "other.safetensors"
    nf.safetensors.save_file(CHANNELS, path)
    assert nf.checkpoint.load(path)["a.weight"].dequantize()[:, 0].tolist() == [1, 2, 3, 4]


def test_a_lone_file_of_plain_floats_needs_no_config(tmp_path):
    (tmp_path / "config.json").write_text("// not JSON")
    nf.safetensors.save_file({"a.weight": np.ones(2)}, tmp_path / "adapter.safetensors")
    assert nf.checkpoint.load(tmp_path / "adapter.safetensors")["a.weight"].tolist() == [1, 1]


def test_a_lone_shard_is_refused_if_it_lacks_a_part(save):
    for shard in save(CHANNELS, FP8).glob("*.safetensors"):
        with pytest.raises(ValueError, match=r"a\.weight_scale.*name its folder"):
            nf.checkpoint.load(shard)


def test_plain_tensors_and_our_own_block_arrays_pass(tmp_path):
    q = nf.quantize(np.arange(64.0).reshape(2, 32), "mxfp4")
    tensors = {"a.weight": CODES, "positions": np.ones((2, 2), np.int32), "q": q}
    nf.safetensors.save_file(tensors, tmp_path / "model.safetensors")
    loaded = nf.checkpoint.load(tmp_path)
    assert loaded.keys() == tensors.keys()
    assert loaded["a.weight"].dtype == CODES.dtype
    np.testing.assert_array_equal(loaded["q"].dequantize(), q.dequantize())


def test_weights_that_were_calibrated_but_not_compressed_are_plain(save):
    folder = save(CHANNELS | {"a.weight": np.ones((4, 4), nf.bf16)}, FP8 | {"format": "dense"})
    assert (nf.checkpoint.load(folder)["a.weight"] == 1).all()


def test_targets_choose_the_group(save):
    def in_groups_of(size):
        return {"type": "float", "strategy": "group", "group_size": size}

    tensors = {}
    for module in ("x.named", "x.matched", "y"):
        tensors[f"{module}.weight"] = np.ones((1, 10), nf.float8_e4m3fn)
        tensors[f"{module}.weight_scale"] = np.float32([[1, 0]])
    groups = [("Linear", in_groups_of(5)), ("re:x", in_groups_of(6)), ("x.named", in_groups_of(7))]
    loaded = nf.checkpoint.load(save(tensors, compressed(*groups)))
    totals = {name: weight.dequantize().sum() for name, weight in loaded.items()}
    assert totals == {"y.weight": 5, "x.matched.weight": 6, "x.named.weight": 7}
    with pytest.raises(ValueError, match=r"several config groups fit 'y\.weight'"):
        nf.checkpoint.load(save(tensors, compressed(*groups, ("Embedding", in_groups_of(8)))))


BYTES = np.ones((4, 8), np.uint8)


@pytest.mark.parametrize(
    ("tensors", "settings", "message"),
    [
        (CHANNELS, {"quant_method": "hqq"}, "hqq"),
        (CHANNELS, {"quant_method": "awq"}, "does not describe it"),
        ({"a.qweight": BYTES.view(np.int32)}, None, "GPTQ or AWQ"),
        ({"a.weight": BYTES, "a.weight.absmax": np.ones(2)}, None, "bitsandbytes"),
        ({"a.weight": BYTES}, None, "U8 codes"),
        ({"a.weight_packed": BYTES}, None, "config.json"),
        ({"a_blocks": np.ones((2, 2, 16), np.uint8)}, None, "'a_scales' is missing"),
        (CHANNELS, None, "a.weight_scale.*config.json"),
        ({"a.weight": CODES, "a.scale_weight": np.float32(2)}, None, "a.scale_weight"),
        ({"a.weight": CODES}, FP8, "'a.weight_scale' is missing"),
        ({"a.weight": CODES}, DEEPSEEK, "'a.weight_scale_inv' is missing"),
        (CHANNELS | {"a.weight": CODES.astype(nf.bf16)}, FP8, "either codes or values"),
        ({"experts": CODES}, FP8, "no scale"),
        (CHANNELS, DEEPSEEK, r"shape \(1, 1\); got \(4, 1\)"),
        (CHANNELS, DEEPSEEK | {"weight_block_size": [0, 1]}, "weight_block_size"),
        (CHANNELS | {"a.weight_scale": np.ones((1, 4), "f4")}, FP8, r"\(4, 1\); got \(1, 4\)"),
        (CHANNELS | {"a.weight_scale": np.ones((4, 1), "i4")}, FP8, "got I32"),
        (CHANNELS | {"a.weight_zero_point": np.ones((4, 1), "i1")}, FP8, "symmetric"),
        (CHANNELS | {"a.weight_g_idx": np.arange(4)}, FP8, "g_idx' must lie between"),
        (CHANNELS, compressed(("Linear", BY_CHANNEL | {"actorder": "group"})), "actorder"),
        (CHANNELS, compressed(("Linear", BY_CHANNEL | {"num_bits": 5})), "5-bit float"),
        (CHANNELS, compressed(("Linear", BY_CHANNEL | {"num_bits": "8"})), "num_bits"),
        (CHANNELS, compressed(("re:(", BY_CHANNEL)), "malformed"),
        (CHANNELS, compressed(), "no config group"),
        (CHANNELS, FP8 | {"format": "marlin-24"}, "marlin-24"),
        (CHANNELS, FP8 | {"sparsity_config": {"format": "sparse-bitmask"}}, "sparse-bitmask"),
        (CHANNELS, FP8 | {"transform_config": {"config_groups": {"u": {}}}}, "transform_config"),
        (CHANNELS, FP8 | {"config_groups": [1]}, "malformed"),
        (CHANNELS, "fp8", "malformed"),
        (CHANNELS, {"quant_method": "modelopt", "quant_algo": "W4A16_AWQ"}, "W4A16_AWQ"),
        (
            {"a.weight": BYTES, "a.weight_scale": CODES[:, :1]},
            MODELOPT | {"quant_method": "modelopt"},
            "'a.weight_scale_2' is missing",
        ),
    ],
)
def test_refusals_name_the_cause(save, capsys, tensors, settings, message):
    folder = save(tensors, settings)
    with pytest.raises(ValueError, match=message) as error:
        nf.checkpoint.load(folder)
    assert main(["inspect", str(folder)]) == 2
    assert str(error.value) in capsys.readouterr().err


def ones(described):
    """Tensors from words such as "a.weight F8_E4M3 8x64, a.bias F32 8"."""
    entries = (entry.split() for entry in described.split(","))
    return {
        name: np.ones([int(n) for size in shape for n in size.split("x")], DTYPES[dtype])
        for name, dtype, *shape in entries
    }


@pytest.mark.parametrize("settings", [None, FP8 | {"format": "dense"}], ids=["bare", "configured"])
@pytest.mark.parametrize(
    "described",
    [
        "experts.gate_up_proj_packed U8 2x8x32, experts.gate_up_proj_scale U8 2x8x2",
        "experts.gate_up_proj_packed I32 2x8x8, experts.gate_up_proj_scale BF16 2x8x2",
        "experts.gate_up_proj_packed I64 2x8x4, experts.gate_up_proj_scale BF16 2x8x2",
        "experts.gate_up_proj_packed U8 2x8x32",
        "experts.w1 I8 2x8x64, experts.w1_weight_scale F32 2",
        "experts.w1 I8 2x8x64, experts.s1 F32 2x8x1",
        "a.weight._data._data U8 4x64, a.weight._scale F16 8x1, a.weight._shift F16 8x1",
        "a.kernel._data._data U8 4x64, a.kernel._scale F16 8x1",
        "a._weight_qdata F8_E4M3 8x64, a._weight_scale F32 8x1",
        "a.weight F8_E4M3 8x64, a.weight_quantizer._amax F32",
        "a.weight F8_E4M3 8x64, a.alpha F32",
        "a.weight F8_E4M3 8x64, a.s BF16 8",
        "a.weight F8_E4M3 200x300, a.factors F32 2x3",
        "a.weight F4 8x64, a.exponents F8_E8M0 8x2",
        "a.codes I16 8x8x1, a.codebooks F16 1x256x1x8, a.scales F16 8x1x1x1",
        "w_q I8 512, w_absmax F32 8",
        "q I8 8x64, d F16 8x2",
    ],
)
def test_codes_beside_a_possible_scale_are_refused(save, described, settings):
    tensors = ones(described)
    with pytest.raises(ValueError, match=re.escape(described.split()[0]) + "|weight_scale"):
        nf.checkpoint.load(save(tensors, settings))


@pytest.mark.parametrize(
    "described",
    [
        "a.weight F8_E4M3 64x64, a.bias F32 64, a.norm.weight F32 64, a.norm.scale F32 64",
        "a.weight F8_E4M3 64x64, a.input_scale F32",
        "a.in_proj_weight F8_E4M3 192x64, a.in_proj_bias F16 192, a.bias_k F16 1x1x64",
        "e.up_proj F8_E4M3 2x64x128, e.down_proj BF16 2x64x64, e.up_proj_bias BF16 2x128",
        "mixer.A_log F8_E4M3 64x16, mixer.D F8_E4M3 64",
        "text_projection F8_E4M3 64x64, logit_scale F32",
        "bn.num_batches_tracked I64, bn.weight F32 8, bn.running_var F32 8, bn.scale F32 8",
        "e.position_ids I32 1x64, e.position_index I64 8x8, e.scale F32, e.token F32 1x8",
        "attn.bias U8 1x1x64x64, attn.masked_bias F32, attn.scale F32",
        "attn.mask U8 64x64, attn.mask_value F32, attn.causal BOOL 64x64",
        "gate.expert_of_token I32 64x8, gate.weight F32 8x8",
        "images U8 16x8x8, labels F32 16, mean F32",
    ],
)
def test_plain_models_with_integers_and_narrow_floats_load(save, described):
    tensors = ones(described)
    assert nf.checkpoint.load(save(tensors)).keys() == tensors.keys()


@pytest.mark.parametrize("layout", ["fp8_block", "mxfp4", "fp8_tensor"])
def test_inspect_describes_the_true_values(save, inspect, rng, layout):
    if layout == "mxfp4":
        (tensors, values), settings = gpt_oss(rng, "_", 5000), {"quant_method": "mxfp4"}
        values = values.mT
    else:
        (tensors, values), settings = deepseek(rng, 700, 900), DEEPSEEK
    if layout == "fp8_tensor":
        tensors["a.weight_scale_inv"], settings = np.float32(2), {"quant_method": "fp8"}
        values = tensors["a.weight"].astype(np.float32) * 2
    (record,) = inspect(save(tensors, settings), "--as", "int4_group").values()
    assert (record["dtype"], record["shape"]) == (layout, list(values.shape))
    exact = values.astype(float)
    error = nf.quantize(values.astype("f4"), "int4_group").dequantize(float) - exact
    figures = [exact.min(), exact.max(), exact.mean(), exact.std(), np.abs(error).max()]
    assert [record[k] for k in ("min", "max", "mean", "std", "max_error")] == pytest.approx(figures)


@pytest.mark.parametrize("scheme", PRESETS)
def test_inspect_as_a_scheme_matches_quantising_whole_tensors(tmp_path, inspect, rng, scheme):
    shapes = [(2, 300, 1000), (130, 2100), (2, 270_000), (50, 3, 3), (200,), (), (0, 4)]
    arrays = {
        str(shape): np.float32(
            rng.normal(size=shape) * rng.uniform(0, 9, (*shape[:-1], 1)[: len(shape)])
        )
        for shape in shapes
    }
    np.savez(tmp_path / "arrays.npz", **arrays)
    records = inspect(tmp_path / "arrays.npz", "--as", scheme)
    for name, x in arrays.items():
        x = np.atleast_2d(x)
        error = nf.quantize(x, scheme).dequantize(float) - x
        relative = np.linalg.norm(error) / (np.linalg.norm(x.astype(float)) or 1)
        assert records[name]["relative_error"] == pytest.approx(relative, 1e-9), name
        assert records[name]["max_error"] == np.abs(error).max(initial=0), name


@pytest.mark.parametrize("scheme", ["fp8_tensor", "fp8_channel", "int8_channel"])
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_inspect_as_a_scheme_on_long_rows_that_are_not_finite(
    tmp_path, inspect, rng, quietly, scheme, special
):
    x = rng.normal(size=(2, 270_000)).astype(np.float32)
    x[0, :2] = special, 100
    np.save(tmp_path / "x.npy", x)
    record = inspect(tmp_path / "x.npy", "--as", scheme)["x"]
    error = (nf.quantize(x, scheme).dequantize(float) - x)[np.isfinite(x)]
    assert record["invalid"] == np.isnan(error).sum()
    relative = np.sqrt(np.nansum(error**2)) / np.linalg.norm(x[np.isfinite(x)].astype(float))
    assert record["relative_error"] == pytest.approx(relative, 1e-9)


def test_loading_and_inspecting_hold_no_whole_weight(save, inspect, peak_heap):
    tensors = {"a.weight": np.ones((8192, 4096), CODES.dtype), "a.weight_scale": np.float32(2)}
    folder = save(tensors, {"quant_method": "fp8"})
    inspect(folder)  # imports its modules
    assert peak_heap(lambda: nf.checkpoint.load(folder)) < 1 << 20
    assert peak_heap(lambda: inspect(folder)) < 24 << 20


def test_the_largest_value_of_an_integer_block_is_no_overflow(save, inspect, rng):
    tensors = {"w": rng.standard_normal((64, 256), np.float32)}
    (record,) = inspect(save(tensors, None), "--as", "int4_group").values()
    assert record["overflow"] == 0
