"""The less usual options of linear models and machines, against scikit-learn on the red wines."""

import pickle
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from real_data import real_table
from scipy import optimize, sparse
from sklearn import linear_model as twins
from sklearn.model_selection import LeaveOneOut, cross_val_score
from support import make

from schuss import linear_model

pytestmark = pytest.mark.filterwarnings(
    "error::schuss.exceptions.ConvergenceWarning", "ignore::FutureWarning", "ignore:Liblinear failed"
)

WEIGHTS = np.random.default_rng(1).uniform(0.2, 2, 400)
TIGHT = {"tol": 1e-12, "max_iter": 100_000}
weighted = pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])


@cache
def wines(classes=None):
    """Scaled but uncentred measurements, and the quality as a number or as so many classes."""
    table = real_table("winequality-red.csv", sep=None, engine="python").to_numpy()[::4]
    X, y = (table[:, :-1] - np.median(table[:, :-1], axis=0)) / table[:, :-1].std(axis=0), table[:, -1].copy()
    return X, y if classes is None else np.array(["poor", "fair", "good"])[(y.astype(int) - 5).clip(0, classes - 1)]


def both(path, X, y, weights=None, theirs=(), **params):
    path = path if "." in path else f"linear_model.{path}"
    models = make(path, **params), make(path, "sklearn", **params | dict(theirs))
    return [model.fit(X, y, sample_weight=weights) for model in models]


def agree(ours, twin, names="", atol=1e-6):
    for name in ("coef_", "intercept_", *names.split()):
        assert np.shape(getattr(ours, name)) == np.shape(getattr(twin, name)), name
        assert_allclose(getattr(ours, name), getattr(twin, name), atol=atol, err_msg=name)


@weighted
@forms
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(
    "name, params, theirs",
    [
        ("LinearRegression", {}, {}),
        ("Ridge", {"alpha": 20.0}, TIGHT),
        ("Lasso", {"alpha": 0.01}, TIGHT),
        ("ElasticNet", {"alpha": 0.05, "l1_ratio": 0.3}, TIGHT),
    ],
)
def test_positive_coefficients(name, params, theirs, intercept, form, weights):
    X, y = wines()
    ours, twin = both(name, X, y, weights, theirs, positive=True, fit_intercept=intercept, **params)
    agree(ours.fit(form(X), y, weights), twin, atol=1e-5)
    assert ours.coef_.min() == 0


@pytest.mark.parametrize("rows, columns", [(60, 200), (300, 1500), (500, 40)])
def test_positive_least_squares_reaches_the_optimum_on_wide_and_alike_columns(rows, columns):
    rng = np.random.default_rng(0)
    X, y = rng.random((rows, columns)) + 5 * rng.random((rows, 1)), rng.standard_normal(rows) + 3
    model = linear_model.LinearRegression(positive=True, fit_intercept=False).fit(X, y)
    assert model.coef_.min() == 0
    assert np.linalg.norm(y - model.predict(X)) == pytest.approx(optimize.nnls(X, y)[1], rel=1e-8)


def test_a_warm_start_with_negative_coefficients_ends_positive():
    model = linear_model.Lasso(0.01, warm_start=True).fit(*wines()).set_params(positive=True).fit(*wines())
    agree(model, twins.Lasso(0.01, positive=True, **TIGHT).fit(*wines()))


@weighted
@forms
@pytest.mark.parametrize("name, params", [("LassoCV", {}), ("ElasticNetCV", {"l1_ratio": [0.2, 0.9]})])
def test_every_fold_is_positive(name, params, form, weights):
    X, y = wines()
    # Its strongest pull is then towards a negative coefficient.
    X = X * np.r_[np.ones(10), -1]
    ours, twin = both(name, form(X), y, weights, TIGHT, positive=True, alphas=8, **params)
    agree(ours, twin, "alphas_ alpha_ mse_path_")
    assert not np.allclose(ours.mse_path_, make(f"linear_model.{name}", alphas=8, **params).fit(X, y).mse_path_, 0.01)


