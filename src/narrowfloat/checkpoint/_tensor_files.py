"""The tensors of a checkpoint, .npy or .npz file, a bounded piece at a time."""

import errno
import functools
import io
import math
import re
import sys
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from .._exchange.arrays import asarray
from .._files.safetensors_reader import DTYPES, Tensor
from .._scaled.block_array import BlockArray
from .._scaled.runs import dequantize_run
from .._types.formats import Array, as_dtype
from ._load import open_model

# A multiple of every block's length.
PIECE = 1 << 18

# Gives the elements from a start, in the order in which they are stored; each read
# begins where the last one ended.
Reader = Callable[[int, int], Array]

# The formats in which to read raw bytes, by an element's size.
RawFormats = Mapping[int, np.dtype[Any]]

# A .npy header has no names for ml_dtypes' types. np.save writes most as raw bytes, such as "<V2",
# and two under codes that NumPy itself cannot read back.
_FOREIGN_DESCR = re.compile(rb"(?s).{10,12}\{'descr': '([<>|])(V\d+|f1|c4)'")
_FOREIGN_CODES = {b"f1": "float8_e5m2", b"c4": "complex32"}


class StoredTensor(NamedTuple):
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    open: Callable[[], AbstractContextManager[Reader]]
    fortran_order: bool = False
    scheme: str | None = None  # of a quantised weight, whose values are read

    @property
    def is_raw(self) -> bool:
        return self.dtype.type is np.void and self.dtype.names is None and not self.dtype.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def pieces(self) -> Iterator[Array]:
        with self.open() as read:
            for start in range(0, self.size, PIECE):
                yield asarray(read(start, min(PIECE, self.size - start)))

    @contextmanager
    def open_in_c_order(self) -> Iterator[Reader]:
        with self.open() as read:
            if self.fortran_order:  # each row is scattered over the whole tensor
                whole = read(0, self.size).reshape(self.shape, order="F")
                yield lambda start, count: whole.flat[start : start + count]
            else:
                yield read

    def row_pieces(self, length: int) -> Iterator[Array]:
        """Matrices that hold whole rows of that length, or a part of one that starts a block."""
        band = max(PIECE // length, 1) * length
        with self.open_in_c_order() as read:
            for first in range(0, self.size, band):
                end = min(first + band, self.size)
                for start in range(first, end, PIECE):
                    count = min(PIECE, end - start)
                    yield asarray(read(start, count)).reshape(-1, min(length, count))

    def tile_pieces(self, height: int, width: int) -> Iterator[Array]:
        """Parts of the matrices in the last two axes, cut between tiles of that size."""
        rows, length = self.shape[-2:]
        if rows * length <= PIECE:
            for piece in self.row_pieces(rows * length):
                yield piece.reshape(-1, rows, length)
            return
        band_rows = max(PIECE // (height * length), 1) * height
        columns = max(PIECE // (min(band_rows, rows) * width), 1) * width
        with self.open_in_c_order() as read:
            for matrix in range(0, self.size, rows * length):
                for row in range(0, rows, band_rows):
                    count = min(band_rows, rows - row) * length
                    band = asarray(read(matrix + row * length, count)).reshape(-1, length)
                    for column in range(0, length, columns):
                        yield band[:, column : column + columns]


@contextmanager
def _failing_as(verdict: str) -> Iterator[None]:
    """NumPy's parser, zipfile and its decompressors raise a dozen types of error on bad bytes."""
    try:
        yield
    except Exception as error:
        # A damaged archive can ask for a seek before its start, which is EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ValueError(f"{verdict}: {cause}") from error


def _read_npy_header(
    start: bytes, raw_formats: RawFormats
) -> tuple[tuple[int, ...], bool, np.dtype[Any], int]:
    """From a file's first bytes: the shape, fortran_order, the dtype and where the data starts."""
    npy: Any = np.lib.format
    if foreign := _FOREIGN_DESCR.match(start):
        start = start[: foreign.start(2)] + b"V" + start[foreign.start(2) + 1 :]
    stream = io.BytesIO(start)
    version = npy.read_magic(stream)
    if version not in [(1, 0), (2, 0), (3, 0)]:
        raise ValueError(f"its format version is {version}")
    read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    # Parsing a damaged header can warn before it fails.
    with warnings.catch_warnings(action="ignore"):
        shape, fortran_order, dtype = read(stream)
    if foreign:
        order, code = foreign.groups()
        dtype = as_dtype(_FOREIGN_CODES.get(code) or raw_formats.get(dtype.itemsize, dtype))
        if dtype.itemsize > 1 and order == (b">" if sys.byteorder == "little" else b"<"):
            dtype = dtype.newbyteorder()
    return shape, fortran_order, dtype, stream.tell()


def _npy_tensor(
    name: str, open_stream: Callable[[], IO[bytes]], file_size: int, raw_formats: RawFormats
) -> StoredTensor:
    with _failing_as(f"{name} is not a valid .npy array"), open_stream() as stream:
        start = stream.read(1 << 14)  # NumPy refuses a header of more than 10,000 bytes
        shape, fortran_order, dtype, data_start = _read_npy_header(start, raw_formats)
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


def _npz_tensors(path: Path, raw_formats: RawFormats) -> list[StoredTensor]:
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
            raw_formats,
        )
        for member in arrays
    ]


def _model_tensor(name: str, tensor: Tensor | BlockArray) -> StoredTensor:
    if isinstance(tensor, Tensor):
        dtype = DTYPES[tensor.file_dtype]
        return StoredTensor(name, dtype, tensor.shape, lambda: nullcontext(tensor.elements))
    return StoredTensor(
        name,
        np.dtype(np.float32),
        tensor.shape,
        lambda: nullcontext(functools.partial(dequantize_run, tensor)),
        scheme=str(tensor.scheme),
    )


def tensors_in(path: Path, raw_formats: RawFormats) -> list[StoredTensor]:
    if not path.is_dir():
        with path.open("rb") as file:
            magic = file.read(6)
        if magic == np.lib.format.MAGIC_PREFIX or path.suffix.lower() == ".npy":
            return [
                _npy_tensor(path.stem, lambda: path.open("rb"), path.stat().st_size, raw_formats)
            ]
        if magic.startswith(b"PK\x03\x04") or path.suffix.lower() == ".npz":
            return _npz_tensors(path, raw_formats)
    return [_model_tensor(name, tensor) for name, tensor in open_model(path).tensors.items()]
