"""GGUF's block types: decoding against the gguf package, and the rest against ggml."""

import operator
from collections.abc import Iterator
from functools import partial

import gguf

import narrowfloat as nf
import numpy as np

from . import ggml
from .block_products import SHAPES
from .operands import Operand, memory_copy, memory_read
from .timing import Row

SEARCHING = ["q2_k", "q3_k", "q4_k", "q5_k", "q6_k", "iq4_nl", "iq4_xs"]
COMMON = ["q4_0", "q8_0", "q4_k", "q5_k", "q6_k"]


def dequantization(size: int) -> Iterator[Row]:
    """The bytes are small and random, so that every scale is an ordinary number."""
    rng, rows = np.random.default_rng(0), max(size // 1024, 1)
    for kind in gguf.quants._type_traits.keys() - {gguf.GGMLQuantizationType.BF16}:
        weights, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        data = rng.integers(32, 64, (rows, 1024 // weights * block_bytes), np.uint8)
        name = "gguf_" * kind.name.endswith("FP4") + kind.name.lower()
        calls = {
            "ours": nf.BlockArray(data, None, name).dequantize,
            "gguf": partial(gguf.dequantize, data, kind),
            "memory": memory_copy(data.size + 4096 * rows),
        }
        yield Row("GGUF to float32", f"{name} to float32", 1024 * rows, calls)


def quantization(size: int) -> Iterator[Row]:
    values = Operand.normal((max(size // 1024, 1), 1024), "float32").ours
    for kind in [*SEARCHING, "q4_0", "q4_1", "q5_0", "q5_1", "q8_0"] if ggml.library() else []:
        calls = {
            "ours": partial(nf.quantize, values, kind),
            "ggml": partial(ggml.quantize, values, kind),
        }
        group = "to K and IQ types" if kind in SEARCHING else "to ggml's simple types"
        yield Row(group, f"float32 to {kind}", values.size, calls)


def products() -> Iterator[Row]:
    for shape in [(1536, 512), *SHAPES[1:]] if ggml.library() else []:
        values = Operand.normal((64, shape[1]), "float32").ours
        for kind in COMMON:
            blocks = np.tile(ggml.quantize(values, kind), (shape[0] // 64, 1))
            calls = {
                "ours": partial(operator.matmul, values[0], nf.BlockArray(blocks, None, kind).T),
                "ggml": ggml.Product(values[:1], blocks, kind, nf.get_num_threads()),
                "memory": memory_read(blocks.size),
            }
            yield Row(f"vector times {kind}", f"vector @ {shape}.T {kind}", np.prod(shape), calls)
