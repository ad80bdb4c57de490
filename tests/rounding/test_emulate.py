import pytest
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np


def floats(*bits):
    return np.array(bits, np.uint32).view(np.float32)


@pytest.mark.parametrize(
    ("like", "x", "dtype", "codes"),
    [
        ("mlir", floats(0x7F800001, 0xFFFFFFFF, 0x387FFFFF), nf.f16, [0x7E00, 0xFE00, 0x0400]),
        (
            "mlir",
            floats(0x7F800001, 0x7FFF8000, 0xFFFFFFFF, 0x3F808000),
            nf.bf16,
            [0x7F80, 0x8000, 0, 0x3F80],
        ),
        ("iree", floats(0x387FFFFF, 0x477FF000, 0xFFC00000), np.float16, [0, 0x7C00, 0xFFFF]),
        ("iree", nf.from_bits([1, 0xFC01], nf.f16), np.float32, [0x33800000, 0xFFC00000]),
        ("iree", np.array([1 + 2**-11 + 2**-30]), nf.f16, [0x3C00]),
        ("onednn", np.array([1 + 2**-8 + 2**-30]), nf.bf16, [0x3F80]),
        ("onednn", np.int32([2**30 + 2**22 + 1]), nf.bf16, [0x4E80]),
        ("onednn", np.float32([464.125, 465, 1e6]), nf.float8_e4m3fn, [0x7E, 0x7F, 0x7F]),
        ("onednn", np.int32([61440, -3]), nf.float8_e5m2, [0x7C, 0xC2]),
        ("onednn", np.float32([np.nan, -np.nan, -np.inf, 2.5]), nf.float4_e2m1fn, [7, 15, 15, 4]),
        ("onednn", np.array([3, 100], nf.bf16), nf.float4_e3m0fn, [4, 7]),
        ("onednn", np.float32([2.5, 300, np.nan, -1]), np.uint8, [2, 255, 0, 0]),
        ("onednn", np.float32([3e9]), np.int32, [2**31 - 1]),
        ("onednn", np.uint8([200]), np.int8, [127]),
        ("onednn", nf.from_bits([0], nf.float8_e8m0fnu), np.float32, [0x00400000]),
        ("onednn", nf.from_bits([0xFF], nf.float8_e8m0fnu), np.float32, [0xFFC00000]),
        ("onednn", floats(0x3E800001, 0x3F3FFFFF, 0x3E800003), nf.float4_e2m1fn, [0, 2, 1]),
        ("onednn", floats(0x3E000001, 0x3E000002), nf.float4_e3m0fn, [0, 1]),
        ("onednn", nf.from_bits([0x7FFF, 0xFC01], nf.f16), nf.float8_e5m2, [0x7F, 0xFE]),
        ("onednn", np.uint16([0x7D00]).view(np.float16), nf.float8_e5m2, [0x7F]),
        ("onednn", nf.from_bits([0x7D, 0xFF, 1], nf.float8_e5m2), nf.f16, [0x7D00, 0xFF00, 0x100]),
        ("onednn", nf.from_bits([0xFF, 1], nf.float8_e4m3fn), np.float16, [0xFE00, 0x1800]),
        ("onednn", np.array([1 + 2**-11 + 2**-30, 1e5]), np.float16, [0x3C01, 0x7C00]),
        ("onednn", np.int32([2049, -3]), nf.f16, [0x6800, 0xC200]),
        ("onednn", np.int32([2**24 + 1]), np.float64, [0x4170000010000000]),
        ("onednn", np.array([-1.5], nf.float4_e2m1fn), np.float64, [0xBFF8 << 48]),
        ("onednn", nf.from_bits([0xFF81], nf.bf16), np.float32, [0xFF810000]),
        ("iree", nf.from_bits([1, 0xFC01], nf.f16), np.float64, [0x3E70 << 48, 0xFFF8 << 48]),
        ("mlir", nf.from_bits([0xFC01, 1], nf.f16), np.float32, [0xFF802000, 0x33800000]),
        ("mlir", nf.from_bits([0x7F81, 1], nf.bf16), np.float32, [0x7F810000, 0x10000]),
    ],
)
def test_quirks(like, x, dtype, codes):
    for source in (x, x.astype(x.dtype.newbyteorder())):
        result = nf.emulate(source, dtype, like)
        assert result.dtype.type is dtype
        assert result.view(f"u{result.itemsize}").tolist() == codes
    assert nf.emulate(x[0], dtype, like).tobytes() == result[0].tobytes()


def test_mlir_bfloat16_is_rounding_the_raw_bits(rng):
    bits = rng.integers(2**32, size=200_000, dtype=np.uint64)
    upper, lower = np.divmod(bits, 0x10000)
    expected = (upper + ((lower > 0x8000) | ((lower == 0x8000) & (upper % 2 == 1)))) % 0x10000
    assert np.array_equal(nf.to_bits(nf.emulate(floats(*bits), nf.bf16, "mlir")), expected)


@pytest.mark.parametrize(
    ("name", "grid"), [("float4_e2m1fn", 2.0**-23), ("float4_e3m0fn", 2.0**-25)]
)
def test_onednn_rounds_to_a_fixed_grid_before_four_bits(name, grid):
    values = BUILTIN[name].values[:8]
    ties = np.float32((values[:-1] + values[1:]) / 2).view(np.int32)
    x = (ties[:, None] + np.arange(-9, 10, dtype=np.int32)).ravel().view(np.float32)
    on_grid = np.rint(x.astype(np.float64) / grid) * grid
    codes = [min(range(8), key=lambda c: (abs(values[c] - v), c % 2)) for v in on_grid]
    assert nf.to_bits(nf.emulate(x, name, "onednn")).tolist() == codes
    assert (nf.to_bits(nf.emulate(-x, name, "onednn")) - 8).tolist() == codes


def test_unknown_systems_and_pairs():
    with pytest.raises(ValueError, match="one of 'mlir', 'iree', 'onednn'; got 'xla'"):
        nf.emulate(floats(0), nf.bf16, "xla")
    with pytest.raises(TypeError, match="iree does not convert float32 to bfloat16"):
        nf.emulate(floats(0), nf.bf16, "iree")
