import pytest

import narrowfloat as nf
import numpy as np

pd = pytest.importorskip("pandas")

STATISTICS = ["sum", "prod", "mean", "median", "var", "std", "sem", "skew", "kurt"]
STATISTICS += ["cumsum", "cumprod"]
CHOICES = ["min", "max", "cummin", "cummax"]


@pytest.mark.usefixtures("quietly")
@pytest.mark.parametrize("method", [*STATISTICS, *CHOICES, "idxmin", "idxmax"])
def test_as_float64_rounded_once(model, method, rng):
    dtype = nf.formats[model.name]
    x = rng.uniform(0.5, 1.5, (600, 3)).astype(dtype)
    x[::7, 0] = np.array(np.nan).astype(dtype)
    ours, wide = pd.DataFrame(x), pd.DataFrame(x.astype(np.float64))
    result_type = dtype if method in CHOICES or dtype is nf.bf16 else np.float32
    for call in (
        lambda frame: getattr(frame[0], method)(),
        lambda frame: getattr(frame, method)(),
        lambda frame: getattr(frame, method)(axis=1),
    ):
        got, expected = np.asarray(call(ours)), np.asarray(call(wide))
        if not method.startswith("idx"):
            assert got.dtype.type is result_type
            expected = expected.astype(result_type)
        np.testing.assert_array_equal(got.astype(np.float64), expected.astype(np.float64))


def test_counts_and_infinities_that_the_format_lacks():
    assert pd.Series(np.full(70_000, 0.5, nf.f16)).mean() == 0.5
    assert pd.Series(np.array([1, 3] * 250, nf.float8_e4m3fn)).std(ddof=0) == 1
    gaps = pd.Series(np.array([1, np.nan, 3], nf.float8_e4m3fn))
    assert (gaps.min(), gaps.max(), gaps.idxmax()) == (1, 3, 2)
    assert np.isnan(gaps.max(skipna=False))
    assert np.isnan(pd.Series(np.zeros(0, nf.float4_e2m1fn)).max())


@pytest.mark.parametrize("order", ["narrowfloat, pandas", "pandas, narrowfloat"])
def test_either_import_first(python, order):
    code = f"""
        import {order}, numpy as np
        print(pandas.Series(np.ones(500, narrowfloat.float8_e4m3fn)).mean())
        print(pandas.Series(np.ones(2, np.float16)).max().dtype.type.__module__)
    """
    assert python(code).split() == ["1.0", "numpy"]


@pytest.mark.parametrize("method", ["sum", "mean", "std", "max", "first", "cumsum"])
def test_groups(model, method):
    dtype = nf.formats[model.name]
    x = np.array([nf.finfo(dtype).max, 1] * 400, dtype)
    keys = np.arange(len(x)) % 3
    got, expected = (
        getattr(pd.Series(each).groupby(keys), method)() for each in (x, x.astype(float))
    )
    pd.testing.assert_series_equal(got, expected)


@pytest.mark.parametrize("method", ["sum", "mean", "std", "max", "cumsum"])
@pytest.mark.parametrize("name", ["int1", "int2", "int4", "uint1", "uint2", "uint4"])
def test_integers_as_int64(name, method, rng):
    x = rng.integers(0, 16, 600).astype(getattr(nf, name))
    ours, wide = pd.Series(x), pd.Series(x.astype(np.int64))
    keys = np.arange(len(x)) % 3
    for a, b in ((ours, wide), (ours.groupby(keys), wide.groupby(keys))):
        np.testing.assert_array_equal(getattr(a, method)(), getattr(b, method)(), strict=True)


@pytest.mark.parametrize("method", ["sum", "mean"])
def test_rows_of_separate_columns_are_rounded_once(method):
    frame = pd.concat([pd.Series(np.array([v], nf.bf16)) for v in (256, 1, 1, 1, 1)], axis=1)
    result = getattr(frame, method)(axis=1)
    assert result.dtype.type is nf.bf16
    assert result.tolist() == [{"sum": 260, "mean": 52}[method]]
