"""scikit-learn's conventions, without scikit-learn: parameters, tags, scores and transformers' output."""

from __future__ import annotations

import importlib
import inspect
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ._input import Array, Data, is_pandas
from ._targets import as_labels, as_numbers, as_weights

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["BaseEstimator", "ClassifierMixin", "ClusterMixin", "RegressorMixin", "TransformerMixin"]


class BaseEstimator:
    """An object whose parameters are the arguments of its `__init__`, stored unchanged."""

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        parameters = inspect.signature(cls).parameters.values()
        named = (p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD))
        return {p.name: p.default for p in sorted(named, key=lambda p: p.name)}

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
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))


class RegressorMixin(BaseEstimator):
    """An estimator that predicts numbers."""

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

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags, tags.target_tags.required = "regressor", RegressorTags(), True
        return tags


class ClassifierMixin(BaseEstimator):
    """An estimator that predicts classes."""

    if TYPE_CHECKING:

        def predict(self, X: Data) -> Array: ...

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The weighted share of rows whose class is predicted rightly."""
        predicted = self.predict(X)
        truth = as_labels(y, len(predicted))
        if isinstance(truth[0], str) != isinstance(predicted[0], str):
            raise ValueError(f"y holds labels such as {truth[0]!r}, but the model learnt such as {predicted[0]!r}")
        return float(np.average(predicted == truth, weights=as_weights(sample_weight, len(truth))))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.target_tags.required = "classifier", ClassifierTags(), True
        return tags


class ClusterMixin(BaseEstimator):
    """An estimator that gives each training row a cluster, in `labels_`."""

    labels_: Array

    def fit_predict(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Array:
        """Fit, and return each row's cluster."""
        return np.asarray(self.fit(X, y, **fit_params).labels_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "clusterer"
        return tags


class TransformerMixin(BaseEstimator):
    """An estimator that makes new columns. Its `transform` returns them through `_contain`."""

    n_features_in_: int

    def _count_outputs(self) -> int:
        """The number of columns that the fitted transformer makes."""
        raise NotImplementedError

    def fit_transform(self: Any, X: Data, y: Data = None, **fit_params: Any) -> Data:
        """Fit, and transform the same rows."""
        return self.fit(X, y, **fit_params).transform(X)

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that `transform` makes."""
        count = self._count_outputs()
        if input_features is not None:
            if hasattr(self, "feature_names_in_") and not np.array_equal(input_features, self.feature_names_in_):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise ValueError(f"input_features should have length equal to X's {self.n_features_in_} columns")
        return np.array([f"{type(self).__name__.lower()}{i}" for i in range(count)], object)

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

    def _contain(self, columns: Array, X: Data) -> Data:
        if (library := self._output_library()) is None:
            return columns
        frame, names = importlib.import_module(library).DataFrame, self.get_feature_names_out()
        if library == "polars":
            return frame(columns, schema=names.tolist(), orient="row")
        return frame(columns, columns=names, index=X.index if is_pandas(X) else None, copy=False)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags()
        return tags
