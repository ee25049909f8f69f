"""What the anomaly detectors share."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING

import numpy as np

from ._estimator import NativeEstimator, learnt
from ._input import Array, Data, Floats, Matrix, Rows
from ._native import Learner
from ._params import Allowed, one_of, passed
from ._targets import as_weights
from .base import OutlierMixin

if TYPE_CHECKING:
    from typing_extensions import Self

_SHARE = Allowed("a number above 0 and at most 0.5", lambda value: isinstance(value, Real) and 0 < float(value) <= 0.5)


def contamination_param(automatic: str = "those far beyond the rest") -> float | str:
    """The usual `contamination`."""
    doc = f"The share of the training rows that are anomalies; with 'auto', {automatic}."
    return passed("auto", "share", doc, _SHARE | one_of("auto"), lambda share: None if share == "auto" else share)


class Detector(OutlierMixin, NativeEstimator):
    """An estimator that tells anomalies from ordinary rows, with scikit-learn's signs."""

    _is_random = True

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None) -> Self:
        """Learn what is usual from the rows of `X`, each counted by its `sample_weight`."""
        with self._fitting(X) as (learner, x):
            self._adapt(learner, x)
            self._model = self._train(learner, Rows(x, weights=as_weights(sample_weight, x.shape[0])))
        return self

    def _adapt(self, learner: Learner, x: Matrix) -> None:
        """Override this to set parameters that depend on the rows."""

    def score_samples(self, X: Data) -> Floats:
        """Each row's score, which is lower for a stranger one."""
        return -self._apply("scores", X)[:, 0]

    def decision_function(self, X: Data) -> Floats:
        """Each row's score less `offset_`: negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: Data) -> Array:
        """-1 for each anomaly, and 1 for each other row."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @learnt
    def offset_(self) -> float:
        """The score below which a row is an anomaly."""
        return -float(self._archive["threshold"][0])
