"""Redirection is a good guest: only calls that involve our types can tell that it is there."""

import contextlib
import inspect
import json
import operator
import sys
import warnings
from pathlib import Path

import ml_dtypes
import pytest

import narrowfloat as nf
import numpy as np
from narrowfloat import _narrowfloat
from narrowfloat._functions.table import ESSENTIAL, TABLE
from narrowfloat._numpy import redirect

NAMES = sorted([*TABLE, *ESSENTIAL])
OTHER_TYPES = [np.float16, np.float32, np.int8, object, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn]
OURS = [nf.bf16, nf.float16, nf.float8_e4m3fn]

CALLS = [
    "x.sum(0)", "x.max()", "x.cumsum(1)", "x.mean(1)", "x.std()", "x.round(1)", "x.dot(x)",
    "np.add.reduce(x, out=np.empty(2, x.dtype))", "np.add.reduceat(x, [0, 1])", "np.nanvar(x)",
    "np.dot(x, x)", "np.einsum('ij,jk', x, x)", "np.median(x)", "np.percentile(x, [10, 90])",
    "np.histogram(x, 3)", "np.unique(x)", "np.average(x, weights=x)", "np.isclose(x, x.T)",
    "np.linalg.norm(x)", "np.linalg.inv(x)", "np.fft.rfft(x)", "np.arange(3, dtype=x.dtype)",
    "np.ma.masked_less(x, 2).var()", "np.ma.masked_less(x, 2).filled()",
    "np.ma.median(x)", "repr(x)",
]  # fmt: skip


def find(name):
    return operator.attrgetter(name)(np)


def square(dtype):
    return np.array([[1, 2], [3, 5]]).astype(dtype)


def outcome(call, x):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = eval(call, {"np": np, "x": x})
        except Exception as error:
            result = error
    return repr(result), [str(each.message) for each in caught]


@contextlib.contextmanager
def our_python_calls():
    """Lists the functions of the package that run meanwhile."""
    entered, package = [], str(Path(nf.__file__).parent)

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(package):
            entered.append(frame.f_code.co_qualname)

    for name in NAMES:
        find(name)  # imports the lazy modules
    sys.setprofile(note)
    try:
        yield entered
    finally:
        sys.setprofile(None)


def test_other_dtypes_get_the_same_results_warnings_and_errors(python):
    code = f"""
import json, warnings, ml_dtypes, numpy as np
{inspect.getsource(square)}
{inspect.getsource(outcome)}
def run():
    types = {[np.dtype(each).name for each in OTHER_TYPES]}
    return [[name, call, outcome(call, square(name))] for name in types for call in {CALLS}]
before = run()
import narrowfloat
print(json.dumps([before, run()]))
"""
    before, after = json.loads(python(code))
    assert after == before


@pytest.mark.parametrize("dtype", OTHER_TYPES)
def test_other_dtypes_never_reach_a_replacement(dtype):
    x = square(dtype)
    with our_python_calls() as entered:
        for call in CALLS:
            outcome(call, x)
    assert not entered
    with our_python_calls() as entered:
        np.linalg.inv(square(nf.bf16))
    assert entered


@pytest.fixture
def watched():
    """A function whose replacement says when it is called."""

    def function(*arguments, **options):
        return "original"

    _narrowfloat.redirect(function, (lambda *arguments, **options: "ours",))
    return function


def test_what_makes_a_call_ours(watched):
    def spellings(scalar_type):
        x = square(scalar_type)
        return [x, x[0, 0], x.dtype, scalar_type, type(x.dtype), [x], ([x[0, 0]],), np.ma.array(x)]

    for value in [*(each for ours in OURS for each in spellings(ours)), "narrowfloat.bfloat16"]:
        assert watched(value) == watched(1, None, key=value) == "ours", value
    endless = []
    endless += [endless, endless]
    others = [each for other in OTHER_TYPES for each in spellings(other)]
    for value in [*others, "bfloat16", "é", [], endless, np.dtype("T"), np.array(["a"], "T"), 1.5]:
        assert watched(value) == watched(key=value) == "original"


def test_later_items_and_wrappers_count(watched):
    class Wrapper:
        def __init__(self, array):
            self.array = array

        dtype = property(lambda self: self.array.dtype)

        def __array__(self, dtype=None, copy=None):
            pytest.fail("asking must not convert it")

    ours, other = square(nf.bf16), square(np.int8)
    for value in ([other] * 50 + [ours], (1, ours), [[True] * 50 + [ours[0, 0]]], [Wrapper(ours)]):
        assert watched(value) == "ours"
    for value in ([other] * 50, Wrapper(other), Wrapper(None)):
        assert watched(value) == "original"
    sevens = np.full((1, 100), 7, nf.int4)
    assert np.linalg.multi_dot([sevens.astype(np.int8), sevens.T]) == 4900


