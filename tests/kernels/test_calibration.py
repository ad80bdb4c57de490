"""Scales that are searched for or given, and error feedback."""

import itertools

import gguf
import pytest
import threadpoolctl

import narrowfloat as nf
import numpy as np
from narrowfloat._scaled.schemes import NAMED, SCHEMES

PLAIN_GGML = ["q4_0", "q4_1", "q5_0", "q5_1", "q8_0"]
GGML = [*PLAIN_GGML, *(f"q{bits}_k" for bits in range(2, 7)), "iq4_nl", "iq4_xs"]
PLANAR = [
    *SCHEMES,
    nf.Scheme(nf.int4, 32, nf.float16),
    nf.Scheme(nf.uint4, 50, nf.bf16, zero_point=True),
    nf.Scheme(np.int8, (3, 7), zero_point=True),
    nf.Scheme(nf.int2, 16, nf.float8_e4m3fn),
]


def block_errors(q, x, importance=1):
    """The squared error of each block of a matrix."""
    errors = (q.dequantize(np.float64) - x) ** 2 * importance
    for axis, extent in enumerate(q.scheme.block_shape(x.shape)):
        errors = np.add.reduceat(errors, range(0, x.shape[axis], extent), axis)
    return errors


def damped(diagonal):
    return 1.15 * diagonal + 0.05 * np.sort(diagonal)[(len(diagonal) - 1) // 2]


def layer_inputs(rng, tokens, width):
    """Correlated, and of very different sizes, as a real layer's are."""
    mixed = rng.normal(size=(tokens, 20)) @ rng.normal(size=(20, width))
    return (mixed + rng.normal(size=(tokens, width))) * rng.lognormal(size=width)


def test_these_are_the_ggml_types_that_can_be_written():
    assert {name for name in NAMED.keys() - SCHEMES.keys() if NAMED[name]._can_encode} == {*GGML}


@pytest.mark.parametrize("scheme", PLAIN_GGML)
def test_the_simple_ggml_types_have_the_gguf_packages_bytes(scheme, rng):
    x = (rng.normal(size=(64, 2048)) * 2.0 ** rng.integers(-20, 12, (64, 1))).astype(np.float32)
    x[0], x[1], x[2] = 0, np.sign(x[1]), rng.integers(-254, 255, 2048) / 2
    kind = gguf.GGMLQuantizationType[scheme.upper()]
    np.testing.assert_array_equal(nf.quantize(x, scheme).data, gguf.quantize(x, kind))


@pytest.mark.parametrize("scheme", [*PLANAR, *PLAIN_GGML])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_search_lowers_the_error_and_spoils_no_block(scheme, weighted, rng):
    x = rng.standard_t(5, (150, 333)).astype(np.float32)
    diagonal = rng.lognormal(size=333) if weighted else None
    searched = nf.quantize(x, scheme, scales="search", hessian=diagonal)
    options = {"tensor_scale": searched.tensor_scale} if searched.scheme.has_tensor_scale else {}
    importance = damped(diagonal) if weighted else 1
    before, after = (
        block_errors(q, x, importance) for q in (nf.quantize(x, scheme, **options), searched)
    )
    assert after.sum() < before.sum()
    # ggml's scales are rounded to float16 only after the search.
    assert np.all(after <= before * (1.1 if scheme in GGML else 1.0001))


@pytest.mark.parametrize(("scheme", "within"), [("mxfp4", 1), ("mxint8", 1), ("nvfp4", 1.002)])
def test_a_search_finds_what_trying_every_scale_does(scheme, within, rng):
    x = rng.normal(size=(20, 128)).astype(np.float32)
    searched = nf.quantize(x, scheme, scales="search")
    options = {"tensor_scale": searched.tensor_scale} if scheme == "nvfp4" else {}
    codes = np.arange(1, 127 if scheme == "nvfp4" else 200, dtype=np.uint8)
    every = [
        block_errors(nf.quantize(x, scheme, scales=scale, **options), x)
        for scale in codes.view(searched.scheme.scale)
    ]
    assert block_errors(searched, x).sum() <= np.min(every, 0).sum() * within * (1 + 1e-9)


# The squared error of normal values in ggml's own quantisers, as a share of their variance.
@pytest.mark.parametrize(
    ("scheme", "theirs"),
    [
        *[("q2_k", 0.0878), ("q3_k", 0.0226), ("q4_k", 0.00507), ("q5_k", 0.00129)],
        *[("q6_k", 0.000313), ("iq4_nl", 0.00576), ("iq4_xs", 0.00585)],
    ],
)
def test_the_other_ggml_types_are_as_good_as_ggml_makes_them(scheme, theirs, rng):
    x = rng.normal(size=(256, 1024)).astype(np.float32)
    kind = gguf.GGMLQuantizationType[scheme.upper()]
    assert np.mean((gguf.dequantize(nf.quantize(x, scheme).data, kind) - x) ** 2) < theirs


@pytest.mark.parametrize("scheme", [*PLANAR, *GGML])
@pytest.mark.parametrize("options", [{"scales": "search"}, {"hessian": np.eye(512) + 1}])
def test_zeros_stay_and_what_is_not_finite_spreads_no_further_than_usual(scheme, options, quietly):
    x = np.random.default_rng(0).normal(size=(6, 512)).astype(np.float32)
    assert not nf.quantize(x * 0, scheme, **options).dequantize().any()
    x[1, 3], x[4, 300] = np.nan, np.inf
    usual, ours = (nf.quantize(x, scheme, **each).dequantize() for each in ({}, options))
    assert np.array_equal(np.isfinite(usual), np.isfinite(ours))
    assert np.isnan(ours[1, 3])


@pytest.mark.parametrize("scheme", PLANAR)
@pytest.mark.parametrize("size", [1e-30, 1e30, 3e38])
def test_a_search_is_no_worse_at_any_size(scheme, size, rng, quietly):
    x = (rng.uniform(-1, 1, (9, 100)) * size).astype(np.float32)
    before, after = (block_errors(nf.quantize(x, scheme, scales=s), x) for s in (None, "search"))
    assert after.sum() <= before.sum() * 1.0001


@pytest.mark.parametrize("scheme", ["nvfp4", "q4_k", nf.Scheme(nf.int4, (2, 3, 8))])
def test_any_axis_may_be_the_blocked_one(scheme, rng):
    x, inputs = rng.normal(size=(5, 40, 7)), layer_inputs(rng, 90, 40)
    moved = nf.quantize(x, scheme, axis=1, hessian=inputs.T @ inputs).dequantize()
    last = nf.quantize(x.swapaxes(1, 2), scheme, hessian=inputs.T @ inputs).dequantize()
    assert np.array_equal(moved, last.swapaxes(1, 2))
    assert nf.quantize(x[:0], scheme, axis=1, hessian=np.eye(40)).shape == (0, 40, 7)


@pytest.mark.parametrize("scheme", PLANAR)
@pytest.mark.parametrize("axis", [0, 1])
def test_an_arrays_own_scales_give_it_again(scheme, axis, rng):
    x = rng.normal(size=(140, 150)).astype(np.float32)
    usual = nf.quantize(x, scheme, axis=axis)
    options = {} if scheme == "nvfp4" else {"tensor_scale": usual.tensor_scale}
    again = nf.quantize(x, scheme, axis=axis, scales=usual.scales, **options)
    assert np.array_equal(again.data, usual.data)
    assert np.array_equal(again.dequantize(), usual.dequantize())


def test_a_number_is_every_blocks_scale(rng):
    x = rng.normal(size=(4, 64)).astype(np.float32) * 300
    q = nf.quantize(x, "fp8_channel", scales=0.5, rounding="up")
    expected = nf.cast(x * 2, nf.float8_e4m3fn, rounding="up", saturate=True).astype(np.float32) / 2
    assert np.array_equal(q.dequantize(), expected)
    for scheme, least, most in (("q4_0", -8, 7), ("q8_0", -127, 127), ("int4_group", -8, 7)):
        expected = np.rint(x / -32).clip(least, most) * -32
        assert np.array_equal(nf.quantize(x, scheme, scales=-32).dequantize(), expected)
    assert np.all(nf.quantize(x, "q4_1", scales=64).data[:, :2].view(np.float16) == 64)
    assert np.all(nf.quantize(x[0], "q6_k", scales=0.25).data[208:].view(np.float16) == 0.25)
    assert abs(nf.quantize(x, "nvfp4", scales=1).dequantize()).max() == pytest.approx(abs(x).max())


def gptq(weights, scales, hessian):
    """Frantar and others' steps, with int4 elements and the scales fixed."""
    order = np.argsort(-hessian.diagonal())
    regular = hessian.copy()
    np.fill_diagonal(regular, damped(hessian.diagonal()))
    upper = np.linalg.cholesky(np.linalg.inv(regular[np.ix_(order, order)])).T
    left, rounded = weights[:, order].astype(np.float64), np.empty_like(weights)
    for k, column in enumerate(order):
        scale = scales[:, column // 32]
        rounded[:, column] = np.rint(left[:, k] / scale).clip(-8, 7) * scale
        left[:, k:] -= np.outer((left[:, k] - rounded[:, column]) / upper[k, k], upper[k, k:])
    return rounded


def test_error_feedback_is_gptq(rng):
    weights, inputs = rng.normal(size=(101, 130)).astype(np.float32), layer_inputs(rng, 300, 130)
    q = nf.quantize(weights, nf.Scheme(nf.int4, 32), hessian=inputs.T @ inputs)
    # A value within rounding of a tie may go either way, and changes the rest of its row.
    assert np.all(q.dequantize() == gptq(weights, q.scales, inputs.T @ inputs), 1).sum() >= 98


@pytest.mark.parametrize("scheme", [*PLANAR, *GGML])
@pytest.mark.parametrize("tokens", [60, 1000])
def test_error_feedback_lowers_the_outputs_error_even_if_the_hessian_is_singular(scheme, tokens):
    rng = np.random.default_rng(1)
    weights, inputs = rng.normal(size=(50, 300)).astype(np.float32), layer_inputs(rng, tokens, 300)
    inputs[:, 7] = 0
    hessian = inputs.T @ inputs
    fed, weighted = (
        np.linalg.norm(inputs @ (nf.quantize(weights, scheme, hessian=h).dequantize() - weights).T)
        for h in (hessian, hessian.diagonal())
    )
    assert fed < 0.8 * weighted


@pytest.mark.parametrize("scheme", ["nvfp4", "fp8_block", "q4_k"])
def test_the_number_of_threads_changes_nothing(scheme, rng):

    weights, inputs = rng.normal(size=(500, 512)).astype(np.float32), layer_inputs(rng, 600, 512)
    hessian, results = inputs.T @ inputs, []
    for threads in (1, 2, 3):
        with threadpoolctl.threadpool_limits(threads):
            results.append(nf.quantize(weights, scheme, hessian=hessian).dequantize())
    assert all(np.array_equal(a, b) for a, b in itertools.pairwise(results))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hessian": np.ones((4, 4))}, r"shape \(64, 64\) or \(64,\); got \(4, 4\)"),
        ({"hessian": np.full(64, np.nan)}, "finite"),
        ({"hessian": -np.eye(64)}, "negative"),
        ({"hessian": 1 - np.eye(64)}, "positive semi-definite"),
        ({"hessian": np.eye(64), "rounding": "up"}, "rounding must be"),
        ({"scales": "best"}, "scales must be"),
        ({"scales": np.ones(3)}, r"broadcast to shape \(4, 2\)"),
        ({"scales": 0}, "finite and positive"),
        ({"scales": [1, np.inf]}, "finite and positive"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        nf.quantize(np.ones((4, 64)), "mxfp4", **options)
