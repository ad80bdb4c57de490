"""pandas' public callables give on our types what they give on float32."""

import functools
import inspect
import io
import itertools
from collections.abc import Iterator

import pytest

import narrowfloat as nf
import numpy as np

from .frame import TYPES, Survey, public_callables

pd = pytest.importorskip("pandas")

ROWS = 12
KEYS = np.arange(ROWS) % 2
TIMES = pd.date_range("2020-01-01", periods=ROWS, freq="h")
COLUMNS = pd.Index(["a", "b", "z"])
DIGITS = {"float_format": lambda value: f"{float(value):.5g}"}


class Maker:
    """Makes the arguments of one call. `new` gives a Series or a DataFrame, as the survey asks."""

    def __init__(self, data, has_nans, is_frame):
        self.data, self.has_nans = data, has_nans
        self._made = itertools.count()
        self.new = self.frame if is_frame else self.series

    def array(self, *shape):
        """Each array has its NaNs in other places than the one before."""
        draw = self.data.with_nans if self.has_nans else self.data.array
        return np.roll(draw(*shape), next(self._made))

    def series(self):
        return pd.Series(self.array(ROWS), name="a")

    def frame(self):
        values = self.array(ROWS, 3)
        if not self.has_nans:
            return pd.DataFrame(values, columns=COLUMNS)
        # pandas has other code for columns that are separate arrays.
        return pd.DataFrame(dict(zip(COLUMNS, values.T, strict=True)), copy=False)

    def value(self):
        return self.data.array(1)[0].item()


def plain(result):
    """pandas' objects as lists of arrays, with their labels."""
    if isinstance(result, pd.DataFrame):
        return [
            plain(result.index),
            plain(result.columns),
            *map(plain, result._iter_column_arrays()),
        ]
    if isinstance(result, pd.Series):
        return [plain(result.index), plain(result.array)]
    if isinstance(result, pd.MultiIndex):
        return [plain(result.get_level_values(k)) for k in range(result.nlevels)]
    if isinstance(result, pd.Index):
        return plain(result.array)
    if isinstance(result, pd.Categorical):
        return [result.codes, plain(result.categories)]
    if isinstance(result, pd.arrays.IntervalArray | pd.Interval):
        return plain([result.left, result.right])
    if isinstance(result, pd.api.extensions.ExtensionArray):
        return np.asarray(result)
    if isinstance(result, np.recarray):
        return [result[name] for name in result.dtype.names]
    if isinstance(result, dict):
        return plain([*result.items()])
    if isinstance(result, list | tuple | Iterator):
        return [plain(each) for each in result]
    return result


def by_name(table):
    return {name: recipe for names, recipe in table.items() for name in names.split()}


def first_value(x):
    return x.to_numpy().flat[0].item()


def in_place(method, x, *arguments):
    method(x, *arguments)
    return x


def timed(x):
    return x.set_axis(TIMES)


def doubled(x):
    return x + x


