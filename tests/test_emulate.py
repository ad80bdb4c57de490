import pytest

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
    ],
)
def test_quirks(like, x, dtype, codes):
    for source in (x, x.astype(x.dtype.newbyteorder())):
        result = nf.emulate(source, dtype, like)
        assert result.dtype == dtype
        assert result.view(f"u{result.itemsize}").tolist() == codes
    assert nf.emulate(x[0], dtype, like).tobytes() == result[0].tobytes()


def test_mlir_bfloat16_is_rounding_the_raw_bits(rng):
    bits = rng.integers(2**32, size=200_000, dtype=np.uint64)
    upper, lower = np.divmod(bits, 0x10000)
    expected = (upper + ((lower > 0x8000) | ((lower == 0x8000) & (upper % 2 == 1)))) % 0x10000
    assert np.array_equal(nf.to_bits(nf.emulate(floats(*bits), nf.bf16, "mlir")), expected)


def test_unknown_systems_and_pairs():
    with pytest.raises(ValueError, match="one of 'mlir', 'iree', 'onednn'; got 'xla'"):
        nf.emulate(floats(0), nf.bf16, "xla")
    with pytest.raises(TypeError, match="iree does not convert float32 to bfloat16"):
        nf.emulate(floats(0), nf.bf16, "iree")
