"""What the boosted estimators share."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import _native
from .._estimator import ProbabilisticClassifier, Regressor, learnt
from .._input import Array, Data, Floats
from .._trees import Trees


class Boosted(Trees):
    """An estimator whose model is the sum of its rounds."""

    _learner_name = "boosting"
    _fixed = (("weights_count_as_rows", False),)

    def _staged_scores(self, X: Data) -> Iterator[Floats]:
        self._require_fitted()
        x, scores = self._matrix(X), np.zeros(1)
        for number in range(self._model.iterations):
            scores = scores + _native.raw_scores(_native.rounds_of(self._model, number, number + 1), x)
            yield scores

    @learnt
    def n_trees_per_iteration_(self) -> int:
        """One for each class if there are more than two, else one."""
        return len(self._archive.get("base", [0]))


class BoostedRegressor(Regressor, Boosted):
    """One for numbers."""

    def staged_predict(self, X: Data) -> Iterator[Floats]:
        """The predictions after each round."""
        for scores in self._staged_scores(X):
            yield np.exp(scores) if "log_base" in self._archive else scores.copy()


class BoostedClassifier(ProbabilisticClassifier, Boosted):
    """One for classes."""

    def _score_unit(self) -> float:
        """What `decision_function` gives for log-odds of 1."""
        return 1.0

    def decision_function(self, X: Data) -> Floats:
        """Each row's raw score for each class or, with two classes, for the second alone."""
        return super().decision_function(X) * self._score_unit()

    def staged_decision_function(self, X: Data) -> Iterator[Floats]:
        """The raw scores after each round."""
        for scores in self._staged_scores(X):
            yield (scores if len(self.classes_) == 2 else scores.reshape(-1, len(self.classes_))) * self._score_unit()

    def staged_predict_proba(self, X: Data) -> Iterator[Floats]:
        """The probabilities after each round."""
        for scores in self.staged_decision_function(X):
            logs = np.column_stack([np.zeros(len(scores)), scores / self._score_unit()]) if scores.ndim == 1 else scores
            yield np.exp(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))

    def staged_predict(self, X: Data) -> Iterator[Array]:
        """The predicted classes after each round."""
        for scores in self.staged_decision_function(X):
            yield self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]
