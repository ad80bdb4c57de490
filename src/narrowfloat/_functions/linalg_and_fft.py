"""Factorisations and transforms, whose results have the dtypes that they have for float32."""

import numpy as np

from .widening import widened

# They work in float64, because singular values and sums of bfloat16 may leave float32's range.
TO_FLOAT32 = widened(lambda _: np.dtype(np.float32), operands=("a", "b", "x"))

FACTORISATIONS = """cholesky cond det eig eigh eigvals eigvalsh inv lstsq pinv qr slogdet solve
    svd svdvals tensorinv tensorsolve"""
TRANSFORMS = "fft fft2 fftn hfft ifft ifft2 ifftn ihfft irfft irfft2 irfftn rfft rfft2 rfftn"