# A recipe gets the method `f`, the object `x` and a Maker `m`. A method that has no recipe here is
# called with no argument, with a second object, or with a number.
OF_BOTH = by_name(
    {
        "add_prefix add_suffix": lambda f, x, m: f(x, "p"),
        "agg aggregate": lambda f, x, m: f(x, ["sum", "std", "max"]),
        "apply map pipe transform": lambda f, x, m: f(x, abs),
        "asfreq": lambda f, x, m: f(timed(x), "30min"),
        "asof": lambda f, x, m: f(x, [1, 6]),
        "astype": lambda f, x, m: f(x, float),
        "at_time": lambda f, x, m: f(timed(x), "01:00"),
        "between_time": lambda f, x, m: f(timed(x), "01:00", "06:00"),
        "clip": lambda f, x, m: f(x, *sorted([m.value(), m.value()])),
        "combine": lambda f, x, m: f(x, m.new(), np.maximum),
        "convert_dtypes": lambda f, x, m: f(x).astype(float),
        "drop": lambda f, x, m: f(x, 1),
        "droplevel": lambda f, x, m: f(x.set_axis([KEYS, x.index]), 0),
        "ewm": lambda f, x, m: f(x, 2).mean(),
        "expanding rolling": lambda f, x, m: f(x, 2).sum(),
        "fillna": lambda f, x, m: f(x, m.value()),
        "filter": lambda f, x, m: f(x, [0, 1], axis=0),
        "groupby": lambda f, x, m: f(x, m.series()).sum(),
        "isin": lambda f, x, m: f(x, [first_value(x), 0.3, 1000]),
        "mask where": lambda f, x, m: f(x, x > 0),
        "quantile": lambda f, x, m: f(x, [0.3, 0.5]),
        "reindex": lambda f, x, m: f(x, [1, 0, 99]),
        "reindex_like": lambda f, x, m: f(x[:5], x),
        "rename": lambda f, x, m: f(x, index={0: 99}),
        "rename_axis": lambda f, x, m: f(x, "rows"),
        "reorder_levels": lambda f, x, m: f(x.set_axis([KEYS, x.index]), [1, 0]),
        "replace": lambda f, x, m: f(x, first_value(x), m.value()),
        "resample": lambda f, x, m: f(timed(x), "3h").mean(),
        "round": lambda f, x, m: [f(x), f(x, 1)],
        "set_axis": lambda f, x, m: f(x, m.array(ROWS)).sort_index(kind="stable"),
        "swaplevel unstack": lambda f, x, m: f(x.set_axis([KEYS, x.index])),
        "take": lambda f, x, m: f(x, [3, 1]),
        "to_csv to_html to_latex to_string": lambda f, x, m: f(x, **DIGITS),
        "to_period": lambda f, x, m: f(timed(x)).to_numpy(),
        "to_pickle": lambda f, x, m: (
            f(x, file := io.BytesIO()),
            file.seek(0),
            pd.read_pickle(file),
        ),
        "to_timestamp": lambda f, x, m: f(timed(x).to_period()),
        "tz_convert": lambda f, x, m: f(timed(x).tz_localize("UTC"), None),
        "tz_localize": lambda f, x, m: f(timed(x), "UTC").to_numpy(),
        "update": lambda f, x, m: in_place(f, x, m.new()),
    }
)
OF_SERIES = OF_BOTH | by_name(
    {
        "argsort sort_values": lambda f, x, m: f(x, kind="stable"),
        "between": lambda f, x, m: f(x, *sorted([m.value(), m.value()])),
        "case_when": lambda f, x, m: f(x, [(x > 0, m.new())]),
        "item": lambda f, x, m: f(x[:1]),
        "searchsorted": lambda f, x, m: f(x.sort_values(), m.array(3)),
    }
)
OF_FRAMES = OF_BOTH | by_name(
    {
        "assign": lambda f, x, m: f(x, c=m.series()),
        "dot": lambda f, x, m: f(x, m.array(3, 2)),
        "eval": lambda f, x, m: f(x, "a + b"),
        "explode get pop set_index": lambda f, x, m: f(x, "a"),
        "from_dict": lambda f, x, m: f({"a": list(m.array(ROWS))}),
        "from_records": lambda f, x, m: f([tuple(row) for row in m.array(ROWS, 2)]),
        "insert": lambda f, x, m: in_place(f, x, 0, "c", m.array(ROWS)),
        "isetitem": lambda f, x, m: in_place(f, x, 0, m.array(ROWS)),
        "join": lambda f, x, m: f(x, m.new()[:5], rsuffix="2"),
        "merge": lambda f, x, m: f(x, x[:5], on="a", how="outer"),
        "nlargest nsmallest": lambda f, x, m: f(x, 3, ["a", "b"]),
        "pivot": lambda f, x, m: f(x, columns="a", values="b"),
        "pivot_table": lambda f, x, m: f(x, "b", "a", aggfunc="sum"),
        "query": lambda f, x, m: f(x, "a > b"),
        "select_dtypes": lambda f, x, m: f(x, "number"),
        "sort_values": lambda f, x, m: f(x, ["a", "b"]),
    }
)
# Here `x` is the groups, or the windows.
OF_GROUPS = by_name(
    {
        "agg": lambda f, x, m: f(x, ["sum", "std", "max"]),
        "aggregate": lambda f, x, m: f(x, lambda group: group.max()),
        "apply": lambda f, x, m: f(x, doubled),
        "transform": lambda f, x, m: [f(x, doubled), f(x, "mean")],
        "corrwith": lambda f, x, m: f(x, m.new()),
        "ewm": lambda f, x, m: f(x, 2).mean(),
        "expanding rolling": lambda f, x, m: f(x, 2).sum(),
        "filter": lambda f, x, m: f(x, lambda group: 0 in group.index),
        "pipe": lambda f, x, m: f(x, lambda groups: groups.sum()),
        "resample": lambda f, x, m: f(timed(m.new()).groupby(KEYS), "6h").sum(),
        "take": lambda f, x, m: f(x, [1, 0]),
    }
)
OF_WINDOWS = by_name(
    {
        "agg aggregate": lambda f, x, m: f(x, ["sum", "std"]),
        "apply": lambda f, x, m: f(x, np.sum, raw=True),
        "corr cov": lambda f, x, m: f(x, m.new()),
        "pipe": lambda f, x, m: f(x, lambda windows: windows.sum()),
        "quantile": lambda f, x, m: f(x, 0.3),
    }
)
# Here `x` is a DataFrame.
OF_PANDAS = by_name(
    {
        "Categorical CategoricalIndex Index array factorize unique": lambda f, x, m: f(
            m.array(ROWS)
        ),
        "DataFrame Series": lambda f, x, m: [f(list(m.array(ROWS))), f([*m.array(2), None])],
        "IntervalIndex": lambda f, x, m: f.from_breaks(np.sort(m.data.array(ROWS))),
        "MultiIndex": lambda f, x, m: f.from_frame(x),
        "concat": lambda f, x, m: [f([x, m.series()]), f([x, x]), f([x, x.astype(float)])],
        "crosstab": lambda f, x, m: f(x["a"], x["b"] > 0),
        "cut qcut": lambda f, x, m: f(x["a"], 3, retbins=True, duplicates="drop"),
        "eval": lambda f, x, m: f("a * b", local_dict=dict(x.items())),
        "from_dummies": lambda f, x, m: f(pd.DataFrame(m.data.of(np.eye(3)), columns=COLUMNS)),
        "get_dummies to_numeric": lambda f, x, m: f(x["a"]),
        "isna isnull melt notna notnull": lambda f, x, m: f(x),
        "lreshape": lambda f, x, m: f(x, {"c": ["a", "b"]}),
        "merge merge_ordered": lambda f, x, m: f(x, x[:5], on="a"),
        "merge_asof": lambda f, x, m: f(
            *(each.dropna().sort_values(["a", "b"]) for each in (x, m.frame())), on="a"
        ),
        "pivot": OF_FRAMES["pivot"],
        "pivot_table": lambda f, x, m: f(x, "b", KEYS, margins=True),
        "to_datetime to_timedelta": lambda f, x, m: (
            f(x["a"], unit="s").to_numpy("m8[ns]").view("i8")
        ),
        "wide_to_long": lambda f, x, m: f(
            x.set_axis(["a1", "a2", "a3"], axis=1).reset_index(), "a", "index", "j"
        ),
    }
)
USUAL = (lambda f, x, m: f(x), lambda f, x, m: f(x, m.new()), lambda f, x, m: f(x, 1))
# Each is also tried alone on the callables for DataFrames that have it.
OPTIONS = {"axis": 1, "numeric_only": True, "skipna": False, "fill_value": 1000}

