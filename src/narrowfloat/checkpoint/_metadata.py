"""What a model's files say about it, read without assembling its weights."""

from pathlib import Path
from typing import Any

import numpy as np

from .. import safetensors
from .._files.gguf_reader import find_gguf, open_gguf
from .._files.safetensors_reader import StrPath, open_checkpoint
from .._rounding.suspension import ignores_rounding


def stored_weights(source: Path) -> tuple[list[Path], int]:
    """The files that hold the source's tensors, and the size of the tensors in bytes."""
    if path := find_gguf(source):
        gguf = open_gguf(path)
        return gguf.paths, sum(tensor.data.size for tensor in gguf.tensors.values())
    shards = open_checkpoint(source).shards
    return [s.path for s in shards], sum(t.data.size for s in shards for t in s.tensors.values())


def _with_lists(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    is_nested = isinstance(value, list) and value and not isinstance(value[0], str)
    return [_with_lists(each) for each in value] if is_nested else value


@ignores_rounding
def load_metadata(path: StrPath) -> dict[str, Any]:
    """Read a model's metadata, and none of its tensors.

    Parameters
    ----------
    path : str or path-like
        Anything that `load` takes.

    Returns
    -------
    dict
        For GGUF, the settings and the tokenizer, as Python's numbers, booleans, strings and lists.
        For safetensors, the text entries that `nf.safetensors.load_metadata` gives.

    Raises
    ------
    OSError
        If a file cannot be opened.
    ValueError
        If a file is truncated or inconsistent.

    Examples
    --------
    >>> nf.safetensors.save_file({}, "model.safetensors", {"step": "7"})
    >>> nf.checkpoint.load_metadata("model.safetensors")
    {'step': '7'}
    """
    if gguf := find_gguf(Path(path)):
        return {key: _with_lists(field.value) for key, field in open_gguf(gguf).fields.items()}
    return safetensors.load_metadata(path)
