import functools
import gc
import pickle
from functools import partial

import pytest

import narrowfloat as nf
import numpy as np

from .frame import Survey, public_callables, recipe_of, same

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
stats = pytest.importorskip("dask.array.stats")

FLOATS = (nf.bf16, nf.float16, nf.float8_e4m3fn)


@pytest.fixture(autouse=True)
def one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@functools.cache
def _chunked(codes, dtype, shape, chunks):
    return da.from_array(np.frombuffer(codes, dtype).reshape(shape), chunks)


def chunked(values, chunks):
    """Most calls use the same few arrays, and making one takes longer than computing it."""
    return _chunked(values.tobytes(), values.dtype.type, values.shape, chunks).copy()


def vector(data):
    return chunked(data.array(24), 12)


def matrix(data):
    return chunked(data.array(6, 4), (3, 4))


def gaps(data):
    return chunked(data.with_nans(6, 4), (3, 4))


def positive(data):
    return chunked(data.positive(24), 12)


def square(data):
    values = data.array(4, 4).astype(float)
    return chunked(data.of(np.eye(4) * 7 + np.sign(values + values.T)), 2)


def whole(data):
    return chunked(data.array(4, 4), -1)


def computed(result):
    """dask's own optimiser takes longer than these small graphs do."""
    if not isinstance(result, da.Array):
        return dask.compute(result, optimize_graph=False)[0]
    join, settings = result.__dask_postcompute__()
    values = join(dask.core.get(dict(result.dask), result.__dask_keys__()), *settings)
    dtypes = {result.dtype.type, np.asarray(values).dtype.type}
    assert len(dtypes) == 1 or dtypes.isdisjoint(FLOATS), f"promised and given: {dtypes}"
    return values


calling = partial(recipe_of, computed)


