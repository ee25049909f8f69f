"""Gradient boosting under its older names and defaults. The learner is the same, with its histograms."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import learnt
from .._input import Data, Floats, Rows
from .._native import Learner, Model
from .._params import (
    FLAG,
    POSITIVE,
    RandomState,
    estimator,
    hint,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    verbose_param,
)
from .._trees import max_features_param
from ._rounds import Boosted, BoostedClassifier, BoostedRegressor

if TYPE_CHECKING:
    from typing_extensions import Self

_LOSSES = {"squared_error": "auto", "absolute_error": "absolute", "huber": "huber", "quantile": "quantile"}


@estimator
class _Gradient(Boosted):
    _reads_sparse = True

    _: KW_ONLY
    learning_rate: float = passed(0.1, "learning_rate")
    n_estimators: int = passed(100, "rounds")
    subsample: float = passed(1.0, "row_share")
    criterion: str = hint("deprecated", one_of("deprecated", "friedman_mse", "squared_error"))
    min_samples_split: float = own(2, "The fewest rows in a node that is split, as a number or a share.", POSITIVE)
    min_samples_leaf: float = own(1, "The fewest rows in a leaf, as a number or a share.", POSITIVE)
    min_weight_fraction_leaf: float = only(0.0)
    max_depth: int | None = passed(3, "depth")
    min_impurity_decrease: float = only(0.0)
    init: None = only(None)
    random_state: RandomState = random_state_param()
    max_features: str | float | None = max_features_param(None)
    verbose: int = verbose_param()
    max_leaf_nodes: int | None = passed(None, "leaves")
    warm_start: bool = own(False, "Whether to keep the last fit's rounds, and add to them.", FLAG)
    validation_fraction: float = passed(0.1, "validation_share")
    n_iter_no_change: int | None = passed(None, "patience")
    tol: float = passed(1e-4, "tolerance")
    ccp_alpha: float = only(0.0)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, monitor: Any = None) -> Self:
        """Learn to predict `y` from the rows of `X`, each counted by its `sample_weight`."""
        if monitor is not None:
            raise ValueError("schuss calls no monitor: use warm_start, or the staged predictions")
        return super().fit(X, y, sample_weight)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        self._set_sizes(learner, rows)
        if (start := self._start()) is not None:
            self._resume(learner, "n_estimators", start.iterations)
        return self._train(learner, rows, start=start)

    @learnt
    def n_estimators_(self) -> int:
        """The number of rounds kept."""
        return self._model.iterations

    @learnt
    def max_features_(self) -> int:
        """How many columns each split chose among."""
        return self._columns_tried

    @learnt
    def feature_importances_(self) -> Floats:
        """Each column's share of what the splits gained."""
        return np.asarray(self._archive["gains"] / (self._archive["gains"].sum() or 1))

    @learnt
    def train_score_(self) -> Floats:
        """The loss on the training rows after each round kept: for two classes the deviance."""
        is_halved = vars(self)["loss"] in ("squared_error", "log_loss") and self.n_trees_per_iteration_ == 1
        return np.asarray(self._archive["training_costs"][1 : self.n_estimators_ + 1] * (1 + is_halved))


@estimator
class GradientBoostingRegressor(BoostedRegressor, _Gradient):
    """Gradient-boosted trees for numbers.

    Attributes
    ----------
    n_estimators_, n_trees_per_iteration_, feature_importances_, train_score_, max_features_, n_features_in_,
    feature_names_in_
    """

    _: KW_ONLY
    loss: str = passed("squared_error", "loss", allowed=one_of(*_LOSSES), convert=_LOSSES.get)
    alpha: float = passed(0.9, "quantile")


@estimator
class GradientBoostingClassifier(BoostedClassifier, _Gradient):
    """Gradient-boosted trees for classes.

    Attributes
    ----------
    classes_, n_classes_, n_estimators_, n_trees_per_iteration_, feature_importances_, train_score_, max_features_,
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    loss: str = passed(
        "log_loss",
        "loss",
        allowed=one_of("log_loss", "exponential"),
        convert=lambda name: name.replace("log_loss", "auto"),
    )

    def _score_unit(self) -> float:
        return 0.5 if self.loss == "exponential" else 1.0

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @learnt
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)
