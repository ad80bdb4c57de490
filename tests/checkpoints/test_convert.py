"""nf.checkpoint.convert and `narrowfloat convert`."""

import errno
import json
import math
import os
import re
import shutil
import signal

import pytest
import safetensors

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main
from narrowfloat.checkpoint import _pieces, convert, load

LAYER = "model.layers.0."
LINEAR = {
    f"{LAYER}self_attn.q_proj.weight": (384, 256),
    f"{LAYER}self_attn.k_proj.weight": (64, 256),
    f"{LAYER}mlp.experts.0.down_proj.weight": (256, 128),
}
LEFT = {
    "model.embed_tokens.weight": "embedding",
    f"{LAYER}self_attn.q_norm.weight": "norm",
    f"{LAYER}mlp.gate.weight": "router",
    "lm_head.weight": "output head",
    f"{LAYER}table": "not a linear layer's weight",
}
QUERY, KEY, EXPERT = LINEAR
CONFIG = {"model_type": "llama", "torch_dtype": "bfloat16"}


def save(folder, tensors, config=CONFIG):
    folder.mkdir()
    nf.safetensors.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def config_of(folder):
    return json.loads((folder / "config.json").read_text())


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def is_ignored(layer, folder):
    return any(
        re.match(entry[3:], layer) if entry.startswith("re:") else entry == layer
        for entry in config_of(folder)["quantization_config"]["ignore"]
    )


@pytest.fixture
def tensors(rng):
    shapes = LINEAR | dict.fromkeys(LEFT, (8, 256)) | {f"{LAYER}bias": (7,), "scalar": ()}
    floats = {name: np.asarray(rng.normal(size=shape), nf.bf16) for name, shape in shapes.items()}
    return floats | {
        "positions.weight": np.arange(256).reshape(2, 128),
        "mask": np.ones(3, bool),
        "empty.weight": np.ones((0, 128), nf.bf16),
    }


@pytest.fixture
def source(tmp_path, tensors):
    return save(tmp_path / "source", tensors)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(_pieces, "PIECE", 5000)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("to", "stored", "options"),
    [
        ("fp8_tensor", nf.Scheme(nf.float8_e4m3fn, (None, None), nf.bf16), {}),
        ("fp8_channel", nf.Scheme(nf.float8_e4m3fn, (1, None), nf.bf16), {}),
        ("fp8_block", nf.Scheme(nf.float8_e4m3fn, (128, 128), nf.bf16), {}),
        ("int8_channel", nf.Scheme(np.int8, (1, None), nf.bf16), {}),
        ("int4_group", nf.Scheme(nf.int4, 128, nf.bf16), {}),
        (nf.Scheme(nf.int4, 32), nf.Scheme(nf.int4, 32, nf.bf16), {}),
        ("mxfp8_e4m3", "mxfp8_e4m3", {"scale_rounding": "rceil"}),
        ("mxfp4", "mxfp4", {"scale_rounding": "even"}),
        ("mxfp4", "mxfp4", {"scales": "search"}),
        ("fp8_channel", nf.Scheme(nf.float8_e4m3fn, (1, None), nf.bf16), {"scales": "search"}),
        *(
            (scheme, scheme, options)
            for scheme in [
                nf.Scheme(nf.uint4, 32, nf.bf16, zero_point=True),
                nf.Scheme(np.int8, (1, None), nf.bf16, zero_point=True),
            ]
            for options in ({}, {"scales": "search"})
        ),
    ],
)
def test_pieces_give_what_the_whole_tensor_does(source, target, tensors, to, stored, options):
    done = convert(source, target, to, scales="search" if "scales" in options else "largest")
    loaded = load(target)
    assert loaded.keys() == tensors.keys()
    assert done.left == LEFT
    assert done.errors.keys() == LINEAR.keys()
    assert list(done.errors.values()) == sorted(done.errors.values(), reverse=True)
    for name, tensor in tensors.items():
        if name in LINEAR:
            expected = nf.quantize(tensor, stored, **options).dequantize(np.float64)
            np.testing.assert_array_equal(loaded[name].dequantize(np.float64), expected)
            exact = tensor.astype(np.float64)
            error = np.linalg.norm(expected - exact) / np.linalg.norm(exact)
            assert done.errors[name] == pytest.approx(error, rel=1e-4)
        else:
            np.testing.assert_array_equal(loaded[name], tensor, strict=True)


