"""GGUF files that save and convert write, as the gguf package reads them."""

import os
import tracemalloc

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._files.gguf_types import QUANTIZED
from narrowfloat._files.new_folder import new_file

gguf = pytest.importorskip("gguf")
Type, FileType = gguf.GGMLQuantizationType, gguf.LlamaFileType

UP, DOWN, EXPERTS = (f"blk.0.ffn_{part}.weight" for part in ("up", "down", "gate_exps"))
NORM, ROUTER, KERNEL = (f"blk.0.{x}.weight" for x in ("ffn_norm", "ffn_gate_inp", "ssm_conv1d"))
EMBEDDING, ODD = "token_embd.weight", "blk.0.attn_v.weight"
SHAPES = {UP: (24, 256), NORM: (256,), EMBEDDING: (5, 256), DOWN: (4, 96), EXPERTS: (3, 2, 256)}
SHAPES |= {ROUTER: (3, 256), KERNEL: (4, 32), ODD: (3, 7), "blk.0.ffn_up_exps.bias": (3, 32)}
# Each with its type for rows of 96.
SCHEMES = {name: name for name in ("q4_0", "q4_1", "q5_0", "q5_1", "q8_0", "iq4_nl")}
SCHEMES |= {"q2_k": "q4_0", "q3_k": "q4_0", "q4_k": "q5_0", "q5_k": "q5_1", "q6_k": "q8_0"}
SCHEMES |= {"iq4_xs": "iq4_nl"}


def write(path, tensors, types=None, alignment=None, file_type=FileType.ALL_F32, **options):
    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_block_count(1)
    writer.add_file_type(file_type)
    writer.add_token_list([b"a", b"\xc3", b""])
    writer.add_key_value("small", [1, 2], gguf.GGUFValueType.ARRAY, gguf.GGUFValueType.INT8)
    if alignment:
        writer.add_custom_alignment(alignment)
    for name, values in tensors.items():
        writer.add_tensor(name, values, raw_dtype=(types or {}).get(name))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def read(path):
    reader = gguf.GGUFReader(path)
    return {tensor.name: tensor for tensor in reader.tensors}, reader.fields


def types_in(path):
    return {name: tensor.tensor_type.name.lower() for name, tensor in read(path)[0].items()}


def values_of(tensor):
    return gguf.dequantize(tensor.data, tensor.tensor_type)


@pytest.fixture
def weights(rng):
    return {name: rng.standard_normal(shape, np.float32) for name, shape in SHAPES.items()}


@pytest.fixture
def source(tmp_path, weights):
    return write(tmp_path / "source.gguf", weights)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target.gguf"


@pytest.mark.parametrize("alignment", [None, 8, 256])
def test_saving_what_was_loaded_gives_the_same_file(tmp_path, target, weights, alignment):
    source = write(tmp_path / "source.gguf", weights, alignment=alignment)
    backwards = dict(reversed(nf.checkpoint.load(source).items()))
    nf.checkpoint.save(backwards, target, like=source)
    assert target.read_bytes() == source.read_bytes()
    assert sorted(os.listdir(tmp_path)) == ["source.gguf", "target.gguf"]


def test_a_split_model_becomes_one_file(tmp_path, source, target, weights):
    write(tmp_path / "split.gguf", weights, split_max_tensors=5)
    nf.checkpoint.save(weights, target, like=tmp_path / "split-00002-of-00002.gguf")
    assert target.read_bytes() == source.read_bytes()


@pytest.mark.parametrize(("number", "scheme"), QUANTIZED.items())
def test_blocks_of_every_type_are_saved_bit_for_bit(source, target, weights, rng, number, scheme):
    shapes = {n: gguf.quant_shape_to_byte_shape(SHAPES[n], Type(number)) for n in (UP, EXPERTS)}
    data = {name: rng.integers(0, 256, shape, np.uint8) for name, shape in shapes.items()}
    data[UP] = data[UP][::-1]
    blocks = {name: nf.BlockArray(each, None, scheme) for name, each in data.items()}
    nf.checkpoint.save(weights | blocks, target, like=source)
    tensors, fields = read(target)
    assert list(tensors) == list(SHAPES)
    for name, tensor in tensors.items():
        assert tensor.tensor_type == (number if name in data else Type.F32)
        np.testing.assert_array_equal(tensor.data, (weights | data)[name], strict=True)
    label = FileType(fields["general.file_type"].contents()).name
    assert label.startswith(f"MOSTLY_{Type(number).name}")
    assert fields["general.quantization_version"].contents() == gguf.GGML_QUANT_VERSION


