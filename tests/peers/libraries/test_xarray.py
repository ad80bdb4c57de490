import subprocess
import sys
from functools import partial

import pytest

import narrowfloat as nf
import numpy as np

from .frame import Data, Survey, public_callables, recipe_of, same

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")

X = [0.0, 1.0, 2.5, 3.0, 5.0, 5.5]


def labelled(values):
    coords = {"x": X, "group": ("x", [0, 1, 0, 1, 1, 0])}
    return xr.DataArray(values, dims=("x", "y")[: values.ndim], coords=coords, name="v")


def full(data):
    return labelled(data.array(6, 3))


def gaps(data):
    return labelled(data.with_nans(6, 3))


def positive(data):
    return labelled(data.positive(6))


def daily(data):
    return gaps(data).assign_coords(x=pd.date_range("2000-01-01", periods=6))


def unwrapped(result):
    if isinstance(result, xr.DataArray):
        return [result.dims, result.values, [each.values for each in result.coords.values()]]
    if isinstance(result, xr.Dataset):
        return {name: unwrapped(each) for name, each in result.data_vars.items()}
    if isinstance(result, pd.Series | pd.DataFrame | pd.Index):
        return result.to_numpy()
    if isinstance(result, list | tuple):
        return [unwrapped(each) for each in result]
    return result


calling = partial(recipe_of, unwrapped)


def by_name(table):
    return {name: recipes for names, recipes in table.items() for name in names.split()}


def both(data):
    return [full(data), gaps(data)]


USUAL = [
    calling(gaps, "x"),
    calling(gaps),
    calling(gaps, full),
    calling(gaps, x=1),
    calling(gaps, x=[1]),
    calling(both),
]
SPECIAL = by_name(
    {
        "quantile": [calling(gaps, [0.3, 0.5], "x"), calling(gaps, 0.3)],
        "clip": [calling(gaps, -1, 2)],
        "round": [calling(gaps), calling(gaps, 1)],
        "astype": [calling(gaps, same(np.float64))],
        "reduce": [calling(full, same(np.max))],
        "apply map pipe map_blocks": [calling(gaps, same(abs))],
        "dot xr.dot xr.cov xr.corr": [calling(full, full), calling(gaps, full, dim="x")],
        "xr.cross": [calling(full, full, dim="y")],
        "xr.polyval": [
            lambda f, data: unwrapped(
                f(full(data), xr.DataArray(data.array(3), {"degree": [0, 1, 2]}))
            )
        ],
        "xr.where": [lambda f, data: unwrapped(f(full(data) > 0, full(data), gaps(data)))],
        "xr.merge xr.combine_by_coords": [
            calling(
                lambda data: [gaps(data)[:3], full(data)[3:]], join="outer", compat="no_conflicts"
            )
        ],
        "xr.decode_cf": [
            calling(lambda data: gaps(data).assign_attrs(scale_factor=0.3).to_dataset())
        ],
        "resample": [lambda f, data: unwrapped(f(daily(data), x="3D").mean())],
        "xr.concat xr.combine_nested": [calling(both, "x")],
        "xr.apply_ufunc": [calling(same(np.negative), gaps)],
        "xr.map_blocks": [calling(same(abs), gaps)],
        "xr.full_like": [calling(gaps, 2)],
        "where": [calling(gaps, lambda data: full(data) > 0)],
        "fillna": [calling(gaps, 1), calling(gaps, full)],
        "integrate cumulative_integrate differentiate": [calling(full, "x")],
        "interp": [calling(full, x=[0.3, 4.1]), calling(full, x=[0.3, 4.1], method="cubic")],
        "reindex": [calling(full, x=[0.0, 0.3])],
        "interp_like reindex_like": [calling(full, xr.DataArray([0, 0], {"x": [1.0, 4.1]}))],
        "polyfit": [calling(gaps, "x", 1, full=True)],
        "curvefit": [calling(full, "x", same(lambda x, a: a * x))],
        "pad": [calling(full, x=1), calling(full, x=2, mode="mean")],
        "searchsorted": [calling(lambda data: labelled(np.sort(data.array(6))), 1)],
        "item": [calling(lambda data: full(data)[0, 0])],
        "sortby": [calling(gaps, positive)],
        "set_index": [calling(gaps, x="group")],
        "to_index": [calling(positive)],
        "swap_dims": [calling(gaps, {"x": "group"})],
        "stack": [calling(gaps, z=("x", "y"))],
        "expand_dims": [calling(gaps, "z")],
        "reorder_levels": [calling(lambda data: gaps(data).stack(z=("x", "y")), z=["y", "x"])],
        "to_unstacked_dataset": [
            calling(lambda data: gaps(data).drop_vars("group").stack(z=("y", "x")), "z")
        ],
        "from_dict": [calling(lambda data: {"dims": "x", "data": data.array(6)})],
        "from_series": [calling(lambda data: pd.Series(data.array(6)))],
        "groupby": [lambda f, data: unwrapped(f(full(data), positive(data).rename("p")).max())],
        "groupby_bins": [
            lambda f, data: unwrapped(f(full(data), positive(data).rename("p"), 2).max().values)
        ],
        "construct": [calling(gaps, x="window"), calling(gaps, x=("block", "window"))],
    }
)

