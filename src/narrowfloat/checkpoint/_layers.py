"""What a layer's name says about it, in any architecture."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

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
# A model chooses its experts by differences in these of less than 1%.
_ROUTER_BIAS = r"(.*\.)?(e_score_correction_bias|expert_bias|gate\.bias|router\.bias)"
# These read what their siblings have computed, and not the siblings' input.
_OUTPUT_PROJECTION = r"(\w*_)?(o|out|down|c)_proj|wo(_[ab])?|w2|o|fc2|proj|dense|\w*_b_proj|w\w+_b"


def layer_of(name: str) -> str:
    return name.removesuffix(".weight")


def is_matrix(name: str, shape: tuple[int, ...]) -> bool:
    """Whether a tensor has the name and the shape of a linear layer's weight."""
    return name.endswith(".weight") and len(shape) == 2


def is_stack_of_experts(name: str, shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and "experts" in name.split(".")


def is_router_bias(name: str) -> bool:
    return bool(re.fullmatch(_ROUTER_BIAS, name))


def sensitive_role(name: str) -> str | None:
    """What a matrix is, if it is one that a model needs in full precision."""
    layer = layer_of(name).lower()
    return next((role for role, names in _SENSITIVE.items() if re.fullmatch(names, layer)), None)


def input_of(name: str, shape: tuple[int, ...]) -> tuple[str, int]:
    """Equal for all the weights that a server such as vLLM might join into one matrix.

    Only layers that read the same input can be joined, so they are siblings of the same width.
    """
    parent, _, last = layer_of(name).rpartition(".")
    return name if not parent or re.fullmatch(_OUTPUT_PROJECTION, last) else parent, shape[-1]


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
