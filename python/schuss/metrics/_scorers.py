"""Scorers: functions of a fitted estimator, rows and their targets, for which higher is better."""

from __future__ import annotations

import inspect
import traceback
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .._arguments import require
from .._input import Data
from .._params import FUNCTION, one_of
from .._routing import Requests
from ..base import is_classifier
from . import _agreement, _confidence, _curves, _partitions, _per_class, _regression
from ._checks import require_positive_among

_METHODS = one_of("predict", "predict_proba", "predict_log_proba", "decision_function")


def first_method(estimator: Any, methods: str | Sequence[str]) -> str:
    """The first of these methods that the estimator has."""
    names = [methods] if isinstance(methods, str) else methods
    for name in names:
        if hasattr(estimator, name):
            return name
    raise AttributeError(f"{type(estimator).__name__} has none of the following attributes: {', '.join(names)}.")


def respond(estimator: Any, X: Data, method: str, pos_label: Any = None, cache: dict[str, Any] | None = None) -> Data:
    """What a method gives for X. Of two classes, only the score of the positive one, by default the second."""
    cache = {} if cache is None else cache
    if method not in cache:
        cache[method] = getattr(estimator, method)(X)
    answer = cache[method]
    if method == "predict" or not is_classifier(estimator):
        return answer
    if isinstance(answer, list):
        return np.column_stack([own[:, -1] for own in answer])
    classes = estimator.classes_
    if isinstance(classes, list) or len(classes) > 2 or (method == "decision_function" and answer.ndim == 2):
        return answer
    if pos_label is not None:
        require_positive_among(classes, pos_label)
    is_first = pos_label is not None and pos_label == classes[0]
    if method == "decision_function":
        return -answer if is_first else answer
    if answer.shape[1] < 2:
        raise ValueError(f"Got {method} of shape {answer.shape}, but need classifier with two classes.")
    return answer[:, 0 if is_first else 1]


def accepts_weights(scorer: Any) -> bool:
    """Whether a scorer, of any library, can weigh the rows."""
    if hasattr(scorer, "_accept_sample_weight"):
        return bool(scorer._accept_sample_weight())
    return "sample_weight" in inspect.signature(scorer).parameters


class _SingleScorer(Requests):
    """A scorer of one number. Its private names are those that scikit-learn's searches read."""

    def _accept_sample_weight(self) -> bool:
        raise NotImplementedError

    def _routed_methods(self) -> dict[str, Any]:
        return {"score": self if self._accept_sample_weight() else None}

    def _get_metadata_request(self) -> Any:
        return self.get_metadata_routing()


class Scorer(_SingleScorer):
    """What `make_scorer` makes."""

    def __init__(
        self, score_func: Callable[..., Any], sign: int, kwargs: dict[str, Any], response_method: str | Sequence[str]
    ) -> None:
        self._score_func, self._sign, self._kwargs, self._response_method = score_func, sign, kwargs, response_method

    def __call__(self, estimator: Any, X: Data, y_true: Data, sample_weight: Data = None) -> Any:
        """The score of the estimator's answers for X."""
        return self._score_from({}, estimator, X, y_true, sample_weight)

    def _score_from(
        self, cache: dict[str, Any], estimator: Any, X: Data, y_true: Data, sample_weight: Data = None
    ) -> Any:
        method = first_method(estimator, self._response_method)
        answer = respond(estimator, X, method, None if method == "predict" else positive_of(self), cache)
        if method != "predict" and answer.ndim == 1 and np.asarray(y_true).shape[1:] == (2,):
            answer = cache[method]  # Two labels for each row, not two classes.
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return self._sign * self._score_func(y_true, answer, **self._kwargs | weights)

    def _accept_sample_weight(self) -> bool:
        return accepts_weights(self._score_func)

    def __repr__(self) -> str:
        parts = [getattr(self._score_func, "__name__", repr(self._score_func))]
        parts += ["greater_is_better=False"] * (self._sign < 0) + [f"response_method={self._response_method!r}"]
        return f"make_scorer({', '.join(parts + [f'{name}={value}' for name, value in self._kwargs.items()])})"


def positive_of(scorer: Any) -> Any:
    """The label that a scorer made by either library's `make_scorer` takes as positive, if it names one."""
    if "pos_label" in scorer._kwargs:
        return scorer._kwargs["pos_label"]
    own = inspect.signature(scorer._score_func).parameters.get("pos_label")
    return None if own is None else own.default


class OwnScorer(_SingleScorer):
    """The scorer that calls an estimator's own `score`."""

    _takes_weights = True

    def __init__(self, estimator: Any) -> None:
        self._takes_weights = accepts_weights(estimator.score)

    def _accept_sample_weight(self) -> bool:
        return self._takes_weights

    def __call__(self, estimator: Any, X: Data, y_true: Data = None, sample_weight: Data = None) -> Any:
        """That score."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return estimator.score(X, **weights) if y_true is None else estimator.score(X, y_true, **weights)


class MultiScorer:
    """Several scorers by name, which share the estimator's answers."""

    def __init__(self, scorers: dict[str, Any], raise_exc: bool = True) -> None:
        self.scorers, self.raise_exc = scorers, raise_exc

    def __call__(self, estimator: Any, X: Data, y_true: Data = None, sample_weight: Data = None) -> dict[str, Any]:
        """Each score or, unless `raise_exc`, the text of its failure. The weights go to those that take any."""
        cache: dict[str, Any] = {}
        scores = {}
        for name, scorer in self.scorers.items():
            weights = {"sample_weight": sample_weight} if sample_weight is not None and accepts_weights(scorer) else {}
            try:
                if isinstance(scorer, Scorer):
                    scores[name] = scorer._score_from(cache, estimator, X, y_true, **weights)
                else:
                    scores[name] = scorer(estimator, X, *([] if y_true is None else [y_true]), **weights)
            except Exception:
                if self.raise_exc:
                    raise
                scores[name] = traceback.format_exc()
        return scores


