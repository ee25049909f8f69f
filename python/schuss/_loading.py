"""Opening any model file."""

import os
from typing import Any

import numpy as np

from . import _native
from ._auto import TableModel
from ._files import Contents, revive, unpack
from ._images import ImageModel
from ._input import Array, Data, Floats, as_matrix
from ._recommender import Recommender
from ._tables import Path
from .ocr import Reader
from .rl import _agents


def load(path: Path) -> Any:
    """Open a model file. It runs no code from the file.

    The result is a `TableModel` if the file is from `schuss fit` or `fit`, the fitted estimator if it is from an
    estimator's `save`, a `Recommender`, an agent, an `ImageModel` or an `ocr.Reader` if it holds one, and a
    `MatrixModel` if Rust saved it from a matrix.
    """
    file = _native.read_model_file(path)
    try:
        return _revive(unpack(file))
    except ValueError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from None


def _revive(contents: Contents) -> Any:
    file, name, attributes = contents
    if name is not None:
        return revive(name, attributes)
    if recommender := file.recommender():
        return Recommender(recommender)
    if agent := file.agent():
        return _agents.revive(agent)
    if file.kind == "text_reader":
        return Reader(file.reader())
    if file.kind == "image_model":
        return ImageModel(file.image_model())
    model = attributes.get("_native") or file.model(0, [])
    return TableModel(model, attributes.get("_labels")) if isinstance(model, _native.TableModel) else MatrixModel(model)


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

    def export(self, path: Path) -> None:
        """Write the model as an ONNX graph."""
        _native.write_file(path, _native.to_onnx(self._native, None))

    def __repr__(self) -> str:
        return f"<schuss.MatrixModel of {self.n_features_in_} columns>"


MatrixModel.__module__ = "schuss"
