"""Sparse products, checkpoints and MLIR text."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gguf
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


def _write_gguf(path: Path, tokens: int) -> None:
    """As in Qwen's tokenizer, there are about as many merges as tokens."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_token_list([f"\u0120{number:x}" for number in range(tokens)])
    writer.add_token_types([1] * tokens)
    writer.add_token_merges([f"\u0120{number >> 4:x} {number & 15:x}" for number in range(tokens)])
    for layer in range(272):
        blocks = np.zeros((256, 144), np.uint8)
        writer.add_tensor(f"blk.{layer}.weight", blocks, raw_dtype=gguf.GGMLQuantizationType.Q4_K)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def gguf_files() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.gguf")
        _write_gguf(path, 150_000)
        for load in (nf.checkpoint.load, nf.checkpoint.load_metadata):
            calls = {"ours": partial(load, path), "gguf": partial(gguf.GGUFReader, path)}
            yield Row("checkpoint", f"{load.__name__} of a GGUF of 150,000 tokens", 150_000, calls)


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
    yield from gguf_files()
