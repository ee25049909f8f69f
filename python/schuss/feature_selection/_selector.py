"""What all selectors share."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arrow import as_frame
from .._estimator_base import Estimator
from .._frames import is_frame
from .._input import Array, Data, is_sparse, require_table
from .._meta import Wrapper, take_columns
from .._native import Learner
from .._portable import Columns, Piece, chain, piece_of, selection
from .._python_transformer import require_finite, stored
from .._signals import warn
from .._tags import foreign_tags
from ..base import OneToOneFeatureMixin, TransformerMixin


def as_any_table(X: Data) -> Data:
    """X as a frame, an array or in CSR, with cells of the types that they have."""
    x: Data = X if is_frame(X) or is_sparse(X) else np.asarray(as_frame(X))
    require_table(x.shape)
    return x.tocsr() if is_sparse(x) else x


def takes_gaps(estimator: Any) -> bool:
    """Whether an estimator takes NaN. One that does not say is left to refuse them itself."""
    if (tags := foreign_tags(estimator)) is not None:
        return bool(tags.input_tags.allow_nan)
    if isinstance(estimator, Wrapper):
        return takes_gaps(estimator._first())
    name = getattr(estimator, "_learner_name", None)
    return name is None or Learner(name).takes_missing


class SelectorMixin(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """A transformer that keeps the columns that its `_get_support_mask` marks."""

    def _get_support_mask(self) -> Array:
        raise NotImplementedError

    def _takes_gaps(self) -> bool:
        return False

    def _note_columns(self, X: Data) -> Data:
        self._learn_names(X)
        x = as_any_table(X)
        self.n_features_in_ = x.shape[1]
        return x

    def get_support(self, indices: bool = False) -> Array:
        """Whether each column is kept or, with `indices`, the numbers of those that are."""
        self._require_fitted()
        mask = self._get_support_mask()
        return np.flatnonzero(mask) if indices else mask

    def transform(self, X: Data) -> Data:
        """The kept columns."""
        return self._contain(self._kept_of(X, as_given=self._output_library() is not None), X)

    def _kept_of(self, X: Data, *, as_given: bool = False) -> Data:
        kept = self.get_support(indices=True)
        self._require_names(X)
        x = as_any_table(X)
        x = np.asarray(x) if is_frame(x) and not as_given else x
        if not is_frame(x) and x.dtype.kind == "f":
            require_finite(stored(x), gaps=self._takes_gaps())
        self._require_width(x.shape[1])
        if not len(kept):
            warn("No features were selected: the data may be too noisy, or the test too strict")
        return take_columns(x, kept)

    def inverse_transform(self, X: Data) -> Data:
        """X with columns of zeros in place of those that were left out."""
        kept = self.get_support(indices=True)
        x: Data = X.tocsr() if is_sparse(X) else np.asarray(X)
        if x.shape[1:] != kept.shape:
            raise ValueError(f"X has a different shape than transform gives: {x.shape}, not {len(kept)} columns")
        if is_sparse(x):
            return type(x)((x.data, kept[x.indices], x.indptr), (x.shape[0], self.n_features_in_), copy=True).tocsc()
        rows = np.zeros((len(x), self.n_features_in_), x.dtype)
        rows[:, kept] = x
        return rows

    def _name_outputs(self, names: list[str]) -> list[str]:
        return [names[at] for at in self.get_support(indices=True)]

    def _portable(self, columns: Columns) -> Piece:
        chosen = selection(self.n_features_in_, self.get_support(indices=True), columns)
        if columns.for_features or not hasattr(self, "predict"):
            return chosen
        return chain(chosen, piece_of(vars(self)["estimator_"], Columns(chosen.columns)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, self._takes_gaps()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
