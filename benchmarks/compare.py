"""Comparing SmolLM2 with a float16 copy on one thread, against a loop in torch.

Run it as `python -m benchmarks.compare`. Imports are not timed.
"""

import tempfile
import timeit
from functools import partial
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file
from threadpoolctl import threadpool_limits

import narrowfloat as nf


def _compare_with_torch(a: Path, b: Path) -> dict[str, tuple[float, float]]:
    originals, copies = (load_file(folder / "model.safetensors") for folder in (a, b))
    found = {}
    for name, tensor in originals.items():
        values = tensor.float()
        errors = copies[name].float() - values
        found[name] = float(errors.norm() / values.norm()), float(errors.abs_().max())
    return found


def main() -> None:
    torch.set_num_threads(1)
    nf.set_num_threads(1)
    threadpool_limits(1)
    files = ["config.json", "model.safetensors"]
    source = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=files))
    with tempfile.TemporaryDirectory() as target:
        nf.checkpoint.convert(source, target, "float16")
        ours, theirs = (
            min(timeit.repeat(partial(side, source, Path(target)), number=1, repeat=3))
            for side in (nf.checkpoint.compare, _compare_with_torch)
        )
    print(f"compare: ours {ours:.2f} s, torch {theirs:.2f} s, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
