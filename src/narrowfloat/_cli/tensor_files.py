"""The tensors of a checkpoint, .npy or .npz file, a bounded piece at a time."""

import functools
import math
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .._exchange.arrays import asarray
from .._files.safetensors_reader import DTYPES, open_checkpoint
from .._types.formats import Array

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


@contextmanager
def _failing_as(verdict: str) -> Iterator[None]:
    """NumPy's parser, zipfile and its decompressors raise a dozen types of error on bad bytes."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ValueError(f"{verdict}: {cause}") from error


def _read_npy_header(stream: IO[bytes]) -> Any:
    npy: Any = np.lib.format
    version = npy.read_magic(stream)
    if version not in [(1, 0), (2, 0), (3, 0)]:
        raise ValueError(f"its format version is {version}")
    # Parsing a damaged header can warn before it fails.
    with warnings.catch_warnings(action="ignore"):
        return (npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0)(
            stream
        )


def _npy_tensor(name: str, open_stream: Callable[[], IO[bytes]], file_size: int) -> StoredTensor:
    with _failing_as(f"{name} is not a valid .npy array"), open_stream() as stream:
        shape, fortran_order, dtype = _read_npy_header(stream)
        data_start = stream.tell()
        if not all(type(length) is int and 0 <= length <= sys.maxsize for length in shape):
            raise ValueError(f"its shape is {shape}")
    truncated = f"its data ends short of shape {shape}"
    # Objects are pickled, so their size is not known.
    if not dtype.hasobject and data_start + math.prod(shape) * dtype.itemsize > file_size:
        raise ValueError(f"{name} is truncated: {truncated}")

    @contextmanager
    def open_reader() -> Iterator[Reader]:
        def read_bytes(count: int) -> bytes:
            with _failing_as(f"{name} is damaged"):
                return stream.read(count)

        def read(_: int, count: int) -> Array:
            data = read_bytes(count * dtype.itemsize)
            if len(data) < count * dtype.itemsize:
                raise ValueError(f"{name} is truncated: {truncated}")
            return np.frombuffer(data, dtype)

        with open_stream() as stream:
            # zipfile compares a member's checksum only if all of it is read, with no seek.
            read_bytes(data_start)
            yield read
            while read_bytes(PIECE):
                pass

    return StoredTensor(name, dtype, shape, open_reader, fortran_order)


def _npz_tensors(path: Path) -> list[StoredTensor]:
    with _failing_as(f"{path} is not a valid .npz file"):
        archive = zipfile.ZipFile(path)
        for member in archive.infolist():
            archive.open(member).close()  # a damaged name would otherwise hide its array
    arrays = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    if archive.infolist() and not arrays:
        raise ValueError(
            f"{path} is a zip file with no .npy arrays; convert a torch checkpoint to safetensors"
        )
    return [
        _npy_tensor(
            member.filename.removesuffix(".npy"),
            functools.partial(archive.open, member),
            member.file_size,
        )
        for member in arrays
    ]


def _already_open(read: Reader) -> Callable[[], AbstractContextManager[Reader]]:
    return lambda: nullcontext(read)


def tensors_in(path: Path) -> list[StoredTensor]:
    if not path.is_dir():
        with path.open("rb") as file:
            magic = file.read(6)
        if magic == np.lib.format.MAGIC_PREFIX or path.suffix.lower() == ".npy":
            return [_npy_tensor(path.stem, lambda: path.open("rb"), path.stat().st_size)]
        if magic.startswith(b"PK\x03\x04") or path.suffix.lower() == ".npz":
            return _npz_tensors(path)
    return [
        StoredTensor(
            name,
            DTYPES[tensor.file_dtype],
            tensor.shape,
            _already_open(tensor.elements),
        )
        for shard in open_checkpoint(path).shards
        for name, tensor in shard.tensors.items()
    ]
