"""What the decompositions share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .. import _native
from .._estimator import NativeEstimator, learnt
from .._input import Data, Floats, Matrix, Rows, as_matrix
from ..base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self


class Projection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NativeEstimator):
    """An estimator whose model is a projection."""

    _is_random = True

    n_samples_: int

    def fit(self, X: Data, y: Data = None) -> Self:
        """Find the components of the rows of `X`. `y` is not used."""
        with self._fitting(X) as (learner, x):
            self.n_samples_ = x.shape[0]
            self._configure(learner, x)
            self._model = self._train(learner, Rows(x))
        return self

    def _configure(self, learner: _native.Learner, x: Matrix) -> None:
        """Set the parameters that depend on each other or on the shape of the rows."""
        raise NotImplementedError

    def _require_room(self, count: int) -> int:
        shape = f"n_samples={self.n_samples_}, n_features={self.n_features_in_}"
        if count > min(self.n_samples_, self.n_features_in_):
            raise ValueError(f"n_components={count} must be at most the smaller of {shape}")
        return count

    def transform(self, X: Data) -> Data:
        """Each row's coordinates."""
        return self._contain(self._apply("embedding", X), X)

    def inverse_transform(self, X: Data) -> Floats:
        """The rows that have these coordinates."""
        self._require_fitted()
        rows: Floats = _native.transform(self._model, as_matrix(X), True)
        return rows

    def _count_outputs(self) -> int:
        return len(self.components_)

    @learnt
    def components_(self) -> Floats:
        """A row for each component."""
        return np.reshape(self._archive["components"], (-1, self.n_features_in_))
