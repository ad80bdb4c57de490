"""Compares two models: pairs their tensors, and measures each pair."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import DTypeLike
from tqdm import tqdm

import numpy as np

from .._exchange.arrays import asarray
from .._files.gguf_reader import find_gguf
from .._files.safetensors_reader import StrPath
from .._rounding.suspension import ignores_rounding
from .._types.formats import Array, as_dtype
from ._difference import Difference, working_type
from ._gguf_names import COMPUTED, GgufNames, Restored
from ._load import open_model
from ._metadata import load_metadata
from ._tensor_files import StoredTensor, tensors_in

# Each piece is passed over several times, so three of them in float32 should fit the cache.
_CACHED = 1 << 16


class Comparison(NamedTuple):
    """What `compare` found, as a named tuple.

    Parameters
    ----------
    errors : dict of str to float
        For each tensor that was compared, worst first, the norm of ``b - a`` over that of ``a``.
    max_errors : dict of str to float
        The largest error of one element, in the same order.
    only_in_a : list of str
        The tensors that `b` lacks.
    only_in_b : list of str
        The tensors that `a` lacks.
    not_compared : dict of str to str
        Why each other tensor was not compared, such as that its shapes differ.
    notes : dict of str to str
        What else to know of a tensor: why its error is infinite, or how GGUF rearranged it.

    Raises
    ------
    TypeError
        If a field is missing.

    Examples
    --------
    >>> np.savez("old.npz", w=[3.0, 4.0], bias=[1.0])
    >>> np.savez("new.npz", w=[3.0, 4.5])
    >>> found = nf.checkpoint.compare("old.npz", "new.npz")
    >>> found.errors, found.max_errors, found.only_in_a
    ({'w': 0.1}, {'w': 0.5}, ['bias'])
    """

    errors: dict[str, float]
    max_errors: dict[str, float]
    only_in_a: list[str]
    only_in_b: list[str]
    not_compared: dict[str, str]
    notes: dict[str, str]


Side = dict[str, StoredTensor | Restored]


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(length for length in shape if length != 1)


def _translate(path: Path, gguf: Side, other: Side, notes: dict[str, str]) -> None:
    """Gives the tensors of a GGUF file the other side's names and arrangement."""
    metadata = load_metadata(path)
    if gguf.keys() <= other.keys() or other.keys() <= gguf.keys():
        return
    if "general.architecture" not in metadata:
        return
    names = GgufNames(open_model(path).tensors, metadata)
    found = {name: restored for name in other if (restored := names.find(name))}
    unclaimed = names.unclaimed(found.values())

    embedding = next((n for n, r in found.items() if r.sources == ("token_embd.weight",)), None)
    if embedding and "output.weight" in unclaimed and "lm_head.weight" not in other:
        unclaimed.remove("output.weight")
        other["lm_head.weight"] = other[embedding]
        head = names.as_stored("output.weight")
        found["lm_head.weight"] = head._replace(undone="head copied from the embedding")

    # An expert of a stack is never read under its own name, as the other side lacks that.
    left = {name: gguf[name if name in gguf else name.rpartition("[")[0]] for name in unclaimed}
    gguf.clear()
    gguf |= left
    for name, restored in found.items():
        if _squeezed(restored.shape) == _squeezed(other[name].shape):  # ggml drops axes of 1
            restored = restored._replace(shape=other[name].shape)
        gguf[name] = restored
        if not names.is_known and name not in restored.sources:
            notes[name] = f"llama.cpp may rearrange {names.architecture}'s tensors in unknown ways"
        elif restored.undone:
            notes[name] = f"undone for GGUF: {restored.undone}"
    for name in filter(COMPUTED.fullmatch, sorted(gguf.keys() ^ other.keys())):
        (gguf if name in gguf else other).pop(name)
        notes[name] = "left out: one side computes it from the configuration"


def _obstacle(a: StoredTensor | Restored, b: StoredTensor | Restored) -> str | None:
    if a.shape != b.shape:
        return f"its shapes are {a.shape} and {b.shape}"
    for tensor in (a, b):
        if isinstance(tensor, StoredTensor) and not working_type(tensor.dtype):
            if tensor.is_raw:
                return "it holds raw bytes, whose dtype must be named"
            return f"it holds {tensor.dtype}, not numbers"
    return None


