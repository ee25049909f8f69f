"""The same answers as scikit-learn, where both solve the same problem."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import answers, generated, make

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 300)
weighted = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
BOOSTED_NUMBERS, BOOSTED_CLASSES = "ensemble.HistGradientBoostingRegressor", "ensemble.HistGradientBoostingClassifier"


def both(path, X, y, weights=None, **params):
    return [make(path, package, **params).fit(X, y, sample_weight=weights) for package in ("schuss", "sklearn")]


def assert_same(ours, twin, names, atol):
    for name in names.split():
        found, expected = (getattr(model, name) for model in (ours, twin))
        found, expected = (value.toarray() if sparse.issparse(value) else value for value in (found, expected))
        assert_allclose(found, expected, atol=atol, err_msg=name)


@weighted
@pytest.mark.parametrize("targets", [(), (1,), (3,)])
@pytest.mark.parametrize(
    "name, params",
    [("LinearRegression", {}), ("LinearRegression", {"fit_intercept": False}), ("Ridge", {"alpha": 30.0})],
)
def test_least_squares(name, params, targets, weights):
    X, y = generated()
    y = np.add.outer(y, np.ones(targets)) + np.random.default_rng(2).standard_normal((len(y), *targets))
    ours, twin = both(f"linear_model.{name}", X, y, weights, **params)
    assert_same(ours, twin, "coef_ intercept_", 1e-10)
    assert ours.coef_.shape == twin.coef_.shape
    assert_allclose(ours.predict(X), twin.predict(X), atol=1e-10, strict=True)
    assert ours.score(X, y, weights) == pytest.approx(twin.score(X, y, weights))


def test_ridge_with_a_penalty_for_each_target():
    X, y = generated()
    assert_same(*both("linear_model.Ridge", X, np.c_[y, y], alpha=np.array([1.0, 500.0])), "coef_ intercept_", 1e-10)


def test_ridge_on_very_many_sparse_columns():
    X, y = sparse.random(300, 2000, 0.02, "csr", random_state=0), generated()[1]
    assert_same(*both("linear_model.Ridge", X, y, tol=1e-12), "coef_ intercept_ ", 1e-7)


@weighted
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "params",
    [
        {"C": 0.05},
        {"C": np.inf},
        {"penalty": None},
        {"fit_intercept": False},
        {"class_weight": "balanced"},
        {"class_weight": {0: 3.0}},
    ],
    ids=str,
)
def test_logistic_regression(params, classes, weights):
    X, y = generated(classes=classes)
    ours, twin = both("linear_model.LogisticRegression", X, y, weights, tol=1e-9, solver="newton-cg", **params)
    assert_same(ours, twin, "classes_ coef_ intercept_", 1e-4)
    for method in ("predict", "predict_proba", "predict_log_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(twin, method)(X), atol=1e-3)
    assert ours.score(X, y, weights) == pytest.approx(twin.score(X, y, weights))


def test_a_warm_start_saves_iterations():
    X, y = generated(classes=3)
    model = make("linear_model.LogisticRegression", warm_start=True)
    cold = model.fit(X, y).n_iter_[0]
    assert model.fit(X, y).n_iter_[0] < cold / 2
    assert model.fit(X[:, :2], y).coef_.shape == (3, 2)


@pytest.mark.parametrize("path, classes", [(BOOSTED_NUMBERS, None), (BOOSTED_CLASSES, 2), (BOOSTED_CLASSES, 3)])
@pytest.mark.parametrize("weights", [None, np.random.default_rng(1).uniform(0.2, 3, 2000)], ids=["plain", "weighted"])
def test_boosting_grows_the_same_trees_when_every_value_has_a_bin(path, classes, weights):
    X, y = generated(2000, classes=classes)
    X = X.round(1)
    X[::9, 1] = np.nan
    params = {"max_iter": 8, "max_leaf_nodes": 6, "min_samples_leaf": 60, "l2_regularization": 2.0}
    ours, twin = both(path, X, y, weights, **params)
    assert_allclose(answers(ours, X), answers(twin, X), atol=1e-4)


@pytest.mark.parametrize("path, classes", [(BOOSTED_NUMBERS, None), (BOOSTED_CLASSES, 3)])
def test_early_stopping_on_given_rows_keeps_the_best_round(path, classes):
    X, y = generated(1500, classes=classes)
    X = X.round(1)
    ours, twin = (
        make(path, package, early_stopping=True, learning_rate=0.3).fit(X[:999], y[:999], X_val=X[999:], y_val=y[999:])
        for package in ("schuss", "sklearn")
    )
    assert_allclose(ours.train_score_[:2], twin.train_score_[:2], rtol=1e-2)
    assert_allclose(ours.validation_score_[:2], twin.validation_score_[:2], rtol=1e-2)
    assert ours.validation_score_.argmax() == ours.n_iter_ < 100
    assert ours.validation_score_[-1] == pytest.approx(twin.validation_score_.max(), rel=0.1)


@pytest.mark.parametrize("rows, stops", [(10_000, False), (10_001, True)])
def test_early_stopping_is_automatic_for_many_rows(rows, stops):
    model = make(BOOSTED_NUMBERS, max_iter=3).fit(*generated(rows))
    assert (model.do_early_stopping_, len(model.validation_score_)) == (stops, 4 * stops)


def test_validation_fraction_is_a_share_a_count_or_none():
    def fitted(fraction):
        return make(BOOSTED_NUMBERS, max_iter=5, early_stopping=True, validation_fraction=fraction).fit(*generated())

    assert_array_equal(fitted(0.25).validation_score_, fitted(75).validation_score_)
    assert fitted(0.25).validation_score_[0] != fitted(0.5).validation_score_[0]
    assert_allclose(fitted(None).validation_score_, fitted(None).train_score_)


def test_boosting_on_categories():
    rng = np.random.default_rng(0)
    level, noise = rng.integers(0, 30, 4000), rng.standard_normal(4000)
    X = pd.DataFrame({"noise": noise, "town": pd.Categorical([f"t{i}" for i in level])})
    y = rng.standard_normal(30)[level] + 0.1 * noise
    ours, twin = both(BOOSTED_NUMBERS, X, y, max_iter=40, max_depth=2)
    assert_array_equal(ours.is_categorical_, twin.is_categorical_)
    assert ours.score(X, y) == pytest.approx(twin.score(X, y), abs=0.005)


@weighted
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_kmeans_from_given_centres(container, weights):
    X = generated()[0]
    ours, twin = both("cluster.KMeans", container(X), None, weights, n_clusters=4, init=X[:4], tol=0)
    assert_same(ours, twin, "cluster_centers_ labels_ inertia_", 1e-9)
    assert_allclose(ours.transform(X), twin.transform(X))
    assert ours.score(X, sample_weight=weights) == pytest.approx(-twin.inertia_)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_kmeans_from_drawn_centres(init):
    ours, twin = both("cluster.KMeans", generated()[0], None, init=init, n_init=20)
    assert ours.inertia_ == pytest.approx(twin.inertia_, rel=0.03)


KERNELS = [{}, {"gamma": "auto", "C": 3}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "coef0": 1.0}]


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("params", KERNELS, ids=str)
@pytest.mark.parametrize("path, classes", [("svm.SVR", None), ("svm.SVC", 2), ("svm.SVC", 4)])
def test_support_vector_machines(path, classes, params, container):
    X, y = generated(120, classes=classes)
    ours, twin = both(path, container(X), y, tol=1e-7, **params)
    assert_same(ours, twin, "support_ support_vectors_ n_support_ dual_coef_ intercept_ fit_status_", 2e-3)
    assert_allclose(answers(ours, X), answers(twin, X), atol=2e-3)
    assert hasattr(ours, "coef_") == hasattr(twin, "coef_")
    if hasattr(twin, "coef_"):
        assert_same(ours, twin, "coef_", 1e-3)


@pytest.mark.parametrize("params", [{"break_ties": True}, {"decision_function_shape": "ovo"}], ids=str)
def test_votes_of_weighted_classes(params):
    X, y = generated()[0], np.random.default_rng(3).choice(4, 300, p=[0.1, 0.2, 0.3, 0.4])
    ours, twin = both("svm.SVC", X, y, tol=1e-8, gamma=0.5, class_weight="balanced", **params)
    assert_same(ours, twin, "class_weight_", 1e-12)
    new = generated(seed=5)[0]
    assert_array_equal(ours.predict(new), twin.predict(new))
    assert_allclose(ours.decision_function(new), twin.decision_function(new), atol=1e-4)


def test_probabilities_of_a_support_vector_classifier():
    X, y = generated(classes=3)
    ours, twin = both("svm.SVC", X, y, probability=True)
    assert np.abs(ours.predict_proba(X) - twin.predict_proba(X)).mean() < 0.03
    assert_allclose(np.exp(ours.predict_log_proba(X)), ours.predict_proba(X))
    assert not hasattr(make("svm.SVC"), "predict_proba")
