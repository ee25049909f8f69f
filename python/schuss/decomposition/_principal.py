"""Principal components, and the truncated singular value decomposition."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY
from numbers import Integral, Real

import numpy as np

from .. import _native
from .._estimator import learnt, read_archive
from .._input import Data, Floats, Matrix, Rows, as_floats
from .._params import (
    COUNT,
    FLAG,
    Allowed,
    RandomState,
    at_least,
    estimator,
    hint,
    one_of,
    own,
    passed,
    random_state_param,
)
from ._projection import Projection

_SHARE = Allowed("a share between 0 and 1", lambda value: isinstance(value, Real) and 0 < float(value) < 1)
_NORMALIZERS = one_of("auto", "QR", "LU", "none")


class _Principal(Projection):
    """A decomposition into orthonormal components."""

    @staticmethod
    def _iterate(learner: _native.Learner, steps: int) -> None:
        learner.set("max_iterations", steps)
        learner.set("tolerance", 0.0)

    @learnt
    def explained_variance_(self) -> Floats:
        """The variance of the training rows along each component."""
        return np.asarray(self._archive["variances"])

    @learnt
    def explained_variance_ratio_(self) -> Floats:
        """Each component's share of the total variance."""
        return np.asarray(self._archive["variances"] / (self._archive["total_variance"][0] or 1.0))

    @learnt
    def singular_values_(self) -> Floats:
        """The root of the training rows' sum of squares along each component."""
        return np.asarray(self._archive["singular_values"])


