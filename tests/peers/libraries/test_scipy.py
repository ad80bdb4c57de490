"""SciPy's public callables give on our arrays what they give on float32."""

import dataclasses
import importlib

import pytest

import numpy as np

from .frame import Survey, public_callables
from .scipy_recipes import DISTRIBUTION_CALLS, OTHER_MODULES, SLOW_DENSITIES, SURVEYS, fractions

scipy = pytest.importorskip("scipy")


def unwrapped(result):
    """The numbers in one of SciPy's result objects."""
    if isinstance(result, list | tuple):
        return [unwrapped(each) for each in result]
    if scipy.sparse.issparse(result):
        return result.toarray()
    if isinstance(result, np.poly1d):
        return result.coeffs
    if dataclasses.is_dataclass(result):
        return [unwrapped(getattr(result, each.name)) for each in dataclasses.fields(result)]
    if type(result).__module__.startswith("scipy.") and not isinstance(result, dict):
        return [v for v in getattr(result, "__dict__", {}).values() if isinstance(v, np.ndarray)]
    return result


def survey_of(module, general, own):
    """`own` goes from names, in one string, to a recipe in the place of `general`, or to None."""
    namespace = importlib.import_module(f"scipy.{module}")
    recipes = {
        name: [each] if each else [] for names, each in own.items() for name in names.split()
    }
    survey = Survey()
    for name, function in public_callables(namespace).items():
        if is_distribution(function):
            judge_distribution(survey, name, function)
        elif not (isinstance(function, type) and issubclass(function, BaseException)):
            judge(survey, name, function, recipes.get(name, general))
    return survey


def judge(survey, name, function, recipes, most=2):
    def unwrapping(recipe):
        return lambda f, d: unwrapped(recipe(f, d))

    survey.judge(name, function, map(unwrapping, recipes), most)


def is_distribution(function):
    return isinstance(function, scipy.stats.rv_continuous | scipy.stats.rv_discrete)


def judge_distribution(survey, name, distribution):
    """Their methods are shared, so one is enough here. Another test tries them all on a few."""
    method = "logpdf" if isinstance(distribution, scipy.stats.rv_continuous) else "logpmf"

    def density(f, d):
        # SciPy refuses float32 for the shapes of kappa4.
        own = {"poisson_binom": [fractions(d)], "kappa4": [1, 0.25]}
        shapes = own.get(name, d.of([3, 2, 1, 1][: f.numargs]))
        return getattr(f, method)(d.of([0.5, 1, 3]), *shapes)

    survey.judge(name, distribution, [] if name in SLOW_DENSITIES.split() else [density])


@pytest.mark.parametrize("module", SURVEYS)
def test_survey(module):
    general, own, excused = SURVEYS[module]
    survey_of(module, general, own).check(excused)


@pytest.mark.parametrize("name", ["gamma", "lognorm", "poisson"])
def test_methods_of_distributions(name):
    survey = Survey()
    own = {
        "fit": [lambda f, d: f(d.positive(9), floc=0)],
        "nnlf": [lambda f, d: f(d.of([3, 0, 2][: 3 - (name == "poisson")]), d.of([1, 2, 7]))],
        "fit_loc_scale": [lambda f, d: f(d.positive(9), 3)],
        "expect": [lambda f, d: f(args=(d.of([3])[0],), lb=d.of([1])[0], ub=d.of([2])[0])],
        "freeze": [lambda f, d: f(d.positive(3), d.array(3)).var()],
        "moment": [lambda f, d: f(2, d.of([3, 5]))],
        "generic_moment": [lambda f, d: f(0, d.of([3])[0])],
    }
    for method, function in public_callables(getattr(scipy.stats, name)).items():
        survey.judge(method, function, own.get(method, DISTRIBUTION_CALLS))
    survey.check({})


@pytest.mark.parametrize("name", OTHER_MODULES)
def test_other_modules(name):
    survey = Survey()
    survey.judge(name, OTHER_MODULES[name], [lambda call, d: call(d)])
    survey.check({})
    assert not survey.refused
