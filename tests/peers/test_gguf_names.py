"""Tensors that are arranged as llama.cpp's converter arranges them come back as they were."""

import sys

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._files.safetensors_reader import Tensor
from narrowfloat.checkpoint import _gguf_names
from narrowfloat.checkpoint._gguf_names import GgufNames

pytest.importorskip("gguf")

LAYER = "model.layers.1."


def paired(rows, heads):
    """Row i of a head, then its row i + half."""
    size = len(rows) // heads
    return rows[[h * size + i // 2 + i % 2 * size // 2 for h in range(heads) for i in range(size)]]


def names_in(architecture, arrays):
    counts = {"block_count": 2, "attention.head_count": 4, "attention.head_count_kv": 2}
    metadata = {f"{architecture}.{key}": count for key, count in counts.items()}
    tensors = {
        name: x if isinstance(x, nf.BlockArray) else Tensor("F32", x.shape, x.ravel().view("u1"))
        for name, x in (
            {"token_embd.weight": np.ones(1, "f"), "pad": np.ones(1, "f")} | arrays
        ).items()
    }
    return GgufNames(tensors, metadata | {"general.architecture": architecture})


def gate_and_up(gate, up, kind="weight"):
    return {f"ffn_gate_exps.{kind}": gate, f"ffn_up_exps.{kind}": up}


# The architecture, transformers' name and shape, and what the converter makes of that tensor.
CASES = [
    ("llama", "self_attn.q_proj.weight", (32, 5), lambda x: {"attn_q.weight": paired(x, 4)}),
    ("llama", "self_attn.k_proj.weight", (16, 5), lambda x: {"attn_k.weight": paired(x, 2)}),
    ("granite", "self_attn.q_proj.weight", (32, 5), lambda x: {"attn_q.weight": paired(x, 4)}),
    ("llama", "self_attn.k_proj.bias", (16,), lambda x: {"attn_k.bias": paired(x, 2)}),
    ("llama", "self_attn.v_proj.weight", (16, 5), lambda x: {"attn_v.weight": x}),
    ("qwen3", "self_attn.q_proj.weight", (32, 5), lambda x: {"attn_q.weight": x}),
    (
        "gemma2",
        "post_attention_layernorm.weight",
        (9,),
        lambda x: {"post_attention_norm.weight": x + 1},
    ),
    ("gemma3", "self_attn.q_norm.weight", (9,), lambda x: {"attn_q_norm.weight": x + 1}),
    (
        "llama",
        "block_sparse_moe.experts.1.w3.weight",
        (6, 9),
        lambda x: {"ffn_up_exps.weight": np.stack([-x, x])},
    ),
    (
        "qwen3moe",
        "mlp.experts.0.up_proj.weight",
        (6, 9),
        lambda x: {"ffn_up_exps.weight": np.stack([x, -x])},
    ),
    ("qwen3moe", "mlp.experts.down_proj", (2, 6, 9), lambda x: {"ffn_down_exps.weight": x}),
    ("qwen3moe", "mlp.experts.gate_up_proj", (2, 6, 9), lambda x: gate_and_up(x[:, :3], x[:, 3:])),
    (
        "llama4",
        "feed_forward.experts.gate_up_proj",
        (2, 300, 6),
        lambda x: gate_and_up(x.mT[:, :3], x.mT[:, 3:]),
    ),
    (
        "gpt-oss",
        "mlp.experts.gate_up_proj",
        (2, 300, 6),
        lambda x: gate_and_up(x.mT[:, ::2], x.mT[:, 1::2]),
    ),
    (
        "gpt-oss",
        "mlp.experts.gate_up_proj_bias",
        (2, 6),
        lambda x: gate_and_up(x[:, ::2], x[:, 1::2], "bias"),
    ),
    ("gpt-oss", "mlp.experts.down_proj", (2, 300, 6), lambda x: {"ffn_down_exps.weight": x.mT}),
    ("gpt-oss", "self_attn.sinks", (4,), lambda x: {"attn_sinks.weight": x}),
    (
        "deepseek2",
        "self_attn.kv_b_proj.weight",
        (10, 7),
        lambda x: {
            "attn_k_b.weight": x.reshape(2, 5, 7)[:, :3].mT,
            "attn_v_b.weight": x.reshape(2, 5, 7)[:, 3:],
        },
    ),
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(_gguf_names, "PIECE", 16)


@pytest.mark.parametrize(("architecture", "name", "shape", "convert"), CASES)
def test_the_converter_is_undone(architecture, name, shape, convert):
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    names = names_in(architecture, {f"blk.1.{key}": y for key, y in convert(x).items()})
    for prefix in (LAYER, "model.language_model.layers.1.", "language_model." + LAYER):
        np.testing.assert_array_equal(names.find(prefix + name).array(), x, strict=True)
    assert names.is_known


@pytest.mark.parametrize("name", ["transformer.h.1.mlp.c_fc.weight", "h.1.mlp.c_fc.weight"])
def test_gpt2_is_transposed_back_from_blocks(name):
    q = nf.quantize(np.random.default_rng(0).standard_normal((5, 608), np.float32), "q4_0")
    restored = names_in("gpt2", {"blk.1.ffn_up.weight": q}).find(name)
    np.testing.assert_array_equal(restored.array(), q.dequantize().T)


def test_mamba_gets_its_logarithms_back():
    x = np.float32([[0.5, 1, 2]])
    restored = names_in("mamba", {"blk.1.ssm_a": -np.exp(x)}).find("backbone.layers.1.mixer.A_log")
    np.testing.assert_allclose(restored.array(), x, rtol=1e-6)


def test_a_missing_head_is_the_embedding():
    assert names_in("llama", {}).find("lm_head.weight").sources == ("token_embd.weight",)


def test_experts_that_one_side_lacks():
    names = names_in("qwen3moe", {"blk.1.ffn_up_exps.weight": np.ones((2, 3, 4), "f")})
    assert names.find(LAYER + "mlp.experts.2.up_proj.weight") is None
    found = [names.find(LAYER + "mlp.experts.0.up_proj.weight")]
    assert names.unclaimed(found) == ["token_embd.weight", "pad", "blk.1.ffn_up_exps.weight[1]"]


def test_one_architecture_leaves_the_next_alone():
    names_in("arctic", {})
    found = names_in("llama", {}).gguf_name(LAYER + "post_attention_layernorm.weight")
    assert found == "blk.1.ffn_norm.weight"


def test_errors_name_their_cause(monkeypatch):
    with pytest.raises(ValueError, match="no names for the architecture 'alpaca'"):
        names_in("alpaca", {})
    names = names_in("llama", {"blk.1.attn_q.weight": np.ones((12, 2), "f")})
    with pytest.raises(ValueError, match="cannot have 4 heads"):
        names.find(LAYER + "self_attn.q_proj.weight")
    monkeypatch.setitem(sys.modules, "gguf", None)
    with pytest.raises(ImportError, match="pip install gguf"):
        names_in("llama", {})
