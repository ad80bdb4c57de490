"""Tells a model's layers apart by their names, since a checkpoint does not give their classes."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Any

# Each of these matches the whole name of a layer: that of its weight, without ".weight".
HEAD = (
    r"output|(.*\.)?(lm_heads?|cls|classifier)(\..*)?"
    r"|(.*\.)?(head|score|embed_out|proj_out|output_layer|output_projection|qa_outputs)"
)
_SENSITIVE = {
    "output head": HEAD,
    "embedding": r".*embed.*|(.*\.)?(\w*emb|wte|wpe|shared|codebook|\w*relative_attention_bias)",
    "norm": r".*norm[^.]*",
    "router": r"(.*\.)?(router(\..*)?|gate|gate\.wg|shared_expert_gate)",
}

# These models keep their projections in transformers' Conv1D, which is no linear layer to a loader.
_CONV1D_MODELS = ("gpt2", "openai-gpt", "imagegpt", "decision_transformer", "clvp")
_CONV1D = r"(.*\.)?(c_attn|q_attn|c_proj|c_fc)"

# Servers such as vLLM join each of these sets of siblings into one matrix.
_FUSED = (
    ("q_proj", "k_proj", "v_proj"),
    ("gate_proj", "up_proj"),
    ("wq", "wk", "wv"),
    ("w1", "w3"),
    ("q_a_proj", "kv_a_proj_with_mqa"),
)


def layer_of(name: str) -> str:
    return name.removesuffix(".weight")


def is_matrix(name: str, shape: tuple[int, ...]) -> bool:
    """Whether a tensor has the name and the shape of a linear layer's weight."""
    return name.endswith(".weight") and len(shape) == 2


def is_stack_of_experts(name: str, shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and "experts" in name.split(".")


def is_conv1d(name: str, config: dict[str, Any]) -> bool:
    return config.get("model_type") in _CONV1D_MODELS and bool(
        re.fullmatch(_CONV1D, layer_of(name))
    )


def sensitive_role(name: str) -> str | None:
    """What a matrix is, if it is one that a model needs in full precision."""
    layer = layer_of(name).lower()
    return next((role for role, names in _SENSITIVE.items() if re.fullmatch(names, layer)), None)


def fused_name(name: str) -> str:
    """One name for all the weights that a server joins with this one."""
    parent, _, last = layer_of(name).rpartition(".")
    return next((f"{parent}.{'+'.join(names)}" for names in _FUSED if last in names), name)


def matching(patterns: Collection[str], names: Collection[str]) -> set[str]:
    """The names in which a shell pattern matches one or more whole parts between dots."""
    matched = set()
    for pattern in patterns:
        # A head that is tied to the embedding has no tensor, but is no misspelling.
        found = {n for n in (*names, "lm_head.weight") if fnmatchcase(f".{n}.", f"*.{pattern}.*")}
        if not found:
            raise ValueError(
                f"the pattern {pattern!r} matches no tensor; it must match whole parts of a name, "
                "as 'down_proj', 'layers.0' and '*_proj' do"
            )
        matched |= found
    return matched
