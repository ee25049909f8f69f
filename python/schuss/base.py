"""scikit-learn's conventions, without scikit-learn: parameters, tags, scores and transformers' output."""

from __future__ import annotations

import copy
import functools
import importlib
import inspect
import sys
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from ._frames import is_frame
from ._input import Array, Data, is_pandas, is_sparse
from ._signals import not_fitted
from ._targets import as_columns, as_labels, as_numbers, as_weights

if TYPE_CHECKING:
    from collections.abc import Callable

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
    if hasattr(given, "__sklearn_clone__"):
        return cast(T, given.__sklearn_clone__())
    fresh = type(given)(**{name: clone(value, safe=False) for name, value in given.get_params(deep=False).items()})
    if hasattr(given, "_sklearn_output_config"):
        fresh._sklearn_output_config = dict(given._sklearn_output_config)
    return cast(T, fresh)


def kind_of(estimator: Any) -> str | None:
    """What an estimator of any library says that it is, such as "classifier"."""
    if isinstance(estimator, BaseEstimator) or not hasattr(estimator, "__sklearn_tags__"):
        return getattr(estimator, "_estimator_type", None)
    return cast("str | None", estimator.__sklearn_tags__().estimator_type)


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


class BaseEstimator:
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

    def __sklearn_tags__(self) -> Any:
        from sklearn import utils

        kind = kind_of(self)
        return utils.Tags(
            estimator_type=kind,
            target_tags=utils.TargetTags(required=kind in ("classifier", "regressor")),
            classifier_tags=utils.ClassifierTags() if kind == "classifier" else None,
            regressor_tags=utils.RegressorTags() if kind == "regressor" else None,
            transformer_tags=utils.TransformerTags() if isinstance(self, TransformerMixin) else None,
        )


class RegressorMixin:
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


class ClassifierMixin:
    """An estimator that predicts classes."""

    _estimator_type = "classifier"

    if TYPE_CHECKING:

        def predict(self, X: Data) -> Array: ...

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The weighted share of rows whose class is predicted rightly; with several targets, all of them."""
        predicted = self.predict(X)
        predicted = predicted.toarray() if is_sparse(predicted) else np.asarray(predicted)  # type: ignore[attr-defined]
        rows = len(predicted)
        truth = as_columns(y, rows) if predicted.ndim == 2 else as_labels(y, rows)
        if truth is None or truth.shape != predicted.shape:
            raise ValueError(f"y has the shape {np.shape(y)}, but the predictions have {predicted.shape}")
        given, learnt = truth.flat[0], predicted.flat[0]
        if isinstance(given, str) != isinstance(learnt, str):
            raise ValueError(f"y holds labels such as {given!r}, but the model learnt such as {learnt!r}")
        right = (predicted == truth).reshape(rows, -1).all(axis=1)
        return float(np.average(right, weights=as_weights(sample_weight, rows)))


class ClusterMixin:
    """An estimator that gives each training row a cluster, in `labels_`."""

    _estimator_type = "clusterer"
    labels_: Array

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return each row's cluster."""
        return np.asarray(self.fit(X, y, **fit_params).labels_)


class OutlierMixin:
    """An estimator that predicts -1 for an anomaly and 1 for an ordinary row."""

    _estimator_type = "outlier_detector"

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Learn from the rows of `X`, and `predict` them."""
        return np.asarray(self.fit(X, **fit_params).predict(X))


class TransformerMixin:
    """An estimator that makes new columns, in the container that `set_output` asks for.

    The package's own return them through `_contain`, and the methods of other subclasses are wrapped in it.
    """

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name in ("transform", "fit_transform") if not cls.__module__.startswith("schuss.") else ():
            if inspect.isfunction(method := vars(cls).get(name)):
                setattr(cls, name, _contained(method))

    def fit_transform(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Data:
        """Fit, and transform the same rows."""
        return (self.fit(X, **fit_params) if y is None else self.fit(X, y, **fit_params)).transform(X)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Make `transform` return an array ("default"), or a "pandas" or "polars" frame."""
        if transform not in (None, "default", "pandas", "polars"):
            raise ValueError(f"transform must be 'default', 'pandas' or 'polars', but it is {transform!r}")
        if transform is not None:
            # scikit-learn's `clone` copies the attribute of this name.
            self._sklearn_output_config = {"transform": transform}
        return self

    def _output_library(self) -> str | None:
        """The library whose frames `transform` is to return, if any."""
        library = getattr(self, "_sklearn_output_config", {}).get("transform")
        if library is None and (sklearn := sys.modules.get("sklearn")):
            library = sklearn.get_config()["transform_output"]
        return None if library == "default" else library

    def _contain(self: Any, columns: Data, X: Data) -> Data:
        if (library := self._output_library()) is None:
            return columns
        if is_sparse(columns):
            raise ValueError(
                f"{library.capitalize()} output does not support sparse data. "
                "Ask for dense output, or use set_output(transform='default')."
            )
        names = self.get_feature_names_out().tolist() if hasattr(self, "get_feature_names_out") else None
        frame = importlib.import_module(library).DataFrame
        if isinstance(columns, frame):
            columns = columns.copy(deep=False) if library == "pandas" else columns.clone()
            columns.columns = columns.columns if names is None else names
            return columns
        names, cells = list(columns.columns) if names is None and is_frame(columns) else names, np.asarray(columns)
        if library == "polars":
            return frame(cells.tolist() if cells.dtype == object else cells, schema=names, orient="row")
        return frame(cells, columns=names, index=X.index if is_pandas(X) else None, copy=False)


def _contained(method: Callable[..., Data]) -> Callable[..., Data]:
    @functools.wraps(method)
    def wrapped(self: TransformerMixin, X: Data, *given: Any, **named: Any) -> Data:
        return self._contain(method(self, X, *given, **named), X)

    return wrapped


class OneToOneFeatureMixin:
    """A transformer whose columns keep their inputs' names, unless it overrides `_name_outputs`."""

    n_features_in_: int

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that `transform` makes."""
        if not hasattr(self, "n_features_in_"):
            raise not_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        if input_features is not None:
            if names is not None and not np.array_equal(input_features, names):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to X's {self.n_features_in_} columns")
            names = input_features
        numbered = (f"x{column}" for column in range(self.n_features_in_))
        return np.array(self._name_outputs(list(numbered if names is None else names)), object)

    def _name_outputs(self, names: list[str]) -> list[str]:
        return names


class ClassNamePrefixFeaturesOutMixin(OneToOneFeatureMixin):
    """A transformer whose `_n_features_out` columns are numbered after its class's name."""

    def _count_outputs(self: Any) -> int:
        return int(self._n_features_out)

    def _name_outputs(self, names: list[str]) -> list[str]:
        return [f"{type(self).__name__.lower()}{column}" for column in range(self._count_outputs())]
