"""Implicit ALS against NumPy's exact solves."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import schuss
from schuss.recommend import ImplicitALS


def confidences():
    rng = np.random.default_rng(0)
    X = (rng.random((60, 25)) < 0.2) * rng.uniform(0.5, 20, (60, 25))
    X[7], X[:, 3] = 0, 0
    return X


def best_vectors(X, fixed, penalty):
    matrices = np.einsum("ui,ik,il->ukl", np.where(X > 0, X, 1), fixed, fixed) + penalty * np.eye(fixed.shape[1])
    return np.linalg.solve(matrices, (X @ fixed)[..., None])[..., 0]


def test_each_side_ends_as_the_best_for_the_other():
    X = confidences()
    model = ImplicitALS(4, 3.0, 500, 0).fit(sparse.csc_array(X))
    users, items = model.user_factors_.astype(float), model.item_factors_.astype(float)
    assert_allclose(users, best_vectors(X, items, 3.0), atol=1e-3)
    assert_allclose(items, best_vectors(X.T, users, 3.0), atol=1e-3)
    assert_allclose(model.transform(X), best_vectors(X, items, 3.0), atol=1e-10)
    assert users.std() > 0.1 and not users[7].any() and not items[3].any()


def test_it_survives_a_pickle_and_a_file(tmp_path):
    model = ImplicitALS(5, random_state=0).fit(sparse.csr_matrix(confidences()))
    model.save(tmp_path / "als.schuss")
    for copy in (pickle.loads(pickle.dumps(model)), schuss.load(tmp_path / "als.schuss")):
        assert copy.get_params() == model.get_params()
        assert_array_equal(copy.user_factors_, model.user_factors_)
        assert_array_equal(copy.transform(confidences()), model.transform(confidences()))


def test_a_file_of_an_earlier_release_gives_what_it_did():
    folder = Path(__file__).parents[2] / "tests" / "saved_models" / "matrices"
    model = schuss.load(folder / "format1_factors.schuss")
    found = model.transform(5 * np.eye(4)) @ model.item_factors_.T
    assert_allclose(found, np.loadtxt(folder / "format1_factors.csv", delimiter=","), atol=1e-9)


@pytest.mark.parametrize("bad", [-2.0, np.nan, np.inf])
def test_a_bad_confidence_is_located(bad):
    X = confidences()
    X[41, 9] = bad
    with pytest.raises(ValueError, match="confidence at row 41, column 9"):
        ImplicitALS().fit(sparse.csr_matrix(X))