USUAL = [
    calling(matrix, axis=0),
    calling(vector),
    calling(vector, vector),
    calling(matrix),
    calling(matrix, 1),
    calling(matrix, 0, 1),
    calling(lambda data: [matrix(data), matrix(data)]),
]
SPECIAL = {
    "nanargmax nanargmin nancumprod nancumsum nanmax nanmean nanmedian nanmin nanprod nanstd "
    "nansum nanvar": [calling(gaps, axis=0)],
    "nan_to_num isnull notnull ma.fix_invalid ma.masked_invalid": [calling(gaps)],
    "quantile nanquantile": [calling(matrix, 0.3, axis=0), calling(gaps, [0.3, 0.8], axis=1)],
    "percentile nanpercentile": [calling(vector, [30, 70]), calling(gaps, 30, axis=0)],
    "average ma.average": [
        calling(vector),
        lambda f, data: computed(f(vector(data), weights=positive(data), returned=True)),
    ],
    "moment stats.moment Array.moment": [calling(vector, 3)],
    "dot vdot matmul outer Array.dot": [calling(vector, vector), calling(matrix, whole)],
    "tensordot": [calling(matrix, matrix)],
    "einsum": [calling("ij,ik->jk", matrix, matrix)],
    "cov corrcoef": [calling(matrix)],
    "clip Array.clip": [calling(vector, -1, 2)],
    "round around Array.round": [calling(vector), calling(vector, 1)],
    "histogram": [
        calling(vector, bins=5, range=(-3, 3)),
        lambda f, data: computed(f(vector(data), [-9, 0, 9], weights=vector(data), density=True)),
    ],
    "histogram2d": [calling(vector, vector, bins=3, range=((-3, 3), (-3, 3)))],
    "histogramdd": [calling(matrix, bins=(2,) * 4, range=((-3, 3),) * 4)],
    "bincount": [
        lambda f, data: computed(f(da.arange(24, chunks=12) % 3, vector(data), minlength=3))
    ],
    "digitize": [lambda f, data: computed(f(vector(data), np.sort(data.array(4))))],
    "searchsorted": [
        lambda f, data: computed(f(da.from_array(np.sort(data.array(8)), 4), vector(data)))
    ],
    "where": [lambda f, data: computed(f(vector(data) > 0, vector(data), vector(data)))],
    "select": [lambda f, data: computed(f([vector(data) > 0], [vector(data)]))],
    "choose Array.choose": [
        lambda f, data: computed(f(da.arange(24, chunks=12) % 2, [vector(data), vector(data)]))
    ],
    "compress extract": [calling(np.arange(24) % 3 == 0, vector)],
    "piecewise": [lambda f, data: computed(f(vector(data), [vector(data) < 0], [np.negative, 1]))],
    "insert": [calling(vector, 2, 1, 0)],
    "delete": [calling(vector, 2, 0)],
    "take": [calling(vector, [9, 2])],
    "shuffle Array.shuffle": [calling(matrix, [[5, 0, 1], [2, 4, 3]], 0)],
    "reshape Array.reshape reshape_blockwise": [calling(matrix, (24,))],
    "broadcast_to": [calling(vector, (2, 24))],
    "pad": [calling(vector, 2, mode) for mode in ("mean", "linear_ramp", "constant", "reflect")],
    "gradient": [calling(vector), calling(vector, 0.3)],
    "diff": [calling(vector), calling(vector, 3)],
    "sinc": [calling(lambda data: chunked(data.of(np.arange(24) / 5), 8))],
    "fft.fft2 fft.fftn fft.ifft2 fft.ifftn fft.irfft2 fft.irfftn fft.rfft2 fft.rfftn": [
        calling(whole)
    ],
    "from_delayed": [lambda f, data: computed(f(dask.delayed(data.array(6)), (6,), data.dtype))],
    "coarsen": [calling(same(np.mean), vector, {0: 4})],
    "apply_along_axis": [calling(same(np.sum), 0, matrix)],
    "apply_over_axes": [calling(same(da.sum), matrix, 0)],
    "apply_gufunc": [calling(same(np.negative), "()->()", vector)],
    "map_blocks": [calling(same(np.negative), vector)],
    "map_overlap": [calling(same(np.negative), vector, depth=1, boundary="reflect")],
    "Array.map_blocks": [calling(vector, same(np.negative))],
    "Array.map_overlap": [calling(vector, same(np.negative), depth=1, boundary="reflect")],
    "blockwise": [calling(same(np.negative), "i", vector, "i")],
    "reduction": [
        lambda f, data: computed(f(vector(data), np.max, np.max, dtype=data.dtype)),
    ],
    "astype Array.astype": [calling(vector, same(np.float64))],
    "from_array": [calling(lambda data: data.array(6), 3)],
    "full": [lambda f, data: computed(f(6, data.array(1)[0], chunks=3))],
    "zeros ones": [lambda f, data: computed(f(6, dtype=data.dtype, chunks=3))],
    "eye tri": [lambda f, data: computed(f(4, dtype=data.dtype, chunks=2))],
    "arange": [lambda f, data: computed(f(-3, 4, dtype=data.dtype, chunks=3))],
    "linspace": [lambda f, data: computed(f(-3, 4, 12, dtype=data.dtype, chunks=5))],
    "linalg.cholesky linalg.inv linalg.lu": [calling(square)],
    "linalg.solve linalg.solve_triangular": [calling(square, lambda data: square(data)[0])],
    "linalg.lstsq": [calling(matrix, lambda data: matrix(data)[:, 0])],
    "linalg.norm": [calling(vector), calling(matrix, 3, 0)],
    "linalg.qr linalg.svd linalg.tsqr": [calling(matrix)],
    "linalg.sfqr": [calling(whole)],
    "linalg.svd_compressed linalg.compression_matrix": [calling(matrix, 2, seed=0)],
    "stats.chisquare stats.power_divergence": [calling(positive)],
    "stats.f_oneway": [calling(vector, vector)],
    "stats.ttest_1samp": [calling(vector, 0.3)],
    "ma.masked_where": [calling(np.arange(24) % 3 == 0, vector)],
}
SPECIAL = {name: recipes for names, recipes in SPECIAL.items() for name in names.split()}

