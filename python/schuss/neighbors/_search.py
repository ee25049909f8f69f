"""Searching for the nearest training rows, or for those within a radius."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._estimator import NativeEstimator, learnt
from .._input import Compressed, Data, Matrix, Rows, csr_class
from .._params import (
    COUNT,
    FUNCTION,
    NONE,
    POSITIVE,
    at_least,
    estimator,
    hint,
    instance_of,
    n_jobs_param,
    one_of,
    own,
    passed,
    to_threads,
)
from .._portable import Columns, Piece, PythonOnlyError
from ._distances import Found, Metric

if TYPE_CHECKING:
    from typing_extensions import Self

_METRICS = (
    *("euclidean", "l2", "manhattan", "cityblock", "l1", "chebyshev", "infinity", "minkowski", "p", "cosine"),
    *("sqeuclidean", "seuclidean", "mahalanobis", "haversine", "precomputed"),
    *("braycurtis", "canberra", "correlation", "dice", "hamming", "jaccard", "rogerstanimoto", "russellrao"),
    *("sokalsneath", "yule"),
)


def radius_param() -> float:
    """The usual `radius`."""
    return own(1.0, "How far a neighbour may be, where they are not counted.", at_least(0) | one_of(np.inf))


@estimator
class Search(NativeEstimator):
    """An estimator that keeps its rows, to search among."""

    _learner_name = "neighbors"

    _: KW_ONLY
    algorithm: str = hint("auto", one_of("auto", "ball_tree", "kd_tree", "brute"))
    leaf_size: int = hint(30, COUNT)
    metric: str | Callable[..., float] = own("minkowski", "How far apart two rows are.", one_of(*_METRICS) | FUNCTION)
    p: float | None = own(2, "The power of the Minkowski distance: 1 is Manhattan, 2 Euclidean.", POSITIVE | NONE)
    metric_params: dict[str, Any] | None = own(None, "The metric's parameters.", instance_of("a dict", Mapping) | NONE)
    n_jobs: int | None = n_jobs_param()

    # The metric's name and parameters, unless the model itself knows them.
    _foreign_metric = None

    def _portable(self, columns: Columns) -> Piece:
        if self._foreign_metric:
            raise PythonOnlyError(f"the metric {self._foreign_metric[0]!r}")
        return Piece(self._model)

    def _keep(self, learner: _native.Learner, rows: Rows) -> _native.Model:
        """The model that holds these rows."""
        metric, x = Metric.of(self.metric, self.p, self.metric_params), rows.x
        if metric.name == "precomputed":
            if x.shape[0] != x.shape[1]:
                raise ValueError(f"precomputed distances must be square, but their shape is {x.shape}")
            if np.min(x.values if isinstance(x, Compressed) else x, initial=0) < 0:
                raise ValueError("Negative values in data passed as precomputed distances")
        learner.set("distance", native := metric.native() or "manhattan")
        if native == "minkowski":
            self._pass_on(learner, "p", "power", metric.params["p"])
        self.n_samples_fit_, self._foreign_metric = x.shape[0], None if metric.is_plain() else tuple(metric)
        return self._train(learner, rows if metric.is_plain() else Rows(metric.moved(x)))

    def _training_rows(self) -> Matrix:
        archive, shape = self._archive, (self.n_samples_fit_, self._model.inputs)
        if not archive["sparse"]:
            return np.reshape(archive["points"], shape)
        offsets = np.concatenate([[0], np.cumsum(archive["lengths"])]).astype(np.uintp)
        return Compressed(shape, offsets, archive["columns"], archive["points"])

    def _find(self, X: Data, count: int | None, radius: float = np.inf) -> Found:
        """Each row's `count` nearest, or else all within `radius`. Without X, each training row's among the others."""
        metric, threads = Metric(*self._foreign_metric or ("euclidean", {})), to_threads(self.n_jobs)
        x = self._training_rows() if X is None else metric.moved(self._matrix(X))
        sought = count and count + (X is None)
        if metric.native() is None:
            found = metric.measure_all(x, self._training_rows, sought, radius)
        elif sought:
            distances, places = _native.nearest(self._model, x, sought, threads)
            found = Found(metric.from_native(distances), places.view(np.intp), np.full(x.shape[0], sought))
        else:
            distances, places, counts = _native.within(self._model, x, metric.native_radius(radius), threads)
            found = Found(metric.from_native(distances), places.view(np.intp), counts.view(np.intp))
            found = found if metric.is_plain() else found.only(found.distances <= radius)
        if X is None:
            found = found.only(found.places != found.owners())
            # Earlier copies of a row may have left no room for the row itself.
            found = found.first(count) if count else found
        if count and len(found.places) < count * x.shape[0]:
            raise ValueError(f"{count} neighbors per sample are required, but a row of the graph has fewer")
        return found

    def _graph(self, found: Found, mode: str) -> Any:
        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode must be 'connectivity' or 'distance', but it is {mode!r}")
        values = found.distances if mode == "distance" else np.ones(len(found.places))
        offsets = np.concatenate([[0], np.cumsum(found.counts)])
        return csr_class()((values, found.places, offsets), shape=(len(found.counts), self.n_samples_fit_))

    @learnt
    def effective_metric_(self) -> Any:
        """The distance in use."""
        return self._foreign_metric[0] if self._foreign_metric else self._archive["distance"]

    @learnt
    def effective_metric_params_(self) -> dict[str, Any]:
        """Its parameters."""
        if self._foreign_metric:
            return dict(self._foreign_metric[1])
        return {"p": self._archive["power"], "w": None} if self.effective_metric_ == "minkowski" else {}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


class ByCount(Search):
    """One that finds a number of the nearest."""

    n_neighbors: int

    def _checked_count(self, n_neighbors: int | None, X: Data) -> int:
        self._require_fitted()
        count, rows = self.n_neighbors if n_neighbors is None else n_neighbors, self.n_samples_fit_ - (X is None)
        if not (type(count) is int or COUNT.admits(count)) or not 0 < count <= rows:
            raise ValueError(
                f"n_neighbors must be a whole number from 1 to {rows}, the rows to choose from "
                f"(n_samples_fit = {self.n_samples_fit_}), but it is {count!r}"
            )
        return int(count)

    def kneighbors(self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and the places of each row's nearest training rows, nearest first.

        Without `X`, those of each training row, which is not its own neighbour.
        """
        count = self._checked_count(n_neighbors, X)
        distances, places, _ = self._find(X, count)
        places = places.reshape(-1, count)
        return (distances.reshape(-1, count), places) if return_distance else places

    def kneighbors_graph(self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """A SciPy sparse matrix with 1, or if `mode` is "distance" the distance, at each row's neighbours."""
        return self._graph(self._find(X, self._checked_count(n_neighbors, X)), mode)


class ByRadius(Search):
    """One that finds all within a radius."""

    radius: float

    def _within(self, X: Data, radius: float | None) -> Found:
        self._require_fitted()
        radius = self.radius if radius is None else radius
        if not radius >= 0:
            raise ValueError(f"radius must be at least 0, but it is {radius!r}")
        return self._find(X, None, float(radius))

    def radius_neighbors(
        self, X: Data = None, radius: float | None = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """For each row, an array of the distances and one of the places of the training rows within `radius`.

        They always come nearest first. Without `X`, those of each training row, which is not its own neighbour.
        """
        found = self._within(X, radius)
        places = found.split(found.places)
        return (found.split(found.distances), places) if return_distance else places

    def radius_neighbors_graph(
        self, X: Data = None, radius: float | None = None, mode: str = "connectivity", sort_results: bool = False
    ) -> Any:
        """A SciPy sparse matrix with 1, or if `mode` is "distance" the distance, at each row's neighbours."""
        return self._graph(self._within(X, radius), mode)


@estimator
class NearestNeighbors(ByCount, ByRadius):
    """An exact search for the nearest training rows.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    n_neighbors: int = passed(5, "neighbors", "How many of the nearest rows are found.")
    radius: float = radius_param()

    def fit(self, X: Data, y: Data = None) -> Self:
        """Keep the rows of `X`, to search among."""
        with self._fitting(X) as (learner, x):
            self._model = self._keep(learner, Rows(x))
        return self


def kneighbors_graph(
    X: Data,
    n_neighbors: int,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The graph of each row's nearest rows. With "auto", a row is its own neighbour unless `mode` is "distance"."""
    search, rows = _among(X, mode, include_self, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return search.kneighbors_graph(rows, n_neighbors, mode)


def radius_neighbors_graph(
    X: Data,
    radius: float,
    *,
    mode: str = "connectivity",
    metric: Any = "minkowski",
    p: float = 2,
    metric_params: dict[str, Any] | None = None,
    include_self: bool | str = False,
    n_jobs: int | None = None,
) -> Any:
    """The graph of the rows within `radius` of each row. See `kneighbors_graph`."""
    search, rows = _among(X, mode, include_self, metric=metric, p=p, metric_params=metric_params, n_jobs=n_jobs)
    return search.radius_neighbors_graph(rows, radius, mode)


def _among(X: Data, mode: str, include_self: bool | str, **params: Any) -> tuple[NearestNeighbors, Data]:
    is_included = mode == "connectivity" if include_self == "auto" else include_self
    return NearestNeighbors(**params).fit(X), X if is_included else None
