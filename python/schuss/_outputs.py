"""The container and the names of a transformer's columns."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ._frames import is_frame
from ._input import Array, Data, is_pandas, is_sparse
from ._signals import not_fitted
from ._tags import KindTags

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Self


class TransformerMixin(KindTags):
    """An estimator that makes new columns, in the container that `set_output` asks for.

    The package's own return them through `_contain`, and the methods of other subclasses are wrapped in it.
    """

    _is_transformer = True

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
            # scikit-learn's meta-estimators read the attribute of this name.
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
