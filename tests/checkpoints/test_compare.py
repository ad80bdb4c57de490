"""nf.checkpoint.compare and `narrowfloat compare`."""

import json
import tracemalloc

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._cli import main

NAN, INF = np.nan, np.inf


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("a", "b", "relative", "largest"),
    [
        ([3.0, 4, NAN, INF], [3.0, 5, NAN, INF], 0.2, 1),
        ([1.0, 2], [1.0, NAN], INF, INF),
        ([INF], [-INF], INF, INF),
        ([NAN], [NAN], 0, 0),
        ([0.0], [-0.0], 0, 0),
        ([0.0], [2.0], INF, 2),
        (np.empty((0, 3)), np.empty((0, 3)), 0, 0),
        (2.0, 3, 0.5, 1),
        ([2**62], [2**62 + 1], 2.0**-62, 1),
        (np.uint8([1]), np.uint8([255]), 254, 254),
        ([True, False], [True, True], 1, 1),
        ([3 + 4j], [3 + 5j], 0.2, 1),
        (np.float32([3e38]), np.float32([-3e38]), 2, 6e38),
        (np.float32([1e-30]), np.float32([2e-30]), 1, 1e-30),
        ([1e200], [2e200], 1, 1e200),
        (np.array([2], ">f4"), np.array([3], nf.bf16), 0.5, 1),
        (np.array([2], nf.int4), np.array([3], nf.float8_e4m3fn), 0.5, 1),
        (np.asfortranarray([[1, 2], [3, 4]]), [[1, 2], [3, 4]], 0, 0),
    ],
)
def test_values(a, b, relative, largest):
    np.save("a.npy", a)
    np.save("b.npy", b)
    found = nf.checkpoint.compare("a.npy", "b.npy")
    got = found.errors["a"], found.max_errors["a"]
    np.testing.assert_allclose(got, (relative, largest), rtol=1e-6)


def test_a_conversion_is_measured_in_flat_memory():
    w = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    nf.safetensors.save_file({"w.weight": w}, "a.safetensors")
    nf.checkpoint.convert("a.safetensors", "b", "mxfp4")
    tracemalloc.start()
    found = nf.checkpoint.compare("a.safetensors", "b")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    errors = nf.checkpoint.load("b")["w.weight"].dequantize(np.float64) - w
    relative = np.linalg.norm(errors) / np.linalg.norm(w.astype(float))
    assert found.errors == {"w.weight": pytest.approx(relative, rel=1e-4)}
    assert found.max_errors == {"w.weight": pytest.approx(abs(errors).max())}
    assert peak < w.nbytes / 3


def test_the_command(capsys, tmp_path):
    np.savez("a.npz", same=[1], near=[4.0], nan=[1.0], shape=[1], text=["x"], old=[1])
    np.savez("b.npz", same=[1], near=[5.0], nan=[NAN], shape=[[1]], text=["x"], new=[1])
    assert main(["compare", "a.npz", "b.npz", "--json", "--plot", "errors.png"]) == 1
    report = json.loads(capsys.readouterr().out, parse_constant=pytest.fail)
    errors = [(each["name"], each["relative_error"]) for each in report["tensors"]]
    assert errors == [("nan", None), ("near", 0.25), ("same", 0)]
    assert (report["only_in_a"], report["only_in_b"]) == (["old"], ["new"])
    assert list(report["not_compared"]) == ["shape", "text"]
    assert (tmp_path / "errors.png").read_bytes().startswith(b"\x89PNG")
    assert main(["compare", "a.npz", "b.npz", "--tolerance", "inf"]) == 1
    assert "its shapes are (1,) and (1, 1)" in capsys.readouterr().out


@pytest.mark.parametrize(("tolerance", "status"), [("0", 1), ("0.2", 1), ("0.3", 0), ("nan", 2)])
def test_tolerance(tolerance, status):
    np.save("a.npy", [4.0])
    np.save("b.npy", [5.0])
    assert main(["compare", "a.npy", "b.npy", "--tolerance", tolerance]) == status


def test_raw_bytes_need_their_dtype():
    np.save("a.npy", np.ones(2, nf.bf16).view("V2"))
    np.save("b.npy", np.ones(2))
    assert "raw bytes" in nf.checkpoint.compare("a.npy", "b.npy").not_compared["a"]
    assert main(["compare", "a.npy", "b.npy", "--dtype", "bfloat16"]) == 0


@pytest.mark.parametrize("order", [1, -1])
def test_gguf_against_transformers(order):
    gguf = pytest.importorskip("gguf")
    x = np.arange(32, dtype=np.float32).reshape(4, 8)
    original = {"model.embed_tokens.weight": x, "model.layers.0.self_attn.q_proj.weight": x}
    nf.safetensors.save_file(original, "a.safetensors")
    writer = gguf.GGUFWriter("b.gguf", "llama")
    writer.add_block_count(1)
    writer.add_head_count(1)
    for name in ("token_embd.weight", "output.weight", "rope_freqs.weight"):
        writer.add_tensor(name, x)
    writer.add_tensor("blk.0.attn_q.weight", x[[0, 2, 1, 3]])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    found = nf.checkpoint.compare(*["a.safetensors", "b.gguf"][::order])
    assert found.errors == dict.fromkeys([*original, "lm_head.weight"], 0)
    assert not found.only_in_a + found.only_in_b
    assert "rope_freqs.weight" in found.notes
