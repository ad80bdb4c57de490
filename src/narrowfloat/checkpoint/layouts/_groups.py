"""What the layouts of integers in groups share."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._scaled.construction import check_groups
from ..._types.formats import Array
from .._parts import Parts, block_sizes


def modules_with(parts: Parts, leaf: str) -> Iterator[str]:
    """The modules that have a tensor of this name, each with its closing dot."""
    return (name.removesuffix(leaf) for name in parts.tensors if name.rpartition(".")[2] == leaf)


def take_matrix(parts: Parts, name: str, file_dtypes: tuple[str, ...]) -> Array:
    matrix = parts.take(name, file_dtypes)
    if matrix.ndim != 2 or not matrix.size:
        raise ValueError(f"{name!r} must be a matrix that is not empty; got shape {matrix.shape}")
    return matrix


def group_size(stated: Any) -> int | None:
    """None if each row is one group."""
    return None if stated == -1 else block_sizes("group_size", stated, 1)[0]


def reordered_groups(parts: Parts, name: str, inputs: int, size: int, count: int) -> Array | None:
    """Each input's group, of `count`; None if they come in order, `size` at a time."""
    groups = parts.take(name, ["I32", "I64"])
    check_groups(groups, inputs, count, repr(name))
    return None if np.array_equal(groups, np.arange(inputs) // size) else groups
