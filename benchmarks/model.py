"""The whole of SmolLM2 in plain NumPy (examples/generate_text.py), against transformers."""

import importlib
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import torch

import narrowfloat as nf
import numpy as np

from .timing import Row

PROMPT_TOKENS = 300


def whole_model() -> Iterator[Row]:
    import transformers  # takes seconds, which the other suites need not wait

    sys.path.append(str(Path(__file__).parents[1] / "examples"))
    example = importlib.import_module("generate_text")
    folder, config = example.smollm2.folder(), example.smollm2.config()
    weights = nf.checkpoint.load(folder)
    quantized = {name: nf.quantize(w, "nvfp4") for name, w in weights.items() if "_proj" in name}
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
    for label, model in (
        ("bfloat16 weights", plain),
        ("NVFP4 projections", example.Model(weights | quantized, config)),
    ):
        ours = partial(model.logits, prompt[:1], cache, PROMPT_TOKENS)
        calls = {"ours": ours, "transformers": peer_next_token}
        yield Row("model", f"the next token, {label}", size, calls)
