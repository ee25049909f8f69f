"""Naive Bayes against scikit-learn, where that is right."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from real_data import real_table
from scipy import sparse
from support import generated, make

from schuss.naive_bayes import BernoulliNB, CategoricalNB


def both(path, *data, **params):
    return [make(path, package, **params).fit(*data) for package in ("schuss", "sklearn")]


@pytest.mark.parametrize(
    "name, params",
    [
        ("GaussianNB", {}),
        ("GaussianNB", {"priors": [0.2, 0.3, 0.5]}),
        ("MultinomialNB", {"alpha": 0.3}),
        ("MultinomialNB", {"fit_prior": False}),
        ("BernoulliNB", {"binarize": 1.5, "class_prior": [0.2, 0.3, 0.5]}),
    ],
)
def test_naive_bayes_agrees(name, params):
    X, y = generated(classes=3)
    X = np.exp(X).round()
    ours, twin = both(f"naive_bayes.{name}", X, y, np.arange(len(y)) % 3 + 0.5, **params)
    assert_allclose(ours.predict_log_proba(X), twin.predict_log_proba(X), rtol=1e-6, atol=1e-7)
    for attribute in (each for each in vars(twin) if each.endswith("_") and each != "epsilon_"):
        assert_allclose(getattr(ours, attribute), getattr(twin, attribute), rtol=1e-6, err_msg=attribute)


def test_unbinarised_flags_must_be_flags():
    with pytest.raises(ValueError, match="only 0 and 1"):
        BernoulliNB(binarize=None).fit([[0], [2]], [0, 1])


def wines(classes):
    """Each measurement's eighth of its range, and the quality in so many classes."""
    table = real_table("winequality-red.csv", sep=None, engine="python").to_numpy()
    X = table[:, :-1]
    return (7 * (X - X.min(axis=0)) / np.ptp(X, axis=0)).round(), table[:, -1].clip(5, 4 + classes)


def assert_alike(ours, other, X, names):
    for method in ("predict", "predict_log_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(ours, method)(X), getattr(other, method)(X), rtol=1e-6, atol=1e-7, err_msg=method)
    for name in (each for each in names if each.endswith("_") and each != "epsilon_"):
        found, expected = (getattr(model, name) for model in (ours, other))
        for pair in zip(found, expected, strict=True) if isinstance(expected, list) else [(found, expected)]:
            assert_allclose(*pair, rtol=1e-6, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "name, params",
    [
        ("GaussianNB", {}),
        ("MultinomialNB", {"alpha": 0.3}),
        ("BernoulliNB", {"binarize": 1.5}),
        ("ComplementNB", {}),
        ("ComplementNB", {"norm": True, "alpha": 5}),
        ("CategoricalNB", {}),
        ("CategoricalNB", {"alpha": 0.1, "fit_prior": False, "min_categories": 10}),
        ("CategoricalNB", {"min_categories": list(range(3, 14))}),
    ],
    ids=str,
)
def test_one_fit_is_the_twins_and_equals_its_pieces(name, params, classes):
    X, y = wines(classes)
    weights = np.arange(len(y)) % 3 + 0.5
    ours, twin = both(f"naive_bayes.{name}", X, y, weights, **params)
    assert_alike(ours, twin, X, vars(twin))
    # The first pieces are one row, and then one class, so they lack most categories.
    pieces = make(f"naive_bayes.{name}", **params)
    for part in np.split(np.argsort(y, kind="stable"), [1, 20, 700, 1200]):
        rows = sparse.csr_matrix(X[part]) if name != "CategoricalNB" and len(part) % 100 == 0 else X[part]
        pieces = pickle.loads(pickle.dumps(pieces.partial_fit(rows, y[part], np.unique(y), weights[part])))
        assert set(pieces.predict(X)) <= set(y[y <= y[part].max()])
    assert_alike(pieces, ours, X, vars(twin))


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    "name, params",
    [("GaussianNB", {}), ("MultinomialNB", {"alpha": 0}), ("BernoulliNB", {"binarize": -1.0}), ("ComplementNB", {})],
)
def test_joint_probabilities_of_sparse_rows_lead_to_the_usual_ones(name, params):
    X, y = wines(3)
    X = sparse.csr_matrix(np.c_[X, y == 5, 0 * y] - 3 * (name == "BernoulliNB"))
    model = make(f"naive_bayes.{name}", **params).fit(X, y)
    joint = model.predict_joint_log_proba(X)
    assert_allclose(np.exp(joint - np.logaddexp.reduce(joint, axis=1)[:, None]), model.predict_proba(X), atol=1e-8)


def test_an_unknown_category_says_nothing():
    X, y = wines(3)
    whole, rest = CategoricalNB().fit(X, y), CategoricalNB().fit(X[:, 1:], y)
    X[:, 0] = 50
    for method in ("predict_proba", "predict_joint_log_proba"):
        assert_allclose(getattr(whole, method)(X), getattr(rest, method)(X[:, 1:]))


def test_pieces_that_cannot_be_joined_are_refused():
    X, y = generated(classes=2)
    model = make("naive_bayes.GaussianNB")
    with pytest.raises(ValueError, match="sample_weight"):
        model.partial_fit(X, y, [0, 1], 0 * y)
    with pytest.raises(ValueError, match="var_smoothing"):
        model.partial_fit(X, y, [0, 1]).set_params(var_smoothing=0.1).partial_fit(X, y)
