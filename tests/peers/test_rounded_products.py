"""`nf.emulate_matmul` with a format, against a loop that gfloat rounds."""

import pytest

import narrowfloat as nf
import numpy as np

gfloat = pytest.importorskip("gfloat")
formats = pytest.importorskip("gfloat.formats")

MODES = {
    "nearest_even": gfloat.RoundMode.TiesToEven,
    "nearest_away": gfloat.RoundMode.TiesToAway,
    "toward_zero": gfloat.RoundMode.TowardZero,
    "up": gfloat.RoundMode.TowardPositive,
    "down": gfloat.RoundMode.TowardNegative,
}
FORMATS = {
    "bfloat16": formats.format_info_bfloat16,
    "float16": formats.format_info_binary16,
    "float8_e4m3fn": formats.format_info_ocp_e4m3,
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("rows", [1, 60])  # the few results, and more products than one piece holds
def test_every_step_is_rounded_in_order(rng, name, mode, rows):
    def rounded(x):
        return gfloat.round_ndarray(FORMATS[name], x, MODES[mode], sat=True)

    a, b, c = (rng.standard_normal(shape) for shape in [(rows, 80), (80, 15), (rows, 15)])
    total = rounded(c)
    for column, row in zip(rounded(a).T, rounded(b), strict=True):
        total = rounded(total + rounded(np.outer(column, row)))
    with nf.rounding(mode, saturate=True):
        result = nf.emulate_matmul(a, b, name, c=c)
    assert result.dtype.name == name
    np.testing.assert_array_equal(result.astype(float), total)