# These are never called.
EXCUSED = {
    "writes to a file, a database or the clipboard": """to_clipboard to_excel to_hdf to_iceberg
        to_sql to_stata to_xml""",
    "hands the columns to another library": """boxplot from_arrow hist plot to_feather to_markdown
        to_orc to_parquet to_xarray""",
    "describes the storage, which is meant to differ": "info memory_usage",
    "an accessor for other dtypes": "cat dt list sparse str struct",
    "needs numba": "online",
}
EXCUSED_IN_PANDAS = {
    "reads a file, a database or the clipboard": " ".join(
        name for name in dir(pd) if name.startswith("read_")
    ),
    "opens or writes a file": "ExcelFile ExcelWriter HDFStore to_pickle",
    "makes a dtype": " ".join(name for name in dir(pd) if name.endswith("Dtype")),
    "is about dates": """DateOffset DatetimeIndex Period PeriodIndex Timedelta TimedeltaIndex
        Timestamp bdate_range date_range infer_freq period_range timedelta_range""",
    "takes no array": """Flags Grouper Interval NamedAgg RangeIndex col describe_option get_option
        interval_range json_normalize option_context reset_option set_eng_float_format set_option
        show_versions test""",
}


def run_survey(namespace, wrap, is_frame, recipes, excused):
    survey = Survey()
    skipped = " ".join(excused.values()).split()

    def adapt(recipe, has_nans):
        def call(function, data):
            maker = Maker(data, has_nans, is_frame)
            return plain(recipe(function, wrap(maker.new()), maker))

        return call

    for name, function in public_callables(namespace).items():
        if name not in skipped:
            chosen = [recipes[name]] if name in recipes else USUAL
            for has_nans in (False, True):
                calls = [adapt(recipe, has_nans) for recipe in chosen]
                survey.judge(f"{name} with NaNs" if has_nans else name, function, calls, most=1)
            for option in (
                OPTIONS.keys() & inspect.signature(function).parameters if is_frame else ()
            ):
                varied = functools.partial(function, **{option: OPTIONS[option]})
                calls = [adapt(recipe, has_nans=True) for recipe in chosen]
                survey.judge(f"{name} with {option}", varied, calls, most=1)
                survey.untried.discard(f"{name} with {option}")  # it may not suit the recipe
    return survey


