"""What the native transformers share."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._estimator import NativeEstimator
from ._input import Array, Data, Rows, is_sparse
from ._params import Allowed
from .base import TransformerMixin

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
    sklearn = sys.modules.get("sklearn")
    arrays = sklearn is not None and sklearn.get_config().get("sparse_interface") == "sparray"
    arrays = not sparse.isspmatrix(like) if is_sparse(like) else arrays
    return (sparse.csr_array if arrays else sparse.csr_matrix)((values, indices, offsets), shape=shape)


class Transformer(TransformerMixin, NativeEstimator):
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

    def _contain(self, columns: Data, X: Data) -> Data:
        if is_sparse(columns) and (library := self._output_library()) is not None:
            raise ValueError(
                f"{library.capitalize()} output does not support sparse data. "
                "Ask for dense output, or use set_output(transform='default')."
            )
        return super()._contain(columns, X)

    def _count_outputs(self) -> int:
        self._require_fitted()
        return self.n_features_in_

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the columns that `transform` makes."""
        numbered = [f"x{column}" for column in range(len(super().get_feature_names_out(input_features)))]
        names = getattr(self, "feature_names_in_", numbered) if input_features is None else input_features
        return np.array(self._name_outputs(list(names)), object)

    def _name_outputs(self, names: list[str]) -> list[str]:
        return names
