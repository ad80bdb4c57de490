"""Every block layout: what it gets from `decode` alone, and each faster kernel against `decode`."""

import pickle

import gguf
import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat._scaled.schemes import NAMED, SCHEMES

INTERLEAVED = sorted(NAMED.keys() - SCHEMES.keys())
# Between them and the named schemes, these reach each source of each planar layout.
UNNAMED = [
    nf.Scheme(nf.uint4, 64, nf.bf16, zero_point=True),
    nf.Scheme(nf.int4, 32, nf.float16),
    nf.Scheme(np.int8, 64, zero_point=True),
    nf.Scheme(nf.float8_e4m3fnuz, (8, 64)),
    nf.Scheme(nf.float8_e5m2, 64, nf.float8_e4m3fn),
    nf.Scheme(nf.float4_e2m1fn, 16, nf.float8_e8m0fnu),
]


def kind_of(scheme):
    return gguf.GGMLQuantizationType[scheme.removeprefix("gguf_").upper()]


def quantized(values, scheme, axis=-1):
    """A layout that cannot be written gets random blocks of ordinary sizes instead."""
    if scheme not in NAMED or NAMED[scheme]._can_encode:
        return nf.quantize(values, scheme, axis=axis)
    rng, (weights, size) = np.random.default_rng(0), gguf.GGML_QUANT_SIZES[kind_of(scheme)]
    blocks = rng.integers(256, size=(600, size), dtype=np.uint8)
    with np.errstate(all="ignore"):
        largest = abs(gguf.dequantize(blocks, kind_of(scheme))).max(-1)
    rows = np.moveaxis(values, axis, -1)
    chosen = rng.choice(blocks[(largest > 1) & (largest < 4096)], rows[..., ::weights].shape)
    data = np.moveaxis(chosen.reshape(*rows.shape[:-1], -1), -1, axis)
    return nf.BlockArray(data, None, scheme, shape=values.shape, axis=axis)