EXCUSED = {
    "reads or writes a store": "from_npy_stack from_tiledb from_zarr store to_hdf5 to_npy_stack "
    "to_tiledb to_zarr Array.store Array.to_hdf5 Array.to_tiledb Array.to_zarr Array.visualize",
    "leaves its values undefined": "empty empty_like ma.empty_like",
    "tells of the format itself": "nextafter result_type spacing Array.view",
    "takes integers": "bitwise_and bitwise_not bitwise_or bitwise_xor invert left_shift "
    "right_shift indices ravel_multi_index tril_indices triu_indices unravel_index",
    "takes no array": "array_expr_enabled fromfunction frompyfunc register_chunk_type "
    "fft.fft_wrap fft.fftfreq fft.rfftfreq linalg.compression_level",
    "works on graphs": "assert_eq atop optimize unify_chunks ma.normalize_masked_array",
    "needs bottleneck": "push",
}
NEVER_CALLED = " ".join(EXCUSED.values()).split()


def callables():
    found = {
        name: each for name, each in public_callables(da).items() if not isinstance(each, type)
    }
    found |= {f"Array.{name}": each for name, each in public_callables(da.Array).items()}
    for module in (da.linalg, da.fft, da.ma, stats):
        prefix = module.__name__.rpartition(".")[2]
        for name, each in public_callables(module).items():
            if getattr(each, "__module__", None) == module.__name__:
                found[f"{prefix}.{name}"] = each
    return found


@pytest.fixture
def frozen_heap():
    """Graphs make much garbage, and each collection would visit every library that is loaded."""
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.mark.usefixtures("frozen_heap")
def test_survey():
    survey = Survey()
    for name, function in callables().items():
        if name in SPECIAL:
            survey.judge(name, function, SPECIAL[name], most=4)
        else:
            survey.judge(name, function, [] if name in NEVER_CALLED else USUAL, most=1)
    survey.check(EXCUSED)


@pytest.mark.parametrize("dtype", [*FLOATS, nf.float4_e2m1fn])
@pytest.mark.parametrize("name", ["sum", "mean", "var", "std", "nanmean", "nanstd", "cumsum"])
def test_statistics_are_rounded_once(name, dtype, rng):
    x = rng.uniform(1, 4, (60, 20)).astype(dtype)
    lazy = getattr(da, name)(da.from_array(x, (7, 20)), axis=0)
    expected_dtype = nf.bf16 if dtype is nf.bf16 else np.float32
    result = lazy.compute()
    assert lazy.dtype == result.dtype == expected_dtype
    exact = getattr(np, name)(x.astype(float), axis=0)
    np.testing.assert_array_equal(result, exact.astype(expected_dtype))


@pytest.mark.parametrize("dtype", [*FLOATS, nf.complex32, nf.bcomplex32])
def test_dtypes_are_numpys(dtype):
    x = np.ones((4, 4), dtype)
    for call in (np.sum, np.var, lambda a: a @ a, lambda a: a + a, np.diff, np.transpose):
        lazy = call(da.from_array(x, 2))
        assert lazy.dtype == lazy.compute().dtype == call(x).dtype


def test_a_total_in_a_narrow_dtype_is_kept_wide_until_the_end():
    total = da.ones(1000, dtype=np.float32, chunks=30).cumsum(0, dtype=nf.bf16).compute()
    assert (total.dtype, total[-1]) == (nf.bf16, 1000)


@pytest.mark.parametrize("mode", ["up", "down"])
def test_statistics_ignore_the_rounding_mode(mode, rng):
    x = rng.uniform(1, 4, (60, 20)).astype(nf.bf16)
    with nf.rounding(mode):
        mean = da.from_array(x, 20).mean(axis=0).compute()
    np.testing.assert_array_equal(mean, x.mean(axis=0), strict=True)


def test_masks_are_kept():
    lazy = da.from_array(np.ma.masked_array(np.ones((2, 2), nf.bf16), [[1, 0], [1, 0]]), 1)
    assert lazy.sum(axis=0).compute().tolist() == [None, 2]
    assert lazy[:, 0].mean().compute() is np.ma.masked


def test_out_receives_the_result():
    out = da.zeros(2, dtype=nf.bf16)
    da.sum(da.ones((300, 2), dtype=nf.bf16, chunks=100), axis=0, out=out)
    assert (out.dtype, out.compute().tolist()) == (nf.bf16, [300, 300])


def test_other_dtypes_get_no_extra_steps():
    layers = da.ones(4, dtype=np.float16).mean().dask.layers
    assert not any(name.startswith(("astype", "round_to")) for name in layers)


def test_functions_can_still_be_sent_to_workers():
    assert pickle.loads(pickle.dumps(da.mean)) is da.mean
