"""The same estimators on a Dask cluster. Partitions stay on their workers, and sums travel.

Each function uses the current `distributed.Client`, and starts one on this machine if there is none.
"""

from __future__ import annotations

from typing import Any, TypeVar

try:
    import dask.array  # noqa: F401
    import distributed  # noqa: F401
except ImportError as absent:
    raise ModuleNotFoundError('schuss.dask needs Dask: install schuss with pip install ".[dask]"') from absent

from .. import model_selection
from .._input import Data, Floats
from ..model_selection._search import Search
from ..pipeline import Pipeline, _is_skipped
from ._applying import apply
from ._client import current_client
from ._fitting import fit_partitions
from ._partitions import persisted
from ._trials import computed, trials_on_workers

__all__ = ["cross_val_score", "cross_validate", "fit", "predict", "predict_proba", "transform"]

Fitted = TypeVar("Fitted")


def fit(estimator: Fitted, X: Data, y: Data = None, sample_weight: Data = None, **params: Any) -> Fitted:
    """Fit `estimator` to a Dask array or data frame, and return it as if its own `fit` had seen every row.

    A pipeline's steps are fitted in turn. A search gives each of its fits to a worker, with all the rows;
    it alone takes further `params`, such as `groups`.
    """
    if isinstance(estimator, Search):
        params |= {} if sample_weight is None else {"sample_weight": sample_weight}
        X, y, *values = computed(X, y, *params.values())
        with trials_on_workers():
            estimator.fit(X, y, **dict(zip(params, values, strict=True)))
    elif params:
        raise TypeError(f"only a search takes the argument {next(iter(params))!r}")
    elif isinstance(estimator, Pipeline):
        if sample_weight is not None:
            raise TypeError("a pipeline takes no sample_weight here: fit its steps one by one")
        estimator._check_params()
        estimator._check_names()
        steps = [step for _, step in estimator.steps if not _is_skipped(step)]
        X, y = persisted(current_client(), X, y)
        for place, step in enumerate(steps, 1):
            fit(step, X, y)
            X = transform(step, X) if place < len(steps) else X
    else:
        fit_partitions(estimator, X, y, sample_weight)
    return estimator


def predict(estimator: Any, X: Data) -> Any:
    """Any fitted estimator's predictions, as a Dask array with a chunk for each partition of X."""
    return apply(estimator, "predict", X)


def predict_proba(estimator: Any, X: Data) -> Any:
    """The same for its probabilities."""
    return apply(estimator, "predict_proba", X)


def transform(estimator: Any, X: Data) -> Any:
    """The same for its new columns."""
    return apply(estimator, "transform", X)


def cross_validate(estimator: Any, X: Data, y: Data = None, *, groups: Data = None, **options: Any) -> dict[str, Any]:
    """`model_selection.cross_validate`, with each split on a worker. The rows must fit in one worker's memory."""
    X, y, groups = computed(X, y, groups)
    with trials_on_workers():
        return model_selection.cross_validate(estimator, X, y, groups=groups, **options)


def cross_val_score(estimator: Any, X: Data, y: Data = None, *, groups: Data = None, **options: Any) -> Floats:
    """`model_selection.cross_val_score` in the same way."""
    X, y, groups = computed(X, y, groups)
    with trials_on_workers():
        return model_selection.cross_val_score(estimator, X, y, groups=groups, **options)
