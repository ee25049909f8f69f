"""A caller's function as a transformer."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator_base import Estimator
from .._frames import is_frame
from .._input import Array, Data, as_dense
from .._meta import available_if, count_rows, take_rows
from .._params import FLAG, FUNCTION, NONE, estimator, instance_of, one_of, own
from .._portable import Columns, Piece, PythonOnlyError, recoding
from .._python_transformer import as_table
from .._signals import warn
from ..base import OneToOneFeatureMixin, TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self

_ARGUMENTS = instance_of("a dict", Mapping) | NONE


@estimator
class FunctionTransformer(TransformerMixin, Estimator):
    """Applies a function to X. Without one, X passes unchanged.

    Attributes
    ----------
    n_features_in_, feature_names_in_
    """

    func: Any = own(None, "What `transform` calls.", FUNCTION | NONE)
    inverse_func: Any = own(None, "What `inverse_transform` calls.", FUNCTION | NONE)
    _: KW_ONLY
    validate: bool = own(False, "Whether X is first made a table of finite numbers, with training's columns.", FLAG)
    accept_sparse: bool = own(False, "Whether `validate` lets sparse input through.", FLAG)
    check_inverse: bool = own(True, "Whether `fit` warns if the two functions do not undo each other.", FLAG)
    feature_names_out: Any = own(
        None,
        "The output's names: the input's, or a function of this transformer and the input's names.",
        one_of("one-to-one", None) | FUNCTION,
    )
    kw_args: Any = own(None, "Further arguments of `func`.", _ARGUMENTS)
    inv_kw_args: Any = own(None, "Further arguments of `inverse_func`.", _ARGUMENTS)

    def _checked(self, X: Data) -> Data:
        return as_table(X, sparse=self.accept_sparse) if self.validate else X

    def fit(self, X: Data, y: Data = None) -> Self:
        """Note the columns of `X`. `y` is not used."""
        with self._refitting():
            self._learn_names(X)
            x = self._checked(X)
            vars(self).pop("n_features_in_", None)
            if (width := _width(x)) is not None:
                self.n_features_in_ = width
            if self.check_inverse and self.func is not None and self.inverse_func is not None:
                self._try_inverse(x)
        return self

    def _try_inverse(self, x: Data) -> None:
        count = count_rows(x)
        some = take_rows(x, np.arange(0, count, max(1, count // 100)))
        back = self.inverse_transform(self.func(copy.deepcopy(some), **self.kw_args or {}))
        before, after = (as_dense(own) for own in (some, back))
        try:
            before, after = before.astype(np.float64), after.astype(np.float64)
        except (TypeError, ValueError):
            raise ValueError("'check_inverse' is only supported when all the elements in `X` are numerical") from None
        if before.size != after.size or not np.allclose(before.ravel(), after.ravel(), 1e-7, 1e-9, equal_nan=True):
            warn("func and inverse_func are not strictly inverse of each other; check_inverse=False accepts that")

    def transform(self, X: Data) -> Data:
        """What `func` makes of X."""
        x = self._checked(X)
        if self.validate and hasattr(self, "n_features_in_"):
            self._require_names(X)
            self._require_width(x.shape[1])
        made = x if self.func is None else self.func(x, **self.kw_args or {})
        if is_frame(made) and self.feature_names_out is not None:
            made = self._renamed(made, X)
        # What is no table, such as a column of texts, has no frame to go in.
        return made if _width(made) is None else self._contain(made, X)

    def _renamed(self, made: Data, X: Data) -> Data:
        given, found = list(X.columns) if is_frame(X) else None, list(made.columns)
        has_names = given is not None and all(isinstance(name, str) for name in given)
        names = self.get_feature_names_out(given if has_names else None).tolist()
        if found == names:
            return made
        if len(found) != len(names) or (found != given and all(isinstance(name, str) for name in found)):
            raise ValueError(f"func gives the columns {found}, but feature_names_out names them {names}")
        if hasattr(made, "set_axis"):
            return made.set_axis(names, axis=1)
        return made.rename(dict(zip(found, names, strict=True)))

    def inverse_transform(self, X: Data) -> Data:
        """What `inverse_func` makes of X."""
        x = self._checked(X)
        return x if self.inverse_func is None else self.inverse_func(x, **self.inv_kw_args or {})

    @available_if(lambda self: self.feature_names_out is not None)
    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that `transform` makes."""
        if hasattr(self, "n_features_in_"):
            inputs = OneToOneFeatureMixin()
            vars(inputs).update(vars(self))
            input_features = inputs.get_feature_names_out(input_features)
        if callable(self.feature_names_out):
            return np.asarray(self.feature_names_out(self, input_features), object)
        if input_features is None:
            raise ValueError("'one-to-one' names need input_features, or a fit on a table")
        return np.asarray(input_features, object)

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def _portable(self, columns: Columns) -> Piece:
        if self.func is not None:
            raise PythonOnlyError(f"the function {getattr(self.func, '__name__', self.func)!r}")
        if not hasattr(self, "n_features_in_"):
            raise PythonOnlyError("a FunctionTransformer that was fitted on no table")
        return recoding(self.n_features_in_, {})._replace(columns=columns.first(self.n_features_in_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.no_validation, tags.requires_fit = not self.validate, False
        tags.input_tags.sparse = not self.validate or self.accept_sparse
        return tags


def _width(X: Data) -> int | None:
    """The number of columns, if X is a table."""
    if isinstance(X, list | tuple):
        return len(X[0]) if X and isinstance(X[0], list | tuple | np.ndarray) else None
    shape = np.shape(X) if hasattr(X, "shape") or hasattr(X, "__array__") else ()
    return int(shape[1]) if len(shape) > 1 else None
