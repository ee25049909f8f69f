"""What the native transformers share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._estimator import NativeEstimator
from ._input import Data, Rows, csr_class, is_sparse
from ._params import Allowed
from .base import OneToOneFeatureMixin, TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self


def _is_dtype(value: Any) -> bool:
    try:
        return np.dtype(value).kind in "biuf"
    except TypeError:
        return False


DTYPE = Allowed("a NumPy type of number", _is_dtype)


def as_result(made: Any, like: Data = None) -> Data:
    """A native result as an array or in SciPy's CSR: the class of `like` if that is sparse, else scikit-learn's."""
    if isinstance(made, np.ndarray):
        return made
    from scipy import sparse

    shape, offsets, indices, values = made
    if max(shape[1], len(values)) < 2**31:
        offsets, indices = offsets.astype(np.int32), indices.view(np.int32)
    kind = (sparse.csr_matrix if sparse.isspmatrix(like) else sparse.csr_array) if is_sparse(like) else csr_class()
    return kind((values, indices, offsets), shape=shape)


class Transformer(OneToOneFeatureMixin, TransformerMixin, NativeEstimator):
    """A native transformer. Unless a class says otherwise, each output column keeps its input's name."""

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn from the rows of `X`. `y` is not used."""
        with self._fitting(X) as (learner, x):
            self._model = self._learn(learner, Rows(x))
        return self

    def _learn(self, learner: _native.Learner, rows: Rows) -> _native.Model:
        """Override this to set parameters that do not pass on one for one."""
        return self._train(learner, rows)

    def transform(self, X: Data) -> Data:
        """The new columns for each row."""
        return self._contain(self._transformed(X), X)

    def _transformed(self, X: Data) -> Data:
        self._require_fitted()
        return as_result(_native.transform(self._model, self._matrix(X), False), X)
