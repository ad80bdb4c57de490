"""The whole of SmolLM2 in plain NumPy: it continues a text, taking the likeliest token each time.

The weights may be any checkpoint of the model that `nf.checkpoint.load` opens, quantised or not,
in safetensors or GGUF.
"""

import argparse
from collections.abc import Iterator, Sequence

import smollm2
from tokenizers import Tokenizer

import narrowfloat as nf
import numpy as np

QUERIES_AT_ONCE = 64  # so that the scores stay small, and few are computed only to be masked


class Model:
    """Works in the dtype of the norms' weights; like torch, it widens the norms and the softmax."""

    def __init__(self, weights: dict, config: dict) -> None:
        self.is_gguf = "token_embd.weight" in weights
        if self.is_gguf:
            weights = {smollm2.transformers_name(name): each for name, each in weights.items()}
        self.weights, self.config = weights, config
        self.dtype = weights["model.norm.weight"].dtype
        self.key_heads = config["num_key_value_heads"]
        self.width = config["hidden_size"] // config["num_attention_heads"]
        self.frequencies = config["rope_theta"] ** (-np.arange(0, self.width, 2) / self.width)

    def new_cache(self, tokens: int) -> np.ndarray:
        """Room for each layer's keys and values."""
        layers = self.config["num_hidden_layers"]
        return np.empty((layers, 2, self.key_heads, 1, tokens, self.width), self.dtype)

    def linear(self, x: np.ndarray, name: str) -> np.ndarray:
        return x @ self.weights[f"{name}.weight"].T

    def norm(self, x: np.ndarray, name: str) -> np.ndarray:
        x = x.astype(np.float32)
        mean_square = np.vecdot(x, x, keepdims=True) / x.shape[-1]
        x /= np.sqrt(mean_square + self.config["rms_norm_eps"])
        return x.astype(self.dtype) * self.weights[f"{name}.weight"]

    def attention(
        self, x: np.ndarray, name: str, cache: np.ndarray, start: int, rope: tuple
    ) -> np.ndarray:
        count, half, (cos, sin) = len(x), self.width // 2, rope

        def heads(projection: str) -> np.ndarray:
            """Shaped (key head, query head that shares it, token, width)."""
            flat = self.linear(x, f"{name}.{projection}_proj")
            return flat.reshape(count, self.key_heads, -1, self.width).transpose(1, 2, 0, 3)

        def rotate(x: np.ndarray) -> np.ndarray:
            if self.is_gguf:  # the two values that rotate together are neighbours there
                x = np.concatenate([x[..., 0::2], x[..., 1::2]], -1)
            return x * cos + np.concatenate([x[..., half:], x[..., :half]], -1) * sin

        keys, values = cache
        keys[..., start : start + count, :] = rotate(heads("k"))
        values[..., start : start + count, :] = heads("v")
        queries = rotate(heads("q")) * self.width**-0.5
        attended = np.empty_like(queries)
        for first in range(0, count, QUERIES_AT_ONCE):
            last = min(first + QUERIES_AT_ONCE, count)
            now, seen = np.s_[..., first:last, :], np.s_[..., : start + last, :]
            scores = np.matmul(queries[now], keys[seen].mT, dtype=np.float32)
            if last - first > 1:  # no token sees a later one
                later = ~np.tri(last - first, dtype=bool)
                np.copyto(scores[..., start + first :], -np.inf, where=later)
            scores -= scores.max(-1, keepdims=True)
            np.exp(scores, out=scores)
            scores /= scores.sum(-1, keepdims=True)
            attended[now] = scores.astype(self.dtype) @ values[seen]
        return self.linear(attended.transpose(2, 0, 1, 3).reshape(count, -1), f"{name}.o_proj")

    def logits(self, tokens: Sequence[int], cache: np.ndarray, start: int = 0) -> np.ndarray:
        """Scores for the token after `tokens`, which follow `start` tokens that `cache` holds."""
        angles = np.arange(start, start + len(tokens))[:, None] * self.frequencies
        cos, sin = np.cos(angles).astype(self.dtype), np.sin(angles).astype(self.dtype)
        rope = np.hstack([cos, cos]), np.hstack([-sin, sin])
        x = self.weights["model.embed_tokens.weight"][np.asarray(tokens)].astype(self.dtype)
        for index, layer_cache in enumerate(cache):
            layer = f"model.layers.{index}"
            h = self.norm(x, f"{layer}.input_layernorm")
            x += self.attention(h, f"{layer}.self_attn", layer_cache, start, rope)
            h = self.norm(x, f"{layer}.post_attention_layernorm")
            gate, up = (self.linear(h, f"{layer}.mlp.{part}_proj") for part in ("gate", "up"))
            x += self.linear(nf.silu(gate) * up, f"{layer}.mlp.down_proj")
        head = "lm_head" if "lm_head.weight" in self.weights else "model.embed_tokens"
        return self.linear(self.norm(x[-1], "model.norm"), head)

    def generate(self, prompt: Sequence[int], most: int) -> Iterator[int]:
        """Up to `most` tokens, ending early with the one that ends a text."""
        cache, tokens, start = self.new_cache(len(prompt) + most), prompt, 0
        for _ in range(most):
            token = int(self.logits(tokens, cache, start).argmax())
            yield token
            if token == self.config["eos_token_id"]:
                return
            tokens, start = [token], start + len(tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The capital of France is")
    parser.add_argument("--checkpoint", help="a file or a folder; by default the published one")
    parser.add_argument("--tokens", type=int, default=40, help="the most to add; by default 40")
    arguments = parser.parse_args()
    folder = smollm2.folder()
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if not (prompt := tokenizer.encode(arguments.prompt).ids):
        parser.error("the prompt is empty")
    model = Model(nf.checkpoint.load(arguments.checkpoint or folder), smollm2.config())
    print(tokenizer.decode([*prompt, *model.generate(prompt, arguments.tokens)]))


if __name__ == "__main__":
    main()
