"""Applying a fitted estimator to each partition."""

from __future__ import annotations

import copy
from typing import Any

import dask
import dask.array
import numpy as np

from .._input import Data, is_sparse
from .._meta import take_rows
from ._client import current_client
from ._partitions import as_collection


def _applied(block: Data, estimator: Any, method: str, empty: Data = None) -> Data:
    if block.shape[0] == 0:
        return empty
    made = getattr(estimator, method)(block)
    return made if is_sparse(made) else np.asarray(made)


def _no_rows(block: Data, estimator: Any, method: str) -> Data:
    """A result of no rows, which shows its type and columns; None if the block has no row to find it from."""
    made = _applied(take_rows(block, np.arange(min(1, block.shape[0]))), estimator, method)
    return None if made is None else made[:0]


def apply(estimator: Any, method: str, X: Data) -> Any:
    """A lazy Dask array of the results. One row is tried at once, so that most mistakes show here."""
    getattr(estimator, method)
    client = current_client()
    X = as_collection(X, max(1, len(client.nthreads())))
    # One task holds the estimator, so that it goes to each worker once. It is a copy, which a later `fit` leaves alone.
    held = dask.delayed(copy.deepcopy(estimator), traverse=False)
    tried = (dask.delayed(_no_rows)(block, held, method).compute() for block in np.ravel(np.array(X.to_delayed())))
    empty = next((own for own in tried if own is not None), None)
    if empty is None:
        raise ValueError("X has 0 sample(s) in all its partitions, while a minimum of 1 is required.")
    if not isinstance(X, dask.array.Array):
        return X.map_partitions(_applied, held, method, empty, meta=empty, enforce_metadata=False)
    axes = {"drop_axis": list(range(empty.ndim, X.ndim)), "new_axis": list(range(X.ndim, empty.ndim))}
    shape = {"chunks": (X.chunks[0], *empty.shape[1:]), "meta": empty, **axes}
    return X.map_blocks(lambda block, own: _applied(block, own, method, empty), held, **shape)
