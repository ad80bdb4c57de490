"""Against MLIR's own printer and parser, as jaxlib ships them."""

import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat.mlir import dumps, loads
from narrowfloat.mlir._types import DTYPES, FLOATS, width_of

ir = pytest.importorskip("jaxlib.mlir.ir")


@pytest.fixture(autouse=True)
def context():
    with ir.Context(), ir.Location.unknown():
        yield


def assert_agrees(x, name):
    codes = x.view(f"u{x.itemsize}")
    text = dumps(x, signless=not name.startswith("s"))
    assert text == str(ir.DenseElementsAttr.get(codes, type=ir.Type.parse(name)))
    back = loads(text)
    assert (back.dtype.type, back.shape, back.tobytes()) == (x.dtype.type, x.shape, x.tobytes())


@pytest.mark.parametrize("name", [name for name, dtype in FLOATS.items() if dtype.itemsize <= 2])
def test_every_code(name):
    dtype = FLOATS[name]
    everything = nf.from_bits(np.arange(1 << width_of(dtype)), dtype)
    for start in range(0, len(everything), 64):
        assert_agrees(everything[start : start + 64], name)
    assert_agrees(np.tile(everything, 7), name)


@pytest.mark.parametrize("name", [name for name in DTYPES if not name.endswith("i1")])
@pytest.mark.parametrize("shape", [(1,), (2, 1, 3), (100,), (101,), (3, 0)])
def test_shapes_and_random_bits(name, shape, rng):
    dtype = DTYPES[name]
    x = rng.integers(1 << width_of(dtype), size=shape, dtype=f"u{dtype.itemsize}").view(dtype)
    assert_agrees(x, name)
    assert_agrees(np.resize(x.flat[:1], shape), name)


@pytest.mark.parametrize(("name", "dtype"), [("si1", nf.int1), ("ui1", nf.uint1)])
def test_integers_of_one_bit(name, dtype, rng):
    x = nf.from_bits(rng.integers(2, size=101), dtype)
    assert_agrees(x[:100], name)
    assert np.array_equal(loads(str(ir.Attribute.parse(dumps(x)))), x)  # MLIR's own is hex


@pytest.mark.parametrize("name", ["f32", "f64"])
def test_wide_floats(name, rng):
    for power in range(-30, 30):
        digits = rng.integers(-(10 ** rng.integers(1, 18, 100)), 10)
        assert_agrees((digits * 10.0 ** (power // 2)).astype(FLOATS[name]), name)


@pytest.mark.parametrize("count", [0, 1, 2, 150])
def test_sparse_constants_and_booleans(count, rng):
    x = np.zeros((20, 30), nf.bf16)
    x.flat[rng.choice(x.size, count, replace=False)] = rng.uniform(1, 2, count)
    for array, options in [(x, {"sparse": True}), (x.ravel(), {"sparse": True}), (x[:3] > 0, {})]:
        text = dumps(array, **options)
        assert str(ir.Attribute.parse(text)) == text
        assert np.array_equal(loads(text), array)
    assert np.array_equal(loads(str(ir.Attribute.parse(dumps(x > 0)))), x > 0)


@pytest.mark.parametrize(
    "text",
    [
        *(
            f'dense<"0x{byte}"> : tensor<{count}xi1>'
            for byte in ("00", "01", "FF")
            for count in (1, 2, 8, 9)
        ),
        'dense<"0x0200"> : tensor<2xi1>',
        "dense<[0.0, -0.0, 1.0e-50, 1.0e-999, 4.0e-39, 0.75, 3.0]> : tensor<7xf8E8M0FNU>",
        "dense<[0x15AE43FD, 0x15AE43FE]> : tensor<2xf32>",
    ],
)
def test_reading_as_mlir_does(text):
    assert dumps(loads(text)) == str(ir.Attribute.parse(text))
