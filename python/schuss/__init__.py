"""Classical machine learning. Where scikit-learn has a twin, changing the import is the whole migration."""

import importlib
from types import ModuleType

from . import (
    anomaly,
    base,
    cluster,
    compose,
    covariance,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    inspection,
    linear_model,
    metrics,
    model_selection,
    multiclass,
    naive_bayes,
    neighbors,
    neural_network,
    ocr,
    optimize,
    pipeline,
    plot,
    preprocessing,
    recommend,
    rl,
    svm,
    tree,
)
from ._auto import Explanation, TableModel, fit
from ._ceiling import Ceiling, ceiling
from ._decompose import Separation, reduce, separate
from ._diagnose import diagnose
from ._discover import find_anomalies, find_clusters
from ._images import ImageModel, fit_images
from ._loading import MatrixModel, load
from ._native import VERSION, Table
from ._reports import Diagnosis, Evaluation
from ._tables import read_table

__version__ = VERSION
__all__ = [
    "Ceiling",
    "Diagnosis",
    "Evaluation",
    "Explanation",
    "ImageModel",
    "MatrixModel",
    "Separation",
    "Table",
    "TableModel",
    "anomaly",
    "base",
    "ceiling",
    "cluster",
    "compose",
    "covariance",
    "decomposition",
    "diagnose",
    "ensemble",
    "feature_extraction",
    "feature_selection",
    "find_anomalies",
    "find_clusters",
    "fit",
    "fit_images",
    "impute",
    "inspection",
    "linear_model",
    "load",
    "metrics",
    "model_selection",
    "multiclass",
    "naive_bayes",
    "neighbors",
    "neural_network",
    "ocr",
    "optimize",
    "pipeline",
    "plot",
    "preprocessing",
    "read_table",
    "recommend",
    "reduce",
    "rl",
    "separate",
    "svm",
    "tree",
]


def __getattr__(name: str) -> ModuleType:
    # These import scikit-learn, where that is installed, and Dask, so they wait for their first use.
    if name in ("exceptions", "dask"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