@pytest.mark.usefixtures("small_pieces")
def test_nvfp4_layers_that_a_server_joins_share_a_tensor_scale(tmp_path, target, tensors):
    tensors[KEY][5, 5] = -42
    convert(save(tmp_path / "source", tensors), target, "nvfp4", scales="largest")
    loaded = load(target)
    for name, largest in [(QUERY, 42), (KEY, 42), (EXPERT, float(abs(tensors[EXPERT]).max()))]:
        assert loaded[name].tensor_scale == pytest.approx(largest / (6 * 448))
        expected = nf.quantize(tensors[name], "nvfp4", tensor_scale=largest / (6 * 448))
        np.testing.assert_allclose(loaded[name].dequantize(), expected.dequantize(), rtol=1e-6)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("scheme", ["fp8_tensor", "fp8_block", "int4_group", "nvfp4"])
def test_a_quantised_model_becomes_plain(tmp_path, source, target, scheme):
    convert(source, tmp_path / "quantised", scheme)
    convert(tmp_path / "quantised", target, "float32")
    assert config_of(target) == CONFIG | {"torch_dtype": "float32"}
    before, after = load(tmp_path / "quantised"), nf.safetensors.load_file(target)
    assert after.keys() == before.keys()
    for name in (*LINEAR, *LEFT, "scalar"):
        np.testing.assert_array_equal(after[name], before[name].astype(np.float32), strict=True)
    assert after["positions.weight"].dtype == np.int64


@pytest.mark.usefixtures("small_pieces")
def test_one_scheme_becomes_another(tmp_path, source, target):
    convert(source, tmp_path / "fp8", "fp8_block")
    convert(tmp_path / "fp8", target, "mxfp4", keep="k_proj")
    before, after = load(tmp_path / "fp8"), load(target)
    expected = nf.quantize(before[QUERY].dequantize(), "mxfp4", scale_rounding="even")
    np.testing.assert_array_equal(after[QUERY].dequantize(), expected.dequantize())
    np.testing.assert_array_equal(after[KEY], before[KEY].astype(nf.bf16), strict=True)


@pytest.mark.usefixtures("small_pieces")
def test_gpt_oss_experts_become_plain(tmp_path, target, rng):
    experts = nf.quantize(rng.normal(size=(3, 96, 128)), "mxfp4")
    parts = {
        "mlp.experts.down_proj_blocks": experts.data.reshape(3, 96, 4, 16),
        "mlp.experts.down_proj_scales": nf.to_bits(experts.scales),
    }
    config = {"quantization_config": {"quant_method": "mxfp4"}, "text_config": {"dtype": "float32"}}
    convert(save(tmp_path / "source", parts, config), target, nf.bf16)
    expected = experts.dequantize(nf.bf16).mT
    np.testing.assert_array_equal(load(target)["mlp.experts.down_proj"], expected, strict=True)
    assert config_of(target) == {"text_config": {"dtype": "bfloat16"}}


@pytest.mark.parametrize("to", ["e4m3fn", "float6_e2m3fn", "float4_e2m1fn"])
def test_a_narrow_plain_format_goes_to_the_linear_layers(source, target, tensors, to):
    assert convert(source, target, to).errors.keys() == LINEAR.keys()
    assert config_of(target) == CONFIG
    for name, tensor in nf.safetensors.load_file(target).items():
        assert tensor.dtype.name.endswith(to) == (name in LINEAR)
        np.testing.assert_array_equal(tensor, tensors[name].astype(tensor.dtype))


