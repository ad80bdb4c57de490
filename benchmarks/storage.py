"""Sparse products, checkpoints and MLIR text."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import safetensors.torch
import scipy.sparse

import narrowfloat as nf
import numpy as np

from .operands import Operand
from .timing import Row


def sparse() -> Iterator[Row]:
    for side in (2_000, 10_000, 60_000):
        theirs = scipy.sparse.random_array(
            (side, side), density=1e6 / side**2, format="csr", dtype=np.float32, rng=0
        )
        ours, vector = nf.sparse.array(theirs, dtype=nf.bf16), Operand.normal(side, "float32").ours
        share = ours.nbytes / (theirs.data.nbytes + theirs.indices.nbytes + theirs.indptr.nbytes)
        calls = {
            "ours": partial(ours.__matmul__, vector),
            "scipy": partial(theirs.__matmul__, vector),
        }
        yield Row(
            "sparse product",
            f"{side} square @ vector, in {share:.0%} of the memory",
            theirs.nnz,
            calls,
        )


def files_and_text() -> Iterator[Row]:
    x = Operand.normal(10**6, "bfloat16")
    text = nf.mlir.dumps(x.ours)
    yield Row("MLIR", "mlir.dumps bfloat16", 10**6, {"ours": partial(nf.mlir.dumps, x.ours)})
    yield Row("MLIR", "mlir.loads bfloat16", 10**6, {"ours": partial(nf.mlir.loads, text)})

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.safetensors")
        nf.safetensors.save_file({f"layer{i}": x.ours[:500_000] for i in range(272)}, path)
        calls = {
            "ours": partial(nf.safetensors.load_file, path),
            "torch": partial(safetensors.torch.load_file, path),
        }
        yield Row("checkpoint", "load_file of 272 tensors", 272 * 500_000, calls)
