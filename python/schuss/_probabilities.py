"""Kinds of classifier, by what they give beside probabilities."""

import numpy as np

from ._estimator import ProbabilisticClassifier
from ._input import Data, Floats


class ScorelessClassifier(ProbabilisticClassifier):
    """A classifier without `decision_function`, so that meta-estimators use its probabilities."""

    @property
    def decision_function(self) -> None:  # type: ignore[override]
        """Absent, as in scikit-learn."""
        raise AttributeError(f"{type(self).__name__} has no decision_function: use predict_proba")


class LogProbabilityClassifier(ProbabilisticClassifier):
    """A classifier whose model's scores are logarithms of probabilities, up to a constant."""

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        scores = self._apply("scores", X)
        if scores.shape[1] == 1:
            return -np.logaddexp(0, scores * [1, -1])
        scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return scores
