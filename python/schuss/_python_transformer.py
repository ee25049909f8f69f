"""What the transformers that NumPy computes share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from ._estimator_base import Estimator
from ._input import Array, Data, Floats, as_floats, is_sparse, require_table
from ._targets import as_weights
from .base import OneToOneFeatureMixin, TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self


def as_table(X: Data, *, sparse: bool = False, gaps: bool = False) -> Data:
    """X as finite float64, dense or in CSR. It may share the caller's memory."""
    if sparse and is_sparse(X):
        require_table(X.shape)
        x = X.tocsr()
        if x.dtype != np.float64 or not x.has_canonical_format:
            x = type(x)((as_floats(x.data, "X"), x.indices, x.indptr), x.shape, np.float64, copy=True)
            x.sum_duplicates()
    else:
        x = as_floats(X, "X").astype(np.float64, copy=False)
        require_table(x.shape)
    require_finite(stored(x), gaps=gaps)
    return x


def stored(x: Data) -> Array:
    """The cells of an array, or those that a compressed matrix stores."""
    return np.asarray(x.data if is_sparse(x) else x)


def require_finite(values: Array, *, gaps: bool) -> None:
    """Fail on infinity and, unless `gaps` are allowed, on NaN."""
    if not np.isfinite(values).all():
        if np.isinf(values).any():
            raise ValueError("Input X contains infinity")
        if not gaps:
            raise ValueError("Input X contains NaN: fill the gaps first, as impute.SimpleImputer does")


def sound_weights(sample_weight: Data, rows: int) -> Floats | None:
    """The rows' weights, for code that hands them to no native learner to check."""
    weights = as_weights(sample_weight, rows)
    if weights is not None and not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError("sample_weight must be finite and not negative, and some weight must be above zero")
    return weights


class PythonTransformer(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """A transformer of numbers. A subclass has `_learn` and `_change`, and says which input it takes."""

    _takes_sparse: ClassVar[bool] = False
    # Whether `transform` works without `fit`.
    _learns_nothing: ClassVar[bool] = False

    def _takes_gaps(self) -> bool:
        return False

    def _table(self, X: Data) -> Data:
        return as_table(X, sparse=self._takes_sparse, gaps=self._takes_gaps())

    def _first_table(self, X: Data) -> Data:
        """Training's X, whose columns are noted."""
        self._learn_names(X)
        x = self._table(X)
        self.n_features_in_ = x.shape[1]
        return x

    def _later_table(self, X: Data) -> Data:
        """Any later X, if its columns are those of training."""
        if self._learns_nothing and not self.__sklearn_is_fitted__():
            self._check_params()
            return self._table(X)
        self._require_fitted()
        self._require_names(X)
        x = self._table(X)
        self._require_width(x.shape[1])
        return x

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn from the rows of `X`. `y` is not used."""
        with self._refitting():
            self._learn(self._first_table(X))
        return self

    def _learn(self, x: Data) -> None:
        pass

    def transform(self, X: Data) -> Data:
        """The new columns for each row."""
        return self._contain(self._change(self._later_table(X)), X)

    def _change(self, x: Data) -> Data:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = self._takes_sparse, self._takes_gaps()
        tags.requires_fit = not self._learns_nothing
        return tags
