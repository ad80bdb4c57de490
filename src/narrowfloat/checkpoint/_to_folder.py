"""Writes a model as a folder that transformers loads."""

import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

import numpy as np

from .._files.gguf_reader import find_gguf
from .._files.new_folder import new_folder
from .._files.safetensors_reader import DTYPES, Tensor
from .._files.safetensors_writer import Entry, Group, Piece, write_json, write_shards
from .._scaled.block_array import BlockArray
from .._scaled.schemes import Scheme
from .._types.formats import as_dtype
from . import _choice, _gguf, _layers
from ._architectures import Architecture
from ._choice import FLOATS, Choice, Floats, Request, holds_floats
from ._companions import copy_companions
from ._config import DTYPE_KEYS, plain_config, quantized_config
from ._containers import Content, Form, Plan, Quantized, Rounded, Written, form_of
from ._load import Model
from ._pieces import PIECE
from ._to_compressed_tensors import Layout, quantization_config, with_fitting_blocks
from ._to_plain import rounded_to

_MODEL_DTYPES = ("bfloat16", "float16", "float32")
_DROPPED = "dropped, as it served the source's quantisation"


def _model_dtype(model: Model) -> np.dtype[Any]:
    """The dtype that the model runs in: its configuration's, or else that of most of its bytes."""
    sizes = Counter[str]()
    for tensor in model.tensors.values():
        if isinstance(tensor, Tensor):
            sizes[DTYPES[tensor.file_dtype].name] += tensor.data.size
    names = [*map(model.config.get, DTYPE_KEYS), *(name for name, _ in sizes.most_common())]
    return as_dtype(next((name for name in names if name in _MODEL_DTYPES), "bfloat16"))


def _is_narrow_float(form: Form) -> bool:
    return not isinstance(form, Scheme) and form.itemsize == 1 and form.name in FLOATS


