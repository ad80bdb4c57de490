"""Matrix products, against torch and against casting to float32 for NumPy's BLAS."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .operands import Operand, memory_read
from .timing import Row

# Weights as (outputs, inputs): SmolLM2-135M's, a square one, and two that suit no block size.
WEIGHTS = [(576, 576), (192, 576), (1536, 576), (576, 1536), (4096, 4096), (1001, 777), (67, 2503)]


def through_float32(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    return (x.astype(np.float32) @ w.astype(np.float32)).astype(x.dtype)


def product_row(
    group: str, rows: int, shape: tuple[int, int], names: tuple[str, str], transposed: bool = True
) -> Row:
    x = Operand.normal((rows, shape[1]), names[0], seed=1)
    w = Operand.normal(shape if transposed else shape[::-1], names[1])

    def weights(array: np.ndarray) -> np.ndarray:
        return array.T if transposed else array

    calls = {
        "ours": partial(np.matmul, x.ours, weights(w.ours)),
        "cast + BLAS": partial(through_float32, x.ours, weights(w.ours)),
    }
    if names[0] == names[1]:
        calls["torch"] = partial(x.torch.matmul, weights(w.torch))
    else:  # the same product on bfloat16 weights
        calls["reference"] = partial(np.matmul, x.ours, weights(w.ours.astype(x.ours.dtype)))
    if rows == 1:
        calls["memory"] = memory_read(w.ours.nbytes)
        if names == ("bfloat16", "bfloat16"):
            calls["ml_dtypes"] = partial(np.matmul, x.ml_dtypes, weights(w.ml_dtypes))
    kinds = names[0] if names[0] == names[1] else " by ".join(names)
    label = f"{rows} rows @ {w.ours.shape}{'.T' * transposed} {kinds}"
    return Row(group, label, rows * w.ours.size, calls)


def products() -> Iterator[Row]:
    bf16, f16 = ("bfloat16",) * 2, ("float16",) * 2
    fp8 = ("bfloat16", "float8_e4m3fn")
    for shape in WEIGHTS:
        for rows in (1, 3, 8, 128, 1024):
            group = "product, few rows" if rows <= 8 else "product, large"
            yield product_row(group, rows, shape, bf16)
            if rows in (1, 8, 128):
                yield product_row(group, rows, shape, bf16, transposed=False)
                yield product_row(group, rows, shape, f16)
                yield product_row("product, fp8 weights", rows, shape, fp8)
