"""Quantise the matrices of a real model in each block scheme, and tabulate size and error."""

import smollm2

import narrowfloat as nf
import numpy as np

SCHEMES = ["mxint8", "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "nvfp4", "mxfp4"]

matrices = [w for w in nf.safetensors.load_file(smollm2.weights_path()).values() if w.ndim == 2]
count = sum(w.size for w in matrices)
squares = sum(float(np.vecdot(w, w, dtype=np.float32).sum()) for w in matrices)

print(f"{'scheme':12}{'MB':>8}{'bits each':>11}{'error':>9}")
print(f"{'bfloat16':12}{2 * count / 1e6:8.1f}{16:11.2f}")
for scheme in SCHEMES:
    size = squared_error = 0
    for w in matrices:
        quantized = nf.quantize(w, scheme)
        error = quantized.dequantize() - w
        size += quantized.nbytes
        squared_error += float(np.vecdot(error, error).sum())
    print(
        f"{scheme:12}{size / 1e6:8.1f}{8 * size / count:11.2f}"
        f"{(squared_error / squares) ** 0.5:9.2%}"
    )
