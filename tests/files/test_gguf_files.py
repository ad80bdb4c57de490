"""The GGUF container, on files that are put together here byte by byte."""

import json
import random
import struct
import sys
import tracemalloc

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main
from narrowfloat._files.gguf_reader import open_gguf

F32, Q8_0, Q8_K, BF16, NVFP4 = 0, 8, 15, 30, 40
U16, U32, I32, STRING, ARRAY = 2, 4, 5, 8, 9
HUGE = 2**62


def string(text):
    data = text if isinstance(text, bytes) else text.encode()
    return struct.pack("<Q", len(data)) + data


def array(item_type, count, data=b""):
    return struct.pack("<IQ", item_type, count) + data


def field(key, value_type, data):
    return string(key) + struct.pack("<I", value_type) + data


def integer(key, value, value_type=U32):
    return field(key, value_type, value.to_bytes(2 if value_type == U16 else 4, "little"))


def tensor(name, tensor_type=F32, shape=(8,), data=bytes(32), offset=None):
    return name, tensor_type, shape, bytes(data), offset


def gguf(fields=(), tensors=(), version=3, alignment=32):
    header = b"GGUF" + struct.pack("<IQQ", version, len(tensors), len(fields)) + b"".join(fields)
    body = b""
    for name, tensor_type, shape, data, offset in tensors:
        body += bytes(-len(body) % alignment)
        header += string(name) + struct.pack(f"<I{len(shape)}Q", len(shape), *shape[::-1])
        header += struct.pack("<IQ", tensor_type, len(body) if offset is None else offset)
        body += data
    return header + bytes(-len(header) % alignment) + body


def q8_0(name, codes):
    """Every scale is 0.5."""
    blocks = [b"\x00\x38" + bytes(block) for block in codes.astype(np.int8).reshape(-1, 32)]
    return tensor(name, Q8_0, codes.shape, b"".join(blocks))


CODES = np.arange(-64, 64).reshape(2, 64)
NESTED = array(ARRAY, 2, array(U16, 1, b"\7\0") + array(STRING, 0))
FIELDS = [
    field("name", STRING, string("caf\xe9")),
    field("tokens", ARRAY, array(STRING, 3, string("a") + string("") + string(b"\xc3\0"))),
    field("nested", ARRAY, NESTED),
    integer("general.alignment", 64),
]
TENSORS = [
    q8_0("up.weight", CODES),
    tensor("norm.weight", F32, (3,), np.float32([1, 2, 3]).tobytes()),
    tensor("empty", Q8_0, (0, 32), b""),
    tensor("fc.weight", NVFP4, (1, 64), range(36)),
    tensor("fc.scale", F32, (1,), np.float32(2).tobytes()),
    tensor("half", BF16, (2, 1), b"\x80\x3f\x00\x40"),
]
MODEL = gguf(FIELDS, TENSORS, alignment=64)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.gguf"


@pytest.mark.parametrize("version", [2, 3])
def test_tensors_and_metadata_without_the_gguf_package(path, version, monkeypatch):
    monkeypatch.setitem(sys.modules, "gguf", None)
    path.write_bytes(gguf(FIELDS, TENSORS, version, 64))
    tensors = nf.checkpoint.load(path)
    assert list(tensors) == ["up.weight", "norm.weight", "empty", "fc.weight", "half"]
    assert tensors["up.weight"].scheme == "q8_0"
    np.testing.assert_array_equal(tensors["up.weight"].dequantize(), CODES / 2)
    assert tensors["empty"].dequantize().shape == (0, 32)
    assert (tensors["half"].dtype, tensors["half"].tolist()) == (nf.bf16, [[1], [2]])
    assert nf.checkpoint.load_metadata(path) == {
        "name": "caf\xe9",
        "tokens": ["a", "", "\udcc3\0"],
        "nested": [[7], []],
        "general.alignment": 64,
    }


def test_the_stored_metadata_is_kept_exactly(path):
    path.write_bytes(MODEL)
    opened = open_gguf(path)
    assert [field(k, f.value_type, bytes(f.data)) for k, f in opened.fields.items()] == FIELDS
    assert opened.alignment == 64


def test_changing_an_array_leaves_the_file(path):
    path.write_bytes(MODEL)
    nf.checkpoint.load(path)["norm.weight"][:] = 0
    assert path.read_bytes() == MODEL


def test_memory_does_not_grow_with_the_tensors(path):
    path.write_bytes(gguf([], [tensor("w", Q8_0, (1024, 4096), bytes(1024 * 128 * 34))]))
    load = nf.checkpoint.load
    tracemalloc.start()
    try:
        assert load(path)["w"].shape == (1024, 4096)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 10
    finally:
        tracemalloc.stop()


