"""Quantiles, histograms, distinct values and extremes, beside float64."""

import pytest
from layouts import scrambled
from numpy.testing import assert_allclose, assert_array_equal
from oracle import BUILTIN

import narrowfloat as nf
import numpy as np

METHODS = [
    "linear",
    "lower",
    "higher",
    "nearest",
    "midpoint",
    "inverted_cdf",
    "averaged_inverted_cdf",
    "hazen",
    "weibull",
    "closest_observation",
    "interpolated_inverted_cdf",
    "median_unbiased",
    "normal_unbiased",
]


def sample(model, kind, shape, rng):
    sizes = np.abs(model.values)
    finite = model.everything[np.argsort(sizes)[: np.isfinite(sizes).sum()]]
    some = max(4, len(finite) // 200)
    pool = {
        "any": finite,
        "ordinary": finite[len(finite) // 2 - some : len(finite) // 2 + some],
        "large": finite[-some:],
        "tiny": finite[:some],
        "nans": np.concatenate([finite[::some], model.everything[np.isnan(sizes)][::20]]),
    }[kind]
    return rng.choice(pool, shape)


@pytest.fixture(params=["any", "ordinary", "large", "tiny", "nans"])
def kind(request):
    return request.param


def assert_statistic(model, result, exact):
    with np.errstate(all="ignore"):
        expected = np.asarray(exact).astype(nf.bf16 if model.name == "bfloat16" else np.float32)
    assert (result.dtype.type, result.shape) == (expected.dtype.type, expected.shape)
    assert isinstance(result, np.ndarray) == isinstance(exact, np.ndarray)
    assert_array_equal(result.astype(float), expected.astype(float))


@pytest.mark.filterwarnings("ignore:All-NaN")
@pytest.mark.usefixtures("quietly")
def test_quantiles_on_any_axes(any_model, kind, rng):
    for shape, axis in [((), None), (7, 0), ((3, 40), 0), ((50, 33), 1), ((3, 5, 200), (2, 0))]:
        x = scrambled(np.asarray(sample(any_model, kind, shape, rng)), rng)
        wide, options = np.asarray(any_model.decode(x)), {"axis": axis, "keepdims": axis == 1}
        for function, *q in [
            (np.median,),
            (np.nanmedian,),
            (np.percentile, 90),
            (np.nanpercentile, [75, 10]),
            (np.quantile, np.linspace(0, 1, 12)),
            (np.nanquantile, np.linspace(0, 1, 6)),
        ]:
            assert_statistic(any_model, function(x, *q, **options), function(wide, *q, **options))


@pytest.mark.parametrize("threads", [1, 3])
def test_long_samples(model, threads, set_threads, rng):
    set_threads(threads)
    x = sample(model, "nans", (140_000, 4), rng)
    for view, axis in [(x, 0), (x[::-1, :3], None), (x.reshape(-1, 56), 1), (x[::2], 0)]:
        wide = model.decode(view)
        assert_statistic(model, np.median(view, axis), np.median(wide, axis))
        assert_statistic(model, np.nanmedian(view, axis), np.nanmedian(wide, axis))


def test_threads_share_a_count(set_threads, rng):
    set_threads(3)
    codes = rng.integers(0, 0x7F80, (3000, 1001), np.uint16)[:, 1:]
    assert_array_equal(np.unique_counts(codes.view(nf.bf16)).counts, np.bincount(codes.ravel()))


def test_each_length_of_many_short_samples(rng):
    for length in range(1, 131):
        x = rng.standard_normal((length, 35)).astype(nf.float16)
        q = np.linspace(0, 1, length)
        expected = np.quantile(x.astype(float), q, 0, method="nearest")
        assert_array_equal(np.quantile(x, q, 0, method="nearest"), expected)


@pytest.mark.parametrize("method", METHODS)
def test_methods(method, rng):
    q = np.concatenate([np.linspace(0, 1, 41), rng.random(20)])
    for length in [1, 2, 3, 4, 5, 8, 10, 20, 101]:
        x = rng.standard_normal(length).astype(nf.float16)
        expected = np.quantile(x.astype(float), q, method=method)
        assert_statistic(BUILTIN["float16"], np.quantile(x, q, method=method), expected)


def test_quantiles_with_weights_out_and_subclasses(model, rng, tmp_path):
    x, weights = sample(model, "any", (6, 9), rng), rng.random(9)
    wide, options = model.decode(x), {"weights": weights, "method": "inverted_cdf"}
    assert_statistic(model, np.quantile(x, 0.3, 1, **options), np.quantile(wide, 0.3, 1, **options))
    out = np.empty((2, 9))
    assert np.percentile(x, [5, 60], 0, out) is out
    assert_array_equal(out, np.percentile(wide, [5, 60], 0))
    narrow = np.median(x, 0, np.empty(9, nf.bf16))
    assert_statistic(BUILTIN["bfloat16"], narrow, np.median(wide, 0))
    mapped = np.memmap(tmp_path / "x", x.dtype, "w+", shape=x.shape)
    mapped[...] = x
    for other in (mapped, x.view(np.matrix), list(x)):
        assert_statistic(model, np.asarray(np.median(other, 0)).ravel(), np.median(wide, 0))


def test_quantiles_of_infinities_and_nans():
    x = np.array([-np.inf, 1, 2, np.inf, np.inf], nf.bf16)
    assert np.percentile(x, [0, 10, 25, 50, 60, 100]).tolist() == [*x[[0, 0, 1, 2, 3, 3]]]
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        medians = np.nanmedian(np.array([[np.nan, np.nan], [np.nan, 3]], nf.bf16), 1)
    assert_array_equal(medians.astype(float), [np.nan, 3])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: np.percentile(x, 101),
        lambda x: np.quantile(x, np.nan),
        lambda x: np.quantile(x, 0.5, method="middle"),
        lambda x: np.median(x, 2),
        lambda x: np.median(x, 0, np.empty(5)),
        lambda x: np.histogram(x, 0),
        lambda x: np.histogram(x, [2, 1]),
        lambda x: np.histogram(x * np.nan),
        lambda x: np.histogram(x, weights=[1, 2]),
        lambda x: np.histogram(x, "auto", weights=x),
        lambda x: np.nanargmax(x * np.nan),
        lambda x: np.partition(x, 3),
        lambda x: np.argpartition(x, 0.5),
        lambda x: np.argmax(x, 2),
    ],
)
def test_mistakes_get_numpys_errors(call):
    with pytest.raises((ValueError, TypeError)) as expected:
        call(np.ones((2, 3), np.float32))
    with pytest.raises(expected.type):
        call(np.ones((2, 3), nf.bf16))


