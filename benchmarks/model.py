"""The whole of SmolLM2 in plain NumPy (examples/generate_text.py), against transformers."""

import importlib
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

import narrowfloat as nf
import numpy as np

from .timing import Call, Row

PROMPT_TOKENS = 300
SCHEMES = ["nvfp4", "mxfp4", "int4_group", "int8_channel", "fp8_channel"]


def whole_model() -> Iterator[Row]:
    """The reference is our own token with bfloat16 weights."""
    import transformers  # takes seconds, which the other suites need not wait

    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    example = importlib.import_module("generate_text")
    folder, config = example.smollm2.folder(), example.smollm2.config()
    weights = nf.checkpoint.load(folder)
    size = sum(w.size for w in weights.values())
    prompt = np.random.default_rng(0).integers(config["vocab_size"], size=PROMPT_TOKENS).tolist()

    peer = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.bfloat16)
    forward = torch.inference_mode()(partial(peer, logits_to_keep=1))
    peer_prompt = partial(forward, torch.tensor([prompt]))
    peer_cache = peer_prompt().past_key_values

    def peer_next_token() -> None:
        forward(torch.tensor([prompt[:1]]), past_key_values=peer_cache)
        peer_cache.crop(-1)

    plain = example.Model(weights, config)
    cache = plain.new_cache(PROMPT_TOKENS + 1)
    plain.logits(prompt, cache)
    calls = {"ours": partial(plain.logits, prompt, cache), "transformers": peer_prompt}
    yield Row("model", f"a prompt of {PROMPT_TOKENS} tokens", PROMPT_TOKENS * size, calls)

    def next_token(model: Any) -> Call:
        return partial(model.logits, prompt[:1], cache, PROMPT_TOKENS)

    calls = {"ours": next_token(plain), "transformers": peer_next_token}
    yield Row("model", "the next token, bfloat16 weights", size, calls)
    for scheme, among in [("nvfp4", "_proj"), *((scheme, "") for scheme in SCHEMES)]:
        quantized = {
            name: nf.quantize(w, scheme) if among in name and w.ndim == 2 else w
            for name, w in weights.items()
        }
        calls = {
            "ours": next_token(example.Model(quantized, config)),
            "transformers": peer_next_token,
            "reference": next_token(plain),
        }
        label = f"the next token, {scheme} {'projections' if among else 'weights'}"
        yield Row("model", label, size, calls)
