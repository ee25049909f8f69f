"""Clustering."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ._estimator import NativeEstimator, learnt, read_archive
from ._input import Array, Data, Floats, Matrix, Rows, as_floats, as_matrix, as_vector, is_sparse
from ._native import Learner, Model
from ._params import (
    ARRAY,
    COUNT,
    FLAG,
    FUNCTION,
    RandomState,
    estimator,
    hint,
    one_of,
    own,
    passed,
    random_state_param,
    to_seed,
    verbose_param,
)
from ._targets import as_weights
from .base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from .neighbors import NearestNeighbors

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["KMeans", "KMedians", "MiniBatchKMeans", "SphericalKMeans", "k_means", "kmeans_plusplus"]

# The learner's name for each way to draw the first centres.
_INITS = {"k-means++": "plus_plus", "random": "random_rows"}


def _init_param() -> Any:
    doc = "How the first centres are drawn, those centres, or a function of X, n_clusters and random_state for them."
    return own("k-means++", doc, one_of(*_INITS) | ARRAY | FUNCTION)


def _n_init_param(from_random_rows: int) -> int | str:
    doc = f"How many random starts are tried; 'auto' is {from_random_rows} from random rows or a function, else 1."
    return own("auto", doc, COUNT | one_of("auto"))


class _Centres(ClusterMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, NativeEstimator):
    """An estimator whose model is the centres of clusters."""

    _fixed: ClassVar[tuple[tuple[str, object], ...]] = (("repeat_centres", True),)
    _is_random = True
    # The starts from random rows that n_init="auto" makes.
    _random_starts: ClassVar[int]
    # The power of each distance in the inertia.
    _power: ClassVar[int] = 2

    n_clusters: int
    init: Any
    n_init: int | str
    random_state: RandomState
    _row_count: int

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Find the centres of the rows of `X`, each counted by its `sample_weight`. `y` is not used."""
        with self._fitting(X) as (learner, x):
            self._learn(learner, x, sample_weight, self._starts(learner, X))
        return self

    def _learn(self, learner: Learner, x: Matrix, sample_weight: Data, starts: Sequence[Model | None]) -> None:
        rows = Rows(x, weights=as_weights(sample_weight, x.shape[0]))
        models = [self._train(learner, rows, start=start) for start in starts]
        model = min(models, key=lambda model: read_archive(model)["training_costs"][-1]) if models[1:] else models[0]
        if getattr(self, "compute_labels", True):
            self.labels_ = model.apply("prediction", x, 0).astype(np.int32)
        else:
            vars(self).pop("labels_", None)
        self._model, self._learnt, self._row_count = model, {}, x.shape[0]

    def _starts(self, learner: Learner, X: Data) -> Sequence[Model | None]:
        """The first centres that were given; else `learner` is told how to draw them."""
        if ARRAY.admits(self.init):
            return [self._given_centres(self.init)]
        usual = 1 if self.init == "k-means++" else self._random_starts
        count = usual if isinstance(self.n_init, str) else self.n_init
        if callable(self.init):
            rows = X.tocsr() if is_sparse(X) else as_floats(X, "X")
            draws = np.random.RandomState(to_seed(self.random_state) % 2**32)
            return [self._given_centres(self.init(rows, self.n_clusters, random_state=draws)) for _ in range(count)]
        learner.set("init", _INITS[self.init])
        self._pass_on(learner, "n_init", "restarts", count)
        return [None]

    def _given_centres(self, given: Data) -> Model:
        centres = as_floats(given.toarray() if is_sparse(given) else given, "init")
        shape = (int(self.n_clusters), self.n_features_in_)
        if centres.shape != shape or not np.isfinite(centres).all():
            raise ValueError(f"init must hold finite numbers in the shape {shape}; its shape is {centres.shape}")
        fields = json.dumps({"clusters": shape[0], "inputs": shape[1], "iterations": 0})
        arrays = {"centres": as_vector(centres).ravel(), "training_costs": np.empty(0), "validation_costs": np.empty(0)}
        return Model.from_archive("centroids", fields, arrays)

    def fit_predict(self, X: Data, y: Data = None, sample_weight: Data = None) -> Array:  # type: ignore[override]
        """Fit, and return each row's cluster."""
        return super().fit_predict(X, y, sample_weight=sample_weight)

    def fit_transform(self, X: Data, y: Data = None, sample_weight: Data = None) -> Data:  # type: ignore[override]
        """Fit, and return each row's distance to each centre."""
        return super().fit_transform(X, y, sample_weight=sample_weight)

    def predict(self, X: Data) -> Array:
        """The nearest centre to each row."""
        return self._apply("prediction", X).astype(np.int32)

    def transform(self, X: Data) -> Data:
        """Each row's distance to each centre."""
        return self._contain(self._apply("embedding", X), X)

    def score(self, X: Data, y: Data = None, sample_weight: Data = None) -> float:
        """Minus the inertia of these rows."""
        costs = self._apply("embedding", X).min(axis=1) ** self._power
        weights = as_weights(sample_weight, len(costs))
        return -float(costs.sum() if weights is None else costs @ weights)

    def _count_outputs(self) -> int:
        return len(self.cluster_centers_)

    @learnt
    def cluster_centers_(self) -> Floats:
        """A row for each centre."""
        return np.reshape(self._archive["centres"], (-1, self.n_features_in_))

    @learnt
    def inertia_(self) -> float:
        """The weighted sum of each training row's distance to its centre, squared if it is Euclidean."""
        return float(self._archive["training_costs"][-1])


