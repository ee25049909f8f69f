"""Many classes from any classifier of two."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

import numpy as np

from ._input import Array, Data, Floats
from ._signals import not_fitted
from ._targets import as_labels, encode_labels
from .base import ClassifierMixin

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Self

__all__ = ["OneVsRestClassifier"]


def _unfitted(value: Any) -> Any:
    """A copy of an estimator, or of one of its parameters, with nothing learnt."""
    if type(value) in (list, tuple):
        return type(value)(map(_unfitted, value))
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return copy.deepcopy(value)
    if hasattr(value, "__sklearn_clone__"):
        return value.__sklearn_clone__()
    return type(value)(**{name: _unfitted(inner) for name, inner in value.get_params(deep=False).items()})


class OneVsRestClassifier(ClassifierMixin):
    """One copy of a binary classifier, schuss's or any other, for each class against the rest.

    Parameters
    ----------
    estimator : a classifier with `decision_function` or `predict_proba`
        It is copied, and gets X as it is given.
    n_jobs : a whole number, or None, default=None
        A hint about how to compute the answer; the copies are fitted in turn, each on its own threads.
    verbose : a whole number, default=0
        Whether to print progress.

    Attributes
    ----------
    classes_, n_classes_, estimators_, multilabel_, n_features_in_, feature_names_in_
    """

    def __init__(self, estimator: Any, *, n_jobs: int | None = None, verbose: int = 0) -> None:
        self.estimator, self.n_jobs, self.verbose = estimator, n_jobs, verbose

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **fit_params: Any) -> Self:
        """Learn each class of `y`, which has one label for each row. `fit_params` go to every copy's `fit`."""
        if not any(hasattr(self.estimator, method) for method in ("decision_function", "predict_proba")):
            raise ValueError(f"estimator must have decision_function or predict_proba, but is {self.estimator!r}")
        if sample_weight is not None:
            fit_params["sample_weight"] = sample_weight
        # The copies compare the number of labels with that of rows, since only they can read X.
        labels = as_labels(y, len(np.atleast_1d(np.asarray(y))))
        if not len(labels):
            raise ValueError("y holds no labels, and needs one for each row")
        classes, codes = encode_labels(labels)
        if len(classes) < 2:
            raise ValueError("the rows hold only one class, and a classifier needs at least two")
        members = []
        for code in range(len(classes) == 2, len(classes)):
            if self.verbose:
                print(f"[OneVsRestClassifier] {classes[code]} against the rest", flush=True)
            members.append(_unfitted(self.estimator))
            members[-1].fit(X, (codes == code).astype(int), **fit_params)
        self.classes_, self.n_classes_, self.multilabel_, self.estimators_ = classes, len(classes), False, members
        for name in ("n_features_in_", "feature_names_in_"):
            vars(self).pop(name, None)
            if hasattr(members[0], name):
                setattr(self, name, getattr(members[0], name))
        return self

    def _gather(self, method: str, X: Data) -> Floats:
        """Each copy's answer for its own class, side by side."""
        if not hasattr(self, "estimators_"):
            raise not_fitted(self)
        answers = [np.asarray(getattr(member, method)(X)) for member in self.estimators_]
        return np.column_stack([answer if answer.ndim == 1 else answer[:, -1] for answer in answers])

    def _require(self, method: str) -> None:
        getattr(getattr(self, "estimators_", [self.estimator])[0], method)

    def predict(self, X: Data) -> Array:
        """For each row, the class whose copy scores it highest."""
        has_scores = hasattr(self, "decision_function")
        scores = self._gather("decision_function" if has_scores else "predict_proba", X)
        codes = scores.argmax(axis=1) if self.n_classes_ > 2 else scores[:, 0] > (0.0 if has_scores else 0.5)
        return np.asarray(self.classes_[codes.astype(np.intp)])

    @property
    def decision_function(self) -> Callable[[Data], Floats]:
        """Each row's raw score for each class or, with two classes, for the second alone."""
        self._require("decision_function")

        def decision_function(X: Data) -> Floats:
            scores = self._gather("decision_function", X)
            return scores[:, 0] if self.n_classes_ == 2 else scores

        return decision_function

    @property
    def predict_proba(self) -> Callable[[Data], Floats]:
        """The copies' probabilities, divided by their sum."""
        self._require("predict_proba")

        def predict_proba(X: Data) -> Floats:
            shares = self._gather("predict_proba", X)
            if self.n_classes_ == 2:
                return np.hstack([1 - shares, shares])
            if (unclaimed := ~shares.any(axis=1)).any():
                # As log-odds fall, the shares of their sigmoids tend to their softmax.
                scores = self._gather("decision_function", X) if hasattr(self, "decision_function") else shares
                shares[unclaimed] = np.exp(scores - scores.max(axis=1, keepdims=True))[unclaimed]
            return np.asarray(shares / shares.sum(axis=1, keepdims=True))

        return predict_proba

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), self.estimator.__sklearn_tags__()
        tags.input_tags = inner.input_tags
        return tags
