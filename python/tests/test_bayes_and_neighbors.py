"""Naive Bayes against scikit-learn, where that is right."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import generated, make

from schuss.naive_bayes import BernoulliNB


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
