"""scikit-learn's conventions, without scikit-learn: parameters, cloning, and the mixins for each kind of estimator."""

from __future__ import annotations

import copy
import functools
import inspect
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from ._input import Array, Data, as_dense
from ._outputs import ClassNamePrefixFeaturesOutMixin, OneToOneFeatureMixin, TransformerMixin
from ._routing import EstimatorRequests
from ._tags import KindTags, kind_of, tags_of_kind
from ._targets import as_columns, as_labels, as_numbers, as_weights

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "BaseEstimator",
    "ClassNamePrefixFeaturesOutMixin",
    "ClassifierMixin",
    "ClusterMixin",
    "OneToOneFeatureMixin",
    "OutlierMixin",
    "RegressorMixin",
    "TransformerMixin",
    "clone",
    "is_classifier",
    "is_clusterer",
    "is_outlier_detector",
    "is_regressor",
]

T = TypeVar("T")


def clone(estimator: T, *, safe: bool = True) -> T:
    """A copy of an estimator, or of a container of them, with its parameters and nothing learnt.

    Anything else is an error or, unless `safe`, is copied as it is.
    """
    given: Any = estimator
    if type(given) is dict:
        return cast(T, {key: clone(value, safe=safe) for key, value in given.items()})
    if type(given) in (list, tuple, set, frozenset):
        return cast(T, type(given)(clone(item, safe=safe) for item in given))
    if isinstance(given, type) or not hasattr(given, "get_params"):
        if safe:
            raise TypeError(f"Cannot clone object {given!r}: it is no instance of an estimator with `get_params`")
        return copy.deepcopy(estimator)
    return cast(T, given.__sklearn_clone__() if hasattr(given, "__sklearn_clone__") else _rebuilt(given))


def _rebuilt(estimator: Any) -> Any:
    """A new estimator with copies of this one's parameters, and of what its `set_…` methods have noted."""
    params = {name: clone(value, safe=False) for name, value in estimator.get_params(deep=False).items()}
    fresh = type(estimator)(**params)
    stored = fresh.get_params(deep=False)
    if altered := [name for name, value in params.items() if stored[name] is not value]:
        raise RuntimeError(f"Cannot clone {type(estimator).__name__}: its __init__ must store {altered[0]} unchanged")
    for name in ("_sklearn_output_config", "_requests"):
        if hasattr(estimator, name):
            setattr(fresh, name, copy.deepcopy(getattr(estimator, name)))
    return fresh


def is_classifier(estimator: object) -> bool:
    """Whether an estimator, of any library, predicts classes."""
    return kind_of(estimator) == "classifier"


def is_regressor(estimator: object) -> bool:
    """Whether it predicts numbers."""
    return kind_of(estimator) == "regressor"


def is_clusterer(estimator: object) -> bool:
    """Whether it gives rows clusters."""
    return kind_of(estimator) == "clusterer"


def is_outlier_detector(estimator: object) -> bool:
    """Whether it tells anomalies from ordinary rows."""
    return kind_of(estimator) == "outlier_detector"


@functools.cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
    return {p.name: p.default for p in sorted(named, key=lambda p: p.name)}


class BaseEstimator(EstimatorRequests):
    """An object whose parameters are the arguments of its `__init__`, stored unchanged."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return _defaults(cast(type, cls))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name and, if `deep`, those of inner estimators as `outer__inner`."""
        params = {name: getattr(self, name) for name in self._defaults()}
        for name, value in list(params.items()) if deep else ():
            if hasattr(value, "get_params") and not isinstance(value, type):
                params |= {f"{name}__{key}": inner for key, inner in value.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, named as by `get_params`. Their values are checked by `fit`."""
        known = self._defaults()
        nested: dict[str, dict[str, Any]] = {}
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name not in known:
                raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}: choose from {list(known)}")
            if inner:
                nested.setdefault(name, {})[inner] = value
            else:
                setattr(self, name, value)
        for name, values in nested.items():
            getattr(self, name).set_params(**values)
        return self

    def __repr__(self) -> str:
        shown = ((name, repr(getattr(self, name)), repr(default)) for name, default in self._defaults().items())
        changed = ", ".join(f"{name}={value}" for name, value, default in shown if value != default)
        return f"{type(self).__name__}({changed})"

    def __sklearn_clone__(self) -> Self:
        return cast("Self", _rebuilt(self))

    def __sklearn_tags__(self) -> Any:
        return tags_of_kind(self)


class RegressorMixin(KindTags):
    """An estimator that predicts numbers."""

    _estimator_type = "regressor"

    if TYPE_CHECKING:

        def predict(self, X: Data) -> Array: ...

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """R², averaged over targets. A constant target scores 1 if it is predicted exactly, else 0."""
        predicted = self.predict(X)
        rows = len(predicted)
        predicted, truth = predicted.reshape(rows, -1), as_numbers(y, rows, several=True).reshape(rows, -1)
        if truth.shape != predicted.shape:
            raise ValueError(f"y has {truth.shape[1]} targets, but the model predicts {predicted.shape[1]}")
        if rows < 2:
            return float("nan")
        weights = as_weights(sample_weight, rows)
        # Measured from one of its own values, a constant target has no spread even after rounding.
        shifted = truth - truth[0 if weights is None else weights.argmax()]
        spread = np.average((shifted - np.average(shifted, 0, weights)) ** 2, 0, weights)
        error = np.average((truth - predicted) ** 2, 0, weights)
        return float(np.mean(1 - np.divide(error, spread, out=np.sign(error), where=spread > 0)))


class ClassifierMixin(KindTags):
    """An estimator that predicts classes."""

    _estimator_type = "classifier"

    if TYPE_CHECKING:

        def predict(self, X: Data) -> Array: ...

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The weighted share of rows whose class is predicted rightly; with several targets, all of them."""
        predicted = as_dense(self.predict(X))
        rows = len(predicted)
        truth = as_columns(y, rows) if predicted.ndim == 2 else as_labels(y, rows)
        if truth is None or truth.shape != predicted.shape:
            raise ValueError(f"y has the shape {np.shape(y)}, but the predictions have {predicted.shape}")
        given, learnt = truth.flat[0], predicted.flat[0]
        if isinstance(given, str) != isinstance(learnt, str):
            raise ValueError(f"y holds labels such as {given!r}, but the model learnt such as {learnt!r}")
        right = (predicted == truth).reshape(rows, -1).all(axis=1)
        return float(np.average(right, weights=as_weights(sample_weight, rows)))


class ClusterMixin(KindTags):
    """An estimator that gives each training row a cluster, in `labels_`."""

    _estimator_type = "clusterer"
    labels_: Array

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return each row's cluster."""
        return np.asarray(self.fit(X, y, **fit_params).labels_)


class OutlierMixin(KindTags):
    """An estimator that predicts -1 for an anomaly and 1 for an ordinary row."""

    _estimator_type = "outlier_detector"

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Learn from the rows of `X`, and `predict` them."""
        return np.asarray(self.fit(X, **fit_params).predict(X))
