"""A few rows times quantised weights, against ggml's nearest type.

ggml rounds the activations to 8 bits, and we do not. The reference is our own product on bfloat16
weights.
"""

import operator
from collections.abc import Iterator
from functools import partial

import narrowfloat as nf
import numpy as np

from . import ggml
from .operands import Operand, memory_read
from .timing import Row

# The first two fit in the cache.
SHAPES = [(1536, 576), (1024, 2048), (14336, 4096)]
GGML_TYPES = {
    "int8_channel": "q8_0",
    "fp8_channel": "q8_0",
    "fp8_block": "q8_0",
    "mxfp8_e4m3": "q8_0",
    "int4_group": "q4_0",
    "mxfp4": "mxfp4",
    "nvfp4": "nvfp4",
}
_DISTINCT_ROWS = 512  # the rest repeat these, which saves the time to quantise them


def products() -> Iterator[Row]:
    for shape in SHAPES:
        values = Operand.normal((_DISTINCT_ROWS, shape[1]), "float32").ours
        copies = shape[0] // _DISTINCT_ROWS
        plain = np.tile(values.astype(nf.bf16), (copies, 1))
        for scheme, kind in GGML_TYPES.items():
            weights = np.concatenate([nf.quantize(values, scheme)] * copies)
            for rows in (1, 2, 4, 8):
                x = Operand.normal((rows, shape[1]), "bfloat16", seed=1).ours
                calls = {
                    "ours": partial(operator.matmul, x, weights.T),
                    "reference": partial(np.matmul, x, plain.T),
                    "memory": memory_read(weights.nbytes),
                }
                if ggml.library():
                    blocks = np.tile(ggml.quantize(values, kind), (copies, 1))
                    threads = nf.get_num_threads()
                    calls["ggml"] = ggml.Product(x.astype(np.float32), blocks, kind, threads)
                label = f"{rows} rows @ {shape}.T {scheme}"
                yield Row(f"product, {scheme}", label, rows * plain.size, calls)
