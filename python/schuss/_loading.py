"""Opening any model file."""

import os
import pathlib
from typing import Any

import numpy as np

from . import (
    _native,
    anomaly,
    cluster,
    covariance,
    decomposition,
    ensemble,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    recommend,
    svm,
    tree,
)
from ._auto import TableModel
from ._estimator import public_name
from ._files import Contents, unpack
from ._input import Array, Data, Floats, as_matrix
from ._tables import Path
from .feature_extraction import text

# The only classes that a file can name.
_CLASSES = [
    getattr(module, name)
    for module in (cluster, ensemble, linear_model, naive_bayes, neighbors, neural_network, svm, tree)
    for name in module.__all__
]
_CLASSES += [getattr(module, name) for module in (impute, preprocessing, recommend) for name in module.__all__]
_CLASSES += [text.CountVectorizer, text.HashingVectorizer, text.TfidfTransformer, text.TfidfVectorizer]
_CLASSES += [anomaly.AnomalyDetector, anomaly.Gaussian, anomaly.NeighborDistance, anomaly.PCAReconstruction]
_CLASSES += [covariance.EmpiricalCovariance]
_CLASSES += [decomposition.PCA, decomposition.FastICA, decomposition.TruncatedSVD]
_ESTIMATORS = {public_name(kind): kind for kind in _CLASSES if isinstance(kind, type)}


def load(path: Path) -> Any:
    """Open a model file. It runs no code from the file.

    The result is a `TableModel` if the file is from `schuss fit` or `fit`, the fitted estimator if it is from an
    estimator's `save`, and a `MatrixModel` if Rust saved it from a matrix.
    """
    file = pathlib.Path(path).read_bytes()
    try:
        return _revive(unpack(file))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _revive(contents: Contents) -> Any:
    model, name, attributes = contents
    if isinstance(model, _native.TableModel):
        return TableModel(model, attributes.get("_labels"))
    if name is None:
        return MatrixModel(model)
    if name not in _ESTIMATORS:
        raise ValueError(f"this schuss has no estimator {name!r}; upgrade schuss")
    estimator = _ESTIMATORS[name]()
    vars(estimator).update(attributes)
    return estimator


class MatrixModel:
    """A model that Rust fitted on a matrix. Its columns have no names, and its classes are numbers from 0."""

    def __init__(self, native: _native.Model) -> None:
        self._native = native
        self.n_features_in_ = native.inputs

    def predict(self, X: Data) -> Array:
        """Each row's number, class or cluster."""
        values = self._native.apply("prediction", as_matrix(X), 0)
        return values if self._native.classes is None else values.astype(np.intp)

    def predict_proba(self, X: Data) -> Floats:
        """Each row's probability of each class."""
        return self._native.apply("probabilities", as_matrix(X), 0)

    def transform(self, X: Data) -> Floats:
        """Each row in the model's own coordinates."""
        return self._native.apply("embedding", as_matrix(X), 0)

    def __repr__(self) -> str:
        return f"<schuss.MatrixModel of {self.n_features_in_} columns>"


MatrixModel.__module__ = "schuss"
