"""Nearest neighbours."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from ._estimator import NativeEstimator, Output, Regressor, Supervised, learnt
from ._input import Compressed, Data, Floats, Matrix, Rows
from ._native import Learner, Model
from ._params import NONE, at_least, estimator, hint, n_jobs_param, one_of, only, own, passed, refusal, to_threads
from ._probabilities import ScorelessClassifier

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["KNeighborsClassifier", "KNeighborsRegressor", "NearestNeighbors"]

_DISTANCES = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "cityblock": "manhattan",
    "l1": "manhattan",
    "cosine": "cosine",
}


@estimator
class _Search(NativeEstimator):
    _learner_name = "neighbors"

    _: KW_ONLY
    n_neighbors: int = passed(5, "neighbors")
    algorithm: str = hint("auto", one_of("auto", "ball_tree", "kd_tree", "brute"))
    leaf_size: int = hint(30, at_least(1, whole=True))
    metric: str = own("minkowski", "How far apart two rows are.", one_of("minkowski", *_DISTANCES))
    p: float = own(2, "The power of the Minkowski distance: 1 is Manhattan, and 2 Euclidean.", one_of(1, 2) | NONE)
    metric_params: None = only(None)
    n_jobs: int | None = n_jobs_param()

    def _make_learner(self) -> Learner:
        learner = super()._make_learner()
        if self.metric == "minkowski" and self.p is None:
            raise refusal(self, "p", "1 or 2 for the Minkowski distance")
        learner.set("distance", _DISTANCES[f"l{self.p:.0f}" if self.metric == "minkowski" else self.metric])
        return learner

    def _learn_columns(self, X: Data) -> Matrix:
        x = super()._learn_columns(X)
        self.n_samples_fit_ = x.shape[0]
        return x

    def _require_neighbors(self, count: int, rows: int) -> None:
        if not at_least(1, whole=True).admits(count) or count > rows:
            raise ValueError(
                f"n_neighbors must be a whole number from 1 to {rows}, the rows to choose from "
                f"(n_samples_fit = {self.n_samples_fit_}), but it is {count!r}"
            )

    def _training_rows(self) -> Matrix:
        archive, shape = self._archive, (self.n_samples_fit_, self.n_features_in_)
        if not archive["sparse"]:
            return np.reshape(archive["points"], shape)
        offsets = np.concatenate([[0], np.cumsum(archive["lengths"])]).astype(np.uintp)
        return Compressed(shape, offsets, archive["columns"], archive["points"])

    def kneighbors(self, X: Data = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """The distances and the places of each row's nearest training rows, nearest first.

        Without `X`, those of each training row, which is not its own neighbour.
        """
        self._require_fitted()
        count, extra = self.n_neighbors if n_neighbors is None else n_neighbors, int(X is None)
        self._require_neighbors(count, self.n_samples_fit_ - extra)
        x = self._training_rows() if X is None else self._matrix(X)
        found = self._model.neighbors(x, count + extra, to_threads(self.n_jobs))
        distances, places = found[0].reshape(-1, count + extra), found[1].view(np.intp).reshape(-1, count + extra)
        if X is None:
            others = places != np.arange(len(places))[:, None]
            # Earlier copies of a row may have left no room for the row itself.
            others[others.all(1), -1] = False
            distances, places = distances[others].reshape(-1, count), places[others].reshape(-1, count)
        return (distances, places) if return_distance else places

    def kneighbors_graph(self, X: Data = None, n_neighbors: int | None = None, mode: str = "connectivity") -> Any:
        """A SciPy sparse matrix with 1, or if `mode` is "distance" the distance, at each row's neighbours."""
        from scipy.sparse import csr_matrix

        if mode not in ("connectivity", "distance"):
            raise ValueError(f"mode must be 'connectivity' or 'distance', but it is {mode!r}")
        distances, places = self.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(places.size)
        offsets = np.arange(0, places.size + 1, places.shape[1])
        return csr_matrix((values, places.ravel(), offsets), shape=(len(places), self.n_samples_fit_))

    @learnt
    def effective_metric_(self) -> str:
        """The distance in use."""
        return str(self._archive["distance"])

    @learnt
    def effective_metric_params_(self) -> dict[str, Any]:
        """Its parameters, of which there are none."""
        return {}


@estimator
class NearestNeighbors(_Search):
    """An exact search for the nearest training rows.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    radius: float = only(1.0)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Keep the rows of `X`, to search among."""
        with self._fitting(X) as (learner, x):
            self._model = self._train(learner, Rows(x))
        return self


@estimator
class _Voting(_Search, Supervised):
    n_neighbors: int = passed(5, "neighbors")
    _: KW_ONLY
    weights: str | None = passed(
        "uniform", "vote", allowed=one_of("uniform", "distance", None), convert=lambda vote: vote or "uniform"
    )

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Keep the rows of `X` with their answers `y`."""
        return super().fit(X, y)

    def _apply(self, want: Output, X: Data) -> Floats:
        self._require_fitted()
        self._require_neighbors(self.n_neighbors, self.n_samples_fit_)
        # scikit-learn reads these two when it predicts, so a change must not pass unnoticed.
        if [self.n_neighbors, self.weights] != self._ballot:
            raise ValueError("n_neighbors or weights has changed since the model was fitted: fit it again")
        return super()._apply(want, X)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        self._ballot = [self.n_neighbors, self.weights]
        return self._train(learner, rows)


@estimator
class KNeighborsClassifier(ScorelessClassifier, _Voting):
    """The commonest class among the nearest training rows.

    Attributes
    ----------
    classes_, effective_metric_, effective_metric_params_, n_samples_fit_, outputs_2d_, n_features_in_,
    feature_names_in_
    """

    @learnt
    def outputs_2d_(self) -> bool:
        """Whether there are several targets, which there never are."""
        return False


@estimator
class KNeighborsRegressor(Regressor, _Voting):
    """The mean number of the nearest training rows.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
    """
