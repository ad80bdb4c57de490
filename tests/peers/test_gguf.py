"""ggml's block layouts, against the gguf package."""

import pytest

import narrowfloat as nf
import numpy as np

gguf = pytest.importorskip("gguf")


@pytest.mark.parametrize("scheme", ["q4_0"])
def test_the_same_bytes_and_values(scheme, rng):
    x = (rng.normal(size=(64, 2048)) * 2.0 ** rng.integers(-20, 12, (64, 1))).astype(np.float32)
    x[0], x[1] = 0, np.sign(x[1])
    kind, ours = gguf.GGMLQuantizationType[scheme.upper()], nf.quantize(x, scheme)
    np.testing.assert_array_equal(ours.data, gguf.quantize(x, kind))
    np.testing.assert_array_equal(ours.dequantize(), gguf.dequantize(ours.data, kind))
