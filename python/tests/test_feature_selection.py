"""The selectors and their scores against their twins."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from real_data import real_table
from scipy import sparse
from sklearn import feature_selection as theirs
from sklearn.model_selection import GroupKFold
from sklearn.utils import estimator_checks
from support import generated, make

import schuss
from schuss import feature_selection as ours
from schuss.linear_model import Lasso, LogisticRegression, Ridge, SGDRegressor

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
X, Y = generated(150, 9)
CLASSES = generated(150, 9, classes=3)[1]
COUNTS = np.maximum(X, 0).round()


@pytest.mark.parametrize(
    "name, x, y, params",
    [
        *(
            (name, form(COUNTS), CLASSES, {})
            for name in ("f_classif", "chi2")
            for form in (np.array, sparse.csr_matrix)
        ),
        ("chi2", COUNTS, np.c_[CLASSES > 0, CLASSES < 2], {}),
        *(
            (name, form(COUNTS), Y, {"center": center})
            for name in ("f_regression", "r_regression")
            for form in (np.array, sparse.csc_array)
            for center in (True, False)
        ),
        ("f_regression", np.c_[X, np.zeros(150)], Y, {}),
        ("mutual_info_classif", X, CLASSES, {"random_state": 0, "n_jobs": 2}),
        ("mutual_info_classif", sparse.csr_matrix(COUNTS), CLASSES, {}),
        (
            "mutual_info_regression",
            np.c_[COUNTS[:, 0], X],
            Y,
            {"random_state": 0, "discrete_features": [0], "n_neighbors": 4},
        ),
    ],
)
def test_scores(name, x, y, params):
    # scikit-learn's distances within a tiny class are rounded, which can move a count by one.
    slack = 2e-3 if name == "mutual_info_regression" else 1e-12
    assert_allclose(getattr(ours, name)(x, y, **params), getattr(theirs, name)(x, y, **params), 1e-9, slack)


def test_scores_do_not_depend_on_an_offset():
    assert_allclose(ours.f_classif(COUNTS + 1e9, CLASSES)[0], theirs.f_classif(COUNTS, CLASSES)[0], 1e-4)
    assert_allclose(ours.r_regression(COUNTS + 1e9, Y), theirs.r_regression(COUNTS, Y), 1e-6)


CASES = [
    ("VarianceThreshold", {"threshold": 0.9}),
    ("SelectKBest", {"k": 3}),
    ("SelectPercentile", {"percentile": 40}),
    *((name, {"alpha": 0.01}) for name in ("SelectFpr", "SelectFdr", "SelectFwe")),
    ("GenericUnivariateSelect", {"mode": "k_best", "param": 4}),
    ("SelectFromModel", {"estimator": Lasso(0.05)}),
    (
        "SelectFromModel",
        {"estimator": LogisticRegression(), "threshold": "0.5*median", "max_features": 4, "norm_order": 2},
    ),
    ("RFE", {"estimator": LogisticRegression(), "step": 2, "n_features_to_select": 0.4}),
    ("RFECV", {"estimator": Ridge(), "step": 0.25, "min_features_to_select": 2, "n_jobs": 2}),
    ("RFECV", {"estimator": LogisticRegression(), "scoring": "neg_log_loss", "cv": 3}),
    ("SequentialFeatureSelector", {"estimator": Ridge(), "tol": 0.02, "cv": 3}),
    ("SequentialFeatureSelector", {"estimator": Ridge(), "direction": "backward", "n_features_to_select": 7, "cv": 3}),
]


@pytest.mark.parametrize("real", [False, True], ids=["generated", "wines"])
@pytest.mark.parametrize("name, params", CASES, ids=[name for name, _ in CASES])
def test_a_selector_and_its_saved_copy_match_the_twin(name, params, real, tmp_path):
    x, y = pd.DataFrame(X).add_prefix("c"), CLASSES
    if real:
        x = real_table("winequality-red.csv", sep=";")[:400]
        y = x.pop("quality").clip(5, 7)
    twin = getattr(theirs, name)(**params | ({"n_jobs": None} if "n_jobs" in params else {})).fit(x, y)
    getattr(ours, name)(**params).fit(x, y).save(tmp_path / "model.schuss")
    found = schuss.load(tmp_path / "model.schuss")
    assert_array_equal(found.get_feature_names_out(), twin.get_feature_names_out())
    assert_array_equal(found.transform(x), twin.transform(x))
    assert_array_equal(found.inverse_transform(found.transform(x)), twin.inverse_transform(twin.transform(x)))
    for key in ("scores_", "pvalues_", "variances_", "threshold_", "ranking_", "n_features_", "n_features_to_select_"):
        assert hasattr(found, key) == hasattr(twin, key)
        assert_allclose(getattr(found, key, 0), getattr(twin, key, 0), 1e-6)
    for key, values in getattr(twin, "cv_results_", {}).items():
        assert_allclose(found.cv_results_[key], values, 1e-6, err_msg=key)
    if hasattr(twin, "predict"):
        assert_allclose(found.predict(x), twin.predict(x))
    assert list(found.set_output(transform="pandas").transform(x)) == list(twin.get_feature_names_out())


def test_groups_reach_the_splitter():
    found, twin = (own.RFECV(Ridge(), cv=GroupKFold(3)).fit(X, Y, groups=np.arange(150) % 7) for own in (ours, theirs))
    assert_allclose(found.cv_results_["mean_test_score"], twin.cv_results_["mean_test_score"])


def test_a_fitted_estimator_needs_no_fit():
    model = Ridge().fit(X, Y)
    found, twin = (own.SelectFromModel(model, prefit=True, max_features=2) for own in (ours, theirs))
    assert_array_equal(found.transform(X), twin.transform(X))


@estimator_checks.parametrize_with_checks(
    [
        *(make(f"feature_selection.{name}") for name in ("VarianceThreshold", "SelectPercentile", "SelectFdr")),
        ours.SelectKBest(k=1),
        ours.SelectFpr(alpha=0.5),
        ours.SelectFwe(alpha=0.5),
        ours.GenericUnivariateSelect(),
        ours.SelectFromModel(SGDRegressor(random_state=0)),
        ours.RFE(LogisticRegression()),
        ours.RFECV(LogisticRegression(), cv=3),
        ours.SequentialFeatureSelector(LogisticRegression(), cv=2, n_features_to_select=1),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)
