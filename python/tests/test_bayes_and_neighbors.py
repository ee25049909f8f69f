"""Naive Bayes and nearest neighbours against scikit-learn, where that is right."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import generated, make

from schuss.naive_bayes import BernoulliNB
from schuss.neighbors import KNeighborsRegressor, NearestNeighbors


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


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("params", [{}, {"p": 1, "weights": "distance"}, {"metric": "cosine", "n_neighbors": 8}])
def test_neighbours_agree(layout, params):
    (X, y), labels, new = generated(), generated(classes=3)[1], layout(generated(50, seed=1)[0])
    ours, twin = both("neighbors.KNeighborsClassifier", layout(X), labels, **params)
    assert_allclose(ours.predict_proba(new), twin.predict_proba(new))
    assert_array_equal(ours.predict(new), twin.predict(new))
    ours, twin = both("neighbors.KNeighborsRegressor", layout(X), y, **params)
    assert_allclose(ours.predict(new), twin.predict(new))
    for rows in (new, None):
        assert_array_equal(ours.kneighbors(rows, 3, False), twin.kneighbors(rows, 3, False), strict=True)
        assert_allclose(*(model.kneighbors_graph(rows, mode="distance").toarray() for model in (ours, twin)))


def test_copies_are_taken_in_order_and_no_row_is_its_own_neighbour():
    places = NearestNeighbors(n_neighbors=2).fit(np.full((4, 1), 1.7e9, np.float32)).kneighbors()[1]
    assert places.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_a_vote_that_cannot_be_held_is_refused():
    with pytest.raises(ValueError, match="from 1 to 2"):
        KNeighborsRegressor().fit([[0], [1]], [0, 1]).predict([[0]])
    with pytest.raises(ValueError, match="fit it again"):
        KNeighborsRegressor(2).fit([[0], [1]], [0, 1]).set_params(n_neighbors=1).predict([[0]])
