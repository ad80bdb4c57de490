"""Writes safetensors shards a piece at a time. The library wants a whole shard in memory."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .._exchange.packing import pack, packed_bytes
from .._types.formats import Array
from .safetensors_reader import FILE_DTYPES, PACKED_BITS


class Entry(NamedTuple):
    """A tensor that a file is to hold."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    @property
    def bits(self) -> int:
        return PACKED_BITS.get(FILE_DTYPES[self.dtype], 8 * self.dtype.itemsize)

    @property
    def nbytes(self) -> int:
        return packed_bytes(math.prod(self.shape), self.bits)


# An entry's name; a position among its bytes; and the elements that start there, or their bytes.
Piece = tuple[str, int, Array]


class Group(NamedTuple):
    """Tensors that are made together, and so share a shard."""

    entries: Sequence[Entry]
    pieces: Iterable[Piece]

    @property
    def nbytes(self) -> int:
        return sum(entry.nbytes for entry in self.entries)


def write_json(path: Path, value: dict[str, Any]) -> None:
    path.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8", newline="\n")


def _write_shard(path: Path, groups: list[Group]) -> None:
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}  # transformers asks for it
    position, end = {}, 0
    # With the widest first, every tensor is aligned.
    for entry in sorted((e for group in groups for e in group.entries), key=lambda e: -e.bits):
        position[entry.name], end = end, end + entry.nbytes
        header[entry.name] = {
            "dtype": FILE_DTYPES[entry.dtype],
            "shape": entry.shape,
            "data_offsets": [position[entry.name], end],
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    with path.open("xb") as file:
        start = file.write(len(text).to_bytes(8, "little") + text)
        for group in groups:
            for name, offset, piece in group.pieces:
                data = pack(piece) if FILE_DTYPES.get(piece.dtype) in PACKED_BITS else piece
                file.seek(start + position[name] + offset)
                file.write(data.ravel().view(np.uint8).data)
        file.flush()
        os.fsync(file.fileno())


def write_shards(folder: Path, groups: Iterable[Group], shard_size: int) -> None:
    """One model.safetensors if the tensors fit `shard_size` bytes; else shards and their index."""
    shards: list[list[Group]] = [[]]
    filled = 0
    for group in groups:
        if filled and filled + group.nbytes > shard_size:
            shards.append([])
            filled = 0
        shards[-1].append(group)
        filled += group.nbytes
    if len(shards) == 1:
        _write_shard(folder / "model.safetensors", shards[0])
        return

    shard_of: dict[str, str] = {}
    for number, shard in enumerate(shards, 1):
        name = f"model-{number:05}-of-{len(shards):05}.safetensors"
        _write_shard(folder / name, shard)
        shard_of |= {entry.name: name for group in shard for entry in group.entries}
    total_size = sum(group.nbytes for shard in shards for group in shard)
    write_json(
        folder / "model.safetensors.index.json",
        {"metadata": {"total_size": total_size}, "weight_map": shard_of},
    )
