"""scikit-learn gives on our arrays what it gives on float32."""

import importlib
import inspect
import pickle

import pytest

import narrowfloat as nf
import numpy as np

from .frame import TYPES, Survey, public_callables

sklearn = pytest.importorskip("sklearn")
CLASSES = np.arange(12) % 2


def dense(result):
    if isinstance(result, list | tuple):
        return [dense(each) for each in result]
    return result.toarray() if hasattr(result, "toarray") else result


def made(kind, **settings):
    """Small, quick and repeatable."""
    wanted = {"random_state": 0, "n_components": 2, "n_clusters": 2, "n_estimators": 2, "cv": 2}
    wanted |= {"max_iter": 3, "n_init": 1, "perplexity": 3, "k": 2}
    if kind.__name__ == "TSNE":
        wanted |= {"max_iter": 250, "method": "exact"}
    parameters = inspect.signature(kind).parameters
    if "estimator" in parameters and parameters["estimator"].default is inspect.Parameter.empty:
        wanted["estimator"] = sklearn.linear_model.Ridge()
    return kind(**{k: v for k, v in wanted.items() if k in parameters} | settings)


def transforming(make, **settings):
    def recipe(kind, d):
        model, x = made(kind, **settings), make(d)
        results = [model.fit_transform(x, CLASSES) if x.ndim == 2 else model.fit_transform(x)]
        if hasattr(model, "transform"):
            results.append(model.transform(x))
        return dense(results)

    return recipe


def combining(kind, d):
    steps = [("scale", sklearn.preprocessing.StandardScaler(), [0, 1])]
    if kind.__name__ != "ColumnTransformer":
        steps = [steps[0][:2]]
    return kind(steps).fit_transform(d.array(12, 3))


def ensemble(kind, d):
    is_classifier = kind.__name__.endswith("Classifier")
    member = sklearn.linear_model.RidgeClassifier if is_classifier else sklearn.linear_model.Ridge
    return made(kind, estimators=[("ridge", member())]).fit_transform(d.array(12, 3), CLASSES)


TRANSFORMS = [
    transforming(lambda d: d.array(12, 3)),
    transforming(lambda d: d.positive(12, 3)),
    transforming(lambda d: d.positive(12, 12)),
    transforming(lambda d: d.of(np.arange(12) % 3)),
]
OWN_TRANSFORMS = {
    "ColumnTransformer FeatureUnion": combining,
    "StackingClassifier StackingRegressor VotingClassifier VotingRegressor": ensemble,
    "SimpleImputer KNNImputer MissingIndicator IterativeImputer": transforming(
        lambda d: d.with_nans(12, 3)
    ),
    "CCA PLSCanonical PLSSVD": transforming(lambda d: d.array(12, 3), n_components=1),
    "LinearDiscriminantAnalysis": transforming(lambda d: d.array(12, 3), n_components=1),
    "IsotonicRegression": lambda kind, d: kind().fit_transform(d.array(12), d.array(12)),
    "SparseCoder": lambda kind, d: kind(d.array(2, 3)).transform(d.array(12, 3)),
    "PatchExtractor": lambda kind, d: kind(patch_size=(2, 2)).transform(d.array(2, 3, 3)),
    "MultiLabelBinarizer": lambda kind, d: kind().fit_transform(d.array(4, 2)),
    "DictVectorizer": lambda kind, d: dense(kind().fit_transform([{"a": x} for x in d.array(4)])),
    "FeatureHasher": lambda kind, d: dense(kind(4).transform([{"a": x} for x in d.array(4)])),
}


@pytest.fixture(autouse=True, scope="module")
def _submodules():
    for name in ("linear_model", "metrics", "neighbors", "preprocessing", "utils"):
        importlib.import_module(f"sklearn.{name}")


def by_name(recipes):
    return {name: [recipe] for names, recipe in recipes.items() for name in names.split()}


def survey_of_transformers():
    survey, own = Survey(), by_name(OWN_TRANSFORMS)
    for name, kind in sklearn.utils.all_estimators("transformer"):
        survey.judge(name, kind, own.get(name, TRANSFORMS), most=1)
    return survey


def test_transformers():
    survey_of_transformers().check({"takes text": "HashingVectorizer"})


def classes(d):
    return d.of(np.arange(12) % 3 * 7 - 7)