@estimator
class KMeans(_Centres):
    """k-means: centres that minimise the sum of each row's squared distance to the nearest.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
    """

    _learner_name = "kmeans"
    _random_starts = 10

    n_clusters: int = passed(8, "clusters")
    _: KW_ONLY
    init: Any = _init_param()
    n_init: int | str = _n_init_param(_random_starts)
    max_iter: int = passed(300, "max_iterations", "The most steps from each start.", COUNT)
    tol: float = passed(1e-4, "tolerance")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()
    copy_x: bool = hint(True, FLAG)
    algorithm: str = hint("lloyd", one_of("lloyd", "elkan"))

    @learnt
    def n_iter_(self) -> int:
        """The number of steps from the best start."""
        return self._model.iterations


@estimator
class SphericalKMeans(KMeans):
    """k-means by the cosine distance: a row's length does not count, and centres have length 1.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
    """

    _fixed = (*KMeans._fixed, ("distance", "cosine"))
    _power = 1


@estimator
class KMedians(KMeans):
    """k-means by the Manhattan distance: centres are medians, which stray rows hardly move.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_features_in_, feature_names_in_
    """

    _fixed = (*KMeans._fixed, ("distance", "manhattan"))
    _power = 1


@estimator
class MiniBatchKMeans(_Centres):
    """k-means from small random batches: much faster on very many rows, at a slightly higher inertia.

    Attributes
    ----------
    cluster_centers_, labels_, inertia_, n_iter_, n_steps_, n_features_in_, feature_names_in_
    """

    _learner_name = "mini_batch_kmeans"
    _random_starts = 3

    n_clusters: int = passed(8, "clusters")
    _: KW_ONLY
    init: Any = _init_param()
    max_iter: int = passed(100, "epochs")
    batch_size: int = passed(1024, "batch_size")
    verbose: int = verbose_param()
    compute_labels: bool = own(True, "Whether `labels_` is set.", FLAG)
    random_state: RandomState = random_state_param()
    tol: float = passed(0.0, "tolerance")
    max_no_improvement: int | None = passed(10, "patience")
    init_size: int | None = passed(None, "sample_size")
    n_init: int | str = _n_init_param(_random_starts)
    reassignment_ratio: float = passed(0.01, "least_share")

    def partial_fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """One step with all these rows as its batch, from where learning last stopped."""
        with self._fitting(X, resume=True) as (learner, x):
            learner.set("streaming", True)
            self._learn(
                learner, x, sample_weight, [self._model] if hasattr(self, "_model") else self._starts(learner, X)
            )
        return self

    @learnt
    def n_steps_(self) -> int:
        """The number of batches."""
        return self._model.iterations

    @learnt
    def n_iter_(self) -> int:
        """How many times all the rows the batches hold, rounded up."""
        return -(-self._model.iterations * min(int(self.batch_size), self._row_count) // self._row_count)


def k_means(
    X: Data, n_clusters: int, *, sample_weight: Data = None, return_n_iter: bool = False, **params: Any
) -> tuple[Any, ...]:
    """The centres, the labels and the inertia of `KMeans` with these `params`, and perhaps its steps."""
    model = KMeans(n_clusters, **params).fit(X, sample_weight=sample_weight)
    return (model.cluster_centers_.copy(), model.labels_, model.inertia_, model.n_iter_)[: 4 if return_n_iter else 3]


def kmeans_plusplus(
    X: Data,
    n_clusters: int,
    *,
    sample_weight: Data = None,
    x_squared_norms: Data = None,
    random_state: RandomState = None,
    n_local_trials: None = None,
) -> tuple[Floats, Array]:
    """Rows of `X` that lie far apart, from which k-means may start, and their places. `x_squared_norms` is a hint."""
    if n_local_trials is not None:
        raise ValueError("n_local_trials must be None: the number of trials follows n_clusters")
    x, drawing = as_matrix(X), KMeans(n_clusters, tol=0.0, random_state=random_state)
    learner = drawing._make_learner()
    learner.set("max_iterations", 0)
    learner.set("restarts", 1)
    model = drawing._train(learner, Rows(x, weights=as_weights(sample_weight, x.shape[0])))
    centres = read_archive(model)["centres"].reshape(n_clusters, -1)
    return centres, NearestNeighbors(n_neighbors=1).fit(X if is_sparse(X) else x).kneighbors(centres)[1][:, 0]