def itself(x):
    return x


def grouped(x):
    return x.groupby(KEYS)


typing = pd.api.typing
SURVEYS = {
    "Series": (pd.Series, itself, False, OF_SERIES, EXCUSED),
    "DataFrame": (pd.DataFrame, itself, True, OF_FRAMES, EXCUSED),
    "SeriesGroupBy": (typing.SeriesGroupBy, grouped, False, OF_GROUPS, EXCUSED),
    "DataFrameGroupBy": (typing.DataFrameGroupBy, grouped, True, OF_GROUPS, EXCUSED),
    "Rolling": (typing.Rolling, lambda x: x.rolling(4, 2), False, OF_WINDOWS, EXCUSED),
    "Expanding": (typing.Expanding, lambda x: x.expanding(), False, OF_WINDOWS, EXCUSED),
    "EWM": (typing.ExponentialMovingWindow, lambda x: x.ewm(2), False, OF_WINDOWS, EXCUSED),
    "pandas": (pd, itself, True, OF_PANDAS, EXCUSED_IN_PANDAS),
}


@pytest.mark.parametrize("name", SURVEYS)
def test_survey(name):
    run_survey(*SURVEYS[name]).check(excused=SURVEYS[name][-1])


every_float = pytest.mark.parametrize("dtype", TYPES[:-1])
every_type = pytest.mark.parametrize("dtype", TYPES)


def column(values, dtype):
    return pd.Series(np.array(values).astype(dtype))


def assert_column(result, values, dtype):
    assert result.dtype.type is dtype
    np.testing.assert_array_equal(result.to_numpy().astype(float), values)


@every_float
def test_round_replace_and_fill(dtype):
    assert_column(column([1.25], dtype).round(), [1], dtype)
    assert_column(column([1.25], dtype).replace(1.25, 2), [2], dtype)
    assert_column(column([np.nan, 2], dtype).bfill(), [2, 2], dtype)


@every_type
def test_numeric_only_keeps_our_columns(dtype):
    frame = pd.DataFrame({"x": column([1, 2], dtype), "name": ["p", "q"]})
    assert frame.mean(numeric_only=True).to_dict() == {"x": 1.5}


