"""nf.checkpoint.convert loses no trained tensor, no file, and no weight's values."""

import json
import os

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat.checkpoint import convert, load
from narrowfloat.checkpoint._companions import copy_companions

WEIGHT = {"fc.weight": np.ones((8, 64), nf.bf16)}
FP8 = {"attn.fc.weight": np.ones((8, 64), nf.float8_e4m3fn), "attn.fc.weight_scale": np.float32(2)}


def save(folder, tensors=WEIGHT, files=(), **config):
    folder.mkdir()
    nf.safetensors.save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"hidden_size": 64, **config}))
    for name in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def target(tmp_path):
    (tmp_path / "target").mkdir()
    return tmp_path / "target"


@pytest.mark.parametrize(
    ("name", "shape", "settings", "is_dropped"),
    [
        ("altup.correct_output_scale", (64,), {}, False),
        ("altup.router_input_scale", (), {}, False),
        ("attn.output_scale", (), {}, False),
        ("attn.fc.output_scale", (8,), {}, False),
        ("attn.k_scale", (), {"kv_cache_scheme": None}, False),
        ("attn.k_scale", (64,), {"kv_cache_scheme": "static"}, False),
        ("attn.k_scale", (), {"kv_cache_scheme": "static"}, True),
        ("attn.v_scale", (4, 1, 1), {"kv_cache_scheme": "static"}, True),
        ("attn.q_scale", (1,), {"config_groups": {"attention": {"weights": None}}}, True),
        ("attn.fc.k_scale", (), {}, True),
        ("attn.fc.input_scale", (1,), {}, True),
        ("attn.fc.input_global_scale", (1,), {}, True),
        ("experts.up_proj_activation_scale", (2,), {}, True),
    ],
)
def test_only_scales_that_serve_the_quantisation_are_dropped(
    source, target, name, shape, settings, is_dropped
):
    others = {"experts.up_proj": np.ones((2, 8, 64), nf.bf16), name: np.ones(shape, np.float32)}
    save(source, FP8 | others, quantization_config={"quant_method": "fp8", **settings})
    convert(source, target, "float32")
    assert (name not in load(target)) == is_dropped


COPIED = {
    *("README.md", ".gitattributes", "modules.json", "1_Pooling/config.json", "a/b/c.txt"),
    *("2_Dense/model.safetensors", "3_Dense/pytorch_model.bin", "sparse_linear.pt"),
    *("adapter_model.safetensors", "modeling.py", "spiece.model", "speaker_encoder.onnx"),
}
OTHER_WEIGHTS = {
    *("pytorch_model-00001-of-00002.bin", "pytorch_model.bin.index.json", "tf_model.h5"),
    *("flax_model.msgpack", "rust_model.ot", "model.fp16.safetensors", "tiny-Q4_0.gguf"),
    *("model-00001-of-00002.safetensors", "consolidated.safetensors", "decoder_model.onnx"),
    *("onnx/model_O2.onnx", "openvino/openvino_model.xml", "original/consolidated.00.pth"),
}


def test_every_file_but_the_weights_is_copied(source, target):
    convert(save(source, files=COPIED | OTHER_WEIGHTS), target, "bfloat16")
    assert files_in(target) == {*COPIED, "config.json", "model.safetensors"}
    assert all((target / name).read_text() == name for name in COPIED)


def test_each_file_that_is_not_copied_has_a_reason(source, target):
    others = {"hf_quant_config.json", ".git/lfs/a", ".cache/huggingface/a", "optimizer.pt"}
    reasons = copy_companions(save(source, files=OTHER_WEIGHTS | others), target)
    assert os.listdir(target) == []
    assert all("weights" in reasons.pop(name) for name in OTHER_WEIGHTS)
    assert reasons.keys() == {"hf_quant_config.json", ".git", ".cache", "optimizer.pt"}


def test_shards_and_their_index_are_neither_copied_nor_reported(tmp_path, source, target):
    save(source, WEIGHT | {"fc.bias": np.ones(8)})
    convert(source, tmp_path / "shards", "float32", shard_size=1)
    assert copy_companions(tmp_path / "shards", target) == {}
    assert os.listdir(target) == []


@pytest.mark.usefixtures("symlinks")
def test_links_are_followed_unless_they_loop_or_are_broken(tmp_path, source, target):
    save(source)
    (tmp_path / "pooling").mkdir()
    (tmp_path / "blob").write_text("{}")
    (tmp_path / "pooling/config.json").symlink_to(tmp_path / "blob")
    (source / "1_Pooling").symlink_to(tmp_path / "pooling")
    bad = {"1_Pooling/back": source, "up": tmp_path, "out": target, "me": "me", "gone": "nothing"}
    for name, destination in bad.items():
        (source / name).symlink_to(destination)
    assert copy_companions(source, target).keys() == bad.keys()
    assert files_in(target) == {"1_Pooling/config.json"}
    assert not any(path.is_symlink() for path in target.rglob("*"))


def test_one_file_brings_only_what_belongs_to_a_model(source, target):
    usual = {"tokenizer.json", "modules.json", "1_Pooling/config.json"}
    file = save(source, files={*usual, "taxes.pdf", "photos/a.jpg"}) / "model.safetensors"
    assert copy_companions(file, target).keys() == {"taxes.pdf", "photos"}
    convert(file, source / "converted", "float32")
    assert files_in(source / "converted") == {*usual, "config.json", "model.safetensors"}


@pytest.mark.parametrize(
    ("to", "size", "advice"),
    [
        ("float4_e2m1fn", 0.02, "nvfp4"),
        ("float6_e2m3fn", 0.02, "fp8_channel"),
        ("float8_e4m3fn", 1e-3, "fp8_channel"),
        ("float8_e4m3fn", 1e-30, "fp8_channel"),
        ("float16", 1e-8, "bfloat16"),
    ],
)
def test_a_plain_format_that_ruins_a_tensor_is_refused(tmp_path, source, rng, to, size, advice):
    save(source, {"fc.weight": rng.normal(0, size, (8, 64)).astype(np.float32)}, ["vocab.txt"])
    with pytest.raises(ValueError, match=rf"{to} would ruin 'fc\.weight'.*\d%.*{advice}"):
        convert(source, tmp_path / "target", to)
    assert os.listdir(tmp_path) == ["source"]


def test_zeros_are_not_ruined(source, target):
    save(source, {"fc.weight": np.zeros((8, 64), np.float32)})
    assert convert(source, target, "float4_e2m1fn").errors == {"fc.weight": 0}


def test_a_kept_tensor_takes_the_models_dtype_whatever_it_loses(source, target):
    tensors = WEIGHT | FP8 | {"attn.fc.weight_scale": np.float32(1e-9)}
    save(source, tensors, dtype="float16", quantization_config={"quant_method": "fp8"})
    convert(source, target, "float32", keep="attn")
    assert load(target)["attn.fc.weight"].dtype == np.float16
