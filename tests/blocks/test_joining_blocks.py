"""np.concatenate of BlockArrays."""

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._scaled.schemes import SCHEMES

ALL = [*SCHEMES, nf.Scheme(nf.uint4, (2, 8), zero_point=True)]


@pytest.mark.parametrize("scheme", ALL)
@pytest.mark.parametrize("packed", [0, 2])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_slices_join_into_the_whole(rng, scheme, packed, axis):
    shape = [3, 2, 5]
    shape[axis] = 261
    whole = nf.quantize(rng.normal(size=shape), scheme, axis=packed)
    cuts = [slice(0, 128), slice(0, 0), slice(128, 256), slice(256, None)]
    joined = np.concatenate([whole[(slice(None),) * (axis % 3) + (cut,)] for cut in cuts], axis)
    assert (joined.scheme, joined.axis, joined.nbytes) == (whole.scheme, packed, whole.nbytes)
    assert not np.shares_memory(joined.scales, whole.scales)
    np.testing.assert_array_equal(joined.dequantize(), whole.dequantize(), strict=True)


@pytest.mark.parametrize("scheme", ["mxfp4", "fp8_channel", "int4_group", "nvfp4"])
def test_rows_that_were_quantised_apart(rng, scheme):
    options = {"tensor_scale": 0.01} if scheme == "nvfp4" else {}
    parts = [nf.quantize(rng.normal(size=(n, 128)) * n, scheme, **options) for n in (3, 5)]
    expected = np.concatenate([each.dequantize() for each in parts])
    np.testing.assert_array_equal(np.concatenate(parts).dequantize(), expected)


@pytest.mark.parametrize(
    ("schemes", "shapes", "axis", "message"),
    [
        (["mxfp4", "mxfp6_e2m3"], [(2, 32)] * 2, 0, "same scheme"),
        (["nvfp4"] * 2, [(2, 32)] * 2, 0, "same tensor_scale"),
        (["mxfp4"] * 2, [(2, 40)] * 2, 1, "40 along axis 1 ends inside a block"),
        ([nf.Scheme(nf.int4, 3)] * 2, [(2, 3)] * 2, 1, "ends inside a block or a byte"),
        (["fp8_channel"] * 2, [(2, 32)] * 2, 1, "spans axis 1"),
        (["mxfp4"] * 2, [(2, 31), (2, 32)], 0, "may differ only along axis 0"),
    ],
)
def test_what_would_change_a_value_is_refused(rng, schemes, shapes, axis, message):
    parts = list(map(nf.quantize, [rng.normal(size=shape) for shape in shapes], schemes))
    with pytest.raises(ValueError, match=message):
        np.concatenate(parts, axis)


def test_a_plain_array_is_refused():
    with pytest.raises(TypeError, match=r"dequantize\(\)"):
        np.concatenate([nf.quantize(np.ones(32), "mxfp4"), np.ones(32)])
