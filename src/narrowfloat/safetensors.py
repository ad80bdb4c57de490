"""safetensors checkpoints, with every dtype that the file format has."""

import json
import os
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors

from ._exchange.arrays import asarray, kernel_input
from ._exchange.packing import pack
from ._files import mapped_files
from ._files.safetensors_reader import FILE_DTYPES, PACKED_BITS, StrPath, Tensor, open_checkpoint
from ._files.stored_blocks import BLOCKS_KEY, describe, tensors_of
from ._rounding.suspension import ignores_rounding
from ._scaled.block_array import BlockArray
from ._types.bits import to_bits
from ._types.formats import Array

__all__ = ["load_file", "load_metadata", "save_file"]


@ignores_rounding
def load_file(path: StrPath) -> dict[str, Any]:
    """Load the tensors of a safetensors checkpoint.

    The files are mapped into memory, copy-on-write: an array is read as it is used, and writing to
    it never changes the file. Tensors of 4 and 6 bits are unpacked into memory. On Windows, the
    arrays of a file that is larger than the free memory and paging file are read-only.

    Parameters
    ----------
    path : str or path-like
        A .safetensors file, the .json index of a sharded checkpoint, or a model's folder.

    Returns
    -------
    dict
        The arrays by name. A BlockArray that was saved comes back as one.

    Raises
    ------
    OSError
        If a file cannot be opened.
    ValueError
        If a file is truncated or inconsistent.

    Examples
    --------
    >>> nf.safetensors.save_file({"w": np.ones(2, nf.bf16)}, "model.safetensors")
    >>> nf.safetensors.load_file("model.safetensors")["w"].tolist()
    [1.0, 1.0]
    """
    return {
        name: tensor.array() if isinstance(tensor, Tensor) else tensor
        for shard in open_checkpoint(path).shards
        for name, tensor in tensors_of(shard).items()
    }


@ignores_rounding
def load_metadata(path: StrPath) -> dict[str, str]:
    """Load the text that `save_file` was given as `metadata`.

    Parameters
    ----------
    path : str or path-like
        A .safetensors file, the .json index of a sharded checkpoint, or a model's folder.

    Returns
    -------
    dict of str to str
        For an index, the entries of all its shards, and those of its own "metadata" as text.

    Raises
    ------
    OSError
        If a file cannot be opened.
    ValueError
        If a file is truncated or inconsistent, or two shards contradict each other.

    Examples
    --------
    >>> nf.safetensors.save_file({}, "model.safetensors", {"step": "7"})
    >>> nf.safetensors.load_metadata("model.safetensors")
    {'step': '7'}
    """
    checkpoint = open_checkpoint(path)
    merged: dict[str, str] = {}
    for shard in checkpoint.shards:
        for key, text in shard.metadata.items():
            if key != BLOCKS_KEY and merged.setdefault(key, text) != text:
                raise ValueError(
                    f"the shards of {path} differ in their metadata {key!r}; "
                    f"name one of them, such as {shard.path}"
                )
    return checkpoint.index_metadata | merged


def _flatten(tensors: Mapping[str, Any]) -> tuple[dict[str, Array], dict[str, Any]]:
    """Plain arrays by name, and what it takes to put each BlockArray together again."""
    arrays: dict[str, Array] = {}
    blocks = {}
    for name, tensor in tensors.items():
        if not isinstance(name, str) or name == "__metadata__":
            raise ValueError(
                f"a tensor's name must be a string other than '__metadata__'; got {name!r}"
            )
        if isinstance(tensor, BlockArray):
            parts = {f"{name}.blocks": tensor.data} | {
                f"{name}.{part}": each if each.dtype in FILE_DTYPES else to_bits(each)
                for part, each in tensor._planes().items()
            }
            if clashes := parts.keys() & tensors.keys():
                raise ValueError(
                    f"{name!r} is stored under the name {clashes.pop()!r}, which is taken"
                )
            arrays |= parts
            blocks[name] = describe(tensor)
        else:
            arrays[name] = asarray(tensor)
    return arrays, blocks


def _relabel(path: Path, labels: dict[str, dict[str, Any]]) -> None:
    with path.open("r+b") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(size))
        for name, label in labels.items():
            header[name] |= label
        file.seek(8)
        file.write(
            json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode().ljust(size)
        )


def _write(arrays: dict[str, Array], path: Path, metadata: dict[str, str]) -> None:
    specs, labels, alive = {}, {}, []
    for name, array in arrays.items():
        data = kernel_input(array, "C")
        file_dtype, shape = FILE_DTYPES.get(data.dtype), list(data.shape)
        if file_dtype is None:
            raise TypeError(
                f"{name!r} has dtype {data.dtype}, which safetensors lacks; convert it, "
                "or save nf.to_bits of it"
            )
        if bits := PACKED_BITS.get(file_dtype):
            if data.size * bits % 8:
                raise ValueError(
                    f"{name!r} has {data.size} elements of {bits} bits; "
                    "safetensors needs whole bytes"
                )
            # The library reads these dtypes but cannot write them. They go in as bytes, under a
            # shape whose text leaves room in the header for the true one.
            labels[name] = {"dtype": file_dtype, "shape": shape}
            data = pack(data)
            shape = [1] * (len(str(shape)) + 3) + [data.size]
        alive.append(data)
        specs[name] = safetensors.TensorSpec(
            dtype=data.dtype.name, shape=shape, data_ptr=data.ctypes.data, data_len=data.nbytes
        )
    try:
        safetensors.serialize_file(specs, path, metadata or None)
    except safetensors.SafetensorError as error:
        raise OSError(f"cannot write {path}: {error}") from error
    if labels:
        _relabel(path, labels)


@ignores_rounding
def save_file(
    tensors: Mapping[str, Any], path: StrPath, metadata: Mapping[str, str] | None = None
) -> None:
    """Save tensors in a safetensors file.

    Parameters
    ----------
    tensors : mapping of str to array_like
        Arrays of any strides and byte order, torch tensors and BlockArrays, by name.
    path : str or path-like
        The file. It is replaced only once the new one is complete, and it is safe to save over
        one that is loaded.
    metadata : mapping of str to str, optional
        Text to store beside the tensors.

    Raises
    ------
    OSError
        If the file cannot be written.
    TypeError
        If safetensors lacks a tensor's dtype, or `metadata` holds anything but strings.
    ValueError
        If a name is reserved or taken, or a tensor of 4 or 6 bits does not fill whole bytes.

    Examples
    --------
    >>> q = nf.quantize(np.ones(32), "mxfp4")
    >>> nf.safetensors.save_file({"q": q}, "model.safetensors")
    >>> nf.safetensors.load_file("model.safetensors")["q"].scheme
    'mxfp4'
    """
    arrays, blocks = _flatten(tensors)
    text = dict(metadata or {})
    for key, value in text.items():
        if not (isinstance(key, str) and isinstance(value, str)) or key == BLOCKS_KEY:
            raise TypeError(
                f"metadata maps strings other than {BLOCKS_KEY!r} to strings; "
                f"got {key!r}: {value!r}"
            )
    if blocks:
        text[BLOCKS_KEY] = json.dumps(blocks)

    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    draft.touch(exist_ok=False)
    try:
        mode = (target if target.exists() else draft).stat().st_mode
        _write(arrays, draft, text)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.chmod(mode)
        mapped_files.replace(draft, target)
    finally:
        mapped_files.remove(draft)