@pytest.mark.parametrize("size", [0, 50, 20_000])
def test_histograms(model, kind, size, rng):
    x = scrambled(sample(model, kind, (size, 2), rng), rng)
    wide, weights = model.decode(x), sample(model, "ordinary", x.shape, rng)
    if kind == "nans":
        choices = [(7, (0.25, 3)), ([-1, 0, 0.3, 1, 1, np.inf], None)]
    else:
        choices = [(16, None), (7, (0.25, 3)), ("scott", None)][: 2 if kind == "tiny" else 3]
    for bins, limits in choices:
        counts, edges = np.histogram(x, bins, limits)
        assert_array_equal(edges, np.histogram_bin_edges(x, bins, limits), strict=True)
        assert_array_equal(counts, np.histogram(wide, edges)[0], strict=True)
        if limits is None and kind != "nans":
            assert counts.sum() == x.size
        if kind in ("ordinary", "nans"):
            in_float32 = np.histogram(wide.astype(np.float32), bins, limits)
            assert_array_equal(counts, in_float32[0])
            assert_array_equal(edges, in_float32[1], strict=True)
        if bins != "scott":
            sums = np.histogram(x, bins, limits, weights=weights)[0]
            expected = np.histogram(wide, edges, weights=model.decode(weights))[0]
            assert_allclose(sums, expected.astype(np.float32), 1e-6, strict=True)
        if size and bins == 16:
            density = np.histogram(x, bins, density=True)[0]
            assert_allclose(density, np.histogram(wide, edges.astype(float), density=True)[0])


@pytest.mark.parametrize("size", [0, 60, 20_000])
@pytest.mark.parametrize("equal_nan", [True, False])
def test_unique(any_model, size, equal_nan, rng):
    x = scrambled(rng.choice(any_model.everything, (size // 2, 2)), rng)
    wide = any_model.decode(x)
    assert_array_equal(any_model.decode(np.unique(x)), np.unique(wide))
    for options in [{}, {"return_index": True, "return_inverse": True}, {"axis": 1}]:
        options |= {"equal_nan": equal_nan, "return_counts": True}
        values, *others = np.unique(x, **options)
        for ours, expected in zip(
            [any_model.decode(values), *others], np.unique(wide, **options), strict=True
        ):
            assert_array_equal(ours, expected, strict=True)


@pytest.mark.usefixtures("quietly")
@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_extremes(any_model, kind, axis, rng):
    x = scrambled(sample(any_model, kind, (40, 21, 35), rng), rng)
    x[0], x[:, 0], x[..., 0] = (sample(any_model, "any", (), rng),) * 3  # no slice is all NaN
    wide = any_model.decode(x)
    for narrow in (x, x.view(np.recarray)):
        for function in (np.argmax, np.argmin, np.nanargmax, np.nanargmin):
            assert_array_equal(function(narrow, axis), function(wide, axis))
        for function in (np.nanmax, np.nanmin):
            assert_array_equal(any_model.decode(function(narrow, axis)), function(wide, axis))
    assert_statistic(any_model, np.ptp(x, axis), np.ptp(wide, axis))


def test_a_subclass_keeps_the_nan_of_an_empty_slice():
    x = np.array([[np.nan, np.nan], [np.nan, -3], [2, 1]], nf.float8_e4m3fn).view(np.recarray)
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        assert_array_equal(np.nanmax(x, 1).astype(float), [np.nan, -3, 2])


def test_masked_arrays():
    x = np.ma.array(np.array([[np.nan, 1, 9], [4, 4, 2]], nf.float8_e4m3fn), mask=[[0, 0, 1]] * 2)
    assert np.nanmax(x, 1).tolist() == [1, 4]
    assert np.nanargmax(x, 1).tolist() == [1, 0]
    assert np.unique(x[1]).tolist() == [4, None]


def test_a_whole_array_is_not_copied(peak_heap):
    x = np.ones((4000, 4000), nf.bf16)[:, 1:]
    assert peak_heap(lambda: (np.median(x), np.median(x, 0), np.histogram(x), np.unique(x))) < 2e6


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float8_e4m3fn, nf.int4])
@pytest.mark.parametrize("keepdims", [False, True])
def test_an_array_without_axes_gives_what_a_float32_one_does(dtype, keepdims):
    checked = []
    for name, function in vars(np).items():
        if type(function) is not type(np.sum) or "keepdims : " not in function.__doc__:
            continue
        others = [0.5] if name.endswith(("quantile", "percentile")) else []
        expected = function(np.array(2, np.float32), *others, keepdims=keepdims)
        result = function(np.array(2, dtype), *others, keepdims=keepdims)
        assert isinstance(result, np.ndarray) == isinstance(expected, np.ndarray), name
        assert (np.shape(result), result) == (np.shape(expected), expected), name
        checked.append(name)
    assert {"median", "nanquantile", "sum", "std"} <= set(checked)
