"""Converts a model: decides what becomes of each tensor, and writes the new folder."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import DTypeLike
from tqdm import tqdm

import numpy as np

from .._files.gguf_reader import find_gguf
from .._files.new_folder import new_folder
from .._files.safetensors_reader import DTYPES, StrPath, Tensor
from .._files.safetensors_writer import Entry, Group, Piece, write_json, write_shards
from .._rounding.suspension import ignores_rounding
from .._scaled.block_array import BlockArray
from .._scaled.schemes import SCHEMES, Scheme, as_scheme
from .._types.formats import as_dtype
from . import _choice, _gguf, _layers
from ._companions import copy_companions
from ._config import DTYPE_KEYS, plain_config, quantized_config
from ._load import Model, open_model
from ._metadata import stored_weights
from ._pieces import PIECE, Loss
from ._to_compressed_tensors import WRITABLE_PRESETS, CompressedTensors
from ._to_plain import plain_group

# Not E8M0, which has neither a sign nor a zero.
_FLOATS = {d.name: d for name, d in DTYPES.items() if "F" in name and name != "F8_E8M0"}
_MODEL_DTYPES = ("bfloat16", "float16", "float32")
_DROPPED = "dropped, as it served the source's quantisation"


class Conversion(NamedTuple):
    """What `convert` did, as a named tuple.

    Parameters
    ----------
    source_bytes : int
        The size of the source's tensors.
    target_bytes : int
        The size of the target's tensors.
    errors : dict of str to float
        For each converted tensor, worst first, the norm of its error over its own norm.
    left : dict of str to str
        Why each other matrix was not converted, and likewise any other tensor that was spared or
        dropped, and any file that was not copied.

    Raises
    ------
    TypeError
        If a field is missing.

    Examples
    --------
    >>> nf.safetensors.save_file({"w": np.ones(4, np.float32)}, "ones.safetensors")
    >>> nf.checkpoint.convert("ones.safetensors", "halved", "bfloat16")
    Conversion(source_bytes=16, target_bytes=8, errors={'w': 0.0}, left={})
    """

    source_bytes: int
    target_bytes: int
    errors: dict[str, float]
    left: dict[str, str]


def _target_named(to: str | DTypeLike) -> Scheme | np.dtype[Any]:
    if isinstance(to, Scheme) or (isinstance(to, str) and to in SCHEMES):
        return as_scheme(to)
    try:
        name = to if isinstance(to, str) else as_dtype(to).name
    except TypeError:
        name = ""
    short_names = {"bf16": "bfloat16", "f16": "float16"} | {n.split("_")[-1]: n for n in _FLOATS}
    if to is None or (dtype := _FLOATS.get(short_names.get(name, name))) is None:
        raise ValueError(
            f"a checkpoint can be converted to {', '.join([*_FLOATS, *WRITABLE_PRESETS])}; "
            f"got {to!r}"
        )
    return dtype


def _holds_floats(tensor: Tensor | BlockArray) -> bool:
    return isinstance(tensor, BlockArray) or DTYPES[tensor.file_dtype].name in _FLOATS


def _model_dtype(model: Model) -> np.dtype[Any]:
    """The dtype that the model runs in: its configuration's, or else that of most of its bytes."""
    sizes = Counter[str]()
    for tensor in model.tensors.values():
        if isinstance(tensor, Tensor):
            sizes[DTYPES[tensor.file_dtype].name] += tensor.data.size
    names = [*map(model.config.get, DTYPE_KEYS), *(name for name, _ in sizes.most_common())]
    return as_dtype(next((name for name in names if name in _MODEL_DTYPES), "bfloat16"))


def _matching(patterns: str | Iterable[str], names: Collection[str]) -> set[str]:
    return _layers.matching([patterns] if isinstance(patterns, str) else list(patterns), names)


def _packing_obstacle(name: str, shape: tuple[int, ...], dtype: np.dtype[Any]) -> str | None:
    if shape[-1] * Entry(name, dtype, shape).bits % 8:
        return f"rows of {shape[-1]} do not fill whole bytes"
    return None


def _unchanged(
    name: str, tensor: Tensor | BlockArray, model_dtype: np.dtype[Any], has_scales: bool
) -> Group:
    # The target's configuration cannot describe old blocks; and in a model with scales, narrow
    # floats that have none would look like codes that had lost them.
    if isinstance(tensor, BlockArray) or (
        has_scales and _holds_floats(tensor) and DTYPES[tensor.file_dtype].itemsize == 1
    ):
        return plain_group(name, tensor, model_dtype)
    step = 16 * PIECE
    return Group(
        [Entry(name, DTYPES[tensor.file_dtype], tensor.shape)],
        (
            (name, start, tensor.data[start : start + step])
            for start in range(0, tensor.data.size, step)
        ),
    )


def _reporting(group: Group, advance: Callable[[int], object]) -> Iterator[Piece]:
    yield from group.pieces
    advance(group.nbytes)