CALLS = [
    lambda f, d: f(d.array(12), d.array(12)),
    lambda f, d: f(d.positive(12), d.positive(12), sample_weight=d.positive(12)),
    lambda f, d: f(d.array(6, 3), d.array(6, 3)),
    lambda f, d: f(d.positive(6, 3), d.positive(6, 3)),
    lambda f, d: f(d.array(6, 3)),
    lambda f, d: f(CLASSES, d.array(12), sample_weight=d.positive(12)),
    lambda f, d: f(CLASSES, d.of(np.linspace(0.1, 0.9, 12)), sample_weight=d.positive(12)),
    lambda f, d: f(d.of(CLASSES), d.of(np.sort(CLASSES)), sample_weight=d.positive(12)),
    lambda f, d: f(classes(d), np.sort(classes(d))),
    lambda f, d: f(d.array(12, 3), CLASSES),
    lambda f, d: f(CLASSES.reshape(4, 3), d.array(4, 3)),
]
OWN_CALLS = {
    "auc": lambda f, d: f(np.sort(d.array(12)), d.array(12)),
    "fbeta_score": lambda f, d: f(CLASSES, np.sort(CLASSES), beta=2, sample_weight=d.positive(12)),
    "haversine_distances": lambda f, d: f(d.array(6, 2), d.array(6, 2)),
    "pairwise_distances_chunked": lambda f, d: list(f(d.array(6, 3))),
    "label_binarize": lambda f, d: f(classes(d), classes=d.of([-7, 0, 7])),
    "consensus_score": lambda f, d: f(*[(d.of(np.eye(3)),) * 2] * 2),
    "metric_at_thresholds": lambda f, d: f(CLASSES, d.array(12), sklearn.metrics.accuracy_score),
}
EXCUSED = {
    "takes only names, functions or estimators": "check_scoring get_scorer get_scorer_names "
    "make_scorer distance_metrics kernel_metrics"
}


def survey_of_functions(part):
    module = importlib.import_module(f"sklearn.{part}")
    survey, own = Survey(), by_name(OWN_CALLS)
    for name, function in public_callables(module).items():
        # `pairwise` has no `__all__`, so what it imports must be left out.
        if inspect.isfunction(function) and function.__module__.startswith(module.__name__):
            survey.judge(name, function, own.get(name, CALLS))
    return survey


@pytest.mark.parametrize("module", ["metrics", "metrics.pairwise", "preprocessing"])
def test_functions(module):
    survey_of_functions(module).check(EXCUSED)


@pytest.mark.parametrize(
    "name",
    [
        "cluster.KMeans",
        "ensemble.HistGradientBoostingRegressor",
        "ensemble.RandomForestClassifier",
        "gaussian_process.GaussianProcessRegressor",
        "linear_model.LogisticRegression",
        "linear_model.Ridge",
        "mixture.GaussianMixture",
        "naive_bayes.GaussianNB",
        "neighbors.KNeighborsRegressor",
        "neural_network.MLPRegressor",
        "svm.SVR",
    ],
)
def test_estimators(name):
    module, _, kind = name.partition(".")

    def recipe(kind, d):
        model, x = made(kind), d.array(12, 3)
        y = d.array(12) if sklearn.base.is_regressor(model) else CLASSES
        return model.fit(x, y).predict(d.array(4, 3)), model.score(x, y)

    survey = Survey()
    survey.judge(name, getattr(importlib.import_module(f"sklearn.{module}"), kind), [recipe])
    survey.check({})
    assert not survey.refused


def test_normalize_of_a_value_whose_square_underflows():
    assert sklearn.preprocessing.normalize(np.array([[2**-13, 0]], nf.float16)).tolist() == [[1, 0]]


@pytest.mark.parametrize("dtype", TYPES)
def test_neighbours_and_regression_take_every_type(dtype):
    x = np.array([[-7], [0], [7]], dtype)
    distances, places = sklearn.neighbors.NearestNeighbors(n_neighbors=3).fit(x).kneighbors(x[:1])
    assert (distances.tolist(), places.tolist()) == ([[0, 7, 14]], [[0, 1, 2]])
    line = sklearn.linear_model.LinearRegression().fit(x, np.array([0, 1, 2], dtype))
    assert (line.coef_[0], line.intercept_) == pytest.approx((1 / 7, 1))


@pytest.mark.parametrize("copy", [False, True])
def test_copy_says_whether_the_array_is_changed(copy):
    def after(call):
        x = np.array([[4], [-2]], nf.bf16)
        call(x)
        return x.ravel().tolist()

    tools = sklearn.preprocessing
    scaler = tools.StandardScaler(copy=copy).fit([[4], [-2]])
    results = [
        after(lambda x: tools.normalize(x, copy=copy)),
        after(lambda x: tools.minmax_scale(x, copy=copy)),
        after(scaler.fit_transform),
        after(scaler.inverse_transform),
    ]
    assert results == ([[4, -2]] * 4 if copy else [[1, -1], [1, 0], [1, -1], [13, -5]])


def test_a_read_only_array_is_copied():
    x = np.broadcast_to(nf.bf16(4), (1, 1))
    assert sklearn.preprocessing.normalize(x, copy=False).tolist() == [[1]]


def test_an_encoder_gives_the_dtype_asked_for():
    encoder = sklearn.base.clone(sklearn.preprocessing.OrdinalEncoder(dtype=nf.bf16))
    codes = encoder.fit_transform(np.array([[7], [3]], nf.int4))
    assert (codes.dtype.type, codes.tolist()) == (nf.bf16, [[1], [0]])


def test_the_callers_own_function_gets_the_array():
    x = np.ones((2, 2), nf.bf16)
    assert sklearn.preprocessing.FunctionTransformer().fit_transform(x) is x


def test_functions_and_estimators_still_pickle():
    for function in (sklearn.utils.check_array, sklearn.metrics.r2_score):
        assert pickle.loads(pickle.dumps(function)) is function
    scaler = sklearn.preprocessing.StandardScaler().fit(np.array([[1], [3]], nf.bf16))
    assert pickle.loads(pickle.dumps(scaler.transform))([[4]]).tolist() == [[2]]
