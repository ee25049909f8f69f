"""Clustering."""

from __future__ import annotations

import json
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from ._estimator import NativeEstimator, learnt
from ._input import Array, Data, Floats, Rows, as_floats, as_vector
from ._native import Model
from ._params import (
    ARRAY,
    FLAG,
    RandomState,
    at_least,
    estimator,
    hint,
    one_of,
    own,
    passed,
    random_state_param,
    verbose_param,
)
from ._targets import as_weights
from .base import ClusterMixin, TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["KMeans"]

# For each way to draw the first centres, its name in the learner and the starts that n_init="auto" makes.
_INITS = {"k-means++": ("plus_plus", 1), "random": ("random_rows", 10)}


@estimator
class KMeans(ClusterMixin, TransformerMixin, NativeEstimator):
    """k-means: centres that minimise the sum of each row's squared distance to the nearest.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
    """

    _learner_name = "kmeans"
    _fixed = (("repeat_centres", True),)
    _is_random = True

    n_clusters: int = passed(8, "clusters")
    _: KW_ONLY
    init: Any = own("k-means++", "How the first centres are drawn, or those centres.", one_of(*_INITS) | ARRAY)
    n_init: int | str = own(
        "auto",
        "How many random starts are tried; 'auto' is 10 from random rows, else 1.",
        at_least(1, whole=True) | one_of("auto"),
    )
    max_iter: int = passed(300, "max_iterations")
    tol: float = passed(1e-4, "tolerance")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()
    copy_x: bool = hint(True, FLAG)
    algorithm: str = hint("lloyd", one_of("lloyd", "elkan"))

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the centres of the rows of `X`, each counted by its `sample_weight`. `y` is not used."""
        with self._fitting(X) as (learner, x):
            start = None
            if isinstance(self.init, str):
                init, restarts = _INITS[self.init]
                learner.set("init", init)
                self._pass_on(learner, "n_init", "restarts", restarts if self.n_init == "auto" else self.n_init)
            else:
                start = self._given_centres()
            self._model = self._train(learner, Rows(x, weights=as_weights(sample_weight, x.shape[0])), start=start)
            self.labels_ = self._model.apply("prediction", x, 0).astype(np.int32)
        return self

    def _given_centres(self) -> Model:
        centres, shape = as_floats(self.init, "init"), (int(self.n_clusters), self.n_features_in_)
        if centres.shape != shape or not np.isfinite(centres).all():
            raise ValueError(f"init must hold finite numbers in the shape {shape}; its shape is {centres.shape}")
        fields = json.dumps({"clusters": shape[0], "inputs": shape[1], "iterations": 0})
        arrays = {"centres": as_vector(centres).ravel(), "training_costs": np.empty(0), "validation_costs": np.empty(0)}
        return Model.from_archive("centroids", fields, arrays)

    def predict(self, X: Data) -> Array:
        """The nearest centre to each row."""
        return self._apply("prediction", X).astype(np.int32)

    def transform(self, X: Data) -> Data:
        """Each row's distance to each centre."""
        return self._contain(self._apply("embedding", X), X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the inertia of these rows."""
        squares = self._apply("embedding", X).min(axis=1) ** 2
        weights = as_weights(sample_weight, len(squares))
        return -float(squares.sum() if weights is None else squares @ weights)

    def _count_outputs(self) -> int:
        return len(self.cluster_centers_)

    @learnt
    def cluster_centers_(self) -> Floats:
        """A row for each centre."""
        return np.reshape(self._archive["centres"], (-1, self.n_features_in_))

    @learnt
    def inertia_(self) -> float:
        """The weighted sum of each training row's squared distance to its centre."""
        return float(self._archive["training_costs"][-1])

    @learnt
    def n_iter_(self) -> int:
        """The number of steps from the best start."""
        return self._model.iterations
