"""Lasso, penalty paths, stochastic descent and one-vs-rest against scikit-learn's answers."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import multiclass, naive_bayes
from sklearn.model_selection import ShuffleSplit
from sklearn.utils import estimator_checks
from support import generated, make

from schuss.linear_model import LogisticRegression, SGDClassifier, SGDRegressor
from schuss.multiclass import OneVsRestClassifier

WEIGHTS = np.random.default_rng(1).uniform(0.2, 2, 300)


def both(name, X, y, weights=None, twins=(), **params):
    ours = make(f"linear_model.{name}", **params).fit(X, y, sample_weight=weights)
    return ours, make(f"linear_model.{name}", "sklearn", **params, **dict(twins)).fit(X, y, sample_weight=weights)


def agree(ours, twin, *names, atol=1e-6):
    for name in ("coef_", "intercept_", *names):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(twin, name)), name
        assert_allclose(getattr(ours, name), getattr(twin, name), atol=atol, err_msg=name)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name, columns", [("Lasso", 5), ("ElasticNet", 5), ("Lasso", 1100)])
def test_the_lasso_has_the_twins_coefficients_and_zeros(name, columns, form):
    X, y = generated(columns=columns)
    alpha = 0.2 if columns == 5 else 1.5
    ours, twin = both(name, form(X * (X > 0)), y, WEIGHTS, {"tol": 1e-12}, alpha=alpha / 2)
    agree(ours, twin, atol=1e-5)
    assert_array_equal(ours.coef_ == 0, twin.coef_ == 0)


@pytest.mark.parametrize("classes, share", [(2, 1.0), (3, 0.5)])
def test_logistic_regression_takes_an_l1_ratio(classes, share):
    twins = {"solver": "saga", "tol": 1e-10, "max_iter": 10_000}
    agree(*both("LogisticRegression", *generated(classes=classes), WEIGHTS, twins, C=0.1, l1_ratio=share), atol=1e-5)


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_cross_validated_regressions_choose_as_their_twins_do(weights):
    X, y = generated(columns=20)
    agree(*both("LassoCV", X, y, weights, {"tol": 1e-12}, alphas=20), "alpha_", "alphas_", "mse_path_")
    folds = ShuffleSplit(3, random_state=0)
    mixes = both("ElasticNetCV", X, y, weights, {"tol": 1e-12}, alphas=10, l1_ratio=[0.2, 0.9], cv=folds)
    agree(*mixes, "alpha_", "l1_ratio_", "alphas_", "mse_path_")
    for cv, scoring in [(None, None), (7, None), (4, "neg_mean_squared_error"), (3, "neg_mean_absolute_error")]:
        ridges = both("RidgeCV", X, y, weights, alphas=[30, 0.1, 1e3, 3], cv=cv, scoring=scoring)
        agree(*ridges, "alpha_", "best_score_")


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "classes, scoring", [(2, "neg_log_loss"), (3, "neg_log_loss"), (3, "accuracy"), (2, "roc_auc")]
)
def test_a_sweep_of_logistic_penalties_has_the_twins_scores(classes, scoring):
    params = {"Cs": [1e-3, 10, 0.1], "cv": 7, "scoring": scoring, "l1_ratios": (0.0,), "tol": 1e-9}
    X, y = generated(classes=classes)
    twins = {"solver": "newton-cholesky"}
    ours, twin = both("LogisticRegressionCV", X, y, WEIGHTS, twins, use_legacy_attributes=False, **params)
    agree(ours, twin, "scores_", "C_", "coefs_paths_", atol=1e-5)
    assert ours.score(X, y) == pytest.approx(twin.score(X, y))


@pytest.mark.parametrize(
    "params",
    [{}, {"penalty": "elasticnet", "alpha": 0.05}, {"average": 50}, {"penalty": None, "learning_rate": "constant"}],
    ids=str,
)
@pytest.mark.parametrize("classes, loss", [(None, "squared_error"), (2, "hinge"), (3, "log_loss")])
def test_unshuffled_descent_takes_the_twins_steps(classes, loss, params):
    X, y = generated(classes=classes)
    fixed = {"loss": loss, "shuffle": False, "max_iter": 3, "tol": None, "alpha": 0.01}
    ours, twin = both("SGDClassifier" if classes else "SGDRegressor", X, y, WEIGHTS, **fixed | params)
    agree(ours, twin, "t_", "n_iter_")
    assert hasattr(ours, "predict_proba") == (loss == "log_loss")
    if loss == "log_loss":
        assert_allclose(ours.predict_proba(X), twin.predict_proba(X), atol=1e-6)
        assert_allclose(np.exp(ours.predict_log_proba(X)), twin.predict_proba(X), atol=1e-6)


def test_partial_fit_goes_on_through_a_pickle_and_a_batch_of_one_class():
    X, y = generated(classes=3)
    X, y = X[np.argsort(y)], np.array(["a", "b", "c"])[np.sort(y)]
    params = {"loss": "log_loss", "shuffle": False, "average": True, "max_iter": 1, "tol": None}
    model = SGDClassifier(**params)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    for part in np.split(np.arange(300), 10):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[part], y[part], classes=["c", "a", "b"])))
    agree(model, SGDClassifier(**params).fit(X, y), "t_", atol=1e-9)


def test_descent_begins_where_it_is_told():
    X, y = generated(classes=3)
    still = {"learning_rate": "constant", "eta0": 1e-12, "max_iter": 1, "tol": None}
    start = np.arange(15.0).reshape(3, 5)
    assert_allclose(SGDClassifier(**still).fit(X, y, start, [1, 2, 3]).coef_, start, atol=1e-6)
    with pytest.raises(ValueError, match="coef_init"):
        SGDRegressor().fit(X, y, start)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("binary", [LogisticRegression(), naive_bayes.GaussianNB()], ids=repr)
def test_one_vs_rest_answers_as_its_twin_does(binary, classes):
    X, y = generated(classes=classes)
    ours, twin = OneVsRestClassifier(binary).fit(X, y + 5), multiclass.OneVsRestClassifier(binary).fit(X, y + 5)
    for method in ("predict", "predict_proba", "decision_function"):
        assert hasattr(ours, method) == hasattr(twin, method)
        if hasattr(twin, method):
            assert_allclose(getattr(ours, method)(X), getattr(twin, method)(X), atol=1e-12)


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks([OneVsRestClassifier(LogisticRegression())])
def test_one_vs_rest_passes_the_estimator_checks(estimator, check):
    check(estimator)