def _packing_obstacle(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> str | None:
    if shape[-1] * Entry(name, dtype, shape).bits % 8:
        return f"rows of {shape[-1]} do not fill whole bytes"
    return None


def _plain_group(name: str, content: Tensor | Rounded) -> Group:
    if isinstance(content, Rounded):
        entry = Entry(name, content.dtype, content.shape)
        return Group([entry], ((name, k * entry.bits // 8, run) for k, run in content.runs))
    data, step = content.data, 16 * PIECE
    return Group(
        [Entry(name, DTYPES[content.file_dtype], content.shape)],
        ((name, start, data[start : start + step]) for start in range(0, data.size, step)),
    )


def _reporting(group: Group, advance: Callable[[int], object]) -> Iterator[Piece]:
    yield from group.pieces
    advance(group.nbytes)


def _refuse_misread_blocks(name: str, weight: BlockArray, dtype: np.dtype[Any]) -> None:
    if weight.axis != weight.ndim - 1:
        raise ValueError(f"{name!r} is packed down its columns; quantise it along its last axis")
    if weight.scheme.scale.itemsize == 1:
        return
    with np.errstate(all="ignore"):
        exact = weight.scales.astype(np.float32)
        error = np.abs(exact.astype(dtype).astype(np.float32) - exact).max()
    if not error <= np.abs(exact).max() / 128:
        raise ValueError(
            f"transformers rounds scales to the model's dtype, {dtype}, which cannot hold those "
            f"of {name!r}; quantise it with scales of that dtype, or use a bfloat16 model"
        )


def _warn_of_unequal_tensor_scales(weights: Mapping[str, BlockArray]) -> None:
    first: dict[tuple[str, int], str] = {}
    for name, weight in weights.items():
        if weight.scheme.has_tensor_scale:
            sibling = first.setdefault(_layers.input_of(name, weight.shape), name)
            if weights[sibling].tensor_scale != weight.tensor_scale:
                warnings.warn(
                    f"{sibling!r} and {name!r} have different tensor scales. transformers reads "
                    "them rightly, but vLLM joins such layers under one; for vLLM, give "
                    "nf.quantize the same tensor_scale for layers that read the same input",
                    stacklevel=4,
                )
                return


class Folder:
    """A Container."""

    def __init__(self, source: Path, model: Model, target: Path, shard_size: int) -> None:
        self._source, self._model, self._target = source, model, target.resolve()
        self._shard_size, self._gguf = shard_size, find_gguf(source)
        self._tensors = {n: t for n, t in model.tensors.items() if n not in model.activation_scales}
        self._floats = {name: each for name, each in self._tensors.items() if holds_floats(each)}
        self._model_dtype = _model_dtype(model)
        self._asked_dtype: str | None = None  # if `plan` is asked for one wide format and no other

    def _new_dtype(self, forms: Mapping[str, Form]) -> str | None:
        """The dtype that the model must now run in, if its new tensors call for one."""
        schemes = {form for form in forms.values() if isinstance(form, Scheme)}
        # compressed-tensors decodes weights with 8-bit scales to bfloat16, whatever the model is.
        if any(scheme.scale.itemsize == 1 for scheme in schemes):
            return "bfloat16"
        counts = Counter[str | None]()
        for name, tensor in self._floats.items():
            if not isinstance(form := forms.get(name), Scheme):
                counts[None if form is None else form.name] += math.prod(tensor.shape)
        most = max(counts, key=counts.__getitem__, default=None)
        return most if most in _MODEL_DTYPES else self._asked_dtype

    def _linear_layers(
        self, floats: Floats, request: Request, obstacle: _choice.Obstacle
    ) -> Choice:
        def reason_to_leave(name: str, shape: tuple[int, ...]) -> str | None:
            return (self._gguf and _gguf.sensitive_role(name)) or obstacle(name, shape)

        return _choice.choose_linear_layers(floats, request, reason_to_leave)

    def _choose(self, floats: Floats, form: Form, request: Request) -> tuple[Form, Choice]:
        if isinstance(form, Scheme):
            _choice.refuse_misread_scheme(request, form, Layout(form).family)
            linear = self._linear_layers(floats, request, lambda *_: None).chosen
            shapes = {name: floats[name].shape for name in linear}
            scheme = with_fitting_blocks(form, shapes)
            unfit = Layout(scheme).obstacles(shapes)
            return scheme, self._linear_layers(floats, request, lambda name, _: unfit.get(name))
        if form.itemsize == 1:
            return form, self._linear_layers(
                floats, request, lambda name, shape: _packing_obstacle(name, shape, form)
            )
        whole = _choice.choose_all(self._floats, request, form, self._model_dtype)
        chosen = [name for name in whole.chosen if name in floats]
        return form, Choice(chosen, {n: why for n, why in whole.left.items() if n in floats})

    def _refuse_misread_experts(
        self, forms: Mapping[str, Form], left: Mapping[str, str], request: Request
    ) -> None:
        schemes = {name: form for name, form in forms.items() if isinstance(form, Scheme)}
        if families := {Layout(scheme).family for scheme in {*schemes.values()}}:
            reasons = {n: left.get(n, "it has no scheme") for n in self._floats if n not in schemes}
            _choice.refuse_misread_experts(self._floats, reasons, request, families)

    def plan(self, wanted: Mapping[str, Form], request: Request) -> Plan:
        by_form: dict[Form, dict[str, Tensor | BlockArray]] = defaultdict(dict)
        for name, form in wanted.items():
            by_form[form][name] = self._floats[name]
        forms: dict[str, Form] = {}
        left: dict[str, str] = {}
        for form, floats in by_form.items():
            fitted, choice = self._choose(floats, form, request)
            forms |= dict.fromkeys(choice.chosen, fitted)
            left |= choice.left
        wide = [f.name for f in by_form if not isinstance(f, Scheme) and f.itemsize > 1]
        if len(by_form) == len(wide) == 1:
            self._asked_dtype = wide[0]
        elif not forms:
            raise _choice.nothing_to_convert(left)
        self._refuse_misread_experts(forms, left, request)
        # Loaders round float scales to the model's dtype, so the elements are fitted to those.
        dtype = self._new_dtype(forms) or self._model_dtype
        for name, form in forms.items():
            if isinstance(form, Scheme) and form.scale.itemsize > 1:
                forms[name] = Scheme(form.element, form.block, dtype, **form._options)
        return Plan(forms, left)

    def _layouts(self, forms: Mapping[str, Form], request: Request) -> dict[str, Layout]:
        """For the weights that have a scheme. Refuses what transformers would misread."""
        by_scheme: dict[Scheme, dict[str, tuple[int, ...]]] = defaultdict(dict)
        for name, form in forms.items():
            if isinstance(form, Scheme):
                by_scheme[form][name] = self._tensors[name].shape
        layouts: dict[str, Layout] = {}
        for scheme, shapes in by_scheme.items():
            layout = Layout(scheme)
            _choice.refuse_misread_scheme(request, scheme, layout.family)
            known = request.architecture
            unfit = {n: why for n in shapes if (why := _choice.why_not_linear(n, shapes[n], known))}
            for name, why in (unfit or layout.obstacles(shapes)).items():
                raise ValueError(
                    f"{name!r} cannot be stored in {scheme} ({why}); leave it out, or give it as "
                    f"a plain array{'' if unfit else ' or in another scheme'}"
                )
            layouts |= dict.fromkeys(shapes, layout)
        self._refuse_misread_experts(forms, {}, request)
        if layouts and (narrow := [name for name in forms if _is_narrow_float(forms[name])]):
            raise ValueError(
                f"{narrow[0]!r} is {forms[narrow[0]]} with no scale, and beside quantised weights "
                "it would look like one that had lost its scale; give it a scheme or a wider format"
            )
        return layouts

    def _unchanged(self, name: str, has_scales: bool) -> Tensor | Rounded:
        # The target's configuration cannot describe old blocks; and in a model with scales, narrow
        # floats that have none would look like codes that had lost them.
        tensor = self._tensors[name]
        if isinstance(tensor, BlockArray) or (has_scales and _is_narrow_float(form_of(tensor))):
            return rounded_to(name, tensor, self._model_dtype)
        return tensor

    def write(self, changed: Mapping[str, Content], request: Request, *, progress: bool) -> Written:
        forms = {name: form_of(changed[name]) for name in self._tensors if name in changed}
        layouts, dtype = self._layouts(forms, request), self._new_dtype(forms)
        config = plain_config(self._model.config, dtype)
        if layouts:
            dtype = dtype or self._model_dtype.name
            shapes = {name: tensor.shape for name, tensor in self._tensors.items()}
            settings = quantization_config(layouts, shapes, request.architecture or Architecture())
            config = quantized_config(config, dtype, settings)
            given = {n: each for n, each in changed.items() if isinstance(each, BlockArray)}
            for name, weight in given.items():
                _refuse_misread_blocks(name, weight, as_dtype(dtype))
            _warn_of_unequal_tensor_scales(given)

        def group_of(name: str) -> Group:
            content = changed[name] if name in changed else self._unchanged(name, bool(layouts))
            if isinstance(content, BlockArray | Quantized):
                return layouts[name].group(name, content)
            return _plain_group(name, content)

        return self._write_files(map(group_of, self._tensors), config, progress)

    def _write_files(
        self, tensors: Iterable[Group], config: dict[str, Any], progress: bool
    ) -> Written:
        groups = list(tensors)
        names = Counter(entry.name for group in groups for entry in group.entries)
        if clashes := [name for name, count in names.items() if count > 1]:
            raise ValueError(f"the layout needs the name {clashes[0]!r}, which another tensor has")
        left = dict.fromkeys(sorted(self._model.activation_scales), _DROPPED)
        if self._gguf:
            left[self._gguf.name] = "not copied: its metadata, such as the tokenizer"
        size = sum(group.nbytes for group in groups)
        hidden = None if progress else True  # None shows it on a terminal only
        with (
            new_folder(self._target, size) as draft,
            tqdm(total=size, unit="B", unit_scale=True, disable=hidden, leave=False) as bar,
        ):
            if self._model.config or self._source.is_dir():
                not_copied = copy_companions(self._source, draft)
                left |= {path: f"not copied: {reason}" for path, reason in not_copied.items()}
            if config:
                write_json(draft / "config.json", config)
            reporting = (Group(group.entries, _reporting(group, bar.update)) for group in groups)
            write_shards(draft, reporting, self._shard_size)
        return Written(size, left)
