"""Splitters, cross-validation, searches and inspection against their twins, around the same estimators."""

import importlib
import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn.experimental.enable_halving_search_cv  # noqa: F401
from scipy import sparse, stats
from sklearn import inspection as twin_inspection
from sklearn import metrics as twin_metrics
from sklearn import model_selection as twin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import generated
from twins import assert_same, wine

import schuss
from schuss import inspection, linear_model, metrics
from schuss import model_selection as ours
from schuss.exceptions import FitFailedWarning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, CLASSES = generated(123, classes=3)
NUMBERS, GROUPS = generated(123)[1], np.random.default_rng(0).integers(0, 12, 123)
WEIGHTS, SEEDED = GROUPS + 1.0, {"shuffle": True, "random_state": 3}
ALPHAS = {"alpha": [0.1, 1, 3, 10, 30, 100, 300]}


def agree(call):
    assert_same(call(ours), call(twin))


@pytest.mark.parametrize("module", ["metrics", "metrics.pairwise", "metrics.cluster", "model_selection", "inspection"])
def test_signatures_are_the_twins(module):
    def described(thing):
        parameters = inspect.signature(thing).parameters.values()
        return [p.name for p in parameters if p.kind != p.KEYWORD_ONLY], {p.name: repr(p.default) for p in parameters}

    own, other = (importlib.import_module(f"{package}.{module}") for package in ("schuss", "sklearn"))
    for name in own.__all__:
        if callable(getattr(other, name, None)):
            assert described(getattr(own, name)) == described(getattr(other, name)), name


@pytest.mark.parametrize(
    ("name", "params"),
    [
        *(
            (name, params)
            for name in ("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold")
            for params in ({}, SEEDED)
        ),
        *((name, {"random_state": 1}) for name in ("RepeatedKFold", "RepeatedStratifiedKFold")),
        *(
            (name, {"random_state": 2} | sizes)
            for name in ("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit")
            for sizes in ({}, {"train_size": 0.5}, {"train_size": 7, "test_size": 0.3})
        ),
        ("LeaveOneOut", {}),
        ("LeaveOneGroupOut", {}),
        ("LeavePGroupsOut", {"n_groups": 2}),
        ("LeavePOut", {"p": 1}),
        ("TimeSeriesSplit", {}),
        ("TimeSeriesSplit", {"gap": 3, "test_size": 9, "max_train_size": 80}),
        ("PredefinedSplit", {"test_fold": GROUPS - 1}),
    ],
)
def test_a_splitter_gives_its_twins_rows(name, params):
    for y in (CLASSES, np.array(["c", "a", "b"])[np.arange(123) % 3]):
        agree(lambda module, y=y: list(getattr(module, name)(**params).split(X, y, GROUPS)))
    agree(lambda module: getattr(module, name)(**params).get_n_splits(X, CLASSES, GROUPS))


@pytest.mark.parametrize("params", [{}, {"stratify": CLASSES, "test_size": 0.4}, {"shuffle": False, "train_size": 9}])
def test_train_test_split_keeps_each_container(params):
    given = X, CLASSES.tolist(), pd.DataFrame(X), pl.DataFrame(X), pl.Series(GROUPS), sparse.csr_matrix(X), range(123)
    own, other = (module.train_test_split(*given, random_state=0, **params) for module in (ours, twin))
    assert list(map(type, own)) == list(map(type, other))
    assert_same(own, other)


