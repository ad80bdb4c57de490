"""Converts a model: decides what becomes of each tensor, and writes the new folder."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import DTypeLike
from tqdm import tqdm

import numpy as np

from .._files.new_folder import new_folder
from .._files.safetensors_reader import DTYPES, StrPath, Tensor, open_checkpoint
from .._files.safetensors_writer import Entry, Group, Piece, write_json, write_shards
from .._scaled.block_array import BlockArray
from .._scaled.schemes import SCHEMES, Scheme, as_scheme
from .._types.formats import as_dtype
from . import _layers
from ._companions import copy_companions
from ._config import DTYPE_KEYS, plain_config
from ._load import Model, open_model
from ._pieces import PIECE, Loss
from ._to_compressed_tensors import WRITABLE_PRESETS, CompressedTensors
from ._to_plain import plain_group

# Not E8M0, which has neither a sign nor a zero.
_FLOATS = {d.name: d for name, d in DTYPES.items() if "F" in name and name != "F8_E8M0"}
_MODEL_DTYPES = ("bfloat16", "float16", "float32")
_KEPT = "kept on request"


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
        Why each other matrix, and each tensor that `keep` names, was not converted.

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


def _choose_linear_layers(
    floats: dict[str, tuple[int, ...]],
    kept: set[str],
    obstacle: Callable[[str, tuple[int, ...]], str | None],
) -> tuple[list[str], dict[str, str]]:
    """The weights to convert, and why the other matrices are left."""
    chosen, left = [], {}
    for name, shape in floats.items():
        if name in kept:
            left[name] = _KEPT
        elif len(shape) < 2 or 0 in shape:
            continue
        elif not (_layers.is_matrix(name, shape) or _layers.is_stack_of_experts(name, shape)):
            left[name] = "not a linear layer's weight"
        elif reason := _layers.sensitive_role(name) or obstacle(name, shape):
            left[name] = reason
        else:
            chosen.append(name)
    if not chosen:
        reasons = "; ".join(f"{reason} ({n})" for reason, n in Counter(left.values()).items())
        raise ValueError(
            "there is no linear layer to convert, that is, no matrix named *.weight that is not "
            f"left as it is: {reasons or 'the source has no matrix of floats'}"
        )
    return chosen, left


def _choose_all(names: Iterable[str], kept: set[str]) -> tuple[list[str], dict[str, str]]:
    chosen, left = [], {}
    for name in names:
        if name in kept:
            left[name] = _KEPT
        elif name.endswith("e_score_correction_bias"):  # experts differ in it by less than 1%
            left[name] = "router"
        else:
            chosen.append(name)
    return chosen, left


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
        return plain_group(name, tensor, model_dtype, Loss())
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


def convert(
    source: StrPath,
    target: StrPath,
    to: str | DTypeLike,
    *,
    keep: str | Iterable[str] = (),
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
        A new or empty folder. It gets the weights, config.json and the tokenizer's files, or
        nothing if the conversion fails or is interrupted.
    to : str, dtype or Scheme
        A float format that safetensors has, or a scheme.
    keep : str or iterable of str, optional
        Shell patterns for more tensors to leave. One may match any whole parts of a name, as
        ``down_proj``, ``layers.0`` and ``*_proj`` do.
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
        matches nothing, there is nothing to convert, or the target is inside the source.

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
    model = open_model(source)
    model_dtype, config = _model_dtype(model), plain_config(model.config, None)
    tensors = {n: t for n, t in model.tensors.items() if n not in model.activation_scales}
    floats = {name: tensor.shape for name, tensor in tensors.items() if _holds_floats(tensor)}
    kept = _layers.matching([keep] if isinstance(keep, str) else list(keep), tensors)
    losses = {name: Loss() for name in floats}

    if isinstance(form, Scheme):
        layout = CompressedTensors(form, model_dtype, config)
        chosen, left = _choose_linear_layers(floats, kept, layout.obstacle)
        converted = layout.groups({name: tensors[name] for name in chosen}, losses)
        shapes = {name: tensor.shape for name, tensor in tensors.items()}
        config = plain_config(config, layout.required_dtype)
        config["quantization_config"] = layout.quantization_config(shapes, converted)
    else:
        if form.itemsize > 1:
            chosen, left = _choose_all(floats, kept)
            config = plain_config(config, form.name)
        else:
            chosen, left = _choose_linear_layers(
                floats, kept, lambda name, shape: _packing_obstacle(name, shape, form)
            )
        converted = {name: plain_group(name, tensors[name], form, losses[name]) for name in chosen}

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
        if model.config:
            copy_companions(model.folder, draft, config)
        if config:
            write_json(draft / "config.json", config)
        write_shards(
            draft, (Group(g.entries, _reporting(g, bar.update)) for g in groups), shard_size
        )

    stored = (t for shard in open_checkpoint(source).shards for t in shard.tensors.values())
    errors = {name: losses[name].relative for name in chosen}
    worst_first = dict(sorted(errors.items(), key=lambda item: -item[1]))
    return Conversion(sum(tensor.data.size for tensor in stored), size, worst_first, left)
