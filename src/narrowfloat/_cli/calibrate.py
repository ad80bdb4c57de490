"""Runs a causal language model on a text, for the Hessians of its linear layers."""

from typing import Any

_WINDOW = 512  # tokens in one run of the model


def windows(model: Any, tokenizer: Any, text: str, tokens: int) -> list[Any]:
    """The first `tokens` tokens of the text, in batches of one sequence that the model can take."""
    length = min(_WINDOW, getattr(model.config, "max_position_embeddings", None) or _WINDOW)
    ids = tokenizer(text, return_tensors="pt", truncation=True, max_length=tokens).input_ids
    return list(ids.split(length, 1))
