"""What `save` and `convert` ask of a kind of model file: a transformers folder, or a GGUF file."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled.block_array import BlockArray
from .._scaled.schemes import Scheme
from .._types.formats import Array
from ._choice import Request
from ._pieces import Tile

# How a tensor is stored: in a scheme, or in a plain format.
Form: TypeAlias = Scheme | np.dtype[Any]


class Rounded(NamedTuple):
    """A plain tensor that is made while it is written."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    runs: Iterable[tuple[int, Array]]  # in C order, each with the index of its first value


class Quantized(NamedTuple):
    """A BlockArray that is made while it is written."""

    scheme: Scheme
    shape: tuple[int, ...]
    # Tiles of the matrix whose rows lie along the last axis; in C order if blocks are one row high.
    tiles: Iterable[tuple[Tile, BlockArray]]


Content: TypeAlias = Tensor | BlockArray | Rounded | Quantized


def form_of(content: Content) -> Form:
    if isinstance(content, Tensor):
        return DTYPES[content.file_dtype]
    return content.dtype if isinstance(content, Rounded) else content.scheme


class Plan(NamedTuple):
    forms: dict[str, Form]  # of the tensors that are converted
    left: dict[str, str]  # why each other matrix is not


class Written(NamedTuple):
    size: int  # of the tensors, in bytes
    left: dict[str, str]  # what was dropped or not copied, and why


class Container(Protocol):
    """A target, which is made from the source's path, its open Model, and the target's path."""

    def plan(self, wanted: Mapping[str, Form], request: Request) -> Plan:
        """For `convert`: which of these float tensors get their form, or one near it."""

    def write(self, changed: Mapping[str, Content], request: Request, *, progress: bool) -> Written:
        """Write these in the place of the source's tensors, with its others and its metadata.

        The names and shapes are the source's. What the container cannot hold, or its loader would
        misread, is a ValueError. After any error, nothing is left of the target.
        """