@pytest.mark.parametrize("scheme", SCHEMES)
def test_convert_to_each_scheme(source, target, weights, scheme):
    done = nf.checkpoint.convert(source, target, scheme)
    expected = {UP: scheme, EXPERTS: scheme, DOWN: SCHEMES[scheme]}
    expected[EMBEDDING] = "q8_0" if scheme == "q8_0" else "q6_k"
    assert types_in(target) == dict.fromkeys(SHAPES, "f32") | expected
    assert done.errors.keys() == expected.keys()
    tensors, _ = read(target)
    for name, weight in weights.items():
        error = np.linalg.norm(values_of(tensors[name]) - weight) / np.linalg.norm(weight)
        assert error == pytest.approx(done.errors.get(name, 0), rel=1e-3)
        assert error < 2 / 2 ** int(expected.get(name, "q8").lstrip("iq")[0])
    assert done.target_bytes == sum(tensor.n_bytes for tensor in tensors.values())
    assert done.left[ROUTER] == "router"
    assert done.left[KERNEL] == "llama.cpp needs it in float32"
    assert "rows of 7" in done.left[ODD]
    assert (DOWN in done.left) == (SCHEMES[scheme] != scheme)


@pytest.mark.parametrize(("to", "stored"), [("bfloat16", "bf16"), ("float16", "f16")])
def test_convert_to_16_bits_and_back(tmp_path, source, target, weights, to, stored):
    nf.checkpoint.convert(source, target, to)
    converted = dict.fromkeys([UP, DOWN, EXPERTS, EMBEDDING, ODD], stored)
    assert types_in(target) == dict.fromkeys(SHAPES, "f32") | converted
    assert read(target)[1]["general.file_type"].contents() == FileType[f"MOSTLY_{stored.upper()}"]
    nf.checkpoint.convert(target, tmp_path / "back.gguf", "float32")
    tensors, fields = read(tmp_path / "back.gguf")
    assert fields["general.file_type"].contents() == FileType.ALL_F32
    kind = Type[stored.upper()]
    rounded = gguf.dequantize(gguf.quantize(weights[UP], kind), kind)
    np.testing.assert_array_equal(tensors[UP].data, rounded, strict=True)


def test_patterns_choose_each_type(source, target):
    to = {"token_embd": "q4_0", "ffn_down": "float16", "ffn_*": "q4_k"}
    nf.checkpoint.convert(source, target, to, keep="*_exps")
    expected = {EMBEDDING: "q4_0", DOWN: "f16", UP: "q4_k"}
    assert types_in(target) == dict.fromkeys(SHAPES, "f32") | expected


def test_blocks_that_have_the_type_already_are_copied(tmp_path, source, target):
    nf.checkpoint.convert(source, first := tmp_path / "first.gguf", "q4_0", only="ffn_up")
    assert nf.checkpoint.convert(first, target, "q4_0").left[UP] == "already q4_0"
    np.testing.assert_array_equal(read(target)[0][UP].data, read(first)[0][UP].data)


def test_a_mixture_keeps_its_label_until_a_type_changes(tmp_path, target, weights):
    blocks = {UP: nf.quantize(weights[UP], "q4_k").data, DOWN: weights[DOWN]}
    mixture = FileType.MOSTLY_Q4_K_M
    source = write(tmp_path / "source.gguf", blocks, {UP: Type.Q4_K}, file_type=mixture)
    nf.checkpoint.save({DOWN: 2 * weights[DOWN]}, target, like=source)
    assert read(target)[1]["general.file_type"].contents() == mixture
    nf.checkpoint.convert(source, pure := tmp_path / "pure.gguf", "q4_k")
    assert read(pure)[1]["general.file_type"].contents() == FileType.MOSTLY_Q4_K_S


@pytest.mark.parametrize("key", [UP, "model.layers.0.mlp.up_proj.weight", "importance"])
def test_hessians_reach_their_weight(tmp_path, source, target, weights, rng, key):
    inputs = rng.standard_normal((300, 256), np.float32) * rng.lognormal(size=256).astype("f4")
    hessian = inputs.T @ inputs
    hessians = {key: hessian}
    if key == "importance":
        hessian = hessian.diagonal().copy()
        sums = {f"{UP}.in_sum2": hessian[None], f"{UP}.counts": np.float32([[300]])}
        sums[f"{EXPERTS}.in_sum2"] = np.stack([hessian, 0 * hessian, 0 * hessian])
        hessians = write(tmp_path / "imatrix.gguf", sums)
    with pytest.warns(UserWarning, match="no Hessian for"):
        nf.checkpoint.convert(source, target, "q4_0", hessians=hessians)
    tensors, _ = read(target)
    for name in (UP, EXPERTS) if key == "importance" else (UP,):
        expected = nf.quantize(weights[name], "q4_0", scales="search", hessian=hessian)
        np.testing.assert_array_equal(tensors[name].data, expected.data)


