"""Classifiers of two classes that decide at another threshold than their estimator does."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arguments import same_length
from .._input import Array, Data
from .._meta import ESTIMATOR, Wrapper, available_if, take_rows
from .._parallel import map_in_threads
from .._params import (
    ARRAY,
    COUNT,
    FLAG,
    FUNCTION,
    SHARE,
    Allowed,
    RandomState,
    estimator,
    fits_at_once_param,
    instance_of,
    one_of,
    own,
    random_state_param,
    required,
)
from .._signals import not_fitted
from .._targets import as_labels, as_weights, encode_labels
from ..base import ClassifierMixin, clone
from ..metrics import get_scorer
from ..metrics._checks import require_positive_among
from ..metrics._scorers import accepts_weights, first_method, positive_of, respond
from ._folds import Split
from ._search import SPLITS, TEXT
from ._shuffles import StratifiedShuffleSplit
from ._trials import Trials, list_splits

if TYPE_CHECKING:
    from typing_extensions import Self


def _delegated(name: str) -> Any:
    def method(self: _Thresholded, X: Data) -> Data:
        return getattr(self._fitted(), name)(X)

    method.__name__, method.__doc__ = name, f"The estimator's `{name}`, which the threshold does not change."
    return available_if(lambda self: hasattr(vars(self).get("estimator_", self.estimator), name))(method)


def _decide(scores: Array, threshold: float, classes: Array, pos_label: Any) -> Array:
    is_first = pos_label is not None and pos_label == classes[0]
    return np.asarray(classes[((scores >= threshold) != is_first).astype(np.intp)])


@estimator
class _Thresholded(ClassifierMixin, Wrapper):
    """What both share."""

    estimator: Any = required("A classifier of two classes, of any library.", ESTIMATOR)
    _: KW_ONLY
    response_method: str = own(
        "auto",
        "The score that meets the threshold; 'auto' prefers probabilities.",
        one_of("auto", "predict_proba", "decision_function"),
    )

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Learn from rows of two classes. `params` go to the estimator's `fit`."""
        with self._refitting():
            labels = as_labels(y, same_length(X))
            classes = encode_labels(labels)[0] if len(labels) else labels
            if len(classes) > 2:
                raise ValueError(f"Only binary classification is supported. y has {len(classes)} classes.")
            if (positive := self._positive()) is not None:
                require_positive_among(classes, positive)
            self.estimator_ = self._learn(X, labels, params)
            self._adopt_columns(self.estimator_)
        return self

    def _learn(self, X: Data, y: Array, params: dict[str, Any]) -> Any:
        return clone(self.estimator).fit(X, y, **params)

    def _positive(self) -> Any:
        raise NotImplementedError

    def _threshold(self, method: str) -> float:
        raise NotImplementedError

    def _fitted(self) -> Any:
        self._require_fitted()
        return self.estimator_

    def _method(self, fitted: Any) -> str:
        way = self.response_method
        return first_method(fitted, ["predict_proba", "decision_function"] if way == "auto" else way)

    def predict(self, X: Data) -> Array:
        """The positive class where its score is at least the threshold, else the other."""
        method = self._method(fitted := self._fitted())
        if len(fitted.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. The estimator has {len(fitted.classes_)} classes."
            )
        scores = respond(fitted, X, method, self._positive())
        return _decide(scores, self._threshold(method), fitted.classes_, self._positive())

    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")

    @property
    def classes_(self) -> Data:
        """The two classes."""
        return self._fitted().classes_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