@ignores_rounding
def convert(
    source: StrPath,
    target: StrPath,
    to: str | DTypeLike,
    *,
    keep: str | Iterable[str] = (),
    only: str | Iterable[str] | None = None,
    shard_size: int = 5_000_000_000,
    progress: bool = False,
) -> Conversion:
    """Write a copy of a model in another format or scheme, a piece at a time.

    A format of 16 bits or more is given to all the floats. A narrower format, or a scheme, is given
    only to the linear layers: embeddings, norms, routers and the output head are left as they are.
    Schemes are stored in compressed-tensors' layout.

    Parameters
    ----------
    source : str or path-like
        Anything that `load` takes. It may be quantised itself, and is never changed.
    target : str or path-like
        A new or empty folder. It gets the weights and a copy of the source's other files, or
        nothing if the conversion fails or is interrupted.
    to : str, dtype or Scheme
        A float format that safetensors has, or a scheme.
    keep : str or iterable of str, optional
        Shell patterns for more tensors to leave. One may match any whole parts of a name, as
        ``down_proj``, ``layers.0`` and ``*_proj`` do.
    only : str or iterable of str, optional
        Such patterns for the only tensors that may be converted. A scheme needs them if narrowfloat
        does not know the model's architecture.
    shard_size : int, default 5_000_000_000
        The most bytes of tensors in one file. A larger tensor gets a file of its own.
    progress : bool, default False
        Show a progress bar on standard error, if that is a terminal.

    Returns
    -------
    Conversion
        The sizes, each tensor's error, and why others were left.

    Raises
    ------
    OSError
        If the source cannot be read, or the target is not empty or cannot be written.
    ValueError
        If `load` refuses the source, `to` cannot be stored or cannot hold a value, a pattern
        matches nothing, there is nothing to convert, transformers would misread the result, or the
        target is inside the source.

    Examples
    --------
    >>> nf.safetensors.save_file({"fc.weight": np.ones((8, 64), nf.bf16)}, "fc.safetensors")
    >>> nf.checkpoint.convert("fc.safetensors", "quantized", "mxfp4").target_bytes
    272
    >>> nf.checkpoint.load("quantized")["fc.weight"].shape
    (8, 64)
    """
    form, folder = _target_named(to), Path(target).resolve()
    if not shard_size > 0:
        raise ValueError(f"shard_size must be a positive number of bytes; got {shard_size}")
    if Path(source).is_dir() and Path(source).resolve() in (folder, *folder.parents):
        raise ValueError(f"{target} is inside the source, {source}; name a folder outside it")
    model, is_gguf = open_model(source), find_gguf(Path(source)) is not None
    source_files, source_bytes = stored_weights(Path(source))
    model_dtype, config = _model_dtype(model), plain_config(model.config, None)
    tensors = {n: t for n, t in model.tensors.items() if n not in model.activation_scales}
    floats = {name: tensor for name, tensor in tensors.items() if _holds_floats(tensor)}
    asked_for = None if only is None else _matching(only, tensors)
    request = _choice.Request(config.get("model_type"), _matching(keep, tensors), asked_for)
    losses = {name: Loss() for name in floats}

    def linear_layers(obstacle: _choice.Obstacle) -> _choice.Choice:
        def reason_to_leave(name: str, shape: tuple[int, ...]) -> str | None:
            return (is_gguf and _gguf.sensitive_role(name)) or obstacle(name, shape)

        return _choice.choose_linear_layers(floats, request, reason_to_leave)

    if isinstance(form, Scheme):
        layout = CompressedTensors(form, model_dtype, request.architecture)
        _choice.refuse_misread_scheme(request, form, layout.family)
        linear = linear_layers(lambda *_: None).chosen
        layout.fit_to({name: floats[name].shape for name in linear})
        choice = linear_layers(layout.obstacle)
        _choice.refuse_misread_experts(floats, choice, request, layout.family)
        converted = layout.groups({name: tensors[name] for name in choice.chosen}, losses)
        shapes = {name: tensor.shape for name, tensor in tensors.items()}
        config = quantized_config(
            config, layout.dtype, layout.quantization_config(shapes, converted)
        )
    else:
        if form.itemsize > 1:
            choice = _choice.choose_all(floats, request, form, model_dtype)
            config = plain_config(config, form.name)
        else:
            choice = linear_layers(lambda name, shape: _packing_obstacle(name, shape, form))
        converted = {n: plain_group(n, tensors[n], form, losses[n]) for n in choice.chosen}
    left = choice.left | dict.fromkeys(sorted(model.activation_scales), _DROPPED)
    if is_gguf:
        left[source_files[0].name] = "not copied: its metadata, such as the tokenizer"

    groups = [
        converted.get(name) or _unchanged(name, tensor, model_dtype, isinstance(form, Scheme))
        for name, tensor in tensors.items()
    ]
    names = Counter(entry.name for group in groups for entry in group.entries)
    if clashes := [name for name, count in names.items() if count > 1]:
        raise ValueError(f"the layout needs the name {clashes[0]!r}, which another tensor has")
    size = sum(group.nbytes for group in groups)
    hidden = None if progress else True  # None shows it on a terminal only
    with (
        new_folder(folder, size) as draft,
        tqdm(total=size, unit="B", unit_scale=True, disable=hidden, leave=False) as bar,
    ):
        if model.config or Path(source).is_dir():
            not_copied = copy_companions(Path(source), draft)
            left |= {path: f"not copied: {reason}" for path, reason in not_copied.items()}
        if config:
            write_json(draft / "config.json", config)
        write_shards(
            draft, (Group(g.entries, _reporting(g, bar.update)) for g in groups), shard_size
        )

    errors = {name: losses[name].relative for name in choice.chosen}
    worst_first = dict(sorted(errors.items(), key=lambda item: -item[1]))
    return Conversion(source_bytes, size, worst_first, left)
