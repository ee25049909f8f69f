"""Transformers that learn nothing, since they look at one row or one cell."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Real

import numpy as np

from .._input import Data, Floats, is_sparse
from .._params import FLAG, Allowed, estimator, hint, one_of, own, refusal
from .._portable import Columns, Piece, PythonOnlyError, assemble
from .._python_transformer import PythonTransformer, stored

# The native form of a normalizer holds a square of this side.
_WIDEST_PORTABLE = 1000


class _Stateless(PythonTransformer):
    _takes_sparse = _learns_nothing = True

    def transform(self, X: Data, copy: bool | None = None) -> Data:
        """The changed rows. X is never changed, whatever `copy` is."""
        return super().transform(X)


@estimator
class Normalizer(_Stateless):
    """Gives each row a length of 1. A row of zeros stays.

    Attributes
    ----------
    n_features_in_, feature_names_in_
    """

    norm: str = own("l2", "How a row's length is measured.", one_of("l1", "l2", "max"))
    _: KW_ONLY
    copy: bool = hint(True, FLAG)

    def _lengths(self, x: Data) -> Floats:
        sizes = abs(x)
        greatest = np.ravel(sizes.max(axis=1).toarray()) if is_sparse(x) else sizes.max(axis=1)
        if self.norm == "max":
            return greatest
        # In units of a row's greatest cell, no square overflows or vanishes.
        shares, power = _divided(sizes, greatest), 1 if self.norm == "l1" else 2
        stored(shares)[...] **= power
        return np.asarray(greatest * np.ravel(shares.sum(axis=1)) ** (1 / power))

    def _change(self, x: Data) -> Data:
        return _divided(x, self._lengths(x))

    def _portable(self, columns: Columns) -> Piece:
        self._require_fitted()
        width = self.n_features_in_
        if self.norm != "l2" or width > _WIDEST_PORTABLE:
            raise PythonOnlyError(f"a Normalizer of {width} columns with norm={self.norm!r}")
        fields = {"inputs": width, "dimensions": width, "whitened": False, "unit_rows": True, "iterations": 0}
        arrays = {"mean": np.zeros(width), "components": np.eye(width).ravel(), "total_variance": np.ones(1)}
        arrays |= dict.fromkeys(("variances", "singular_values"), np.ones(width))
        arrays |= dict.fromkeys(("patterns", "training_costs", "validation_costs"), np.empty(0))
        return assemble("projection", fields, arrays)


def _divided(x: Data, lengths: Floats) -> Data:
    divisors = np.where(lengths > 0, lengths, 1)
    if not is_sparse(x):
        return x / divisors[:, None]
    x = x.copy()
    x.data /= np.repeat(divisors, np.diff(x.indptr))
    return x


@estimator
class Binarizer(_Stateless):
    """Makes each value above a threshold 1, and the others 0.

    Attributes
    ----------
    n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    threshold: float = own(
        0.0, "The greatest value that becomes 0.", Allowed("a number", lambda own: isinstance(own, Real) and own == own)
    )
    copy: bool = hint(True, FLAG)

    def _change(self, x: Data) -> Data:
        if is_sparse(x) and self.threshold < 0:
            raise refusal(self, "threshold", "at least 0 for a sparse matrix")
        return (x > self.threshold).astype(np.float64)