def test_replacements_are_tried_in_turn():
    def function(x, y=2, *, z=3):
        return y, z

    def first(x, y=2, *, z=3):
        return "first" if y == 1 else NotImplemented

    original = _narrowfloat.redirect(
        function, (first, lambda x, y=2, z=3: NotImplemented if z else 1 / z)
    )
    x = nf.bf16(1)
    for _ in range(100):  # until the interpreter has specialised the calls
        assert (function(x, 1), function(x), original(x, 1)) == ("first", (2, 3), (1, 3))
    with pytest.raises(ZeroDivisionError):
        function(x, z=0)


class Duck:
    dtype = np.dtype(nf.bf16)

    def __array_function__(self, function, types, arguments, options):
        return function

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return method


class DuckArray(Duck, np.ndarray):
    pass


@pytest.mark.parametrize("name", [name for name in NAMES if type(find(name)) is type(np.sum)])
def test_array_function_keeps_its_turn(name):
    function, duck = find(name), square(nf.bf16).view(DuckArray)
    parameters = inspect.signature(function).parameters.values()
    needed = [
        each for each in parameters if each.default is each.empty and each.kind < each.KEYWORD_ONLY
    ]
    assert function(*[duck] * max(1, len(needed))) is function


@pytest.mark.parametrize("duck", [Duck(), square(nf.bf16).view(DuckArray)], ids=["duck", "array"])
def test_overrides_keep_their_turn_in_any_place(duck):
    x = square(nf.bf16)
    assert np.dot(x, duck) is np.dot(x, x, out=duck) is np.dot
    assert np.linalg.solve(x, duck) is np.linalg.solve
    for method, more in [("reduce", ()), ("accumulate", ()), ("reduceat", ([0],))]:
        call = getattr(np.add, method)
        assert call(duck, *more, dtype=nf.bf16) == call(x, *more, out=duck) == method
        assert call(x, *more, out=(duck,)) == method
    assert np.add.reduce(x, where=duck) == x.sum(where=duck) == "reduce"
    assert np.arange(3, dtype=nf.bf16, like=duck) is np.arange


class Tagged(np.ndarray):
    def __array_finalize__(self, source):
        self.tag = getattr(source, "tag", None)


SUBCLASS_CASES = [
    (call, kind)
    for call in CALLS
    for kind in ("memmap", "masked", "matrix", "tagged")
    if not call.startswith(("repr", "np.ma."))
    and not (kind == "matrix" and "percentile" in call)  # NumPy fails on any matrix
]


def subclass_of(kind, x, path):
    if kind == "memmap":
        x.tofile(path)
        return np.memmap(path, x.dtype, "r", shape=x.shape)
    if kind == "masked":
        return np.ma.masked_less(x, 2)
    view = x.view({"matrix": np.matrix, "tagged": Tagged}[kind])
    view.tag = "kept"
    return view


@pytest.mark.parametrize("dtype", OURS)
@pytest.mark.parametrize(("call", "kind"), SUBCLASS_CASES)
@pytest.mark.filterwarnings("ignore")
def test_subclasses_work_as_they_do_in_float64(call, kind, dtype, tmp_path):
    actual, exact = (
        eval(call, {"np": np, "x": subclass_of(kind, square(each), tmp_path / str(number))})
        for number, each in enumerate([dtype, np.float64])
    )
    for ours, theirs in (
        zip(actual, exact, strict=True) if type(exact) is tuple else [(actual, exact)]
    ):
        assert type(ours) is type(theirs) or (np.isscalar(ours) and np.isscalar(theirs))
        assert getattr(ours, "tag", None) == getattr(theirs, "tag", None)
        assert np.array_equal(np.ma.getmaskarray(ours), np.ma.getmaskarray(theirs))
        ours, theirs = (np.ma.filled(each.astype(complex), 0) for each in (ours, theirs))
        np.testing.assert_allclose(ours, theirs, rtol=float(np.finfo(dtype).eps))