def test_the_factor_beside_an_nvfp4_weight(tmp_path, target, rng):
    blocks = rng.integers(0, 120, (4, 36), np.uint8)
    scale, input_scale = "blk.0.ffn_up.scale", "blk.0.ffn_up.input_scale"
    stored = {scale: np.float32([0.5]), UP: blocks, input_scale: np.float32([3])}
    source = write(tmp_path / "source.gguf", stored, {UP: Type.NVFP4})
    tensors = nf.checkpoint.load(source)
    doubled = nf.BlockArray(blocks, None, "gguf_nvfp4", tensor_scale=2)
    nf.checkpoint.save(tensors | {UP: doubled}, target, like=source)
    saved = {name: tensor.data.tolist() for name, tensor in read(target)[0].items()}
    assert saved == {scale: [2], UP: blocks.tolist(), input_scale: [3]}

    done = nf.checkpoint.convert(source, plain := tmp_path / "plain.gguf", "float32")
    (only,) = read(plain)[0].values()
    np.testing.assert_array_equal(only.data, gguf.dequantize(blocks, Type.NVFP4) / 2)
    assert "dropped" in done.left[input_scale]


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        (NORM, lambda w: w.astype(nf.bf16), "needs .* in float32; got bfloat16"),
        (KERNEL, lambda w: nf.quantize(w, "q4_0"), "needs .* in float32; got q4_0"),
        (UP, lambda w: nf.quantize(w, "nvfp4"), "cannot run .* in nvfp4"),
        (UP, lambda w: w.astype(np.float64), "cannot run .* in float64"),
        (UP, lambda w: w.astype(nf.float8_e4m3fn), "cannot run .* in float8_e4m3fn"),
        (UP, lambda w: nf.quantize(w, "q4_0", axis=0), "along the last axis"),
        (ODD, lambda w: nf.quantize(w, "q4_0"), "rows of 7.* whole blocks of 32"),
        (UP, lambda w: w.T, "shape"),
        (
            UP,
            lambda w: nf.BlockArray(np.zeros((24, 144), "u1"), None, "gguf_nvfp4", tensor_scale=2),
            "no 'blk.0.ffn_up.scale'",
        ),
    ],
)
def test_what_llama_cpp_cannot_run_is_refused(source, target, weights, name, change, cause):
    with pytest.raises(ValueError, match=cause):
        nf.checkpoint.save(weights | {name: change(weights[name])}, target, like=source)
    assert os.listdir(target.parent) == [source.name]


@pytest.mark.parametrize("to", ["nvfp4", "float8_e4m3fn", "iq2_xs"])
def test_a_form_that_cannot_be_written(source, target, to):
    with pytest.raises(ValueError, match=f"can be converted to .*q4_k.*got '?{to}"):
        nf.checkpoint.convert(source, target, to)


def test_gguf_is_not_made_from_safetensors(tmp_path, target, weights):
    nf.safetensors.save_file(weights, tmp_path / "model.safetensors")
    with pytest.raises(ValueError, match="convert_hf_to_gguf"):
        nf.checkpoint.convert(tmp_path / "model.safetensors", target, "q4_0")


def test_a_failure_halfway_leaves_nothing(tmp_path, target, weights):
    weights[DOWN][-1, -1] = 1e6
    source = write(tmp_path / "source.gguf", weights)
    with pytest.raises(ValueError, match="cannot hold"):
        nf.checkpoint.convert(source, target, "float16")
    assert os.listdir(tmp_path) == [source.name]


def test_the_source_is_not_replaced(source):
    before = source.read_bytes()
    with pytest.raises(FileExistsError, match="name a new file"):
        nf.checkpoint.convert(source, source, "q8_0")
    assert source.read_bytes() == before


def test_a_file_that_appears_meanwhile_is_not_replaced(target):
    with pytest.raises(FileExistsError), new_file(target, 4) as draft:
        draft.write_text("ours")
        target.write_text("theirs")
    assert [path.read_text() for path in target.parent.iterdir()] == ["theirs"]


def test_a_disk_without_hard_links(tmp_path, source, weights, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    nf.checkpoint.save(weights, target := tmp_path / "new" / "model.gguf", like=source)
    assert target.read_bytes() == source.read_bytes()


def test_memory_does_not_grow_with_a_tensor(tmp_path, target):
    source = write(tmp_path / "source.gguf", {UP: np.ones((8192, 2048), np.float16)})
    tracemalloc.start()
    try:
        nf.checkpoint.convert(source, target, "float32")
        assert tracemalloc.get_traced_memory()[1] < 16e6  # the result has 67 MB
    finally:
        tracemalloc.stop()
    source.unlink()  # pytest keeps its folders
    target.unlink()
