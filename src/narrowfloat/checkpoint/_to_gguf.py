"""Writes a model as one GGUF file that llama.cpp runs, with the metadata of its source."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from tqdm import tqdm

import numpy as np

from .._files.gguf_header import Field
from .._files.gguf_reader import find_gguf, open_gguf
from .._files.gguf_types import PLAIN, QUANTIZED
from .._files.gguf_writer import Pending, uint32_field, write_gguf
from .._files.new_folder import new_file
from .._files.safetensors_reader import DTYPES
from .._scaled.block_array import BlockArray
from .._scaled.schemes import NAMED, Scheme
from .._types.formats import Array
from . import _gguf
from ._choice import Request
from ._containers import Content, Form, Plan, Quantized, Rounded, Written, form_of
from ._load import Model
from ._pieces import PIECE

_NAMES = {number: DTYPES[name].name for number, name in PLAIN.items()} | QUANTIZED
_NUMBERS = {name: number for number, name in _NAMES.items()}
_FLOATS = ("bfloat16", "float16", "float32")
_QUANTIZATION_VERSION = 2

# general.file_type, for the type that most weights have. A K type's is that of its "_S" mixture.
_FILE_TYPES = {
    "float32": 0, "float16": 1, "bfloat16": 32, "gguf_mxfp4": 38, "gguf_nvfp4": 39,
    "q4_0": 2, "q4_1": 3, "q5_0": 8, "q5_1": 9, "q8_0": 7, "tq1_0": 36, "tq2_0": 37,
    "q2_k": 10, "q3_k": 11, "q4_k": 14, "q5_k": 16, "q6_k": 18, "iq4_nl": 25, "iq4_xs": 30,
    "iq1_s": 24, "iq1_m": 31, "iq2_xxs": 19, "iq2_xs": 20, "iq2_s": 28,
    "iq3_xxs": 23, "iq3_s": 26,
}  # fmt: skip
# For rows that blocks of 256 do not divide. llama-quantize makes the same choices.
_WITH_BLOCKS_OF_32 = {
    "q2_k": "q4_0", "q3_k": "q4_0", "q4_k": "q5_0", "q5_k": "q5_1", "q6_k": "q8_0",
    "iq4_xs": "iq4_nl",
}  # fmt: skip

_VOCABULARY = ("token_embd.weight", "per_layer_token_embd.weight", "output.weight")
# llama.cpp adds, convolves or multiplies by these element by element, which needs their own type.
_NOT_MULTIPLIED = re.compile(
    r"norm\d*\.|conv|patch_embd|pos(ition)?_embd|rel_pos|attn_rel_b|time_mix_(first|lerp|[wva]0)"
    r"|engram_gate|codebook|sam\.ne(ck|t_)"
)
# llama.cpp can multiply by these in any type, but they are small and steer the whole model.
_STEERING = re.compile(
    r"router|altup|laurel|indexer|hc_|per_layer_model_proj|patch_merger"
    r"|time_mix_(decay_)?[wvag][12]"
)


def _is_multiplied(name: str, shape: tuple[int, ...]) -> bool:
    """Whether llama.cpp takes the tensor in any float or quantised type."""
    is_matrix = len(shape) in (2, 3) and math.prod(shape[:-1]) > 1
    return is_matrix and name.endswith(".weight") and not _NOT_MULTIPLIED.search(name)


def _name_of(form: Form) -> str:
    return str(form) if isinstance(form, Scheme) else form.name


def _holds_rows(form: Form, length: int) -> bool:
    return not isinstance(form, Scheme) or length % (form.block[-1] or 1) == 0


def _main_type(tensors: Mapping[str, Pending]) -> str | None:
    """The type that most of the layers' weights have."""
    counts = Counter[str]()
    for name, tensor in tensors.items():
        if _is_multiplied(name, tensor.shape) and name not in _VOCABULARY:
            counts[_NAMES[tensor.tensor_type]] += math.prod(tensor.shape)
    return max(counts, key=counts.__getitem__, default=None)


