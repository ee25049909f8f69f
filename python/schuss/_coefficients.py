"""The coefficients of a linear model, dense or sparse."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from ._estimator import NativeEstimator, learnt
from ._input import Data, Matrix, csr_class
from ._native import Learner

if TYPE_CHECKING:
    from typing_extensions import Self


class Sparsifiable(NativeEstimator):
    """An estimator that can show `coef_` as a sparse matrix, until it is fitted again."""

    _shows_sparse = False

    @contextmanager
    def _fitting(self, X: Data, *, resume: bool = False) -> Iterator[tuple[Learner, Matrix]]:
        with super()._fitting(X, resume=resume) as given:
            vars(self).pop("_shows_sparse", None)
            yield given

    @learnt
    def coef_(self) -> Any:
        """The coefficient of each column; in a classifier, a row of them for each class, or for the second of two."""
        lines = np.ascontiguousarray(self._archive["coefficients"].reshape(self.n_features_in_, -1).T)
        if not self._shows_sparse:
            return lines if self._model.classes else lines[0]
        return csr_class()(lines)

    def sparsify(self) -> Self:
        """Make `coef_` a sparse matrix. The model that predicts stays as it is."""
        self._require_fitted()
        self._shows_sparse, self._learnt = True, {}
        return self

    def densify(self) -> Self:
        """Make `coef_` an array again."""
        self._require_fitted()
        self._shows_sparse, self._learnt = False, {}
        return self
