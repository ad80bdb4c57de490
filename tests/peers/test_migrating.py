"""Each row of the table in docs/migrating.md. The rest of tests/peers goes deeper."""

import io

import ml_dtypes
import pytest
import safetensors.numpy
import scipy.fft
import scipy.io
import scipy.ndimage
import scipy.special
import scipy.stats
from matplotlib import colormaps
from matplotlib.figure import Figure

import narrowfloat as nf
import numpy as np

VALUES = [0.25, 0.5, 0.75, 1.0]


@pytest.fixture(params=["bfloat16", "float16", "float8_e4m3fn"])
def name(request):
    return request.param


@pytest.fixture
def x(name):
    return np.array(VALUES, nf.formats[name])


def assert_holds(array, scalar_type):
    assert (array.dtype.type, array.tolist()) == (scalar_type, VALUES)


def assert_is_twin(array, name):
    assert_holds(array, getattr(np if name == "float16" else ml_dtypes, name))
    assert_holds(nf.asarray(array), nf.formats[name])


def test_jax(x):
    jax = pytest.importorskip("jax")
    assert_holds(nf.asarray(jax.jit(lambda a: a * 1)(x)), x.dtype.type)


def test_onnx(x, name):
    helper = pytest.importorskip("onnx.numpy_helper")
    assert_is_twin(helper.to_array(helper.from_array(x)), name)


def test_torch(x):
    torch = pytest.importorskip("torch")
    with pytest.raises(TypeError, match="can't convert"):
        torch.from_numpy(x)
    assert_holds(nf.asarray(nf.to_torch(x)), x.dtype.type)


def test_safetensors(x, name, tmp_path):
    path = tmp_path / "x.safetensors"
    safetensors.numpy.save_file({"x": x}, path)
    assert_holds(nf.safetensors.load_file(path)["x"], x.dtype.type)
    if name == "float8_e4m3fn":
        with pytest.raises(AttributeError, match=name):
            safetensors.numpy.load_file(path)
    else:
        assert_is_twin(safetensors.numpy.load_file(path)["x"], name)


def test_flax(x, name):
    flax = pytest.importorskip("flax.serialization")
    assert_is_twin(flax.msgpack_restore(flax.to_bytes({"x": x}))["x"], name)


def test_pandas(x):
    pd = pytest.importorskip("pandas")
    column = pd.Series(x[::-1])
    assert_holds((column * 1).sort_values().to_numpy(), x.dtype.type)
    frame = column.to_frame()
    assert frame.mean(numeric_only=True).tolist() == [0.625]
    assert frame.select_dtypes("number").mean().tolist() == [0.625]


def test_pandas_keeps_a_list_of_bfloat16_scalars():
    pd = pytest.importorskip("pandas")
    scalars = [nf.bf16(2.0**20)]
    assert pd.Series(scalars).tolist() == [2.0**20]
    assert pd.Series(np.array(scalars)).tolist() == [2.0**20]


def test_xarray_and_dask(x):
    xr, da = pytest.importorskip("xarray"), pytest.importorskip("dask.array")
    many = np.tile(x[[0, 2]], 35_000)
    for held in (xr.DataArray(many), da.from_array(many, 10_000)):
        assert (float(held.mean()), float(held.max())) == (0.5, 0.75)
        assert float(held.std()) == 0.25
        assert float(held.std(dtype=np.float32)) == 0.25
        assert np.asarray(held + held).dtype.type is x.dtype.type


def test_zarr(x, name):
    zarr = pytest.importorskip("zarr")
    assert_holds(
        zarr.create_array({}, data=x)[:], np.float16 if name == "float16" else x.dtype.type
    )


def test_zarr_keeps_a_chunk_of_negative_zeros(name):
    zarr = pytest.importorskip("zarr")
    assert np.signbit(zarr.create_array({}, data=np.array([-0.0], nf.formats[name]))[0])


def test_tensorstore(x, name):
    ts = pytest.importorskip("tensorstore")
    with pytest.raises(ValueError, match="No TensorStore data type"):
        ts.array(x)
    assert_is_twin(ts.array(nf.to_ml_dtypes(x)).read().result(), name)


def test_h5py(x, name):
    h5py = pytest.importorskip("h5py")
    with h5py.File(io.BytesIO(), "w") as file:
        if name == "float8_e4m3fn":
            with pytest.raises(TypeError, match="HDF5 has no type"):
                file["x"] = x
        else:
            file["x"] = x
            assert file["x"][:].tolist() == VALUES
            assert_holds(file["x"].astype(x.dtype)[:], x.dtype.type)
        file["bits"] = nf.to_bits(x)
        assert_holds(nf.from_bits(file["bits"][:], x.dtype), x.dtype.type)


def test_matplotlib(x):
    gray = colormaps["gray"]
    assert Figure().subplots().plot(x)[0].get_xydata()[:, 1].tolist() == VALUES
    assert np.array_equal(gray(x), gray(VALUES))


def test_scipy(x):
    np.testing.assert_allclose(scipy.special.expit(x), scipy.special.expit(VALUES))
    np.testing.assert_allclose(scipy.stats.zscore(x), scipy.stats.zscore(VALUES), rtol=1e-6)
    filtered = scipy.ndimage.uniform_filter(x)
    np.testing.assert_allclose(filtered, scipy.ndimage.uniform_filter(VALUES), rtol=1e-6)
    np.testing.assert_allclose(scipy.fft.fft(x), scipy.fft.fft(VALUES))


def test_scipy_writes_the_values_to_a_matrix_market_file(x):
    file = io.BytesIO()
    scipy.io.mmwrite(file, x[None])
    assert scipy.io.mmread(io.BytesIO(file.getvalue())).tolist() == [VALUES]


def test_scikit_learn(x):
    scaler = pytest.importorskip("sklearn.preprocessing").StandardScaler()
    model = pytest.importorskip("sklearn.linear_model").LinearRegression()
    scores = scaler.fit_transform(x[:, None])[:, 0]
    np.testing.assert_allclose(scores, scipy.stats.zscore(VALUES), rtol=1e-6)
    assert float(model.fit(x[:, None], VALUES).coef_[0]) == pytest.approx(1)