CALLS = {
    "score": lambda m: m.cross_val_score(GaussianNB(), *wine(), scoring="f1_macro", n_jobs=1),
    "pairs": lambda m: m.cross_val_score(SVC(kernel="precomputed"), X @ X.T, CLASSES),
    "several": lambda m: m.cross_validate(
        Ridge(),
        X,
        NUMBERS,
        groups=GROUPS,
        cv=m.GroupKFold(3),
        scoring=["r2", "neg_max_error"],
        params={"sample_weight": WEIGHTS},
        return_train_score=True,
        return_indices=True,
    ),
    "predict": lambda m: m.cross_val_predict(GaussianNB(), *wine(), cv=m.KFold(**SEEDED)),
    "absent class": lambda m: m.cross_val_predict(
        GaussianNB(), X, np.sort(CLASSES), cv=m.KFold(2), method="predict_proba"
    ),
    "learning": lambda m: m.learning_curve(Ridge(), X, NUMBERS, **SEEDED),
    "incremental": lambda m: m.learning_curve(
        GaussianNB(), X, CLASSES, train_sizes=[30, 70], exploit_incremental_learning=True
    ),
    "validation": lambda m: m.validation_curve(Ridge(), X, NUMBERS, param_name="alpha", param_range=[1, 50]),
    "permutation": lambda m: m.permutation_test_score(GaussianNB(), X, CLASSES, groups=GROUPS, n_permutations=4),
    "grid": lambda m: list(m.ParameterGrid([{"b": [1, 2], "a": [3, 4, 5]}, {}])),
    "lists": lambda m: [
        list(m.ParameterSampler({"b": range(40), "a": range(9)}, n, random_state=0)) for n in (2, 20, 359)
    ],
    "draws": lambda m: list(m.ParameterSampler([{"b": stats.norm(), "a": [1, 2]}, {"c": [0]}], 9, random_state=0)),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_function_agrees_with_its_twin(name):
    agree(CALLS[name])


@pytest.mark.parametrize(
    ("name", "space", "params"),
    [
        ("GridSearchCV", [ALPHAS, {"fit_intercept": [False]}], {"return_train_score": True}),
        ("GridSearchCV", ALPHAS, {"scoring": {"a": "r2", "b": "neg_mean_absolute_error"}, "refit": "b"}),
        ("GridSearchCV", {"alpha": [-1, 1]}, {"error_score": -9}),
        ("RandomizedSearchCV", {"alpha": stats.loguniform(0.1, 100)}, {"n_iter": 4, "random_state": 0}),
        ("HalvingGridSearchCV", ALPHAS, {"random_state": 0}),
        (
            "HalvingGridSearchCV",
            ALPHAS,
            {"random_state": 0, "factor": 2, "min_resources": 50, "aggressive_elimination": True},
        ),
        (
            "HalvingRandomSearchCV",
            {"alpha": stats.expon()},
            {"random_state": 0, "resource": "max_iter", "max_resources": 4},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_search_agrees_with_its_twin(name, space, params):
    own, other = (
        getattr(m, name)(Ridge(), space, cv=3, **params).fit(X, NUMBERS, sample_weight=WEIGHTS) for m in (ours, twin)
    )
    for attribute in vars(other).keys() - {"best_estimator_", "scorer_", "refit_time_"}:
        if attribute.endswith("_") and not attribute.startswith("_"):
            assert_same(getattr(own, attribute), getattr(other, attribute))
    assert_same([own.predict(X), own.score(X, NUMBERS)], [other.predict(X), other.score(X, NUMBERS)])


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("FixedThresholdClassifier", {"threshold": 0.8, "pos_label": "no"}),
        ("FixedThresholdClassifier", {"response_method": "decision_function"}),
        ("TunedThresholdClassifierCV", {"thresholds": 12}),
        ("TunedThresholdClassifierCV", {"thresholds": 12, "cv": 0.4, "refit": False, "random_state": 0}),
        (
            "TunedThresholdClassifierCV",
            {"thresholds": 12, "scoring": twin_metrics.make_scorer(twin_metrics.f1_score, pos_label="no")},
        ),
    ],
)
def test_a_threshold_agrees_with_its_twin(name, params):
    y = np.where(CLASSES > 1, "yes", "no")
    models = [getattr(module, name)(LogisticRegression(), **params).fit(X, y) for module in (ours, twin)]
    assert_same(
        *(
            [model.predict(X), getattr(model, "best_threshold_", 0), getattr(model, "best_score_", 0)]
            for model in models
        )
    )


def test_the_parts_of_both_libraries_mix_and_threads_change_nothing():
    model, scoring = (
        linear_model.LogisticRegression(),
        {"own": metrics.get_scorer("neg_log_loss"), "other": twin_metrics.get_scorer("accuracy")},
    )
    own = ours.GridSearchCV(model, {"C": [0.01, 1]}, cv=twin.KFold(3), scoring=scoring, refit="own", n_jobs=2)
    other = twin.GridSearchCV(model, {"C": [0.01, 1]}, cv=ours.KFold(3), scoring=scoring, refit="own")
    assert_same(*(search.fit(X, CLASSES, sample_weight=WEIGHTS).cv_results_ for search in (own, other)))
    assert_same(twin.cross_val_score(own, X, CLASSES, cv=2), ours.cross_val_score(other, X, CLASSES, cv=2))


def test_our_scorers_tune_the_twins_threshold():
    tuned = (
        twin.TunedThresholdClassifierCV(GaussianNB(), scoring=m.get_scorer("f1"), thresholds=5)
        for m in (metrics, twin_metrics)
    )
    assert_same(*(model.fit(X, CLASSES > 1).best_threshold_ for model in tuned))


def test_failed_fits_are_told():
    with pytest.warns(FitFailedWarning, match="5 fits failed"):
        assert ours.GridSearchCV(Ridge(), {"alpha": [-1, 1]}).fit(X, NUMBERS).best_params_ == {"alpha": 1}
    with pytest.raises(ValueError, match="All the 5 fits failed"):
        ours.cross_val_score(Ridge(-1), X, NUMBERS)


@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error", metrics.make_scorer(metrics.r2_score)])
def test_a_search_is_saved_and_exported(scoring, tmp_path):
    space = {"alpha": stats.loguniform(0.1, 10), "fit_intercept": [True, False]}
    search = ours.RandomizedSearchCV(linear_model.Ridge(), space, cv=ours.KFold(3), scoring=scoring, random_state=0)
    search.fit(X, NUMBERS).save(tmp_path / "model")
    loaded = schuss.load(tmp_path / "model")
    assert_same([loaded.cv_results_, loaded.score(X, NUMBERS)], [search.cv_results_, search.score(X, NUMBERS)])
    assert loaded.fit(X, NUMBERS).best_params_ == search.best_params_
    search.export(tmp_path / "search.onnx")
    search.best_estimator_.export(tmp_path / "best.onnx")
    assert (tmp_path / "search.onnx").read_bytes() == (tmp_path / "best.onnx").read_bytes()


def checked():
    # One check wants a classifier to accept weights that leave one class, which schuss's refuses.
    for model, name in [(linear_model.Ridge(), "alpha"), (GaussianNB(), "var_smoothing")]:
        settings = {"cv": 2, "error_score": "raise"}
        yield ours.GridSearchCV(model, {name: [0.01, 0.1]}, **settings)
        yield ours.RandomizedSearchCV(model, {name: [0.01, 0.1]}, n_iter=1, random_state=0, **settings)
        for kind in (ours.HalvingGridSearchCV, ours.HalvingRandomSearchCV):
            yield kind(model, {name: [0.01, 0.1]}, min_resources="smallest", random_state=0, **settings)
    yield ours.FixedThresholdClassifier(LogisticRegression())
    yield ours.TunedThresholdClassifierCV(linear_model.LogisticRegression(), cv=3, thresholds=20)


def expected_failures(estimator):
    from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS

    return PER_ESTIMATOR_XFAIL_CHECKS[getattr(twin, type(estimator).__name__)]


@parametrize_with_checks(list(checked()), expected_failed_checks=expected_failures, xfail_strict=False)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame, pa.table])
def test_importances_agree_with_their_twin(container):
    rows, y = wine()
    given = container(rows.iloc[:, :4] if container is np.asarray else rows.iloc[:, :4].to_dict("list"))
    params = {"scoring": ["r2", "neg_max_error"], "random_state": 0, "n_repeats": 2}
    own = inspection.permutation_importance(linear_model.Ridge().fit(given, y), given, y, n_jobs=2, **params)
    assert_same(
        own, twin_inspection.permutation_importance(Ridge().fit(rows.iloc[:, :4], y), rows.iloc[:, :4], y, **params)
    )


