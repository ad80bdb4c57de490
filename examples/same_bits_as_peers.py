"""Cast, add and multiply every tensor of a real model, and compare with ml_dtypes and torch."""

import sys
import time
from collections import Counter

import ml_dtypes
import smollm2
import torch

import narrowfloat as nf
import numpy as np

# Each takes two arrays, a way to cast, and that library's dtypes.
JOBS = {
    "to float32": lambda x, y, cast, dtypes: cast(x, dtypes[0]),
    "to float16": lambda x, y, cast, dtypes: cast(x, dtypes[1]),
    "to float8_e4m3fn": lambda x, y, cast, dtypes: cast(x, dtypes[2]),
    "add": lambda x, y, cast, dtypes: x + y,
    "multiply": lambda x, y, cast, dtypes: x * y,
}
LIBRARIES = {
    "narrowfloat": (nf.asarray, np.ndarray.astype, (np.float32, nf.f16, nf.float8_e4m3fn)),
    "ml_dtypes": (
        nf.to_ml_dtypes,
        np.ndarray.astype,
        (np.float32, np.float16, ml_dtypes.float8_e4m3fn),
    ),
    "torch": (nf.to_torch, torch.Tensor.to, (torch.float32, torch.float16, torch.float8_e4m3fn)),
}

tensors = nf.safetensors.load_file(smollm2.weights_path())
seconds, differing = Counter(), Counter()
for tensor in tensors.values():
    partner = np.roll(tensor, 1)
    for job, run in JOBS.items():
        results = set()
        for library, (view, cast, dtypes) in LIBRARIES.items():
            start = time.perf_counter()
            result = run(view(tensor), view(partner), cast, dtypes)
            seconds[job, library] += time.perf_counter() - start
            results.add(nf.asarray(result).tobytes())
        differing[job] += len(results) > 1

print(f"{len(tensors)} tensors; milliseconds for them all")
print(f"{'':18}{'differing':>10}", *(f"{library:>12}" for library in LIBRARIES))
for job in JOBS:
    times = (f"{seconds[job, library] * 1e3:12.0f}" for library in LIBRARIES)
    print(f"{job:18}{differing[job]:10}", *times)
sys.exit(differing.total() > 0)
