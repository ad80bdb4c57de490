"""Files that the gguf package writes, up to a whole model that continues a text."""

import importlib
from pathlib import Path

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._files.gguf_types import QUANTIZED

gguf = pytest.importorskip("gguf")
Type = gguf.GGMLQuantizationType


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def random_blocks(kind, shape, rng):
    return rng.integers(0, 256, gguf.quant_shape_to_byte_shape(shape, kind), np.uint8)


@pytest.mark.parametrize("options", [{}, {"split_max_tensors": 7, "small_first_shard": True}])
def test_every_tensor_type(tmp_path, rng, options):
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama", **options)
    quantized = {Type(n): random_blocks(Type(n), (2, 3, 512), rng) for n in QUANTIZED}
    for kind, blocks in quantized.items():
        writer.add_tensor(kind.name, blocks, raw_dtype=kind)
    codes = ["f2", "f4", "f8", "i1", "i2", "i4", "i8"]
    plain = {code: rng.normal(0, 30, (3, 5)).astype(code) for code in codes}
    for name, values in plain.items():
        writer.add_tensor(name, values)
    finish(writer)

    tensors = nf.checkpoint.load(tmp_path)
    assert list(tensors) == [*(kind.name for kind in quantized), *plain]
    for kind, blocks in quantized.items():
        assert tensors[kind.name].scheme.removeprefix("gguf_") == kind.name.lower()
        assert tensors[kind.name].shape == (2, 3, 512)
        np.testing.assert_array_equal(tensors[kind.name].data, blocks)
    nf.safetensors.save_file(plain, tmp_path / "plain.safetensors")
    for name, values in nf.checkpoint.load(tmp_path / "plain.safetensors").items():
        np.testing.assert_array_equal(tensors[name], values, strict=True)


def test_every_metadata_type(tmp_path):
    values = {"FLOAT32": 0.5, "FLOAT64": 0.1, "BOOL": True, "STRING": "\u0120the"}
    for bits in (8, 16, 32, 64):
        values |= {f"UINT{bits}": 2**bits - 1, f"INT{bits}": -(2 ** (bits - 1))}
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    expected = {"general.architecture": "llama"}
    for name, value in values.items():
        kind = gguf.GGUFValueType[name]
        writer.add_key_value(name, value, kind)
        writer.add_key_value(f"{name}s", [value] * 2, gguf.GGUFValueType.ARRAY, kind)
        expected |= {name: value, f"{name}s": [value] * 2}
    finish(writer)
    assert repr(nf.checkpoint.load_metadata(tmp_path)) == repr(expected)


@pytest.mark.parametrize(
    ("shape", "factors"), [((8, 256), [0.3]), ((2, 8, 256), [0.3]), ((2, 8, 256), [0.3, 7])]
)
def test_nvfp4_takes_the_scale_beside_it(tmp_path, rng, shape, factors):
    blocks = random_blocks(Type.NVFP4, shape, rng)
    scales = blocks.reshape(-1, 36)[:, :4]
    scales[:] = np.arange(scales.size).reshape(-1, 4) % 128
    writer = gguf.GGUFWriter(tmp_path / "model.gguf", "llama")
    writer.add_tensor("up.scale", np.float32(factors))
    writer.add_tensor("up.weight", blocks, raw_dtype=Type.NVFP4)
    finish(writer)
    tensors = nf.checkpoint.load(tmp_path)
    assert list(tensors) == ["up.weight"]
    expected = gguf.dequantize(blocks, Type.NVFP4) * np.float32(factors).reshape(-1, 1, 1)
    np.testing.assert_allclose(tensors["up.weight"].dequantize(), expected.reshape(shape), 2e-7)


def test_smollm2_gives_the_same_logits_from_gguf(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    pytest.importorskip("huggingface_hub")
    pytest.importorskip("tokenizers")
    example = importlib.import_module("generate_text")
    folder, config = example.smollm2.folder(), example.smollm2.config()
    weights = nf.checkpoint.load(folder)
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    writer = gguf.GGUFWriter(path := tmp_path / "model.gguf", "llama")
    for name, weight in weights.items():
        stored_name, stored = names.get_name(name, (".weight",)), weight.astype(np.float32)
        if weight.ndim == 1:
            writer.add_tensor(stored_name, stored)
            continue
        if name.endswith(("q_proj.weight", "k_proj.weight")):  # a head's two halves take turns
            stored = stored.reshape(-1, 2, 32, 576).swapaxes(1, 2).reshape(weight.shape)
        writer.add_tensor(stored_name, gguf.quantize(stored, Type.Q8_0), raw_dtype=Type.Q8_0)
    finish(writer)

    tokenizer = example.Tokenizer.from_file(str(folder / "tokenizer.json"))
    prompt = tokenizer.encode("The capital of France is").ids
    models = [example.Model(each, config) for each in (nf.checkpoint.load(path), weights)]
    ours, original = (model.logits(prompt, model.new_cache(len(prompt))) for model in models)
    assert np.linalg.norm(ours - original) < 0.1 * np.linalg.norm(original.astype(np.float32))
    assert tokenizer.decode([int(ours.argmax())]) == " Paris"
    path.unlink()  # pytest keeps its folders