def test_narrow_floats_that_are_left_beside_a_scheme_are_widened(tmp_path, source, target, tensors):
    convert(source, tmp_path / "fp8", "e4m3fn")
    convert(tmp_path / "fp8", target, "mxfp4", keep="k_proj")
    expected = tensors[KEY].astype(nf.float8_e4m3fn).astype(nf.bf16)
    np.testing.assert_array_equal(load(target)[KEY], expected, strict=True)


def test_infinities_pass_into_a_format_that_has_them(tmp_path, target):
    values = np.float32([-np.inf, np.nan, 1 + 2**-12])
    done = convert(save(tmp_path / "source", {"mask": values}), target, "f16")
    np.testing.assert_array_equal(load(target)["mask"].astype(np.float32), [-np.inf, np.nan, 1])
    assert done.errors == {"mask": pytest.approx(2**-12, rel=1e-3)}


def test_what_the_layout_cannot_hold_is_left_and_ignored(tmp_path, target, tensors):
    unfit = {
        "vision.up_proj.weight": np.ones((128, 96), nf.bf16),
        "h.0.attn.c_attn.weight": np.ones((128, 128), nf.bf16),
        "moe.experts.up_proj": np.ones((2, 128, 128), nf.bf16),
    }
    del tensors["lm_head.weight"]
    source = save(tmp_path / "source", tensors | unfit)
    done = convert(source, target, "int4_group", keep=["self_attn.k_*", "lm_head"])
    assert done.errors.keys() == {QUERY, EXPERT}
    for name, word in zip(
        [*unfit, KEY], ["96", "not a linear layer", "experts", "request"], strict=True
    ):
        assert word in done.left[name]
        assert isinstance(load(target)[name], np.ndarray)
        assert is_ignored(name.removesuffix(".weight"), target)
    for layer in ("lm_head", "language_model.lm_head", "model.vision.up_proj", f"{LAYER}mlp.gate"):
        assert is_ignored(layer, target)
    assert not any(is_ignored(name.removesuffix(".weight"), target) for name in done.errors)


def test_shards(source, target, tensors):
    done = convert(source, target, "nvfp4", shard_size=20_000)
    index = json.loads((target / "model.safetensors.index.json").read_text())
    shards = sorted(target.glob("*.safetensors"))
    assert shards[0].name == f"model-00001-of-{len(shards):05}.safetensors"
    assert len(shards) > 2
    for shard in shards:
        with safetensors.safe_open(shard, "numpy") as file:
            assert set(file.keys()) == {
                n for n, s in index["weight_map"].items() if s == shard.name
            }
    stored = nf.safetensors.load_file(target).values()
    assert all(tensor.flags.aligned for tensor in stored)
    assert index["metadata"]["total_size"] == done.target_bytes == sum(t.nbytes for t in stored)
    assert done.source_bytes == sum(tensor.nbytes for tensor in tensors.values())


@pytest.mark.usefixtures("symlinks")
def test_a_snapshot_of_links_gives_real_files(tmp_path, source):
    for name in ("tokenizer.json", "merges.txt", "generation_config.json", "pytorch_model.bin"):
        (source / name).write_text(name)
    snapshot, target = tmp_path / "snapshot", tmp_path / "new" / "target"
    snapshot.mkdir()
    for path in source.iterdir():
        (snapshot / path.name).symlink_to(path)
    before = contents(source)
    convert(snapshot, target, "fp8_channel")
    assert contents(source) == before
    assert set(os.listdir(target)) == set(os.listdir(source)) - {"pytorch_model.bin"}
    assert not any(path.is_symlink() for path in target.iterdir())
    assert (target / "merges.txt").read_text() == "merges.txt"


def test_an_empty_folder_is_filled_in_place(source, target, monkeypatch):
    target.mkdir()
    monkeypatch.chdir(target)
    convert(source, ".", "mxfp4")
    assert sorted(os.listdir()) == ["config.json", "model.safetensors"]


