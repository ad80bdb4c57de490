"""The tensors of a checkpoint, .npy or .npz file, a bounded piece at a time."""

import functools
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .._exchange import asarray
from .._formats import Array
from .._safetensors_reader import DTYPES, open_checkpoint

# A multiple of every block's length.
PIECE = 1 << 18

# Gives the elements from a start, in the order in which they are stored; starts only rise.
Reader = Callable[[int, int], Array]


class StoredTensor(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    open: Callable[[], AbstractContextManager[Reader]]
    fortran_order: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def pieces(self) -> Iterator[Array]:
        with self.open() as read:
            for start in range(0, self.size, PIECE):
                yield asarray(read(start, min(PIECE, self.size - start)))

    def row_pieces(self) -> Iterator[Array]:
        """Matrices that hold whole rows of the last axis, or a part of one that starts a block."""
        length = max(self.shape[-1], 1) if self.shape else 1
        band = max(PIECE // length, 1) * length
        with self.open() as read:
            # In Fortran order each row is scattered over the whole tensor.
            whole = (
                read(0, self.size).reshape(self.shape, order="F") if self.fortran_order else None
            )
            for first in range(0, self.size, band):
                end = min(first + band, self.size)
                for start in range(first, end, PIECE):
                    count = min(PIECE, end - start)
                    piece = (
                        read(start, count) if whole is None else whole.flat[start : start + count]
                    )
                    yield asarray(piece).reshape(-1, min(length, count))


def _npy_tensor(name: str, open_stream: Callable[[], IO[bytes]]) -> StoredTensor:
    def read_header(stream: IO[bytes]) -> Any:
        npy: Any = np.lib.format
        return (
            npy.read_array_header_1_0
            if npy.read_magic(stream) == (1, 0)
            else npy.read_array_header_2_0
        )(stream)

    try:
        with open_stream() as stream:
            shape, fortran_order, dtype = read_header(stream)
            data_start = stream.tell()
    except (ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{name} is not a valid .npy array: {error}") from error

    @contextmanager
    def open_reader() -> Iterator[Reader]:
        def read(_: int, count: int) -> Array:
            data = stream.read(count * dtype.itemsize)
            if len(data) < count * dtype.itemsize:
                raise ValueError(f"{name} is truncated: its data ends short of shape {shape}")
            return np.frombuffer(data, dtype)

        try:
            with open_stream() as stream:
                stream.seek(data_start)
                yield read
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise ValueError(f"{name} is damaged: {error}") from error

    return StoredTensor(name, dtype, shape, open_reader, fortran_order)


def _already_open(read: Reader) -> Callable[[], AbstractContextManager[Reader]]:
    return lambda: nullcontext(read)


def tensors_in(path: Path) -> list[StoredTensor]:
    with path.open("rb") as file:
        magic = file.read(6)
    if magic == np.lib.format.MAGIC_PREFIX or path.suffix.lower() == ".npy":
        return [_npy_tensor(path.stem, lambda: path.open("rb"))]
    if magic.startswith(b"PK\x03\x04") or path.suffix.lower() == ".npz":
        try:
            archive = zipfile.ZipFile(path)
        except zipfile.BadZipFile as error:
            raise ValueError(f"{path} is not a valid .npz file: {error}") from error
        members = [member for member in archive.namelist() if member.endswith(".npy")]
        if archive.namelist() and not members:
            raise ValueError(
                f"{path} is a zip file with no .npy arrays; "
                "convert a torch checkpoint to safetensors"
            )
        return [
            _npy_tensor(member.removesuffix(".npy"), functools.partial(archive.open, member))
            for member in members
        ]
    return [
        StoredTensor(
            name,
            DTYPES[tensor.file_dtype],
            tensor.shape,
            _already_open(tensor.elements),
        )
        for shard in open_checkpoint(path)
        for name, tensor in shard.tensors.items()
    ]
