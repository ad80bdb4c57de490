"""One SmolLM2 layer in plain NumPy on bfloat16 weights, beside torch, both against float64."""

import sys

import smollm2
import torch
from torch.nn import functional

import narrowfloat as nf
import numpy as np

TOKENS, LAYER = 128, 0
config = smollm2.config()
HEADS, KEY_HEADS = config["num_attention_heads"], config["num_key_value_heads"]
WIDTH, EPSILON = config["hidden_size"] // HEADS, config["rms_norm_eps"]

angles = np.arange(TOKENS)[:, None] * config["rope_theta"] ** (-np.arange(0, WIDTH, 2) / WIDTH)
COS, SIN = np.tile(np.cos(angles), 2), np.hstack([-np.sin(angles), np.sin(angles)])


def numpy_layer(x, weights):
    """Works in the dtype of `x`; like torch, it widens the norms and the softmax."""
    dtype, wide = x.dtype, np.promote_types(x.dtype, np.float32)

    def linear(x, name):
        return x @ weights[name].T

    def norm(x, name):
        x = x.astype(wide)
        return (x * nf.rsqrt((x * x).mean(-1, keepdims=True) + EPSILON)).astype(dtype) * weights[
            name
        ]

    def heads(x):
        x = x.reshape(TOKENS, -1, WIDTH).swapaxes(0, 1)
        return np.repeat(x, HEADS // len(x), axis=0)

    def rotate(x):
        return x * COS.astype(dtype) + np.roll(x, WIDTH // 2, -1) * SIN.astype(dtype)

    h = norm(x, "input_layernorm")
    q, k, v = (heads(linear(h, f"self_attn.{name}_proj")) for name in "qkv")
    scores = np.matmul(rotate(q), rotate(k).mT, dtype=wide) / WIDTH**0.5
    scores = np.where(np.tri(TOKENS, dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    attended = (shares / shares.sum(-1, keepdims=True)).astype(dtype) @ v
    x = x + linear(attended.swapaxes(0, 1).reshape(TOKENS, -1), "self_attn.o_proj")

    h = norm(x, "post_attention_layernorm")
    return x + linear(
        nf.silu(linear(h, "mlp.gate_proj")) * linear(h, "mlp.up_proj"), "mlp.down_proj"
    )


def torch_layer(x, weights):
    cos, sin = (torch.from_numpy(table).to(x.dtype) for table in (COS, SIN))

    def linear(x, name):
        return functional.linear(x, weights[name])

    def norm(x, name):
        return functional.rms_norm(x.float(), x.shape[-1:], eps=EPSILON).to(x.dtype) * weights[name]

    h = norm(x, "input_layernorm")
    q, k, v = (
        linear(h, f"self_attn.{name}_proj").view(1, TOKENS, -1, WIDTH).transpose(1, 2)
        for name in "qkv"
    )
    q, k = (part * cos + part.roll(WIDTH // 2, -1) * sin for part in (q, k))
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
    x = x + linear(attended.transpose(1, 2).reshape(TOKENS, -1), "self_attn.o_proj")

    h = norm(x, "post_attention_layernorm")
    return x + linear(
        functional.silu(linear(h, "mlp.gate_proj")) * linear(h, "mlp.up_proj"), "mlp.down_proj"
    )


checkpoint = nf.safetensors.load_file(smollm2.weights_path())
prefix = f"model.layers.{LAYER}."
weights = {
    name.removeprefix(prefix).removesuffix(".weight"): tensor
    for name, tensor in checkpoint.items()
    if name.startswith(prefix)
}
x = checkpoint["model.embed_tokens.weight"][
    np.random.default_rng(0).integers(config["vocab_size"], size=TOKENS)
]

exact = numpy_layer(
    x.astype(np.float64), {name: w.astype(np.float64) for name, w in weights.items()}
)
results = {
    "narrowfloat": numpy_layer(x, weights),
    "torch": nf.asarray(
        torch_layer(nf.to_torch(x), {name: nf.to_torch(w) for name, w in weights.items()})
    ),
}
errors = {}
for library, result in results.items():
    errors[library] = np.linalg.norm(result - exact) / np.linalg.norm(exact)
    print(f"{library:12} {result.dtype}, error {errors[library]:.3%}")
sys.exit(not errors["narrowfloat"] <= 1.2 * errors["torch"])