@forms
@pytest.mark.parametrize(
    "name, params",
    [
        ("lasso_path", {"alphas": 8}),
        ("lasso_path", {"alphas": [0.01, 0.3, 0.1], "positive": True}),
        ("lasso_path", {"alphas": 5, "positive": True, "coef_init": np.ones(11)}),
        ("enet_path", {"alphas": 6, "l1_ratio": 0.2, "eps": 0.01, "precompute": False, "verbose": False}),
    ],
)
def test_paths(name, params, form):
    X, y = wines()
    alphas, coefficients, gaps, rounds = getattr(linear_model, name)(form(X), 5.5 - y, return_n_iter=True, **params)
    expected = getattr(twins, name)(X, 5.5 - y, **params | TIGHT)
    assert_allclose(alphas, expected[0])
    assert_allclose(coefficients, expected[1], atol=1e-6)
    assert abs(gaps).max() < 1e-5
    assert len(rounds) == len(gaps) == len(alphas)


@weighted
@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize(
    "params",
    [
        {"store_cv_results": True},
        {"store_cv_results": True, "fit_intercept": False, "alpha_per_target": True},
        {"store_cv_results": True, "scoring": "neg_mean_absolute_error"},
        {"scoring": "r2"},
        {"scoring": "neg_root_mean_squared_error"},
        {"scoring": "neg_mean_squared_error"},
        {"cv": 4},
    ],
    ids=str,
)
def test_the_options_of_ridge_cv(params, targets, weights):
    X, y = wines()
    X, y = (X, y) if targets == 1 else (X[:, 2:], np.c_[y, X[:, :2]])
    ours, twin = both("RidgeCV", X, y, weights, alphas=[0.1, 3, 30, 300], **params)
    agree(ours, twin, "alpha_ best_score_" + " cv_results_" * ("store_cv_results" in params))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("params", [{}, {"fit_intercept": False}, {"use_legacy_attributes": True}], ids=str)
def test_the_folds_best_models_are_averaged_without_a_refit(params, classes):
    fixed = {"Cs": [0.01, 0.1, 1], "cv": 3, "refit": False, "scoring": "neg_log_loss", "l1_ratios": (0.0,), "tol": 1e-9}
    X, y = wines(classes)
    params = fixed | {"use_legacy_attributes": False} | params
    ours, twin = both("LogisticRegressionCV", X, y, None, {"solver": "newton-cholesky"}, **params)
    agree(ours, twin, "C_", atol=1e-5)
    assert_allclose(ours.predict_proba(X), twin.predict_proba(X), atol=1e-5)


