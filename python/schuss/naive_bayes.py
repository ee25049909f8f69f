"""Naive Bayes."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from ._estimator import learnt
from ._input import Compressed, Data, Floats, Matrix, Rows, as_floats, as_matrix
from ._native import Learner, Model
from ._params import ARRAY, FLAG, NONE, at_least, estimator, own, passed, refusal
from ._probabilities import LogProbabilityClassifier

__all__ = ["BernoulliNB", "GaussianNB", "MultinomialNB"]

# Without force_alpha, a smaller alpha becomes this.
_LEAST_ALPHA = 1e-10


def _priors_param() -> Any:
    return own(None, "Each class's prior probability, in place of its share of the rows.", ARRAY | NONE)


def _stored(x: Matrix) -> Any:
    return x.values if isinstance(x, Compressed) else x


class _Bayes(LogProbabilityClassifier):
    _learner_name = "bayes"

    def _set_priors(self, learner: Learner, name: str) -> None:
        priors, classes = as_floats(getattr(self, name), name), len(self.classes_)
        if priors.shape != (classes,) or not (priors >= 0).all() or not np.isclose(priors.sum(), 1):
            raise refusal(self, name, f"{classes} probabilities, one for each class, that sum to 1")
        learner.set("priors", priors.tolist())

    def _table(self, name: str) -> Floats:
        return np.reshape(self._archive[name], (len(self.classes_), -1))

    @learnt
    def class_count_(self) -> Floats:
        """The total weight of each class's rows."""
        return np.asarray(self._archive["class_weights"])


@estimator
class GaussianNB(_Bayes):
    """Naive Bayes for measurements, whose units do not matter.

    Attributes
    ----------
    classes_, class_count_, class_prior_, theta_, var_, epsilon_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    priors: Any = _priors_param()
    var_smoothing: float = passed(1e-9, "variance_smoothing")

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        if self.priors is not None:
            self._set_priors(learner, "priors")
        self._share_added = self.var_smoothing / (1 + self.var_smoothing)
        return self._train(learner, rows)

    @learnt
    def class_prior_(self) -> Floats:
        """Each class's prior probability."""
        return np.asarray(self._archive["priors"])

    @learnt
    def theta_(self) -> Floats:
        """For each class, the mean of each column."""
        return self._table("means")

    @learnt
    def var_(self) -> Floats:
        """For each class, the smoothed variance of each column."""
        return self._table("variances")

    @learnt
    def epsilon_(self) -> float:
        """The most that smoothing added to a variance."""
        between = (self.theta_ - np.average(self.theta_, 0, self.class_count_)) ** 2
        return float(self._share_added * np.average(self.var_ + between, 0, self.class_count_).max())


@estimator
class _Counting(_Bayes):
    _: KW_ONLY
    alpha: float = passed(1.0, "smoothing", allowed=at_least(0))
    force_alpha: bool = own(True, f"Whether to keep an alpha below {_LEAST_ALPHA}.", FLAG)
    fit_prior: bool = own(True, "Whether the priors are the classes' shares of the rows, and not all equal.", FLAG)
    class_prior: Any = _priors_param()

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        if not self.force_alpha:
            learner.set("smoothing", max(self.alpha, _LEAST_ALPHA))
        if self.class_prior is not None:
            self._set_priors(learner, "class_prior")
        elif not self.fit_prior:
            learner.set("priors", [1.0] * rows.classes)
        return self._train(learner, rows)

    def _log_share(self, totals: Floats, outcomes: int) -> Floats:
        alpha = self._archive["smoothing"]
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(np.log((self.feature_count_ + alpha) / (totals + outcomes * alpha)[:, None]))

    @learnt
    def class_log_prior_(self) -> Floats:
        """The logarithm of each class's prior probability."""
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self._archive["priors"]))

    @learnt
    def feature_count_(self) -> Floats:
        """For each class, the weighted count of each column."""
        return self._table("counts")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # The checks' rows are measurements, for which these models are not meant.
        tags.classifier_tags.poor_score = True
        return tags


@estimator
class MultinomialNB(_Counting):
    """Naive Bayes for counts, such as of words.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, feature_count_, feature_log_prob_, n_features_in_, feature_names_in_
    """

    _fixed = (("distribution", "multinomial"),)

    def _learn_columns(self, X: Data) -> Matrix:
        x = as_matrix(X)
        if -np.inf < _stored(x).min(initial=0) < 0:
            raise ValueError("Negative values in data passed to MultinomialNB: for measurements, use GaussianNB")
        return x

    @learnt
    def feature_log_prob_(self) -> Floats:
        """For each class, the logarithm of each column's smoothed share of its counts."""
        return self._log_share(self.feature_count_.sum(1), self.n_features_in_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


@estimator
class BernoulliNB(_Counting):
    """Naive Bayes for flags, such as whether a word occurs.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_, feature_count_, feature_log_prob_, n_features_in_, feature_names_in_
    """

    _fixed = (("distribution", "bernoulli"),)

    _: KW_ONLY
    binarize: float | None = passed(
        0.0,
        "threshold",
        "A column says yes when its number is above this; with None, it must be 0 or 1.",
        convert=lambda threshold: 0.0 if threshold is None else threshold,
    )

    def _encode_columns(self, X: Data) -> Matrix:
        x = as_matrix(X)
        if self.binarize is None and not np.isin(_stored(x), (0, 1)).all():
            raise ValueError("with binarize=None, X must hold only 0 and 1")
        return x

    _learn_columns = _encode_columns

    @learnt
    def feature_log_prob_(self) -> Floats:
        """For each class, the logarithm of each column's smoothed chance of a yes."""
        return self._log_share(self.class_count_, 2)