def test_how_a_model_is_found(tmp_path, path):
    for name in ("model.gguf", "._model.gguf", "sha256-0a"):
        (tmp_path / name).write_bytes(MODEL)
    (tmp_path / "config.json").write_text('{"quantization_config": {"quant_method": "other"}}')
    for source in (tmp_path, tmp_path / "sha256-0a"):
        assert "half" in nf.checkpoint.load(source)
    (tmp_path / "other.GGUF").write_bytes(MODEL)
    with pytest.raises(ValueError, match=r"several models; name one of model\.gguf, other\.GGUF"):
        nf.checkpoint.load(tmp_path)
    (tmp_path / "config.json").unlink()
    nf.safetensors.save_file({"w": np.ones(1)}, tmp_path / "model.safetensors", {"step": "7"})
    assert list(nf.checkpoint.load(tmp_path)) == ["w"]
    assert nf.checkpoint.load_metadata(tmp_path) == {"step": "7"}


def with_scale(shape, values):
    scale = tensor("w.scale", F32, shape, np.float32(values).tobytes())
    return gguf([], [tensor("w.weight", NVFP4, (1, 64), bytes(36)), scale])


REFUSED = {
    "4 bytes for its signature": b"",
    "starts with b'GGML'": b"GGML" + bytes(20),
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1",
    "its version is 1;": gguf(version=1),
    "big-endian": b"GGUF" + struct.pack(">IQQ", 3, 0, 0),
    "904 tensors and 0 metadata keys": b"GGUF" + struct.pack("<IQQ", 3, HUGE, 0),
    "0 tensors and 4,6.* metadata keys": b"GGUF" + struct.pack("<IQQ", 3, 0, HUGE),
    "key number 1 needs .* for its name": gguf([struct.pack("<QQ", HUGE, 0)]),
    "key number 1 is not UTF-8": gguf([integer(b"\xff", 1)]),
    "'text' needs .* for a string": gguf([field("text", STRING, struct.pack("<Q", 2**64 - 1))]),
    **{
        f"'list{kind}' needs .* values": gguf([field(f"list{kind}", ARRAY, array(kind, HUGE))])
        for kind in (U32, STRING, ARRAY)
    },
    "unknown value type 13": gguf([field("k", 13, b"")]),
    "unknown value type 99": gguf([field("k", ARRAY, array(99, 0))]),
    "nested more than 16 deep": gguf([field("k", ARRAY, array(ARRAY, 1) * 5000)]),
    "key 'k' is listed twice": gguf([integer("k", 1)] * 2),
    "power of two; got 0": gguf([integer("general.alignment", 0)]),
    "power of two; got 24": gguf([integer("general.alignment", 24)]),
    "must be a uint32": gguf([field("general.alignment", STRING, string("32"))]),
    "tensor 'w' is listed twice": gguf([], [tensor("w")] * 2),
    "17 axes": gguf([], [tensor("w", shape=(1,) * 17)]),
    "impossible shape": gguf([], [tensor("w", shape=(HUGE, 0, HUGE))]),
    "rows of whole blocks of 32": gguf([], [tensor("w", Q8_0, (2, 16), bytes(34))]),
    r"shape \(\), but q8_0": gguf([], [tensor("w", Q8_0, ())]),
    "not a multiple of the alignment": gguf([], [tensor("w", offset=4)]),
    "'w' ends at byte .* truncated": gguf([], [tensor("w", offset=HUGE)]),
    "'a' and 'b' overlap": gguf([], [tensor("a", shape=(9,)), tensor("b")]),
    "ggml type Q8_K": gguf([], [tensor("w", Q8_K)]),
    "ggml type 1000": gguf([], [tensor("w", 1000)]),
    r"'w.scale' must be F32 of shape \(1,\)": with_scale((2,), [1, 1]),
    "'w.scale' must be positive and finite; got nan": with_scale((1,), np.nan),
    "needs an integer for split.count": gguf([field("split.count", STRING, string("2"))]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(path, cause):
    path.write_bytes(REFUSED[cause])
    with pytest.raises(ValueError, match=rf"model\.gguf.*{cause}"):
        nf.checkpoint.load(path)


def test_metadata_needs_no_known_tensor_types(path):
    path.write_bytes(gguf([integer("k", 1)], [tensor("w", 1000)]))
    assert nf.checkpoint.load_metadata(path) == {"k": 1}


def test_every_truncation_is_refused(tmp_path):
    for size in range(len(MODEL)):
        path = tmp_path / f"{size}.gguf"  # Windows cannot overwrite a file that is still mapped
        path.write_bytes(MODEL[:size])
        with pytest.raises(ValueError, match="truncated"):
            nf.checkpoint.load_metadata(path)


def damaged(seed):
    choose, data = random.Random(seed), bytearray(MODEL)
    for _ in range(choose.randint(1, 3)):
        number = choose.choice([choose.randrange(45), 2 ** choose.randrange(64), 2**64 - 1])
        patch = choose.choice([number.to_bytes(8, "little"), choose.randbytes(8)])
        size, start = choose.choice([1, 1, 1, 4, 8]), choose.randrange(len(data))
        # Mostly in place; otherwise what follows is moved.
        data[start : start + choose.choice([size] * 8 + [0, 2 * size])] = patch[:size]
    return data


def opens(path):
    """Whether it is read to the last value. Otherwise the error must name it."""
    try:
        json.dumps(nf.checkpoint.load_metadata(path))
        tensors = nf.checkpoint.load(path)
    except ValueError as error:
        if path.name not in str(error):
            raise
        return False
    with np.errstate(all="ignore"):
        for each in tensors.values():
            assert each.astype(np.float32).shape == each.shape
    return True


def test_a_damaged_file_opens_or_is_refused(tmp_path):
    outcomes = []
    for seed in range(1000):
        (path := tmp_path / f"{seed}.gguf").write_bytes(damaged(seed))
        outcomes.append(opens(path))
    assert 0.1 < np.mean(outcomes) < 0.9


def write_part(folder, number, *, index=None, count=3, total=2, names=None):
    """The first part has only metadata."""
    fields = [
        integer("split.no", number - 1 if index is None else index, U16),
        integer("split.count", count, U16),
        integer("split.tensors.count", total, I32),
    ]
    names = [[], ["b"], ["a"], []][number - 1] if names is None else names
    path = folder / f"m-{number:05}-of-00003.gguf"
    path.write_bytes(gguf(fields + FIELDS[:1] * (number == 1), [tensor(n) for n in names]))
    return path


@pytest.fixture
def parts(tmp_path):
    (tmp_path / "split").mkdir()
    return [write_part(tmp_path / "split", number) for number in (1, 2, 3)]


def test_a_split_model_by_any_part_or_its_folder(parts, tmp_path):
    for source in (*parts, parts[0].parent):
        assert list(nf.checkpoint.load(source)) == ["b", "a"]
        assert nf.checkpoint.load_metadata(source)["name"] == "caf\xe9"
    (parts[0].parent / "LICENSE").write_text("free")
    done = nf.checkpoint.convert(parts[0].parent, tmp_path / "copy", "float16")
    assert (done.source_bytes, done.target_bytes, list(done.left)) == (64, 32, [parts[0].name])
    assert {each.name for each in (tmp_path / "copy").iterdir()} == {"LICENSE", "model.safetensors"}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"index": 1}, "split.no is 1, not 2"),
        ({"count": 4}, "split.count is 4, not 3"),
        ({"total": 5}, "split.tensors.count is 5, not 2"),
        ({"names": ["b"]}, "holds 'b', as an earlier part does"),
        ({"names": []}, "should hold 2 tensors; got 1"),
    ],
)
def test_a_mismatched_part(parts, change, cause):
    write_part(parts[0].parent, 3, **change)
    with pytest.raises(ValueError, match=cause):
        nf.checkpoint.load(parts[0])


