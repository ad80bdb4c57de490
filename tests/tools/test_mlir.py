from decimal import Decimal, localcontext

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import narrowfloat as nf
import numpy as np
from narrowfloat.mlir import dumps, loads


@pytest.mark.parametrize(
    ("x", "options", "text"),
    [
        (
            np.array([[0, 1]], nf.bf16),
            {},
            "dense<[[0.000000e+00, 1.000000e+00]]> : tensor<1x2xbf16>",
        ),
        (
            np.array([3.140625, np.nan], nf.bf16),
            {},
            "dense<[3.140630e+00, 0x7FC0]> : tensor<2xbf16>",
        ),
        (np.full((2, 1, 4), 222, np.uint8), {}, "dense<222> : tensor<2x1x4xui8>"),
        (
            np.int8([-1, 2]),
            {"signless": False, "container": "vector"},
            "dense<[-1, 2]> : vector<2xsi8>",
        ),
        (np.empty((2, 0), nf.f16), {}, "dense<> : tensor<2x0xf16>"),
        (np.array(True), {}, "dense<true> : tensor<i1>"),
        (
            np.array([1, 0, 0, 2], nf.f16),
            {"sparse": True},
            "sparse<[[0], [3]], [1.000000e+00, 2.000000e+00]> : tensor<4xf16>",
        ),
        (np.array([[0, 0], [0, 5]]), {"sparse": True}, "sparse<1, 5> : tensor<2x2xi64>"),
    ],
)
def test_known_texts(x, options, text):
    assert dumps(x, **options) == text
    back = loads(text)
    assert (back.dtype.type, back.shape, back.tobytes()) == (x.dtype.type, x.shape, x.tobytes())
    assert back.flags.writeable


def test_a_sparse_array_prints_as_one():
    x = nf.sparse.array(([2.0], [3], 10**6), dtype=nf.bf16)
    assert dumps(x) == "sparse<3, 2.000000e+00> : tensor<1000000xbf16>"


@pytest.mark.parametrize(
    "text",
    [
        "dense<[1.5,-2.]>:tensor<2xf16>",
        "\ufeff  %cst_0 = arith.constant dense< [ 1.5 , "
        "// first\r\n\t- 2.0E+0 ] >\r\n : tensor< 2 x f16 > // end",
        "// golden\rstablehlo.constant\u00a0dense<[0x3E00, 0xc000]> : tensor<2xf16> loc(#loc1)\n",
        'dense<"0x003E\n  00c0"> : vector<2xf16>',
        "sparse<[1, 0, 1], [-2.0, 1.5, 7.0]> : tensor<2xf16>",
    ],
)
def test_text_as_people_paste_it(text):
    assert loads(text).tolist() == [1.5, -2]


@pytest.mark.parametrize(
    "location",
    [
        'loc("x"("f.py":1:2))',
        'loc("jit(f)/mul")',
        r'loc("a \") // b\\")',
        'loc(callsite("f"("a.py":1:2 to :9) at fused<"(">["b.py":3:4, #loc2]))',
        "loc ( // why :)\n unknown )",
    ],
)
def test_locations_are_passed_over(location):
    assert loads(f"dense<3> : tensor<i8> {location} // end") == 3


def test_a_short_decimal_whose_float64_is_a_float32_tie():
    assert loads("dense<7.038531e-26> : tensor<f32>").view(np.uint32) == 0x15AE43FD


@pytest.mark.parametrize(
    ("name", "dtype", "largest"),
    [("f32", np.float32, 0x7F7FFFFF), ("bf16", nf.bf16, 0x7F7F), ("f8E5M2", nf.float8_e5m2, 0x7B)],
)
@pytest.mark.parametrize("sign", ["", "-"])
def test_decimals_at_and_beside_ties_round_once(name, dtype, largest, sign, rng):
    unsigned = f"u{np.dtype(dtype).itemsize}"
    for code in [0, 1, largest - 1, *rng.integers(largest, size=200).tolist()]:
        low, high = np.array([code, code + 1], unsigned).view(dtype).tolist()
        with localcontext(prec=200):
            tie = Decimal((low + high) / 2)
            texts = [f"{sign}{x:.199e}" for x in (tie.next_minus(), tie, tie.next_plus())]
        read = loads(f"dense<[{', '.join(texts)}]> : tensor<3x{name}>")
        expected = [low, high if code % 2 else low, high]
        assert read.tolist() == [-x if sign else x for x in expected]


def test_zero_is_the_least_e8m0():
    assert nf.to_bits(loads("dense<[0.0, -0.0]> : tensor<2xf8E8M0FNU>")).tolist() == [0, 0]


def test_one_byte_stands_for_every_i1():
    assert loads('dense<"0x01"> : tensor<8xi1>').tolist() == [True] * 8


def test_signless_integers_take_both_ranges():
    assert loads("dense<[255, -128, 0x7F]> : tensor<3xi8>").tolist() == [-1, -128, 127]
    assert loads("dense<18446744073709551615> : tensor<ui64>") == 2**64 - 1


