"""The same values as each library holds them."""

from functools import cache, cached_property
from typing import Any

import ml_dtypes
import numkong
import torch

import narrowfloat as nf
import numpy as np

from .timing import Call

_NUMKONG_NAMES = {
    "bfloat16": "bf16",
    "float16": "f16",
    "float8_e4m3fn": "e4m3",
    "float8_e5m2": "e5m2",
    "float6_e2m3fn": "e2m3",
    "float6_e3m2fn": "e3m2",
}


def our_dtype(name: str) -> Any:
    return getattr(nf, name, None) or getattr(np, name)


def peer_dtype(name: str) -> Any:
    """Raises AttributeError, which leaves the peer out, if it lacks the format."""
    return getattr(ml_dtypes, name, None) or getattr(np, name)


def numkong_dtype(name: str) -> str:
    if name.endswith(("int1", "int2", "int4")):
        raise TypeError("NumKong packs these, and overruns its memory on one to a byte")
    return _NUMKONG_NAMES.get(name, name)


@cache
def _normal(count: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(count, np.float32)


class Operand:
    """Each library's array is made on first use, by its own allocator."""

    def __init__(self, values: np.ndarray, name: str) -> None:
        self.name = name
        with np.errstate(all="ignore"):
            self.ours = values.astype(our_dtype(name))

    @classmethod
    def normal(cls, shape: Any, name: str, seed: int = 0, positive: bool = False) -> "Operand":
        values = _normal(int(np.prod(shape)), seed).reshape(shape)
        if positive or name.endswith("fnu") or name.startswith("uint"):
            values = abs(values) + 0.25
        if "int" in name:
            limits = nf.iinfo(our_dtype(name))
            values = (values * min(30, limits.max / 4 + 1)).clip(limits.min, limits.max)
        if "complex" in name:
            values = values + 1j * values[::-1]
        return cls(values, name)

    @cached_property
    def ml_dtypes(self) -> np.ndarray:
        return self.ours.view(peer_dtype(self.name)).copy()

    @cached_property
    def torch(self) -> torch.Tensor:
        words = torch.from_numpy(self.ours.view(f"i{self.ours.itemsize}"))
        return words.view(getattr(torch, self.name)).clone()

    @cached_property
    def numkong(self) -> Any:
        values = self.ours.astype(np.float32) if self.name in nf.formats else self.ours
        return numkong.astype(values, numkong_dtype(self.name))


def memory_copy(total_bytes: int) -> Call:
    """A plain copy that reads and writes this many bytes in all."""
    source = np.ones(max(total_bytes // 2, 1), np.uint8)
    target = source.copy()
    return lambda: np.copyto(target, source)


def memory_read(total_bytes: int) -> Call:
    """A plain read of this many bytes, by NumPy's vectorised integer maximum."""
    return np.ones(max(total_bytes // 4, 1), np.uint32).max