@pytest.mark.parametrize("scheme", INTERLEAVED)
def test_any_bytes_decode_as_in_the_gguf_package(scheme, rng, quietly):
    kind = kind_of(scheme)
    data = rng.integers(256, size=(700, 3 * gguf.GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
    ours, theirs = nf.BlockArray(data, None, scheme).dequantize(), gguf.dequantize(data, kind)
    np.testing.assert_array_equal(ours, theirs)
    assert np.array_equal(np.signbit(ours[theirs == 0]), np.signbit(theirs[theirs == 0]))


@pytest.mark.parametrize("scheme", [*NAMED, *UNNAMED])
@pytest.mark.parametrize(("axis", "depth"), [(0, 333), (1, 333), (0, 320), (0, 352)])
def test_products_use_exactly_the_decoded_weights(scheme, axis, depth, rng):
    weights = quantized(rng.normal(size=(depth, 165)), scheme, axis)
    values, picks = weights.dequantize(), np.eye(depth, dtype=np.float32)
    for rows in (1, 2, 5, 8, 20):
        for first in range(0, depth - rows, 31):
            assert np.array_equal(picks[first : first + rows] @ weights, values[first:][:rows])


@pytest.mark.parametrize("scheme", INTERLEAVED)
@pytest.mark.parametrize("axis", [0, 1])
def test_an_interleaved_array_does_all_that_another_does(scheme, axis, rng, tmp_path):
    q = quantized(rng.normal(size=(600, 550)), scheme, axis)
    values = q.dequantize()
    assert (q.scales, q.zero_points, q.nbytes) == (None, None, q.data.size)
    assert np.array_equal(q.dequantize(nf.bf16), values.astype(nf.bf16))
    assert np.array_equal(q[256:530, 256:].T.dequantize(), values[256:530, 256:].T)
    assert np.array_equal(np.concatenate([q[:256], q[256:]]).dequantize(), values)

    nf.safetensors.save_file({"q": q}, tmp_path / "q.safetensors")
    loaded = nf.checkpoint.load(tmp_path / "q.safetensors")["q"]
    for copy in (loaded, pickle.loads(pickle.dumps(q))):
        assert copy.scheme is pickle.loads(pickle.dumps(q.scheme)) is q.scheme
        assert np.array_equal(copy.dequantize(), values)
    nf.checkpoint.convert(tmp_path / "q.safetensors", tmp_path / "plain", "float32")
    assert np.array_equal(nf.checkpoint.load(tmp_path / "plain")["q"], values)


@pytest.mark.parametrize("scheme", INTERLEAVED)
def test_what_an_interleaved_layout_refuses(scheme, tmp_path):
    q = quantized(np.ones((2, 256)), scheme)
    with pytest.raises(TypeError, match="takes no scales"):
        nf.BlockArray(q.data, np.ones(2), scheme)
    with pytest.raises(ValueError, match="needs data of shape"):
        nf.BlockArray(q.data[:, :-1], None, scheme)
    with pytest.raises(ValueError, match="rounding must be" if q.scheme._can_encode else "cannot"):
        nf.quantize(np.ones(256), scheme, rounding="up")
    with pytest.raises(TypeError, match=scheme):
        nf.emulate_matmul(q, q.T, "b200")
    nf.safetensors.save_file({"fc.weight": np.ones((2, 256))}, tmp_path / "a.safetensors")
    with pytest.raises(ValueError, match=scheme):
        nf.checkpoint.convert(tmp_path / "a.safetensors", tmp_path / "b", q.scheme)


def test_q4_0_decodes_every_code_under_any_scale(rng, quietly):
    blocks = rng.integers(256, size=(3000, 18), dtype=np.uint8)
    codes = np.hstack([blocks[:, 2:] & 15, blocks[:, 2:] >> 4]).astype(np.float32) - 8
    expected = codes * blocks[:, :2].copy().view(np.float16).astype(np.float32)
    np.testing.assert_array_equal(nf.BlockArray(blocks, None, "q4_0").dequantize(), expected)


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_q4_0_spoils_only_the_block_of_a_value_that_is_not_finite(odd, quietly):
    x = np.ones(64, np.float32)
    x[40] = odd
    values = nf.quantize(x, "q4_0").dequantize()
    assert np.all(values[:32] == 1)
    assert np.isnan(values[32:]).all()


def few_rows_of_products(x, weights):
    """`x @ weights`, a few rows at a time, in groups of every size."""
    groups = np.split(x, np.cumsum(range(1, 8)))
    return np.vstack([rows @ weights for rows in groups])


@pytest.mark.parametrize("scheme", [*NAMED, *UNNAMED])
@pytest.mark.parametrize(("axis", "depth"), [(0, 4450), (1, 4450), (0, 4416)])
def test_products_are_as_exact_as_float32_for_activations_of_any_size(scheme, axis, depth, rng):
    # Most weights are zero, so an error in proportion to the activations alone would show.
    dense = rng.normal(size=(depth, 70))
    weights = quantized(dense * (rng.random(dense.shape) < 0.02), scheme, axis)
    exact, ordinary = weights.dequantize(np.float64), rng.normal(size=(36, depth))
    for size in (2.0**-120, 1, 2.0**104):
        x = (size * ordinary).astype(np.float32)
        errors = few_rows_of_products(x, weights) - x @ exact
        assert np.all(abs(errors) <= 2.0**-20 * (abs(x) @ abs(exact)))


@pytest.mark.parametrize("name", [name for name in nf.formats if name.startswith("float8")])
@pytest.mark.parametrize("transposed", [False, True])
def test_every_8_bit_code_reaches_its_own_sum_and_no_other(name, transposed, quietly):
    dtype = getattr(nf, name)
    weights = np.ones((300, 256), dtype)
    weights[270] = np.arange(256, dtype=np.uint8).view(dtype)
    weights = np.ascontiguousarray(weights.T).T if transposed else weights
    x = np.zeros((36, 300), np.float32)
    x[:, 270] = 1
    expected = np.tile(weights[270].astype(np.float32), (36, 1))
    np.testing.assert_array_equal(few_rows_of_products(x, weights), expected)
