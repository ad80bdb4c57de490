"""ggml's quantisers and products, through ctypes.

llama-cpp-python builds ggml for the machine that installs it. GGML_LIBRARIES may name the folder of
another build, such as one held to AVX2.
"""

import ctypes
import importlib.util
import os
from ctypes import c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from functools import cache
from pathlib import Path

import numpy as np


class _Memory(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("buffer", c_void_p), ("no_alloc", c_bool))


# The result's type, then the arguments'.
_SIGNATURES = {
    "ggml_init": (c_void_p, _Memory),
    "ggml_reset": (None, c_void_p),
    "ggml_type_name": (c_char_p, c_int),
    "ggml_row_size": (c_size_t, c_int, c_int64),
    "ggml_quantize_chunk": (c_size_t, c_int, *[c_void_p] * 2, *[c_int64] * 3, c_void_p),
    "ggml_new_tensor_2d": (c_void_p, c_void_p, c_int, c_int64, c_int64),
    "ggml_get_data": (c_void_p, c_void_p),
    "ggml_mul_mat": (c_void_p, c_void_p, c_void_p, c_void_p),
    "ggml_new_graph": (c_void_p, c_void_p),
    "ggml_build_forward_expand": (None, c_void_p, c_void_p),
    "ggml_graph_compute_with_ctx": (c_int, c_void_p, c_void_p, c_int),
}


@cache
def library() -> ctypes.CDLL | None:
    """None if ggml is not installed."""
    package = importlib.util.find_spec("llama_cpp")
    folder = os.environ.get("GGML_LIBRARIES") or (package and Path(package.origin).with_name("lib"))
    if not folder:
        return None
    ggml = ctypes.CDLL(str(next(Path(folder).glob("*ggml-cpu.*"))))
    for name, (result, *arguments) in _SIGNATURES.items():
        getattr(ggml, name).restype, getattr(ggml, name).argtypes = result, arguments
    ggml.ggml_cpu_init()
    return ggml


def _number(kind: str) -> int:
    return next(n for n in range(64) if library().ggml_type_name(n).decode().lower() == kind)


def quantize(weights: np.ndarray, kind: str, importance: np.ndarray | None = None) -> np.ndarray:
    """The bytes of each row. Both arrays are contiguous float32."""
    ggml, number, (rows, columns) = library(), _number(kind), weights.shape
    blocks = np.empty((rows, ggml.ggml_row_size(number, columns)), np.uint8)
    weighting = None if importance is None else importance.ctypes.data
    ggml.ggml_quantize_chunk(
        number, weights.ctypes.data, blocks.ctypes.data, 0, rows, columns, weighting
    )
    return blocks


class Product:
    """`x @ weights.T` for float32 `x`, with the blocks as they lie in a file."""

    def __init__(self, x: np.ndarray, blocks: np.ndarray, kind: str, threads: int) -> None:
        ggml, self._threads = library(), threads
        # NumPy asks for huge pages, so ggml gets the same memory that we do.
        self._memory = np.empty(
            blocks.nbytes + 2 * x.nbytes + 4 * len(x) * len(blocks) + 2**20, "B"
        )
        context = ggml.ggml_init(_Memory(self._memory.size, self._memory.ctypes.data, False))
        factors = []
        for values, its_kind in ((blocks, kind), (x, "f32")):
            tensor = ggml.ggml_new_tensor_2d(context, _number(its_kind), x.shape[1], len(values))
            ctypes.memmove(ggml.ggml_get_data(tensor), values.ctypes.data, values.nbytes)
            factors.append(tensor)
        self._graph = ggml.ggml_new_graph(context)
        ggml.ggml_build_forward_expand(self._graph, ggml.ggml_mul_mat(context, *factors))
        self._scratch = np.empty(4 * x.nbytes + 2**24, np.uint8)
        self._context = ggml.ggml_init(
            _Memory(self._scratch.size, self._scratch.ctypes.data, False)
        )

    def __call__(self) -> None:
        ggml = library()
        ggml.ggml_reset(self._context)
        ggml.ggml_graph_compute_with_ctx(self._context, self._graph, self._threads)
