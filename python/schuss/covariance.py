"""The covariance of columns, and distances under it."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

import numpy as np

from ._estimator import NativeEstimator, learnt
from ._input import Data, Floats, Rows
from ._params import FLAG, estimator, own, passed

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["EmpiricalCovariance", "empirical_covariance"]

# Directions of the standardised columns with no more variance than this are flat, as in the model.
_FLAT = 1e-10


@estimator
class EmpiricalCovariance(NativeEstimator):
    """The likeliest Gaussian, whatever the columns' units and offsets.

    If the covariance is singular, a row outside the training rows' subspace is very far away.

    Attributes
    ----------
    location_, covariance_, precision_, n_features_in_, feature_names_in_
    """

    _learner_name = "gaussian"

    _: KW_ONLY
    store_precision: bool = own(True, "Whether `precision_` is given.", FLAG)
    assume_centered: bool = passed(
        False, "centre", "Whether the mean is taken to be zero.", FLAG, lambda zero: not zero
    )

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn the mean and the covariance of the rows of `X`."""
        with self._fitting(X) as (learner, x):
            self._model = self._train(learner, Rows(x))
        return self

    def mahalanobis(self, X: Data) -> Floats:
        """Each row's squared Mahalanobis distance from the mean."""
        return self._apply("embedding", X)[:, 0] ** 2

    def score(self, X_test: Data, y: Data = None) -> float:
        """The mean logarithm of the rows' densities."""
        return -float(self._apply("scores", X_test).mean())

    def get_precision(self) -> Floats:
        """The inverse of the covariance, within the training rows' subspace."""
        self._require_fitted()
        variances, deviations = self._archive["variances"], self._archive["deviations"]
        inverse = np.divide(1, variances, out=np.zeros_like(variances), where=variances > _FLAT)
        return self._composed(inverse, np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 0))

    def error_norm(self, comp_cov: Data, norm: str = "frobenius", scaling: bool = True, squared: bool = True) -> float:
        """How far another covariance is from this one; with `scaling`, its square is divided by the columns."""
        if norm not in ("frobenius", "spectral"):
            raise NotImplementedError(f"norm must be 'frobenius' or 'spectral', but it is {norm!r}")
        size = np.linalg.norm(np.asarray(comp_cov) - self.covariance_, "fro" if norm == "frobenius" else 2)
        square = size**2 / (self.n_features_in_ if scaling else 1)
        return float(square if squared else np.sqrt(square))

    def _composed(self, along_axes: Floats, units: Floats) -> Floats:
        halves = self._archive["axes"].reshape(len(units), -1) * np.sqrt(np.maximum(along_axes, 0))[:, None] * units
        return np.asarray(halves.T @ halves)

    @learnt
    def location_(self) -> Floats:
        """Each column's mean."""
        return np.asarray(self._archive["means"])

    @learnt
    def covariance_(self) -> Floats:
        """The covariance, over the number of rows and not one fewer."""
        return self._composed(self._archive["variances"], self._archive["deviations"])

    @learnt
    def precision_(self) -> Floats | None:
        """What `get_precision` gives, if it is to be stored."""
        return self.get_precision() if self.store_precision else None


def empirical_covariance(X: Data, *, assume_centered: bool = False) -> Floats:
    """The `covariance_` of `EmpiricalCovariance`."""
    return EmpiricalCovariance(assume_centered=assume_centered).fit(X).covariance_.copy()