def _paired_pieces(a: Any, b: Any) -> Iterator[tuple[Array, Array]]:
    if isinstance(b, Restored):
        yield from ((x, y) for y, x in _paired_pieces(b, a))
        return
    if isinstance(a, StoredTensor) and a.fortran_order and b.fortran_order:
        a, b = (tensor._replace(fortran_order=False) for tensor in (a, b))
    with b.open_in_c_order() as read:
        start = 0
        for piece in a.pieces() if isinstance(a, Restored) else a.row_pieces(1):
            yield piece.ravel(), asarray(read(start, piece.size))
            start += piece.size


@ignores_rounding
def compare(
    a: StrPath, b: StrPath, *, dtypes: Iterable[DTypeLike] = (), progress: bool = False
) -> Comparison:
    """Measure how far each tensor of `b` lies from that of `a`, a piece at a time.

    Quantised weights are compared by their true values. A NaN or an infinity that both tensors have
    in the same place is no error. Any other makes the error infinite, and so does any change to a
    tensor of zeros.

    If only one side is a GGUF file, its tensors are given the other's names and arrangement. That
    needs the gguf package.

    Parameters
    ----------
    a : str or path-like
        The original: anything that `load` takes, or a .npy or .npz file.
    b : str or path-like
        Likewise, the copy.
    dtypes : iterable of dtype, optional
        The formats of the raw bytes that ml_dtypes or JAX saved in a .npy or .npz file; one for
        each size of element.
    progress : bool, default False
        Show a progress bar on standard error, if that is a terminal.

    Returns
    -------
    Comparison
        Each tensor's errors, worst first, and the tensors that could not be compared.

    Raises
    ------
    OSError
        If a file cannot be opened.
    ValueError
        If a file is damaged, or `load` refuses it.
    ImportError
        If the gguf package is needed and missing.

    Examples
    --------
    >>> nf.safetensors.save_file({"w": np.float32([1, 1.001])}, "exact.safetensors")
    >>> _ = nf.checkpoint.convert("exact.safetensors", "rounded", "bfloat16")
    >>> round(nf.checkpoint.compare("exact.safetensors", "rounded").errors["w"], 5)
    0.00071
    """
    paths = Path(a), Path(b)
    raw_formats: dict[int, np.dtype[Any]] = {}
    for dtype in map(as_dtype, [dtypes] if isinstance(dtypes, str) else dtypes):
        if (other := raw_formats.setdefault(dtype.itemsize, dtype)) != dtype:
            raise ValueError(f"the dtypes {other} and {dtype} have the same size; name only one")
    first: Side = {tensor.name: tensor for tensor in tensors_in(paths[0], raw_formats)}
    second: Side = {tensor.name: tensor for tensor in tensors_in(paths[1], raw_formats)}
    notes: dict[str, str] = {}
    are_gguf = [find_gguf(path) is not None for path in paths]
    if len(first) == len(second) == 1 and ".npy" in (path.suffix.lower() for path in paths):
        second = dict(zip(first, second.values(), strict=True))  # a .npy file's array has no name
    elif are_gguf == [True, False]:
        _translate(paths[0], first, second, notes)
    elif are_gguf == [False, True]:
        _translate(paths[1], second, first, notes)

    shared = sorted(first.keys() & second.keys())
    not_compared = {name: why for name in shared if (why := _obstacle(first[name], second[name]))}
    differences = {name: Difference() for name in shared if name not in not_compared}
    total = sum(math.prod(first[name].shape) for name in differences)
    hidden = None if progress else True  # None shows it on a terminal only
    with (
        np.errstate(all="ignore"),
        tqdm(total=total, unit=" values", unit_scale=True, disable=hidden, leave=False) as bar,
    ):
        for name, difference in differences.items():
            for x, y in _paired_pieces(first[name], second[name]):
                for start in range(0, x.size, _CACHED):
                    difference.add(x[start : start + _CACHED], y[start : start + _CACHED])
                bar.update(x.size)
            if difference.unmatched:
                notes[name] = "the two sides' NaNs or infinities differ"
            elif difference.error_norm and not difference.norm:
                notes[name] = "the original is all zeros"
        errors = {name: difference.relative for name, difference in differences.items()}

    worst_first = sorted(errors, key=lambda name: -errors[name])
    return Comparison(
        {name: errors[name] for name in worst_first},
        {name: float(differences[name].largest) for name in worst_first},
        sorted(first.keys() - second.keys()),
        sorted(second.keys() - first.keys()),
        not_compared,
        notes,
    )