@estimator
class PCA(_Principal):
    """Principal component analysis: the orthonormal directions in which rows vary most around their mean.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, mean_, n_components_, n_samples_,
    noise_variance_, n_features_in_, feature_names_in_
    """

    _learner_name = "pca"

    n_components: int | float | str | None = own(
        None,
        "How many components are kept, the share of the variance that they keep, or 'mle' for Minka's choice.",
        COUNT | _SHARE | one_of("mle", None),
    )
    _: KW_ONLY
    copy: bool = hint(True, FLAG)
    whiten: bool = passed(False, "whiten")
    svd_solver: str = own(
        "auto",
        "'full' and 'covariance_eigh' are exact; 'arpack' is exact or iterates until nothing changes.",
        one_of("auto", "full", "covariance_eigh", "arpack", "randomized"),
    )
    tol: float = hint(0.0, at_least(0))
    iterated_power: int | str = own(
        "auto",
        "The steps of the randomised solver; 'auto' goes on until the variances settle.",
        at_least(0, whole=True) | one_of("auto"),
    )
    n_oversamples: int = passed(10, "oversamples")
    power_iteration_normalizer: str = hint("auto", _NORMALIZERS)
    random_state: RandomState = random_state_param()

    def _configure(self, learner: _native.Learner, x: Matrix) -> None:
        if isinstance(self.n_components, str):
            if x.shape[0] < x.shape[1] or x.shape[1] < 2:
                raise ValueError("n_components='mle' is only supported if n_samples >= n_features >= 2")
            learner.set("components", x.shape[1])
            variances = read_archive(self._train(learner, Rows(x)))["variances"]
            learner.set("components", _likeliest_rank(variances, x.shape[0]))
        elif self.n_components is None or isinstance(self.n_components, Integral):
            learner.set("components", self._require_room(int(self.n_components or min(x.shape))))
        else:
            learner.set("variance", self.n_components)
        solvers = {"full": "exact", "covariance_eigh": "exact", "randomized": "randomised"}
        learner.set("solver", solvers.get(self.svd_solver, "auto"))
        if self.svd_solver == "arpack":
            _iterate_fully(learner)
        elif self.iterated_power != "auto":
            self._iterate(learner, int(self.iterated_power))

    def get_covariance(self) -> Floats:
        """The covariance of probabilistic PCA: the components' variances, and the noise's in every other direction."""
        return self._spectral(self._model_variances(), self.noise_variance_)

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`."""
        self._require_density()
        return self._spectral(1 / self._model_variances(), 1 / self.noise_variance_ if self.noise_variance_ else 0.0)

    def score_samples(self, X: Data) -> Floats:
        """Each row's log density under probabilistic PCA."""
        self._require_density()
        variances, rest = self._model_variances(), self.n_features_in_ - self.n_components_
        coordinates = self._apply("embedding", X)
        squares = coordinates**2 @ ((self.explained_variance_ if self._archive["whitened"] else 1) / variances)
        volume = np.log(2 * np.pi * variances).sum()
        if rest:
            given = as_floats(X.toarray() if hasattr(X, "toarray") else X, "X")
            squares += ((given - self.inverse_transform(coordinates)) ** 2).sum(axis=1) / self.noise_variance_
            volume += rest * np.log(2 * np.pi * self.noise_variance_)
        return np.asarray(-(squares + volume) / 2)

    def score(self, X: Data, y: Data = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def _model_variances(self) -> Floats:
        return np.maximum(self.explained_variance_, self.noise_variance_)

    def _spectral(self, along: Floats, elsewhere: float) -> Floats:
        return (self.components_.T * (along - elsewhere)) @ self.components_ + elsewhere * np.eye(self.n_features_in_)

    def _require_density(self) -> None:
        if not self._model_variances().all() or (self.n_components_ < self.n_features_in_ and not self.noise_variance_):
            raise ValueError(
                "the training rows do not vary in some direction, so they have no density: keep fewer components"
            )

    @learnt
    def mean_(self) -> Floats:
        """The mean of each column."""
        return np.asarray(self._archive["mean"])

    @learnt
    def n_components_(self) -> int:
        """The number of components."""
        return len(self.explained_variance_)

    @learnt
    def noise_variance_(self) -> float:
        """The mean variance along the components that are left out."""
        rest = min(self.n_samples_, self.n_features_in_) - self.n_components_
        left = float(self._archive["total_variance"][0] - self.explained_variance_.sum())
        return max(left, 0.0) / rest if rest else 0.0


def _likeliest_rank(variances: Floats, rows: int) -> int:
    """The rank under which probabilistic PCA has most evidence, by Laplace's approximation (Minka, 2000)."""
    size, varying = len(variances), int(np.count_nonzero(variances))
    if varying < size:
        return max(varying, 1)
    logs = np.log(values := variances / variances[0])
    evidence, prior, gaps, among_kept = [], 0.0, 0.0, 0.0
    # Equal variances have a gap of 0, around which the approximation says nothing.
    with np.errstate(divide="ignore", invalid="ignore"):
        for rank in range(1, size):
            last, noise, half = values[rank - 1], values[rank:].mean(), (size - rank + 1) / 2
            prior += math.lgamma(half) - half * math.log(math.pi) - math.log(2)
            gaps += np.log(last - values[rank:]).sum()
            among_kept += np.log(1 / last - 1 / values[: rank - 1]).sum()
            angles = size * rank - rank * (rank + 1) / 2
            curvature = gaps + among_kept + (size - rank) * np.log(1 / noise - 1 / values[:rank]).sum()
            fit = -rows / 2 * (logs[:rank].sum() + (size - rank) * math.log(noise))
            evidence.append(prior + fit + (angles + rank) / 2 * math.log(2 * math.pi / rows) - curvature / 2)
    return 1 + int(np.argmax(np.nan_to_num(evidence, nan=-np.inf, posinf=-np.inf)))


def _iterate_fully(learner: _native.Learner) -> None:
    learner.set("max_iterations", 10_000)
    learner.set("tolerance", 1e-12)


@estimator
class TruncatedSVD(_Principal):
    """The leading singular vectors of rows that are not centred: on documents, latent semantic analysis.

    Attributes
    ----------
    components_, explained_variance_, explained_variance_ratio_, singular_values_, n_features_in_, feature_names_in_
    """

    _learner_name = "truncated_svd"

    n_components: int = passed(2, "components", "The number of components.")
    _: KW_ONLY
    algorithm: str = own(
        "randomized",
        "Small problems are solved exactly; on others, 'arpack' iterates until nothing changes.",
        one_of("randomized", "arpack"),
    )
    n_iter: int = own(5, "The steps of the randomised solver.", at_least(0, whole=True))
    n_oversamples: int = passed(10, "oversamples")
    power_iteration_normalizer: str = hint("auto", _NORMALIZERS)
    random_state: RandomState = random_state_param()
    tol: float = hint(0.0, at_least(0))

    def _configure(self, learner: _native.Learner, x: Matrix) -> None:
        if self.n_components > x.shape[1]:
            raise ValueError(f"n_components={self.n_components} must be at most n_features={x.shape[1]}")
        if self.algorithm == "arpack":
            _iterate_fully(learner)
        else:
            self._iterate(learner, int(self.n_iter))

    @learnt
    def explained_variance_(self) -> Floats:
        """The variance of the training rows' coordinates, as `numpy.var` gives it."""
        return np.asarray(self._archive["variances"] * (1 - 1 / self.n_samples_))
