"""Writes a GGUF file a piece at a time."""

import os
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .._types.formats import Array
from .gguf_header import _UINT32, MAGIC, Field, Placement
from .gguf_reader import _byte_count

_VERSION = 3


class Pending(NamedTuple):
    """A tensor whose bytes are made only as they are written."""

    name: str
    tensor_type: int
    shape: tuple[int, ...]
    pieces: Iterable[Array]  # its elements or its blocks, in order

    @property
    def nbytes(self) -> int:
        return _byte_count(self.name, Placement(self.tensor_type, self.shape, 0))


def uint32_field(value: int) -> Field:
    return Field(_UINT32, value, memoryview(struct.pack("<I", value)))


def _string(text: str) -> bytes:
    data = text.encode()
    return struct.pack("<Q", len(data)) + data


def _header(fields: Mapping[str, Field], tensors: list[Pending], alignment: int) -> bytes:
    parts: list[bytes | memoryview] = [MAGIC]
    parts.append(struct.pack("<IQQ", _VERSION, len(tensors), len(fields)))
    for key, field in fields.items():
        parts += [_string(key), struct.pack("<I", field.value_type), field.data]
    offset = 0
    for tensor in tensors:
        axes = len(tensor.shape)
        placement = struct.pack(
            f"<I{axes}QIQ", axes, *tensor.shape[::-1], tensor.tensor_type, offset
        )
        parts += [_string(tensor.name), placement]
        offset += tensor.nbytes + -tensor.nbytes % alignment
    return b"".join(parts)


def write_gguf(
    path: Path, fields: Mapping[str, Field], tensors: list[Pending], alignment: int
) -> None:
    """`alignment` must be the one that `fields` gives."""
    with path.open("xb") as file:
        file.write(_header(fields, tensors, alignment))
        file.write(bytes(-file.tell() % alignment))
        for tensor in tensors:
            size = sum(file.write(piece.ravel().view(np.uint8).data) for piece in tensor.pieces)
            if size != tensor.nbytes:
                raise RuntimeError(f"{tensor.name!r} gave {size} bytes, not {tensor.nbytes}")
            file.write(bytes(-size % alignment))  # llama.cpp reads the last tensor's padding too
        file.flush()
        os.fsync(file.fileno())
