"""Decides which tensors are converted, and refuses a result that its loader would misread."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled.block_array import BlockArray
from . import _layers
from ._architectures import Architecture, table

Floats: TypeAlias = Mapping[str, Tensor | BlockArray]
# From a weight's name and shape to the reason why it cannot be stored, if there is one.
Obstacle: TypeAlias = Callable[[str, tuple[int, ...]], str | None]

# A scheme of each family that transformers loads in a way of its own, the surest first.
FAMILIES = ("fp8_channel", "int4_group", "fp8_block", "mxfp4", "mxfp8_e4m3", "nvfp4")
# Not E8M0, which has neither a sign nor a zero.
FLOATS = {d.name: d for name, d in DTYPES.items() if "F" in name and name != "F8_E8M0"}
_EXPERT_INDEX = re.compile(r"(?<=experts)\.\d+(?=\.)")


def holds_floats(tensor: Tensor | BlockArray) -> bool:
    return isinstance(tensor, BlockArray) or DTYPES[tensor.file_dtype].name in FLOATS


@dataclass
class Request:
    """What the user has asked for, beside the format."""

    model_type: Any  # None if the configuration has none
    kept: set[str]
    only: set[str] | None
    named: set[str] = field(default_factory=set)  # by a pattern of the mapping, other than "*"

    @property
    def architecture(self) -> Architecture | None:
        return table().get(self.model_type) if isinstance(self.model_type, str) else None

    def reason_to_leave(self, name: str) -> str | None:
        if name in self.kept:
            return "kept on request"
        return None if self.only is None or name in self.only else "not asked for"


@dataclass
class Choice:
    chosen: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, reason_to_leave: str | None) -> None:
        if reason_to_leave:
            self.left[name] = reason_to_leave
        else:
            self.chosen.append(name)


def choose_all(
    floats: Floats, request: Request, target: np.dtype[Any], model_dtype: np.dtype[Any]
) -> Choice:
    """For a format of 16 bits or more."""
    sizes = {n: t.nbytes if isinstance(t, BlockArray) else t.data.size for n, t in floats.items()}
    wide = {n for n, t in floats.items() if isinstance(t, Tensor) and t.file_dtype == "F32"}
    are_exceptions = model_dtype.itemsize < 4 and 2 * sum(sizes[n] for n in wide) < sum(
        sizes.values()
    )
    architecture = request.architecture or Architecture()

    def precision_needed(name: str) -> str | None:
        if target.itemsize >= 4:
            return None
        if _layers.is_router_bias(name):
            return "router"
        is_meant = name in wide and (
            are_exceptions or architecture.keeps_float32(name, target.name)
        )
        return "the model keeps it in float32" if is_meant else None

    choice = Choice()
    for name in floats:
        choice.add(name, request.reason_to_leave(name) or precision_needed(name))
    return choice


def why_not_linear(name: str, shape: tuple[int, ...], known: Architecture | None) -> str | None:
    is_matrix = _layers.is_matrix(name, shape)
    if not (is_matrix or _layers.is_stack_of_experts(name, shape)):
        return "not a linear layer's weight"
    if role := _layers.sensitive_role(name):
        return role
    if known and is_matrix and not known.is_linear(_layers.layer_of(name)):
        return "not a linear layer that transformers can load quantised"
    return None


def choose_linear_layers(floats: Floats, request: Request, obstacle: Obstacle) -> Choice:
    choice = Choice()
    for name, tensor in floats.items():
        shape = tensor.shape
        if name in request.kept or (len(shape) >= 2 and 0 not in shape):
            reason = request.reason_to_leave(name)
            choice.add(
                name,
                reason
                or why_not_linear(name, shape, request.architecture)
                or obstacle(name, shape),
            )
    return choice


def nothing_to_convert(left: Mapping[str, str]) -> ValueError:
    reasons = "; ".join(f"{why} ({n})" for why, n in Counter(left.values()).items())
    return ValueError(
        "there is no linear layer to convert, that is, no matrix named *.weight that is not "
        f"left as it is: {reasons or 'the source has no matrix of floats'}"
    )


def _advice(architecture: Architecture, *unfit: str) -> str:
    working = [each for each in FAMILIES if each not in (*architecture.misread, *unfit)]
    return f"choose {working[0] if working else 'a plain format, such as bfloat16'}"


def refuse_misread_scheme(request: Request, scheme: str, family: str) -> None:
    if known := request.architecture:
        if family in known.misread:
            raise ValueError(
                f"transformers would misread or refuse a {request.model_type} model in {scheme}; "
                f"{_advice(known)}"
            )
    elif request.model_type is not None and request.only is None:
        raise ValueError(
            f"narrowfloat does not know which layers of the model_type {request.model_type!r} can "
            "be quantised; name them with only= (--only), as in '*_proj', or choose a plain format"
        )


def refuse_misread_experts(
    floats: Floats, reasons: Mapping[str, str], request: Request, families: Collection[str]
) -> None:
    """The loader joins a layer's experts into one tensor, so it must read them all alike.

    `reasons` says why each matrix that is not quantised was left.
    """
    if not (known := request.architecture):
        return
    joined = defaultdict(list)
    for name, tensor in floats.items():
        layer = _layers.layer_of(name)
        if not _layers.is_matrix(name, tensor.shape):
            continue
        if known.is_joined_expert(layer):
            joined[_layers.input_of(_EXPERT_INDEX.sub("", name), tensor.shape)].append(name)
        elif _EXPERT_INDEX.search(name) and not known.is_linear(layer):
            raise ValueError(
                f"narrowfloat does not know how transformers loads experts such as {name!r} in a "
                f"{request.model_type} model; choose a plain format"
            )
    for names in joined.values():
        if not (left := [name for name in names if name in reasons]):
            continue
        cause = f"{left[0]!r} would not be converted ({reasons[left[0]]}), and transformers"
        if len(left) < len(names):
            other = next(name for name in names if name not in reasons)
            raise ValueError(f"{cause} joins it with {other!r}; convert both, or neither")
        if any(family in known.needs_all_experts for family in families):
            advice = _advice(known, *known.needs_all_experts)
            raise ValueError(
                f"{cause} misreads a {request.model_type} model in this scheme unless all its "
                f"experts are; convert them all, or {advice}"
            )
