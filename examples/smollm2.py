"""The model that the examples share: HuggingFaceTB/SmolLM2-135M-Instruct (Apache-2.0)."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"

# What GGUF files call the parts of transformers' names.
GGUF_NAMES = {
    "model.embed_tokens.": "token_embd.",
    "model.norm.": "output_norm.",
    "lm_head.": "output.",
    "model.layers.": "blk.",
    ".input_layernorm.": ".attn_norm.",
    ".post_attention_layernorm.": ".ffn_norm.",
    ".self_attn.o_proj.": ".attn_output.",
    **{f".self_attn.{part}_proj.": f".attn_{part}." for part in "qkv"},
    **{f".mlp.{part}_proj.": f".ffn_{part}." for part in ("gate", "up", "down")},
}


def transformers_name(name: str) -> str:
    """For the name of a tensor in a GGUF file."""
    for wanted, stored in GGUF_NAMES.items():
        if stored.startswith(".") or name.startswith(stored):
            name = name.replace(stored, wanted)
    return name


def weights_path() -> str:
    return hf_hub_download(REPOSITORY, "model.safetensors")


def config() -> dict:
    return json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_bytes())


def folder() -> Path:
    """The weights, with their configuration and tokenizer."""
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        hf_hub_download(REPOSITORY, name)
    return Path(weights_path()).parent