def make_scorer(
    score_func: Callable[..., Any],
    *,
    response_method: str | Sequence[str] = "predict",
    greater_is_better: bool = True,
    **kwargs: Any,
) -> Scorer:
    """A scorer that gives `score_func` the truth, the first `response_method` that exists, and `kwargs`."""
    require("score_func", score_func, FUNCTION)
    for method in response_method if isinstance(response_method, list | tuple) else [response_method]:
        require("response_method", method, _METHODS)
    return Scorer(score_func, 1 if greater_is_better else -1, kwargs, response_method)


def positive_likelihood_ratio(y_true: Data, y_pred: Data) -> float:
    """The first of `class_likelihood_ratios`, or 1 where that is undefined."""
    return _agreement.class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[0]


def negative_likelihood_ratio(y_true: Data, y_pred: Data) -> float:
    """The second of `class_likelihood_ratios`, or 1 where that is undefined."""
    return _agreement.class_likelihood_ratios(y_true, y_pred, replace_undefined_by=1.0)[1]


def _named_scorers() -> dict[str, Scorer]:
    named: dict[str, Scorer] = {}

    def add(name: str, function: Any, method: str | Sequence[str] = "predict", **kwargs: Any) -> None:
        named[name] = Scorer(function, -1 if name.startswith("neg_") else 1, kwargs, method)

    for name in (
        "mean_absolute",
        "mean_absolute_percentage",
        "mean_squared",
        "mean_squared_log",
        "median_absolute",
        "max",
        "root_mean_squared",
        "root_mean_squared_log",
    ):
        add(f"neg_{name}_error", getattr(_regression, f"{name}_error"))
    for name in ("gamma", "poisson"):
        add(f"neg_mean_{name}_deviance", getattr(_regression, f"mean_{name}_deviance"))
    add("r2", _regression.r2_score)
    add("explained_variance", _regression.explained_variance_score)
    add("d2_absolute_error_score", _regression.d2_absolute_error_score)
    for name in (
        "mutual_info",
        "adjusted_mutual_info",
        "normalized_mutual_info",
        "rand",
        "adjusted_rand",
        "homogeneity",
        "completeness",
        "v_measure",
        "fowlkes_mallows",
    ):
        add(f"{name}_score", getattr(_partitions, f"{name}_score"))
    add("accuracy", _agreement.accuracy_score)
    add("balanced_accuracy", _agreement.balanced_accuracy_score)
    add("matthews_corrcoef", _agreement.matthews_corrcoef)
    add("positive_likelihood_ratio", positive_likelihood_ratio)
    add("neg_negative_likelihood_ratio", negative_likelihood_ratio)
    for name in ("precision", "recall", "f1", "jaccard"):
        add(name, function := getattr(_per_class, f"{name}_score"), average="binary")
        for average in ("macro", "micro", "samples", "weighted"):
            add(f"{name}_{average}", function, pos_label=None, average=average)
    add("neg_log_loss", _confidence.log_loss, "predict_proba")
    add("neg_brier_score", _confidence.brier_score_loss, "predict_proba")
    add("d2_log_loss_score", _confidence.d2_log_loss_score, "predict_proba")
    add("d2_brier_score", _confidence.d2_brier_score, "predict_proba")
    any_score = ("decision_function", "predict_proba")
    add("top_k_accuracy", _confidence.top_k_accuracy_score, any_score)
    add("average_precision", _curves.average_precision_score, any_score)
    add("roc_auc", _curves.roc_auc_score, any_score)
    for way in ("ovo", "ovr"):
        add(f"roc_auc_{way}", _curves.roc_auc_score, "predict_proba", multi_class=way)
        add(f"roc_auc_{way}_weighted", _curves.roc_auc_score, "predict_proba", multi_class=way, average="weighted")
    return named


def get_scorer_names() -> list[str]:
    """The names that `scoring` takes."""
    return sorted(_named_scorers())


def get_scorer(scoring: Any) -> Any:
    """The scorer of this name. A callable, or None, is returned as it is."""
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str) or (scorer := _named_scorers().get(scoring)) is None:
        raise ValueError(f"{scoring!r} is not a valid scoring value. schuss.metrics.get_scorer_names() lists them.")
    return scorer


def check_scoring(
    estimator: Any = None, scoring: Any = None, *, allow_none: bool = False, raise_exc: bool = True
) -> Any:
    """The scorer that `scoring` means: a name, a callable, a list or dict of several, or None for the estimator's."""
    if isinstance(scoring, list | tuple | set | Mapping):
        if not scoring or not all(isinstance(name, str) for name in scoring) or len(set(scoring)) < len(scoring):
            raise ValueError(f"Several scores need distinct names, in a list or as a dict's keys. Got {scoring!r}.")
        named = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
        return MultiScorer({name: check_scoring(estimator, own) for name, own in named.items()}, raise_exc)
    if inspect.isfunction(scoring) and scoring.__module__.startswith(("schuss.metrics.", "sklearn.metrics.")):
        raise ValueError(
            f"scoring value {scoring!r} looks like a metric function rather than a scorer: use make_scorer."
        )
    if scoring is not None:
        return get_scorer(scoring)
    if not hasattr(estimator, "score") and not allow_none:
        raise TypeError(f"If no scoring is specified, the estimator needs a 'score' method, which {estimator!r} lacks.")
    return OwnScorer(estimator) if hasattr(estimator, "score") else None