def test_importances_in_a_sample_are_measured_from_that_sample():
    model = Ridge().fit(X * [1, 1, 1, 1, 0], NUMBERS)
    found = inspection.permutation_importance(model, X, NUMBERS, max_samples=0.5, sample_weight=WEIGHTS, random_state=0)
    assert found.importances_mean[0] > 0.1
    assert not found.importances[4].any()


@pytest.mark.parametrize(
    "params",
    [
        {"features": [0]},
        {"features": (2, 1), "kind": "both"},
        {"features": [1], "sample_weight": WEIGHTS, "custom_values": {1: [0, 2.5]}},
    ],
)
def test_partial_dependence_agrees_with_its_twin(params):
    for model in (Ridge().fit(X, NUMBERS), GaussianNB().fit(X, CLASSES), SVC().fit(X, CLASSES > 0)):
        assert_same(
            *(m.partial_dependence(model, X, grid_resolution=4, **params) for m in (inspection, twin_inspection))
        )


def test_partial_dependence_on_named_categories():
    frame = pd.DataFrame({"size": X[:, 0], "kind": pd.Categorical(np.array(["a", "b", "c"])[CLASSES])})
    model = make_pipeline(make_column_transformer((OneHotEncoder(), [1]), remainder="passthrough"), Ridge()).fit(
        frame, NUMBERS
    )
    params = {"features": ["kind", "size"], "categorical_features": ["kind"], "grid_resolution": 3}
    expected = twin_inspection.partial_dependence(model, frame, **params)
    for given in (frame, pl.DataFrame(frame.to_dict("list"))):
        assert_same(inspection.partial_dependence(model, given, **params), expected)
