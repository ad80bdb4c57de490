"""The model that the examples share: HuggingFaceTB/SmolLM2-135M-Instruct (Apache-2.0)."""

import json
from pathlib import Path

from huggingface_hub import hf_hub_download

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"


def weights_path() -> str:
    return hf_hub_download(REPOSITORY, "model.safetensors")


def config() -> dict:
    return json.loads(Path(hf_hub_download(REPOSITORY, "config.json")).read_bytes())


def folder() -> Path:
    """The weights, with their configuration and tokenizer."""
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json"):
        hf_hub_download(REPOSITORY, name)
    return Path(weights_path()).parent
