"""Saves a caller's own tensors in the place of a model's."""

import difflib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._exchange.arrays import kernel_input
from .._exchange.packing import pack
from .._files.gguf_reader import find_gguf
from .._files.safetensors_reader import FILE_DTYPES, PACKED_BITS, StrPath, Tensor
from .._rounding.suspension import ignores_rounding
from .._scaled.block_array import BlockArray
from .._scaled.schemes import Scheme
from ._choice import Request, holds_floats
from ._containers import Container, Form
from ._load import Model, open_model
from ._to_folder import Folder
from ._to_gguf import GGUF


def open_target(
    source: Path, model: Model, target: Path, gguf_for: str | None, shard_size: int
) -> Container:
    if not shard_size > 0:
        raise ValueError(f"shard_size must be a positive number of bytes; got {shard_size}")
    if source.is_dir() and target.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"{target} is inside the source, {source}; name a target outside it")
    if not gguf_for:
        return Folder(source, model, target, shard_size)
    if not find_gguf(source):
        raise ValueError(
            f"{gguf_for} needs a GGUF file as the source, and {source} is not one; "
            "make one first with llama.cpp's convert_hf_to_gguf.py"
        )
    return GGUF(source, model, target)


def what_needs_gguf(target: StrPath, forms: Iterable[Form]) -> str | None:
    """The first of ggml's types among `forms`, or else a target that is named as a GGUF file."""
    by_name = str(target) if Path(target).suffix.lower() == ".gguf" else None
    return next((form for form in forms if isinstance(form, Scheme) and form._block_bytes), by_name)


def _as_stored(name: str, value: Any) -> Tensor | BlockArray:
    if isinstance(value, BlockArray):
        return value
    array = kernel_input(value, "C").reshape(np.shape(value))
    if (file_dtype := FILE_DTYPES.get(array.dtype)) is None:
        raise TypeError(f"{name!r} is {array.dtype}, which a model's files cannot hold; cast it")
    if array.size * PACKED_BITS.get(file_dtype, 8) % 8:
        raise ValueError(
            f"{name!r} does not fill whole bytes in {array.dtype}; choose a wider type"
        )
    data = pack(array) if file_dtype in PACKED_BITS else array
    return Tensor(file_dtype, array.shape, data.reshape(-1).view(np.uint8))


def _refuse_unlike(name: str, tensor: Tensor | BlockArray, model: Model) -> None:
    if name not in model.tensors:
        near = difflib.get_close_matches(str(name), model.tensors, 1)
        advice = f", or use the source's name, such as {near[0]!r}" if near else ""
        raise ValueError(f"the source has no tensor {name!r}; leave it out{advice}")
    original = model.tensors[name]
    if tensor.shape != original.shape:
        raise ValueError(
            f"{name!r} must have the source's shape, {original.shape}; got {tensor.shape}"
        )
    if holds_floats(tensor) != holds_floats(original):
        kind = "floats or a BlockArray" if holds_floats(original) else "a plain array of no floats"
        raise ValueError(f"{name!r} must be {kind}, as it is in the source")


@ignores_rounding
def save(
    tensors: Mapping[str, Any],
    target: StrPath,
    *,
    like: StrPath,
    shard_size: int = 5_000_000_000,
    progress: bool = False,
) -> dict[str, str]:
    """Write a copy of a model, with your own arrays and BlockArrays in the place of its tensors.

    Nothing is rounded or quantised again. A GGUF source gives a GGUF file with its metadata. Any
    other gives a folder that transformers loads, with BlockArrays in compressed-tensors' layout.

    Parameters
    ----------
    tensors : mapping of str to array_like or BlockArray
        With the names and shapes that `load` gives for the source. Those that are left out are
        taken from the source.
    target : str or path-like
        A new or empty folder, or a new GGUF file. After an error, nothing is left of it.
    like : str or path-like
        The source: anything that `load` takes. It is never changed.
    shard_size : int, default 5_000_000_000
        The most bytes of tensors in one file of a folder.
    progress : bool, default False
        Show a progress bar on standard error, if that is a terminal.

    Returns
    -------
    dict of str to str
        Each of the source's tensors that was dropped and files that was not copied, and why.

    Raises
    ------
    OSError
        If the source cannot be read, or the target is not empty or cannot be written.
    TypeError
        If `tensors` is not a mapping, or an array has a dtype that the files lack.
    ValueError
        If a name or a shape is not the source's, the target cannot hold a tensor, its loader would
        misread the result, or the target is inside the source.

    Examples
    --------
    >>> weight = np.ones((8, 64), nf.bf16)
    >>> nf.safetensors.save_file({"fc.weight": weight}, "fc.safetensors")
    >>> mine = {"fc.weight": nf.quantize(weight, "mxfp4")}
    >>> nf.checkpoint.save(mine, "mine", like="fc.safetensors")
    {}
    >>> nf.checkpoint.load("mine")["fc.weight"].scheme
    'mxfp4'
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"tensors must map names to arrays; got {type(tensors).__name__}")
    source, model = Path(like), open_model(like)
    given = {name: _as_stored(name, value) for name, value in tensors.items()}
    for name, tensor in given.items():
        _refuse_unlike(name, tensor, model)
    schemes = [each.scheme for each in given.values() if isinstance(each, BlockArray)]
    gguf_for = str(target) if find_gguf(source) else what_needs_gguf(target, schemes)
    container = open_target(source, model, Path(target), gguf_for, shard_size)
    if not gguf_for:  # a folder would dequantise the source's own blocks unless it is given them
        given = {n: t for n, t in model.tensors.items() if isinstance(t, BlockArray)} | given
    request = Request(model.config.get("model_type"), set(), set(given))
    return container.write(given, request, progress=progress).left