@estimator
class FixedThresholdClassifier(_Thresholded):
    """A classifier with a threshold of your choice. Around an estimator that is fitted already, it needs no `fit`.

    Attributes
    ----------
    estimator_, classes_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    threshold: float | str = own(
        "auto",
        "The lowest score of the positive class; 'auto' is a probability of 0.5, or a margin of 0.",
        one_of("auto") | instance_of("a number", Real),
    )
    pos_label: Any = own(
        None,
        "The positive class; None is the second.",
        Allowed("a label, or None", lambda label: label is None or np.isscalar(label)),
    )

    def _positive(self) -> Any:
        return self.pos_label

    def _threshold(self, method: str) -> float:
        return (0.5 if method == "predict_proba" else 0.0) if self.threshold == "auto" else float(self.threshold)

    def _fitted(self) -> Any:
        if not hasattr(fitted := vars(self).get("estimator_", self.estimator), "classes_"):
            raise not_fitted(self)
        return fitted

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in vars(self) or hasattr(self.estimator, "classes_")


@estimator
class TunedThresholdClassifierCV(_Thresholded):
    """A classifier with the threshold that has the best cross-validated score.

    Attributes
    ----------
    estimator_, best_threshold_, best_score_, cv_results_, classes_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    scoring: Any = own(
        "balanced_accuracy", "A score of predicted classes, by name or from `make_scorer`.", TEXT | FUNCTION
    )
    thresholds: Data = own(100, "The thresholds to try, or how many.", COUNT | ARRAY)
    cv: Any = own(
        None, "The splits, the share to test in a single one, or 'prefit' for a fitted estimator.", SPLITS | SHARE
    )
    refit: bool = own(True, "Whether to fit on all rows at the end, not only on those of the single split.", FLAG)
    n_jobs: int | None = fits_at_once_param()
    random_state: RandomState = random_state_param()
    store_cv_results: bool = own(False, "Whether to keep each threshold's score.", FLAG)

    def _positive(self) -> Any:
        if not hasattr(scorer := get_scorer(self.scoring), "_score_func"):
            raise ValueError(
                f"The 'scoring' parameter must be a name or come from make_scorer. Got {scorer!r} instead."
            )
        return positive_of(scorer)

    def _threshold(self, method: str) -> float:
        return self.best_threshold_

    def _spread(self, scores: Array) -> Array:
        """The thresholds to try for these scores."""
        if isinstance(self.thresholds, Integral):
            return np.linspace(scores.min(), scores.max(), int(self.thresholds))
        return np.asarray(self.thresholds, float)

    def _curve(self, fitted: Any, X: Data, y: Array, weights: Data) -> tuple[Array, list[float]]:
        scorer, positive = get_scorer(self.scoring), self._positive()
        scores = respond(fitted, X, self._method(fitted), positive)
        if np.ptp(scores) == 0:
            raise ValueError(
                "The provided estimator makes constant predictions, so no threshold is better than another."
            )
        kwargs = scorer._kwargs | (
            {"sample_weight": weights} if weights is not None and accepts_weights(scorer) else {}
        )
        cuts = np.sort(self._spread(scores))
        decisions = (_decide(scores, cut, fitted.classes_, positive) for cut in cuts)
        return cuts, [scorer._sign * scorer._score_func(y, decided, **kwargs) for decided in decisions]

    def _learn(self, X: Data, y: Array, params: dict[str, Any]) -> Any:
        groups, weights = params.pop("groups", None), as_weights(params.get("sample_weight"), len(y))
        if weights is not None and len(np.unique(y[weights != 0])) < 2:
            raise ValueError("sample_weight leaves fewer than two classes, so there is no threshold to tune.")
        if isinstance(self.cv, str) and self.cv == "prefit":
            if self.refit:
                raise ValueError("When cv='prefit', refit cannot be True.")
            fitted, curves = self.estimator, [self._curve(self.estimator, X, y, weights)]
        else:
            cv, trials = self.cv, Trials(X, y, params)
            cv = (
                StratifiedShuffleSplit(1, test_size=cv, random_state=self.random_state) if isinstance(cv, float) else cv
            )
            splits = list_splits(cv, self.estimator, X, y, groups)
            if len(splits) > 1 and not self.refit:
                raise ValueError("When cv has several folds, refit cannot be False.")

            def attempt(split: Split) -> tuple[Any, tuple[Array, list[float]]]:
                copy = trials.fit(clone(self.estimator), split[0])
                x, labels = trials.part(copy, split[1], split[0])
                return None if self.refit else copy, self._curve(copy, x, labels, take_rows(weights, split[1]))

            found = map_in_threads(attempt, splits, self.n_jobs)
            fitted, curves = super()._learn(X, y, params) if self.refit else found[0][0], [curve for _, curve in found]
        thresholds = self._spread(np.concatenate([cuts for cuts, _ in curves]))
        scores = np.mean([np.interp(thresholds, *curve) for curve in curves], axis=0)
        best = np.where(np.isnan(scores), -np.inf, scores).argmax()
        self.best_threshold_, self.best_score_ = float(thresholds[best]), float(scores[best])
        vars(self).pop("cv_results_", None)
        if self.store_cv_results:
            self.cv_results_ = {"thresholds": thresholds, "scores": scores}
        return fitted