@every_type
def test_ordering_and_counting(dtype):
    x = column([3, -1, 3, 2], dtype)
    assert_column(x.nlargest(3), [3, 3, 2], dtype)
    assert x.rank().tolist() == [3.5, 1, 3.5, 2]
    assert x.value_counts().to_dict() == {3: 2, -1: 1, 2: 1}
    assert pd.qcut(x, 2, labels=False).tolist() == [1, 0, 1, 0]


@every_type
def test_lists(dtype):
    assert_column(pd.Series([3], dtype=dtype), [3], dtype)
    assert_column(pd.Series([dtype(3), dtype(-2)]), [3, -2], dtype)
    assert pd.Series([dtype(3), "text"]).map(type).tolist() == [dtype, str]


def test_bfloat16_scalars_are_not_taken_for_float16():
    large = nf.bf16(2.0**20)
    assert_column(pd.Series([large]), [2.0**20], nf.bf16)
    assert_column(pd.Series([None, large]), [np.nan, 2.0**20], nf.bf16)
    assert_column(pd.Series([np.float16(1), large]), [1, 2.0**20], np.float32)
    assert_column(pd.Series([0]).map(lambda _: large), [2.0**20], nf.bf16)
    assert_column(pd.Series([np.float16(1)]), [1], np.float16)


@every_type
def test_columns_keep_their_dtype(dtype):
    x = column([2, 1, 3, -2], dtype)
    frame = pd.DataFrame({"x": x, "y": x})
    for result in (
        x + x,
        x.sort_values(),
        x.take([1, 0]),
        x.shift(fill_value=1),
        x.drop_duplicates(),
        x.set_axis([[0, 0, 1, 1], [0, 1, 0, 1]]).unstack()[0],
        frame.T[0],
        frame.sort_values(["x", "y"])["x"],
        frame.merge(frame, on="x")["x"],
        pd.concat([frame, frame])["x"],
    ):
        assert result.dtype.type is dtype


@pytest.mark.parametrize(("dtype", "wide"), [(nf.bf16, np.float32), (nf.int4, np.int64)])
def test_an_index_is_wide(dtype, wide):
    labelled = pd.Series([10, 20], column([1, -2], dtype))
    assert labelled.index.dtype == pd.Index([1], dtype=dtype).dtype == wide
    assert labelled.loc[dtype(-2)] == 20


@pytest.mark.filterwarnings("ignore:shifting with a fill value")
@pytest.mark.parametrize("dtype", [nf.float4_e2m1fn, nf.float16_ahp, nf.int4])
def test_a_type_without_nan_is_widened_to_hold_a_gap(dtype):
    x = column([1, 3], dtype)
    for result, values in (
        (x.shift(), [np.nan, 1]),
        (x.diff(), [np.nan, 2]),
        (x.reindex([1, 2]), [3, np.nan]),
        (x.where(x > 1), [np.nan, 3]),
        (x.groupby([0, 0]).shift(), [np.nan, 1]),
        (x.set_axis([[0, 1], [0, 1]]).unstack()[0], [1, np.nan]),
        (pd.concat([x.to_frame("x"), x.to_frame("y")])["x"], [1, 3, np.nan, np.nan]),
        (pd.Series([dtype(1), None]), [1, np.nan]),
    ):
        np.testing.assert_array_equal(result.to_numpy().astype(float), values)


@pytest.mark.filterwarnings("ignore:'int' is not supported as a fill value")
def test_a_value_out_of_range_widens_the_column_or_is_refused():
    x = column([1, np.nan], nf.float8_e4m3fn)
    assert x.fillna(1000).tolist() == x.where(x == 1, 1000).tolist() == [1, 1000]
    for value in (1000, np.array([1024], nf.float8_e5m2)):
        with pytest.raises(TypeError, match="Invalid value"):
            x.iloc[:1] = value
    x[1] = 0.3
    assert_column(x, [1, 0.3125], nf.float8_e4m3fn)


def test_a_function_that_pandas_has_renamed_is_reported(python):
    code = """
        import pandas, warnings
        del pandas.core.nanops.nansem
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            import narrowfloat
        print(*(each.message for each in caught))
    """
    assert "nansem" in python(code)
