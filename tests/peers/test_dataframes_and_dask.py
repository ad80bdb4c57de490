import pytest

import narrowfloat as nf
import numpy as np

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")
pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")


@pytest.fixture(scope="module")
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(processes=True, **options) as local, distributed.Client(local):
        yield


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize(
    "dtype", [nf.bf16, nf.f16, nf.float8_e4m3fn, nf.define_format("on_workers", 4, 5)]
)
def test_dask_workers_are_new_processes(dtype, rng):
    values = rng.uniform(1, 2, (600, 500)).astype(np.float32)
    x = values.astype(dtype)
    for lazy in (da.from_array(values, 250).astype(dtype), da.from_array(x, 250)):
        result = nf.gelu(lazy * lazy + 1).rechunk(300).compute()
        assert (result.dtype.type, result.tobytes()) == (x.dtype.type, nf.gelu(x * x + 1).tobytes())
        assert lazy.max().compute() == x.max()
        for method, axis in [("sum", None), ("sum", 0), ("mean", None), ("mean", 1), ("std", None)]:
            ours = getattr(lazy, method)(axis).compute()
            exact = getattr(x.astype(float), method)(axis)
            assert ours.dtype == getattr(x, method)(axis).dtype
            np.testing.assert_array_equal(ours, exact.astype(ours.dtype))


@pytest.mark.parametrize("dtype", [nf.bf16, nf.f16, nf.float8_e4m3fn])
def test_pandas_and_xarray_hold_them(dtype):
    x = np.array([1, np.nan, 2.5], dtype)
    frame = pd.DataFrame({"x": x})
    assert frame["x"].dtype.type is frame.iloc[1:].to_numpy().dtype.type is dtype
    assert "2.5" in repr(frame)
    assert (frame["x"].sum(), frame["x"].mean()) == (3.5, 1.75)
    labelled = xr.DataArray(x, dims="i")
    assert (labelled + labelled).dtype.type is dtype
    assert (float(labelled.mean(skipna=True)), float(labelled.max(skipna=True))) == (1.75, 2.5)
    assert float(labelled.sum()) == 3.5