@pytest.mark.parametrize(
    ("where", "to", "options", "message"),
    [
        ("source", "mxfp4", {}, "inside the source"),
        ("source/inner", "mxfp4", {}, "inside the source"),
        (".", "mxfp4", {}, "not empty: it holds file"),
        ("file", "mxfp4", {}, "is a file"),
        ("target", "int8", {}, "can be converted to .*bfloat16.*nvfp4"),
        ("target", None, {}, "got None"),
        ("target", "mxint8", {}, "cannot be converted to 'mxint8'"),
        ("target", nf.Scheme(nf.int4, (8, 8), zero_point=True), {}, "by row or by group"),
        ("target", "q4_0", {}, "convert_hf_to_gguf"),
        ("target.gguf", "float16", {}, "convert_hf_to_gguf"),
        ("target", {}, {}, "at least one pattern"),
        ("target", {"q_prj": "mxfp4"}, {}, "'q_prj' matches no tensor"),
        ("target", {"q_proj": "mxfp4", "k_proj": "e4m3fn"}, {}, "k_proj.* with no scale"),
        ("target", "mxfp4", {"scales": "best"}, "scales must be one of"),
        ("target", "mxfp4", {"hessians": {}, "scales": "largest"}, "leave out scales"),
        ("target", "mxfp4", {"hessians": {"q": np.ones(256)}}, "none of the Hessians"),
        ("target", "mxfp4", {"hessians": {KEY: np.eye(64)}}, r"k_proj.*\(256, 256\)"),
        ("target", "float16", {"hessians": {KEY: np.eye(256)}}, "only a scheme"),
        ("target", {"k_proj": "mxfp4"}, {"hessians": {KEY: -np.eye(256)}}, "k_proj.*negative"),
        ("target", "mxfp4", {"keep": ["q_prj"]}, "'q_prj' matches no tensor"),
        ("target", "mxfp4", {"keep": "*"}, "no linear layer"),
        ("target", "mxfp4", {"shard_size": 0}, "positive"),
    ],
)
def test_refusals_change_nothing(tmp_path, source, where, to, options, message):
    (tmp_path / "file").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises((ValueError, FileExistsError), match=message):
        convert(source, tmp_path / where, to, **options)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("value", "to"),
    [
        (1e5, "float16"),
        (500, "e4m3fn"),
        (np.inf, "e4m3fn"),
        (8, "e2m1fn"),
        (np.nan, "e2m1fn"),
        *((v, s) for v in (np.nan, -np.inf) for s in ("fp8_tensor", "int4_group", "nvfp4")),
    ],
)
def test_a_value_that_cannot_be_held_is_an_error(tmp_path, target, tensors, value, to):
    tensors[QUERY][-1, -1] = value
    source = save(tmp_path / "source", tensors)
    with pytest.raises(ValueError, match=r"q_proj\.weight' holds"):
        convert(source, target, to)
    assert os.listdir(tmp_path) == ["source"]


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("error", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
def test_a_failure_leaves_nothing(tmp_path, source, target, monkeypatch, error, exists):
    def fail(_):
        raise error

    if exists:
        target.mkdir()
    before = contents(tmp_path)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        convert(source, target, "mxfp4")
    assert contents(tmp_path) == before


def test_too_small_a_disk_is_refused_at_once(source, target, monkeypatch):
    usage = shutil.disk_usage(source)._replace(free=1000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(OSError, match=r"needs 0\.1 MB"):
        convert(source, target, "mxfp4")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_nothing(tmp_path, source, target, python, number):
    code = f"""
        import os, signal, sys
        from narrowfloat._cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.fsync = lambda _: signal.raise_signal({number})
        try:
            print(main(["convert", *sys.argv[1:], "--to", "mxfp4"]))
        except SystemExit as exit:
            print(exit.code)
        """
    assert python(code, source, target) == str(128 + number)
    assert os.listdir(tmp_path) == ["source"]


def test_command(source, target, capsys):
    words = ["convert", str(source), str(target), "--to", "NVFP4", "--keep", "k_proj"]
    assert main(words) == 0
    printed = capsys.readouterr().out
    assert re.search(rf"kept on request +{KEY} +1\n", printed)
    assert re.search(rf"{QUERY} +8\.\d\d%\n", printed)
    assert re.search(r"2 tensors converted to nvfp4; [\d.]+ kB, from [\d.]+ kB\n$", printed)
    assert main(words) == 2
    assert "not empty" in capsys.readouterr().err


@pytest.mark.parametrize("to", ["float32", "fp8_tensor", "fp8_block", "nvfp4"])
def test_the_heap_holds_a_piece_and_not_a_tensor(tmp_path, target, to, peak_heap):
    weight = np.ones((16384, 2048), nf.bf16)
    source = save(tmp_path / "source", {QUERY: weight})

    def there_and_back():
        convert(source, target, to)
        convert(target, tmp_path / "back", "float16")

    assert _pieces.PIECE < peak_heap(there_and_back) < weight.nbytes / 4
    shutil.rmtree(tmp_path)  # pytest would keep the large files


SCHEMES = [
    *("fp8_tensor", "fp8_channel", "fp8_block", "int8_channel", "int4_group"),
    *("mxfp8_e4m3", "mxfp4", "nvfp4"),
    nf.Scheme(nf.int4, (4096, 4096)),
]


@pytest.mark.parametrize("shape", [(128, 65536), (1, 2**23), (2**16, 128)], ids=str)
@pytest.mark.parametrize("to", ["float32", "e2m1fn", *SCHEMES])
@pytest.mark.exhaustive
def test_the_heap_holds_a_piece_of_any_shape(tmp_path, target, to, shape, peak_heap, monkeypatch):
    monkeypatch.setattr(_pieces, "PIECE", 2**16)
    source = save(tmp_path / "source", {QUERY: np.ones(shape, nf.bf16)})

    def there_and_back():
        convert(source, target, to)
        convert(target, tmp_path / "back", "fp8_block")

    assert peak_heap(there_and_back) < 2_000_000
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("piece", [64, 1000])
@pytest.mark.parametrize("dtype", [nf.bf16, np.float64, nf.float6_e2m3fn])
@pytest.mark.parametrize(
    "block",
    [(None, None), (1, None), (1, 8), (1, 600), (4, 16), (3, 5), (9, 250), (7, 333)],
    ids=str,
)
@pytest.mark.parametrize("element", [nf.float8_e4m3fn, nf.int4])
def test_pieces_of_rows_and_of_blocks_give_what_the_whole_tensor_does(
    tmp_path, target, rng, monkeypatch, element, block, dtype, piece
):
    monkeypatch.setattr(_pieces, "PIECE", piece)
    shape = [
        n + -n % math.lcm(side or 1, unit)
        for n, side, unit in zip((11, 1200), block, (1, 8), strict=True)
    ]
    weight = rng.normal(size=shape).astype(dtype)
    scheme = nf.Scheme(element, block, nf.bf16)
    convert(save(tmp_path / "source", {QUERY: weight}), target, scheme, scales="largest")
    expected = nf.quantize(weight, scheme)
    np.testing.assert_array_equal(load(target)[QUERY].scales, expected.scales)
    np.testing.assert_array_equal(load(target)[QUERY].dequantize(), expected.dequantize())


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize(
    "scheme",
    [
        *("mxfp6_e2m3", "nvfp4", "fp8_tensor", "fp8_channel"),
        nf.Scheme(nf.uint4, (2, 3, 5), zero_point=True),
        nf.Scheme(nf.float6_e3m2fn, (1,)),
        nf.Scheme(nf.int2, (4, 1000)),
    ],
)
def test_a_block_array_is_read_from_any_element(tmp_path, target, rng, monkeypatch, scheme, axis):
    monkeypatch.setattr(_pieces, "PIECE", 136)
    weight = nf.quantize(rng.normal(size=(5, 37, 43)), scheme, axis=axis)
    convert(save(tmp_path / "source", {"w": weight}), target, "float32")
    np.testing.assert_array_equal(load(target)["w"], weight.dequantize())
