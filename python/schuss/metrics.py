"""Scores."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from . import _native
from ._input import Data, Floats, as_matrix, is_sparse
from ._params import RandomState, to_seed
from ._targets import as_labels, encode_labels

__all__ = ["silhouette_samples", "silhouette_score"]

_DISTANCES = {
    **dict.fromkeys(["euclidean", "l2"], "euclidean"),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], "manhattan"),
    "cosine": "cosine",
}


def silhouette_samples(X: Data, labels: Data, *, metric: str = "euclidean") -> Floats:
    """How well each row fits its cluster: near 1 deep inside it, near 0 between two, and below 0 in the wrong one."""
    if not isinstance(metric, str) or metric not in _DISTANCES:
        raise ValueError(f"The 'metric' parameter must be one of {', '.join(_DISTANCES)}. Got {metric!r} instead.")
    x = as_matrix(X)
    clusters, codes = encode_labels(as_labels(labels, x.shape[0]))
    if not 1 < len(clusters) < len(codes):
        raise ValueError(
            f"Number of labels is {len(clusters)}. A silhouette needs at least 2, and fewer than the rows."
        )
    return _native.silhouettes(x, codes, _DISTANCES[metric])


def silhouette_score(
    X: Data,
    labels: Data,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
) -> float:
    """The mean silhouette of all the rows, or of `sample_size` random ones."""
    if sample_size is not None:
        if not isinstance(sample_size, Integral) or sample_size < 1:
            raise ValueError(
                f"The 'sample_size' parameter must be a whole number above 0. Got {sample_size!r} instead."
            )
        X = X.tocsr() if is_sparse(X) else np.asarray(X)
        rows = np.random.default_rng(to_seed(random_state)).permutation(X.shape[0])[:sample_size]
        X, labels = X[rows], as_labels(labels, X.shape[0])[rows]
    return float(silhouette_samples(X, labels, metric=metric).mean())
