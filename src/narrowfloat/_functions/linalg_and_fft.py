"""Factorisations and transforms, whose results have the dtypes that they have for float32."""

import numpy as np

from .._numpy.redirect import Table
from .widening import AS_FLOAT64, PRODUCT, widened

# They work in float64, because singular values and sums of bfloat16 may leave float32's range.
_TO_FLOAT32 = widened(lambda _: np.dtype(np.float32), operands=("a", "b", "x"))

_FACTORISATIONS = """cholesky cond det eig eigh eigvals eigvalsh inv lstsq pinv qr slogdet solve
    svd svdvals tensorinv tensorsolve"""
_TRANSFORMS = "fft fft2 fftn hfft ifft ifft2 ifftn ihfft irfft irfft2 irfftn rfft rfft2 rfftn"

TABLE: Table = {
    **{f"linalg.{name}": _TO_FLOAT32 for name in _FACTORISATIONS.split()},
    "linalg.matrix_power": PRODUCT,
    "linalg.matrix_rank": AS_FLOAT64,
    **{f"fft.{name}": _TO_FLOAT32 for name in _TRANSFORMS.split()},
    "fft.fftfreq": AS_FLOAT64,
    "fft.rfftfreq": AS_FLOAT64,
}