def test_callables_look_as_they_did(python):
    code = f"""
        import copy, inspect, operator, pickle, pydoc, numpy as np

        def attempt(look, function):
            try:
                return look(function)
            except (TypeError, ValueError, OSError, AttributeError, pickle.PicklingError) as error:
                return type(error)

        looks = [id, hash, repr, pydoc.render_doc, inspect.signature, inspect.isfunction,
                 inspect.unwrap, pickle.dumps, copy.deepcopy,
                 lambda f: pickle.loads(pickle.dumps(f)),
                 *map(operator.attrgetter, ["__code__", "__doc__", "__module__", "__qualname__"])]

        def describe():
            found = {{name: operator.attrgetter(name)(np) for name in {NAMES}}}
            return {{name: [repr(attempt(look, f)) for look in looks] for name, f in found.items()}}

        before = describe()
        import narrowfloat
        print({{name: now for name, now in describe().items() if now != before[name]}})
    """
    assert python(code) == "{}"


def test_earlier_imports_and_bound_methods_follow(python):
    code = """
        import numpy as np
        from numpy.linalg import det
        from numpy.ma import median
        reduce, var = np.hypot.reduce, np.ma.MaskedArray.var

        def run(dtype):
            x = np.ma.array([448, -448, 448, 1], dtype, mask=[0, 0, 0, 1])
            column = np.ones((4096, 2), dtype)
            return [round(float(each)) for each in
                    (det(np.eye(2, dtype=dtype)), median(x), var(x), reduce(column)[0])]

        for _ in range(100):  # until the interpreter has specialised the calls
            exact = run(np.float64)
        import narrowfloat as nf
        print(run(nf.float8_e4m3fn) == exact)
    """
    assert python(code) == "True"


def test_lazy_modules_are_redirected_when_they_are_imported(python):
    code = """
        import importlib.util, sys, narrowfloat as nf
        print("numpy.ma" in sys.modules, "numpy.fft" in sys.modules)
        assert importlib.util.find_spec("numpy.fft").origin
        from numpy.fft import ifft
        import numpy.ma.core, numpy as np
        print(ifft([nf.bf16(1)]).dtype, np.ma.default_fill_value(nf.float8_e4m3fn(1)))
        print(type(np.fft.__spec__.loader) is type(np.ma.__loader__) is type(np.__loader__))
    """
    assert python(code).splitlines() == ["False False", "complex64 448.0", "True"]


def test_nothing_is_left_alone():
    for name in NAMES:
        find(name)
    assert sorted(redirect.originals) == NAMES


@pytest.mark.parametrize("tamper", ["np.linalg.det = partial(np.linalg.det)", "del np.linalg.det"])
def test_an_unexpected_callable_is_left_alone_with_a_warning(python, tamper):
    code = f"""
        import warnings, numpy as np
        from functools import partial
        {tamper}
        before = vars(np.linalg).get("det")
        with warnings.catch_warnings(record=True, action="always") as caught:
            import narrowfloat as nf
        assert vars(np.linalg).get("det") is before
        assert np.linalg.inv(np.eye(1, dtype=nf.bf16)) == 1
        print(*(repr(each.message) for each in caught))
        nf.show_config()
    """
    warning, *config = python(code).splitlines()
    assert warning.startswith("RuntimeWarning") and warning.endswith("arrays: linalg.det')")
    count = f"{len(TABLE) - 1} of NumPy's functions and methods"
    assert f"redirected:      {count}; left alone: linalg.det" in config


def test_show_config_counts_them(capsys):
    nf.show_config()
    assert f" {len(TABLE)} of NumPy's functions and methods\n" in capsys.readouterr().out


def test_it_can_be_turned_off(python):
    code = """
        import narrowfloat as nf, numpy as np
        nf.show_config()
        print(np.ones((4096, 2), nf.bf16).sum(0).tolist())
        try:
            np.linalg.det(np.eye(2, dtype=nf.bf16))
        except TypeError:
            print("refused")
    """
    printed = python(code, NARROWFLOAT_REDIRECT="0").splitlines()
    assert "redirected:      off" in printed
    assert printed[-2:] == ["[4096.0, 4096.0]", "refused"]
    error = python("import narrowfloat", fails=True, NARROWFLOAT_REDIRECT="no")
    assert "NARROWFLOAT_REDIRECT must be 0 or 1; got 'no'" in error


def test_masked_arrays_import_without_the_redirects(python):
    code = "import narrowfloat as nf, numpy as np, numpy.ma; print(np.iinfo(nf.int4).max)"
    assert python(code, NARROWFLOAT_REDIRECT="0") == "7"
