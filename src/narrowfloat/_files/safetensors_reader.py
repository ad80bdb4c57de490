"""Maps safetensors files. The library checks them, but cannot give NumPy our dtypes."""

import fnmatch
import functools
import json
import math
import os
import re
from pathlib import Path
from typing import NamedTuple, TypeAlias

import safetensors

import numpy as np

from .._exchange.packing import packed_bytes, unpack
from .._types.formats import Array, as_dtype
from .json_reader import read_json_object
from .mapped_files import map_copy_on_write, open_renamable

StrPath: TypeAlias = str | os.PathLike[str]

DTYPES = {
    name: as_dtype(dtype)
    for name, dtype in {
        "BOOL": "bool",
        **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
        **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
        **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
        "C64": "complex64",
        "BF16": "bfloat16",
        "F8_E4M3": "float8_e4m3fn",
        "F8_E4M3FNUZ": "float8_e4m3fnuz",
        "F8_E5M2": "float8_e5m2",
        "F8_E5M2FNUZ": "float8_e5m2fnuz",
        "F8_E8M0": "float8_e8m0fnu",
        "F6_E2M3": "float6_e2m3fn",
        "F6_E3M2": "float6_e3m2fn",
        "F4": "float4_e2m1fn",
    }.items()
}
FILE_DTYPES = {dtype: name for name, dtype in DTYPES.items()}
PACKED_BITS = {"F6_E2M3": 6, "F6_E3M2": 6, "F4": 4}


class Tensor(NamedTuple):
    file_dtype: str
    shape: tuple[int, ...]
    data: Array  # its bytes

    def elements(self, start: int, count: int) -> Array:
        """A run of the elements in C order."""
        dtype = DTYPES[self.file_dtype]
        if bits := PACKED_BITS.get(self.file_dtype):
            lead = start % 4  # every fourth element starts a byte
            first = packed_bytes(start - lead, bits)
            return unpack(
                self.data[first : packed_bytes(start + count, bits)], dtype, lead + count
            )[lead:]
        return self.data.view(dtype)[start : start + count]

    def array(self) -> Array:
        return self.elements(0, math.prod(self.shape)).reshape(self.shape)


class File(NamedTuple):
    path: Path
    tensors: dict[str, Tensor]
    metadata: dict[str, str]


class Checkpoint(NamedTuple):
    shards: list[File]
    index_metadata: dict[str, str]


def _checked_header(path: StrPath) -> tuple[list[tuple[str, str, tuple[int, ...]]], dict[str, str]]:
    """Each tensor's name, dtype and shape, in the order of their bytes; and the metadata."""
    try:
        with safetensors.safe_open(path, "numpy") as checked:
            slices = {name: checked.get_slice(name) for name in checked.offset_keys()}
            entries = [(name, s.get_dtype(), tuple(s.get_shape())) for name, s in slices.items()]
            return entries, checked.metadata() or {}
    except safetensors.SafetensorError as error:
        cause = f"{error}; it may be truncated" if "incomplete" in str(error) else error
        if str(path).lower().endswith(".gguf"):
            cause = "nf.checkpoint.load opens GGUF files"
        raise ValueError(f"{path} is not a valid safetensors file: {cause}") from error
    except OSError as error:
        failure = error
    # The library reports any file that it cannot open as missing. This raises the true error.
    open(path, "rb", opener=open_renamable).close()
    if isinstance(failure, FileNotFoundError):
        raise OSError(f"{path} exists, but the safetensors library could not open it")
    raise failure


def open_file(path: StrPath) -> File:
    entries, metadata = _checked_header(path)
    with open(path, "rb", opener=open_renamable) as file:
        offset = 8 + int.from_bytes(file.read(8), "little")
        memory = map_copy_on_write(file.fileno())

    # The library has checked that the tensors follow each other with no gap.
    tensors, contents = {}, np.frombuffer(memory, np.uint8)
    for name, file_dtype, shape in entries:
        if file_dtype not in DTYPES:
            raise ValueError(f"{path}: {name!r} has dtype {file_dtype}, which narrowfloat lacks")
        size = packed_bytes(
            math.prod(shape), PACKED_BITS.get(file_dtype) or 8 * DTYPES[file_dtype].itemsize
        )
        tensors[name] = Tensor(file_dtype, shape, contents[offset : offset + size])
        offset += size
    return File(Path(path), dict(sorted(tensors.items())), metadata)


def _stays_in(folder: Path, name: str) -> bool:
    if Path(name).anchor or ".." in Path(name).parts:
        return False
    # On Windows, a name such as NUL or CON leads to a device from any folder.
    home = os.path.abspath(folder)
    return Path(os.path.abspath(os.path.join(home, name))).is_relative_to(home)


def _read_index(path: Path) -> tuple[dict[str, str], dict[str, str]]:
    """Each tensor's shard, and the index's own metadata as text."""
    index = read_json_object(path, "index of shards")
    shard_of = index.get("weight_map")
    if not isinstance(shard_of, dict):
        raise ValueError(f'{path} is not an index of shards: it has no "weight_map" object')
    stays_inside = functools.cache(functools.partial(_stays_in, path.parent))
    for name, shard in shard_of.items():
        if not isinstance(shard, str) or not stays_inside(shard):
            raise ValueError(
                f"{path} puts {name!r} in {shard!r}, which is not a file in its folder"
            )
    metadata = index.get("metadata")
    entries = metadata.items() if isinstance(metadata, dict) else ()
    return shard_of, {
        key: value if isinstance(value, str) else json.dumps(value) for key, value in entries
    }


def _checkpoint_in(folder: Path) -> Path:
    """A model's file or index: the one with the usual name, or else the only one."""
    for name in ("model.safetensors", "model.safetensors.index.json"):
        if os.path.lexists(folder / name):
            return folder / name
    # Not glob, which takes a folder that it cannot read for an empty one.
    names = sorted(os.listdir(folder))
    # Hidden files include the "._" companions that macOS leaves on other file systems.
    found = fnmatch.filter(names, "[!.]*.safetensors.index*.json") or fnmatch.filter(
        names, "[!.]*.safetensors"
    )
    if not found:
        raise FileNotFoundError(f"{folder} holds no .safetensors file and no index of shards")
    if len(found) > 1 or re.search(r"-\d+-of-(?!0*1\.)\d+\.", found[0]):
        raise ValueError(
            f"{folder} holds several checkpoints, or shards without their index; "
            f"name one of {', '.join(found)}"
        )
    return folder / found[0]


def open_checkpoint(path: StrPath) -> Checkpoint:
    """One file, or all those of an index, which must agree with them; or a folder with either."""
    path = _checkpoint_in(Path(path)) if os.path.isdir(path) else Path(path)
    if path.suffix.lower() != ".json":
        return Checkpoint([open_file(path)], {})
    shard_of, metadata = _read_index(path)
    shards = {shard: open_file(path.parent / shard) for shard in sorted(set(shard_of.values()))}
    for name, shard in shard_of.items():
        if name not in shards[shard].tensors:
            raise ValueError(f"{path} puts {name!r} in {shard}, which lacks it")
    for shard, file in shards.items():
        for name in file.tensors:
            if shard_of.get(name) != shard:
                raise ValueError(f"{shard} holds {name!r}, which {path} does not put there")
    return Checkpoint(list(shards.values()), metadata)
