"""Classical machine learning. Where scikit-learn has a twin, changing the import is the whole migration."""

import importlib
from types import ModuleType

from . import base, cluster, ensemble, linear_model, svm
from ._native import VERSION

__version__ = VERSION
__all__ = ["base", "cluster", "ensemble", "linear_model", "svm"]


def __getattr__(name: str) -> ModuleType:
    # `exceptions` imports scikit-learn where that is installed, so it waits for its first use.
    if name == "exceptions":
        return importlib.import_module(f"{__name__}.exceptions")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