HELPERS = {
    "rolling": lambda array, data: array.rolling(x=3, min_periods=2),
    "cumulative": lambda array, data: array.cumulative("x"),
    "weighted": lambda array, data: array.weighted(positive(data)),
    "groupby": lambda array, data: array.groupby("group"),
    "coarsen": lambda array, data: array.coarsen(x=4, boundary="pad"),
}

EXCUSED = {
    "reads or writes a store": "to_netcdf to_zarr xr.load_dataarray xr.load_dataset "
    "xr.load_datatree xr.open_dataarray xr.open_dataset xr.open_datatree xr.open_groups "
    "xr.open_mfdataset xr.open_zarr xr.save_mfdataset",
    "takes no array": "xr.get_options xr.show_backends xr.show_versions xr.set_options "
    "xr.register_dataarray_accessor xr.register_dataset_accessor xr.register_datatree_accessor",
    "is matplotlib's": "plot",
    "takes dates": "dt interp_calendar xr.cftime_range xr.date_range xr.date_range_like "
    "xr.infer_freq",
    "needs bottleneck, cftime, numbagg or Iris": "bfill ffill rank convert_calendar rolling_exp "
    "from_iris to_iris",
    "takes a tree": "xr.map_over_datasets",
}
NEVER_CALLED = " ".join(EXCUSED.values()).split()


def through(helper, name):
    """The method of a helper such as `rolling`, as a function of the array."""

    def recipe_for(recipe):
        def on_helper(_, data):
            def method(array, *arguments, **options):
                return getattr(helper(array, data), name)(*arguments, **options)

            return recipe(method, data)

        return on_helper

    return [recipe_for(each) for each in SPECIAL.get(name, [calling(gaps)])]


def test_survey():
    survey = Survey()
    functions = {f"xr.{name}": each for name, each in public_callables(xr).items()}
    functions = {name: each for name, each in functions.items() if not isinstance(each, type)}
    for name, function in (public_callables(xr.DataArray) | functions).items():
        if name in SPECIAL:
            survey.judge(name, function, SPECIAL[name])
        else:
            survey.judge(name, function, [] if name in NEVER_CALLED else USUAL, most=1)
    for label, helper in HELPERS.items():
        ones = labelled(np.ones((6, 3)))
        for name in public_callables(type(helper(ones, Data(nf.bf16, 1, as_copy=True)))):
            survey.judge(f"{label}.{name}", None, through(helper, name))
    survey.check(EXCUSED)


def test_quantiles_and_weighted_means_skip_nan():
    array = xr.DataArray(np.array([1, np.nan, 3], nf.bf16), dims="x")
    mean = array.weighted(xr.ones_like(array)).mean()
    assert (array.quantile(0.5), mean, mean.dtype) == (2, 2, nf.bf16)


@pytest.mark.parametrize("dtype", [nf.bf16, nf.float16, nf.float8_e4m3fn])
def test_dtypes_of_results(dtype):
    dataset = xr.Dataset({"v": ("x", np.full(300, 256, dtype)), "other": ("x", np.ones(300, "f2"))})
    rolling = dataset.rolling(x=299, min_periods=1)
    statistic = nf.bf16 if dtype is nf.bf16 else np.float32
    for result, expected in [
        (dataset.mean(), statistic),
        (dataset.weighted(dataset.v).mean(), statistic),
        (rolling.mean(), statistic),
        (rolling.max(), dtype),
        (dataset.shift(x=1)[{"x": 1}], dtype),
    ]:
        assert result.v.dtype == expected
        assert (result.v == 256).all()
    assert rolling.max().other.dtype == np.float16


def test_only_the_weights_are_ours():
    weights = xr.DataArray(np.full(2, 60000, nf.float16), dims="x")
    assert xr.DataArray(np.float32([1, 3]), dims="x").weighted(weights).mean() == 2


def test_gaps_in_a_format_without_nan_are_not_zeros():
    array = xr.DataArray(np.array([1, 6], nf.float4_e2m1fn), coords={"x": [0, 1]})
    for result in (array.shift(x=1), array.reindex(x=[5, 0]), array[::-1].where([False, True])):
        np.testing.assert_array_equal(result, np.float32([np.nan, 1]), strict=True)
    np.testing.assert_array_equal(array.rolling(x=2).min(), [np.nan, 1])


def test_decoding_the_other_byte_order_keeps_the_format():
    x = np.array([1e30], nf.bf16)
    decoded = xr.decode_cf(xr.Dataset({"v": ("x", x.astype(x.dtype.newbyteorder()))}))
    np.testing.assert_array_equal(decoded.v.values, x, strict=True)


def test_coordinates_can_be_ours():
    array = xr.DataArray([1, 2], coords={"x": np.array([0.5, 1e30], nf.bf16)})
    assert (array.sel(x=0.5), array.sel(x=array.x[1]), array.idxmax()) == (1, 2, array.x[1])


def test_importing_xarray_does_not_import_dask():
    code = "import narrowfloat, xarray, sys; assert 'dask.array' not in sys.modules"
    subprocess.run([sys.executable, "-W", "error::RuntimeWarning", "-c", code], check=True)