def test_both_kinds_of_i1_blob():
    for blob in ("0501", "010001000000000001"):
        assert np.flatnonzero(loads(f'dense<"0x{blob}"> : tensor<9xi1>')).tolist() == [0, 2, 8]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1, column 1: expected 'dense' or 'sparse'; got the end"),
        ("dense<[1.0,\n 1]> : tensor<2xf16>", "line 2, column 2: expected a float with a point"),
        ("dense<1e3> : tensor<f32>", "column 7.*got '1e3'"),
        ("dense<nan> : tensor<f32>", "column 7.*got 'nan'"),
        ("dense<256> : tensor<i8>", "column 7: '256' is outside -128 to 255"),
        ("dense<200> : tensor<si8>", "outside -128 to 127"),
        ("dense<-1> : tensor<ui8>", "outside 0 to 255"),
        ("dense<" + "9" * 5000 + "> : tensor<i64>", "column 7.*outside"),
        (
            "dense<[1.0, 2.0, 500.0, 600.0]> : tensor<4xf8E4M3FN>",
            "column 18: '500.0' is out of range",
        ),
        ("dense<7.0> : tensor<f4E2M1FN>", "out of range"),
        ("dense<-1.0> : tensor<f8E8M0FNU>", "out of range"),
        ('dense<"0x05"> : tensor<8xi1>', "column 7: the byte 0x05 is ambiguous"),
        ('dense<1> : tensor<i8> loc("x"("f.py":1:2)', "to close the location; got the end"),
        ('dense<1> : tensor<i8> loc("x)', "column 27: expected .* to close the location"),
        ("dense<1> : tensor<i8> loc(unknown))", "expected the end"),
        ("dense<1.0e999> : tensor<f64>", "out of range"),
        ("dense<0x10> : tensor<f4E2M1FN>", "outside 0 to 15"),
        ('dense<"0x12"> : tensor<f4E2M1FN>', "out of range"),
        (
            "dense<[1, 2]> : tensor<3xi8>",
            r"column 7: expected elements of shape \(3,\); got \(2,\)",
        ),
        ("dense<[[1], [2, 3]]> : tensor<2x1xi8>", "column 13: this item has shape"),
        ('dense<"0x0000"> : tensor<3xi8>', "take 3 bytes; got 2"),
        ('dense<"0x0"> : tensor<i8>', "pairs of hex digits"),
        ("dense<> : tensor<2xi8>", "got none"),
        ("dense<1> : tensor<?xi8>", "column 19: expected a fixed size"),
        ("dense<1> : tensor<i7>", "got 'i7'"),
        ("dense<1> : tensor<i8> more", "column 23: expected the end"),
        ("sparse<[[4]], [1]> : tensor<4xi8>", "column 10: '4' is outside 0 to 3"),
        ("sparse<[[0], [1]], [1]> : tensor<4xi8>", r"shape \(2,\); got \(1,\)"),
        ("sparse<[[0]], [1]> : tensor<4x4xi8>", "lists of 2 coordinates"),
        ("dense<" + "[" * 10**6, "nested at most 32 deep"),
        ("dense<1> : tensor<" + "1x" * 33 + "i8>", "at most 32 dimensions"),
        ("dense<1> : tensor<1000000x1000000xi8>", "max_bytes"),
        ("sparse<> : tensor<1000000x1000000xi8>", "max_bytes"),
        ("dense<> : tensor<0x99999999999x99999999999xi8>", "no array can have"),
    ],
    ids=lambda text: text[:30],
)
def test_faults_have_a_position(text, message):
    with pytest.raises(ValueError, match=message):
        loads(text)


def test_types_that_mlir_lacks():
    with pytest.raises(TypeError, match="no type for float16_ahp"):
        dumps(np.ones(1, nf.float16_ahp))


SEEDS = [
    "%0 = arith.constant dense<[[1.0, 0x7FC0], [-2.5e-3, 4.]]> : tensor<2x2xbf16>",
    'dense<"0x0102"> : vector<2xf6E2M3FN>',
    "dense<[true, false, 1]> : tensor<3xi1>",
    "sparse<[[0, 1], [1, 0]], [7, -0x8]> : tensor<2x2xsi8>",
    "sparse<1, 2.0> : tensor<3xf64>",
]
SCRAPS = [
    *'[]<>,:x"-.e0 19\n\0²é',
    "//",
    "0x",
    "[]",
    "1e",
    "i1",
    "f32",
    "f8E8M0FNU",
    "sparse",
    "9" * 19,
    "",
]


@settings(max_examples=300)
@given(st.integers(0, 2**32))
def test_mangled_text_gives_an_array_or_a_value_error(seed):
    rng = np.random.default_rng(seed)
    for text in SEEDS * 10:
        for _ in range(rng.integers(1, 4)):
            at = rng.integers(len(text))
            text = (
                text[:at]
                + SCRAPS[rng.integers(len(SCRAPS))]
                + text[at + rng.choice([0, 1, 1, 2, 6]) :]
            )
        try:
            assert isinstance(loads(text, max_bytes=10**6), np.ndarray)
        except ValueError as error:
            assert str(error).startswith("line "), text
