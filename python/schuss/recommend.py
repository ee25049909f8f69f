"""Recommenders. `fit` chooses and tests one, and the classes train one with given parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ._estimator import NativeEstimator, learnt
from ._input import Data, Floats, Rows
from ._pair_learners import MatrixFactorization, TwoTower, UserRegressions
from ._params import RandomState, estimator, n_jobs_param, passed, random_state_param
from ._recommender import Recommender, fit
from ._targets import as_weights

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["ImplicitALS", "MatrixFactorization", "Recommender", "TwoTower", "UserRegressions", "fit"]


@estimator
class ImplicitALS(NativeEstimator):
    """A vector for each user and item from clicks, plays or purchases, by alternating least squares.

    A row of `X` is a user and a column an item. A positive number is the confidence in a preference of 1; every other
    pair has preference 0 and confidence 1. The preference that the model gives a pair is its vectors' inner product.

    Attributes
    ----------
    user_factors_, item_factors_, n_features_in_, feature_names_in_
    """

    _learner_name = "implicit_als"
    _is_random = True

    factors: int = passed(64, "factors")
    regularization: float = passed(10.0, "l2")
    iterations: int = passed(15, "iterations")
    random_state: RandomState = random_state_param()
    steps: int = passed(2, "steps")
    n_jobs: int | None = n_jobs_param()

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn from a users by items matrix of confidences, with a `sample_weight` for each user. `y` is not used."""
        with self._fitting(X) as (learner, x):
            self._model = self._train(learner, Rows(x, weights=as_weights(sample_weight, x.shape[0])))
        return self

    def transform(self, X: Data) -> Floats:
        """The best vector for each row of confidences, so that a new user needs no training."""
        return self._apply("embedding", X)

    @learnt
    def user_factors_(self) -> NDArray[np.float32]:
        """A row for each user; zeros for one without pairs."""
        return np.reshape(self._archive["user_factors"], (-1, self._archive["factors"]))

    @learnt
    def item_factors_(self) -> NDArray[np.float32]:
        """A row for each item; zeros for one without pairs."""
        return np.reshape(self._archive["item_factors"], (-1, self._archive["factors"]))
