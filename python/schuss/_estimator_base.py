"""What all of the package's estimators share: checks of parameters and columns, saving and export."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ._files import pack, public_name
from ._frames import column_names, require_same_names
from ._input import Array, Data
from ._native import to_onnx, write_file
from ._params import declared, refusal
from ._portable import Columns, Piece, PythonOnlyError, describe
from ._signals import not_fitted
from ._tables import Path
from .base import BaseEstimator

if TYPE_CHECKING:
    pass


def _plain(parameter: Any) -> Any:
    """A parameter in the plainest container that means the same."""
    is_array = hasattr(parameter, "__array__") and not isinstance(parameter, type) and np.ndim(parameter)
    return np.asarray(parameter) if is_array else parameter


def has_learnt(estimator: object) -> bool:
    """Whether it holds an attribute that is named as the results of a fit are."""
    return any(name.endswith("_") and not name.startswith("__") for name in vars(estimator))


class Estimator(BaseEstimator):
    """One of the package's estimators: it checks its parameters and columns, and can be saved and exported."""

    n_features_in_: int
    feature_names_in_: Array

    def _check_params(self) -> None:
        for name, param in declared(self).items():
            if param.allowed and not param.allowed.admits(getattr(self, name)):
                raise refusal(self, name, param.allowed.words)

    @contextmanager
    def _refitting(self) -> Iterator[None]:
        """The frame of a `fit` in Python. If it fails or is interrupted, the estimator stays as it was."""
        before = vars(self).copy()
        try:
            self._check_params()
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _learn_names(self, X: Data) -> None:
        vars(self).pop("feature_names_in_", None)
        if (names := column_names(X)) is not None:
            self.feature_names_in_ = names

    def _adopt_columns(self, fitted: Any) -> None:
        """Take over what a fitted estimator knows of the columns."""
        for name in ("n_features_in_", "feature_names_in_"):
            vars(self).pop(name, None)
            if hasattr(fitted, name):
                setattr(self, name, getattr(fitted, name))

    def _require_names(self, X: Data) -> None:
        names = getattr(self, "feature_names_in_", None)
        if names is not None or type(X) is not np.ndarray:
            require_same_names(names, X, type(self).__name__)

    def _require_width(self, width: int) -> None:
        if width != self.n_features_in_:
            owner, needed = type(self).__name__, self.n_features_in_
            raise ValueError(f"X has {width} features, but {owner} is expecting {needed} features as input.")

    def __sklearn_is_fitted__(self) -> bool:
        return has_learnt(self)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise not_fitted(self)

    def _portable(self, columns: Columns) -> Piece:
        """The native model that does what this does with these input columns."""
        raise PythonOnlyError(type(self).__name__)

    def _state(self) -> dict[str, Any]:
        """The attributes that a model file holds."""
        return vars(self) | {name: _plain(getattr(self, name)) for name in declared(self)}

    def save(self, path: Path) -> None:
        """Write the model file, which `schuss.load` turns back into this fitted estimator."""
        self._require_fitted()
        owner = type(self).__name__
        if not type(self).__module__.startswith("schuss."):
            raise TypeError(f"a model file holds no code, so it cannot hold the subclass {owner}: pickle it")
        first: Piece | str
        try:
            first, signature = describe(self)
        except PythonOnlyError as part:
            first, signature = str(part), None
        file, rest = pack(self._state(), first, public_name(type(self)), signature)
        for name, (_, obstacle) in rest.items():
            raise TypeError(f"a model file cannot hold {obstacle}, which is in {owner}.{name}: pickle the estimator")
        write_file(path, file)

    def export(self, path: Path) -> None:
        """Write the fitted estimator as an ONNX graph. What that cannot express is refused by name."""
        self._require_fitted()
        try:
            piece, signature = describe(self)
        except PythonOnlyError as part:
            raise ValueError(f"the export to ONNX cannot express {part}") from None
        write_file(path, to_onnx(piece.model, signature))
