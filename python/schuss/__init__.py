"""Classical machine learning. Where scikit-learn has a twin, changing the import is the whole migration."""

import importlib
from types import ModuleType

from . import (
    base,
    cluster,
    ensemble,
    feature_extraction,
    impute,
    linear_model,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    optimize,
    plot,
    preprocessing,
    svm,
    tree,
)
from ._auto import Explanation, TableModel, fit
from ._diagnose import diagnose
from ._loading import MatrixModel, load
from ._native import VERSION, Table
from ._reports import Diagnosis, Evaluation
from ._tables import read_table

__version__ = VERSION
__all__ = [
    "Diagnosis",
    "Evaluation",
    "Explanation",
    "MatrixModel",
    "Table",
    "TableModel",
    "base",
    "cluster",
    "diagnose",
    "ensemble",
    "feature_extraction",
    "fit",
    "impute",
    "linear_model",
    "load",
    "multiclass",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "optimize",
    "plot",
    "preprocessing",
    "read_table",
    "svm",
    "tree",
]


def __getattr__(name: str) -> ModuleType:
    # `exceptions` imports scikit-learn where that is installed, so it waits for its first use.
    if name == "exceptions":
        return importlib.import_module(f"{__name__}.exceptions")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