def _slices(data: Array) -> Iterator[Array]:
    """Bytes in C order, a piece at a time, as a strided array's are copied to be written."""
    if data.ndim > 2:
        for matrix in data:
            yield from _slices(matrix)
    else:
        step = max(16 * PIECE // max(math.prod(data.shape[1:]), 1), 1)
        yield from (data[start : start + step] for start in range(0, len(data), step))


def _pieces(content: Content) -> Iterator[Array]:
    if isinstance(content, Rounded):
        return (values for _, values in content.runs)
    if isinstance(content, Quantized):
        return (blocks.data for _, blocks in content.tiles)
    return _slices(content.data)


def _reporting(pieces: Iterable[Array], advance: Callable[[int], object]) -> Iterator[Array]:
    for piece in pieces:
        yield piece
        advance(piece.nbytes)


class GGUF:
    """The container for a target that is a GGUF file."""

    def __init__(self, source: Path, model: Model, target: Path) -> None:
        self._source = open_gguf(find_gguf(source) or source)
        self._model, self._target = model, target.absolute()

    def _stored_type(self, name: str) -> str:
        return _NAMES[self._source.tensors[name].tensor_type]

    def _reason_to_leave(self, name: str) -> str | None:
        if not _is_multiplied(name, self._source.tensors[name].shape):
            return f"llama.cpp needs it in {self._stored_type(name)}"
        if name in _VOCABULARY:
            return None
        return _gguf.sensitive_role(name) or (
            "small and sensitive" if _STEERING.search(name) else None
        )

    def _nearest_form(self, name: str, form: Form, request: Request) -> Form:
        if not isinstance(form, Scheme):
            return form
        is_named = request.only is not None or name in request.named
        if name in _VOCABULARY and not is_named and form != "q8_0":
            form = NAMED["q6_k"]
        if _holds_rows(form, self._source.tensors[name].shape[-1]):
            return form
        return NAMED[_WITH_BLOCKS_OF_32.get(form, form)]

    def plan(self, wanted: Mapping[str, Form], request: Request) -> Plan:
        writable = [*_FLOATS, *(name for name in QUANTIZED.values() if NAMED[name]._can_encode)]
        if refused := [form for form in wanted.values() if _name_of(form) not in writable]:
            raise ValueError(
                f"a GGUF file can be converted to {', '.join(writable)}; got {_name_of(refused[0])}"
            )
        plan = Plan({}, {})
        for name, asked in wanted.items():
            shape = self._source.tensors[name].shape
            if len(shape) < 2 or 0 in shape:
                continue
            form = self._nearest_form(name, asked, request)
            if reason := request.reason_to_leave(name) or self._reason_to_leave(name):
                plan.left[name] = reason
            elif not _holds_rows(form, shape[-1]):
                plan.left[name] = f"rows of {shape[-1]} are not whole blocks of {form}"
            elif isinstance(form, Scheme) and form == self._stored_type(name):
                plan.left[name] = f"already {form}"
            else:
                plan.forms[name] = form
                if _name_of(form) == _WITH_BLOCKS_OF_32.get(_name_of(asked)):
                    plan.left[name] = f"stored as {form}: its rows are not whole blocks of {asked}"
                elif _name_of(form) != _name_of(asked):
                    plan.left[name] = f"stored as {form}: embedding or output head"
        if not plan.forms:
            reasons = "; ".join(f"{why} ({n})" for why, n in Counter(plan.left.values()).items())
            raise ValueError(f"there is no matrix to convert: {reasons or 'the source has none'}")
        return plan

    def _checked_type(self, name: str, content: Content) -> int:
        form, stored = form_of(content), self._stored_type(name)
        given, shape = _name_of(form), content.shape
        if stored.startswith("int") or not _is_multiplied(name, shape):
            if given != stored and (given != "float32" or stored.startswith("int")):
                raise ValueError(f"llama.cpp needs {name!r} in {stored}; got {given}")
        elif given not in (*_FILE_TYPES, stored):
            raise ValueError(
                f"llama.cpp cannot run {name!r} in {given}; give it in {', '.join(_FLOATS)} or one "
                "of ggml's schemes, such as q4_k, or leave it out to keep the source's"
            )
        if isinstance(content, BlockArray) and content.axis % len(shape) != len(shape) - 1:
            raise ValueError(f"GGUF's blocks lie along the last axis, but those of {name!r} do not")
        if isinstance(form, Scheme) and not _holds_rows(form, shape[-1]):
            raise ValueError(
                f"{name!r} has rows of {shape[-1]}, but in GGUF {form} needs whole blocks of "
                f"{form.block[-1]}"
            )
        return _NUMBERS[given]

    def _replace(self, tensors: dict[str, Pending], name: str, content: Content) -> dict[str, str]:
        """Puts the content in its place, with its factor. Returns what that drops, and why."""
        tensor_type = self._checked_type(name, content)
        tensors[name] = Pending(name, tensor_type, content.shape, _pieces(content))
        layer = name.removesuffix(".weight")
        scale, input_scale = f"{layer}.scale", f"{layer}.input_scale"
        factor = content.tensor_scale if isinstance(content, BlockArray) else 1
        # `load` joins an NVFP4 weight with its factor, so the content's values include it.
        has_factor = scale in self._source.tensors and scale not in self._model.tensors
        if not has_factor and factor != 1:
            raise ValueError(
                f"{name!r} has a tensor_scale, but the source has no {scale!r} to hold it"
            )
        if not has_factor:
            return {}
        if _NAMES[tensor_type] == "gguf_nvfp4":
            factors = np.full(tensors[scale].shape, factor, np.float32)
            tensors[scale] = tensors[scale]._replace(pieces=[factors])
            return {}
        del tensors[scale]
        if tensors.pop(input_scale, None):
            return {input_scale: "dropped, as its weight is no longer NVFP4"}
        return {}

    def _fields(self, tensors: Mapping[str, Pending]) -> dict[str, Field]:
        fields = {k: v for k, v in self._source.fields.items() if not k.startswith("split.")}
        # While no type changes, the source's label holds, and it may name a mixture.
        stored = self._source.tensors
        is_retyped = any(t.tensor_type != stored[name].tensor_type for name, t in tensors.items())
        if is_retyped and (main := _main_type(tensors)) in _FILE_TYPES:
            fields = {k: v for k, v in fields.items() if not k.startswith("quantize.imatrix.")}
            fields["general.file_type"] = uint32_field(_FILE_TYPES[main])
        if any(tensor.tensor_type in QUANTIZED for tensor in tensors.values()):
            fields["general.quantization_version"] = uint32_field(_QUANTIZATION_VERSION)
        return fields

    def write(self, changed: Mapping[str, Content], request: Request, *, progress: bool) -> Written:
        tensors = {
            name: Pending(name, tensor.tensor_type, tensor.shape, _slices(tensor.data))
            for name, tensor in self._source.tensors.items()
        }
        left: dict[str, str] = {}
        for name, content in changed.items():
            if name not in left:  # an input scale may have gone with its weight
                left |= self._replace(tensors, name, content)
        size = sum(tensor.nbytes for tensor in tensors.values())
        hidden = None if progress else True  # None shows it on a terminal only
        with (
            new_file(self._target, size) as draft,
            tqdm(total=size, unit="B", unit_scale=True, disable=hidden, leave=False) as bar,
        ):
            reporting = [
                t._replace(pieces=_reporting(t.pieces, bar.update)) for t in tensors.values()
            ]
            write_gguf(draft, self._fields(tensors), reporting, self._source.alignment)
        return Written(size, left)
