"""A BlockArray's elements, single values and swizzled scales."""

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._scaled.schemes import NAMED, SCHEMES

OTHERS = [
    nf.Scheme(nf.uint4, 8, zero_point=True),
    nf.Scheme(nf.int2, (2, 5), zero_point=True),
    nf.Scheme(nf.bf16, 7),
    nf.Scheme(nf.float6_e3m2fn, (None, 3)),
]


def spread(plane, q):
    """One item for each element, from one for each block."""
    block = list(q.scheme.block_shape(np.moveaxis(np.empty(q.shape), q.axis, -1).shape))
    block.insert(q.axis, block.pop())
    return plane.astype(float)[
        np.ix_(*(np.arange(n) // k for n, k in zip(q.shape, block, strict=True)))
    ]


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("scheme", [*SCHEMES, *OTHERS])
def test_elements_and_scales_make_the_values(rng, scheme, axis):
    q = nf.quantize(rng.normal(size=(37, 2, 131)), scheme, axis=axis)
    elements = q.elements
    assert (elements.dtype, elements.shape) == (q.scheme.element, q.shape)
    assert not np.shares_memory(elements, q.data)
    shifted = elements.astype(float) - (spread(q.zero_points, q) if q.scheme.zero_point else 0)
    values = (
        shifted * spread(q.scales, q) * float(q.tensor_scale) / (64 if scheme == "mxint8" else 1)
    )
    np.testing.assert_allclose(values, q.dequantize(np.float64), rtol=2e-7)
    assert np.array_equal(q.T.elements, elements.T)
    assert q[:, :0].elements.shape == (37, 0, 131)


@pytest.mark.parametrize(
    ("scheme", "options", "expected"),
    [
        (nf.Scheme(nf.int4, 2), {}, [-1, 2]),
        (nf.Scheme(nf.int4, 2), {"offset_binary": True}, [7, -6]),
        (nf.Scheme(np.int8, 2, bits=3), {}, [-1, -3]),
        (nf.Scheme(np.uint8, 2, bits=3, bias=True), {"biases": np.float32([9])}, [7, 5]),
        (nf.Scheme(nf.uint4, 2, codebook=True), {"codebook": np.arange(16) / 7}, [15, 2]),
        (nf.Scheme(nf.uint4, 2, reordered=True), {"groups": [0, 0]}, [15, 2]),
    ],
)
def test_elements_that_other_tools_store(scheme, options, expected):
    q = nf.BlockArray(np.uint8([0b0010_1111]), np.float32([3]), scheme, shape=[2], **options)
    assert (q.elements.dtype, q.elements.tolist()) == (scheme.element, expected)


@pytest.mark.parametrize("scheme", sorted(NAMED.keys() - SCHEMES.keys()))
def test_gguf_types_have_no_separate_parts(scheme):
    if NAMED[scheme]._has_codebook:
        pytest.importorskip("gguf")
    q = nf.BlockArray(np.zeros((2, NAMED[scheme]._block_bytes), np.uint8), None, scheme)
    with pytest.raises(TypeError, match=f"{scheme} has no separate elements"):
        _ = q.elements