def test_an_extra_renamed_or_missing_part(parts):
    with pytest.raises(ValueError, match="part number outside 1 to 3"):
        nf.checkpoint.load(write_part(parts[0].parent, 4))
    with pytest.raises(ValueError, match=r"must end in -00002-of-00003\.gguf"):
        nf.checkpoint.load(parts[1].rename(parts[1].with_name("renamed.gguf")))
    with pytest.raises(FileNotFoundError, match="is missing; it is part 2 of 3"):
        nf.checkpoint.load(parts[2])


def test_inspect(path, capsys):
    path.write_bytes(MODEL)
    assert main(["inspect", str(path), "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["tensors"][0]
    expected = {"name": "up.weight", "dtype": "q8_0", "shape": [2, 64], "min": -32, "max": 31.5}
    assert first.items() >= expected.items()


@pytest.mark.parametrize(
    ("to", "error"), [("bfloat16", 0), ("int8_channel", 0.01), ("float8_e4m3fn", 0.04)]
)
def test_convert(tmp_path, path, to, error):
    spared = ["token_embd.weight", "output.weight", "blk.0.ffn_gate_inp.weight"]
    names = [*spared, "blk.0.ffn_gate.weight"]
    path.write_bytes(gguf([], [*(q8_0(n, CODES) for n in names), tensor("blk.0.a.input_scale")]))
    (tmp_path / "config.json").write_text('{"model_type": "llama"}')
    done = nf.checkpoint.convert(path, tmp_path / "copy", to)
    assert set(done.errors) == set(names if to == "bfloat16" else names[-1:])
    config = tmp_path / "copy" / "config.json"
    assert not config.exists() or "llama" not in config.read_text()
    copy = nf.checkpoint.load(tmp_path / "copy")
    assert set(copy) == set(names)
    for each in copy.values():
        difference = each.astype(np.float32) - CODES / 2
        assert np.linalg.norm(difference) <= error * np.linalg.norm(CODES / 2)
