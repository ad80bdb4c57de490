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


def assert_gives_single_values(rng, q):
    values = q.dequantize()
    for index in map(tuple, rng.integers(np.negative(q.shape), q.shape, (20, q.ndim))):
        assert type(q[index]) is np.float32
        assert q[index] == q.T[index[::-1]] == values[index]
    with pytest.raises(IndexError, match="out of bounds"):
        q[(0,) * (q.ndim - 1) + q.shape[-1:]]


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
    assert_gives_single_values(rng, q)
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
def test_gguf_types_give_values_but_no_separate_parts(rng, scheme):
    if NAMED[scheme]._has_codebook:
        pytest.importorskip("gguf")
    data = rng.integers(60, size=(2, 3 * NAMED[scheme]._block_bytes), dtype=np.uint8)
    q = nf.BlockArray(data, None, scheme)
    assert_gives_single_values(rng, q)
    with pytest.raises(TypeError, match=f"{scheme} has no separate scales"):
        q.swizzled_scales()
    with pytest.raises(TypeError, match=f"{scheme} has no separate elements"):
        _ = q.elements


def test_the_order_of_nvfp4_factors(rng):
    q = nf.quantize(rng.normal(size=(16, 256)), "nvfp4")
    elements, scales = np.float32(q.elements), np.float32(q.scales).repeat(16, 1)
    assert np.array_equal(q.dequantize(), elements * (scales * q.tensor_scale))
    assert not np.array_equal(q.dequantize(), elements * scales * q.tensor_scale)


def test_each_matrix_is_swizzled_by_itself(rng):
    q = nf.quantize(rng.standard_t(1, (2, 130, 160)), "mxfp4")
    batch, row, block = np.indices(q.scales.shape)
    tile = row // 128 * 2 + block // 4
    expected = np.zeros((2, 4 * 512), np.uint8)
    expected[batch, tile * 512 + row % 32 * 16 + row % 128 // 32 * 4 + block % 4] = nf.to_bits(
        q.scales
    )
    for each in q, q.mT:
        assert each.swizzled_scales().dtype == q.scales.dtype
        assert np.array_equal(nf.to_bits(each.swizzled_scales()), expected)
    assert q[:, :0].swizzled_scales().shape == q[..., :0].swizzled_scales().shape == (2, 0)


def test_what_cannot_be_swizzled():
    x = np.ones((2, 2, 32))
    for scheme in "fp8_block", nf.Scheme(nf.float4_e2m1fn, (2, 16), nf.float8_e4m3fn):
        with pytest.raises(TypeError, match="only scales of 8 bits for blocks within rows"):
            nf.quantize(x, scheme).swizzled_scales()
    for q in nf.quantize(x[0, 0], "mxfp4"), nf.quantize(x, "mxfp4", axis=0):
        with pytest.raises(ValueError, match="needs matrices"):
            q.swizzled_scales()