@weighted
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "name, params, names",
    [
        ("RidgeClassifier", {"alpha": 5.0, "class_weight": {"poor": 3}}, ""),
        ("RidgeClassifier", {"positive": True, **TIGHT}, ""),
        ("RidgeClassifier", {"fit_intercept": False}, ""),
        ("RidgeClassifierCV", {"store_cv_results": True, "class_weight": {"poor": 3}}, "cv_results_"),
        ("RidgeClassifierCV", {"cv": 3}, ""),
        ("RidgeClassifierCV", {"cv": 3, "scoring": "f1_macro", "class_weight": {"poor": 3}}, ""),
    ],
    ids=str,
)
def test_ridge_classifiers(name, params, names, classes, weights):
    X, y = wines(classes)
    if name.endswith("CV"):
        params, names = params | {"alphas": [0.1, 30, 300]}, f"{names} alpha_ best_score_"
    ours, twin = both(name, X, y, weights, **params)
    agree(ours, twin, names, atol=1e-5)
    assert_array_equal(ours.predict(X), twin.predict(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_ridge_classifier_scores_the_rows_that_it_leaves_out(classes):
    # With two classes the twin's accuracy is always 1, so each row is left out in earnest.
    X, y = (own[::8] for own in wines(classes))
    model = linear_model.RidgeClassifierCV([0.1, 30], scoring="accuracy").fit(X, y)
    scores = [cross_val_score(twins.RidgeClassifier(alpha), X, y, cv=LeaveOneOut()).mean() for alpha in model.alphas]
    assert (model.alpha_, model.best_score_) == (model.alphas[np.argmax(scores)], pytest.approx(max(scores)))


OF_NUMBERS = ["squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"]
OF_MARGINS = ["squared_hinge", "modified_huber", "perceptron"]
IN_ORDER = {"shuffle": False, "max_iter": 3, "tol": None}


@forms
@pytest.mark.parametrize(
    "classes, loss", [*((None, loss) for loss in OF_NUMBERS), *((3, loss) for loss in OF_NUMBERS + OF_MARGINS)]
)
def test_every_loss_takes_the_twins_steps(classes, loss, form):
    X, y = wines(classes)
    params = IN_ORDER | {"loss": loss, "learning_rate": "constant", "eta0": 1e-3, "epsilon": 0.3}
    ours, twin = both("SGDClassifier" if classes else "SGDRegressor", X, y, WEIGHTS, **params)
    agree(ours.fit(form(X), y, sample_weight=WEIGHTS), twin, "t_")
    if loss == "modified_huber":
        assert_allclose(ours.predict_proba(5 * X), twin.predict_proba(5 * X), atol=1e-6)


@pytest.mark.parametrize(
    "classes, params", [(2, {"class_weight": {"poor": 2}}), (3, {}), (3, {"penalty": "l2", "eta0": 0.3})], ids=str
)
def test_the_perceptron_takes_the_twins_steps(params, classes):
    agree(*both("Perceptron", *wines(classes), **IN_ORDER | params), "t_")


@weighted
@pytest.mark.parametrize("rate", ["pa1", "pa2"])
@pytest.mark.parametrize("classes, loss", [(None, "epsilon_insensitive"), (2, "hinge"), (3, "hinge")])
def test_passive_aggressive_steps(classes, loss, rate, weights):
    (X, y), name = wines(classes), "SGDClassifier" if classes else "SGDRegressor"
    params = IN_ORDER | {"loss": loss, "learning_rate": rate, "penalty": None, "eta0": 0.1}
    # The intercept is a column of ones, which the twin leaves out of a row's length.
    ones = np.c_[X, np.ones(len(X))]
    ours, twin = both(name, ones, y, weights, fit_intercept=False, **params)
    agree(ours, twin)
    ours.set_params(fit_intercept=True).fit(X, y, sample_weight=weights)
    assert_allclose(np.c_[np.atleast_2d(ours.coef_), ours.intercept_], np.atleast_2d(twin.coef_), atol=1e-6)


@pytest.mark.parametrize("name, classes", [("SGDRegressor", None), ("SGDClassifier", 2), ("Perceptron", 3)])
def test_early_stopping_scores_as_the_twin_does(name, classes):
    X, y = wines(classes)
    pair = [make(f"linear_model.{name}", own, early_stopping=True) for own in ("schuss", "sklearn")]
    scores = [[own.set_params(random_state=seed).fit(X, y).score(X, y) for seed in range(20)] for own in pair]
    assert np.mean(scores[0]) > np.mean(scores[1]) - 0.04
    assert 5 < pair[0].n_iter_ < 60
    assert pair[0].t_ == 360 * pair[0].n_iter_ + 1


@pytest.mark.parametrize("classes, name", [(None, "SGDRegressor"), (3, "SGDClassifier")])
def test_descent_in_pieces_is_one_epoch(classes, name):
    X, y = wines(classes)
    params = {"loss": "huber", "shuffle": False, "max_iter": 1, "tol": None}
    model, known = make(f"linear_model.{name}", **params), {"classes": np.unique(y)} if classes else {}
    for part in np.array_split(np.arange(len(y)), 7):
        model.partial_fit(X[part], y[part], **known)
    agree(model, make(f"linear_model.{name}", **params).fit(X, y), "t_", atol=1e-9)


@forms
@pytest.mark.parametrize("name, classes", [("SVR", None), ("SVC", 2), ("SVC", 3)])
def test_the_sigmoid_kernel(name, classes, form):
    X, y = wines(classes)
    ours, twin = both(f"svm.{name}", form(X), y, kernel="sigmoid", gamma=0.01, coef0=-0.5, tol=1e-7)
    method = "decision_function" if classes else "predict"
    assert_allclose(getattr(ours, method)(form(X)), getattr(twin, method)(form(X)), atol=1e-3)


@pytest.mark.parametrize("gamma", ["scale", 3.0])
def test_a_sigmoid_kernel_far_from_convex_ends_at_a_local_optimum(gamma):
    X, y = (np.concatenate([own, own]) for own in wines(2))
    model, sizes = make("svm.SVC", kernel="sigmoid", gamma=gamma).fit(X, y), np.zeros(len(y))
    sizes[model.support_] = abs(model.dual_coef_[0])
    margins = model.decision_function(X) * np.where(y == model.classes_[1], 1, -1)
    assert margins[sizes > 0].max() - 2e-3 < 1 < margins[sizes < 1].min() + 2e-3


@weighted
@forms
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("intercept", [False, True])
def test_a_linear_machine_under_an_l1_penalty(intercept, classes, form, weights):
    X, y = wines(classes)
    # A large column of ones all but lifts the twin's penalty on the intercept.
    theirs = {"tol": 1e-9, "max_iter": 10_000, "intercept_scaling": 1e4}
    ours, twin = both("svm.LinearSVC", form(X), y, weights, theirs, penalty="l1", C=0.03, fit_intercept=intercept)
    agree(ours, twin, atol=1e-4)
    assert_array_equal(ours.coef_ == 0, twin.coef_ == 0)


@forms
@pytest.mark.parametrize("classes, intercept", [(2, False), (3, False), (3, True)])
def test_the_machine_of_crammer_and_singer(intercept, classes, form):
    X, y = wines(classes)
    X = X - X.mean(axis=0) * intercept
    params = {"multi_class": "crammer_singer", "C": 0.1, "fit_intercept": intercept, "tol": 1e-7}
    agree(*both("svm.LinearSVC", form(X), y, **params), atol=1e-3)


@pytest.mark.parametrize("params", [{"penalty": "l1"}, {"multi_class": "crammer_singer"}], ids=str)
def test_weights_are_copies_in_the_other_linear_machines(params):
    (X, y), copies = wines(3), np.arange(400) % 3
    weighted, repeated = (make("svm.LinearSVC", C=0.1, tol=1e-8, fit_intercept=False, **params) for _ in range(2))
    agree(weighted.fit(X, y, copies), repeated.fit(X.repeat(copies, 0), y.repeat(copies)), atol=1e-4)


@pytest.mark.parametrize("path", ["linear_model.LogisticRegressionCV", "linear_model.SGDRegressor", "svm.LinearSVC"])
def test_coefficients_are_sparse_until_densified_or_fitted_again(path):
    X, y = wines(None if "Regressor" in path else 3)
    model = make(path).fit(X, y)
    dense, predicted = model.coef_, model.predict(X)
    model = pickle.loads(pickle.dumps(model.sparsify()))
    assert_array_equal(model.coef_.toarray(), np.atleast_2d(dense))
    assert_array_equal(model.predict(X), predicted)
    assert_array_equal(model.densify().coef_, dense, strict=True)
    assert_array_equal(model.sparsify().fit(X, y).coef_, dense, strict=True)


@pytest.mark.parametrize(
    "path, params",
    [
        ("linear_model.SGDClassifier", {"validation_fraction": 1, "early_stopping": True}),
        ("linear_model.SGDClassifier", {"loss": "log_loss", "learning_rate": "pa1"}),
        ("linear_model.RidgeClassifierCV", {"store_cv_results": True, "cv": 3}),
        ("svm.LinearSVC", {"loss": "hinge", "penalty": "l1"}),
        ("svm.LinearSVC", {"intercept_scaling": 5, "multi_class": "crammer_singer"}),
    ],
    ids=str,
)
def test_options_that_do_not_go_together_are_refused(path, params):
    with pytest.raises(ValueError, match=next(iter(params))):
        make(path, **params).fit(*wines(3))
