"""How tight and how far apart clusters are, judged from the rows alone."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _native
from .._arguments import legacy_random, require, same_length
from .._input import Array, Data, Floats, as_matrix
from .._meta import count_rows, take_rows
from .._params import COUNT, RandomState
from .._targets import Codes, as_labels, encode_labels
from ._distances import Metric, as_pair, euclidean_distances, pairwise_distances_chunked

_NATIVE = {
    **dict.fromkeys(["euclidean", "l2"], "euclidean"),
    **dict.fromkeys(["manhattan", "cityblock", "l1"], "manhattan"),
    "cosine": "cosine",
}


def _clusters(labels: Data, rows: int) -> tuple[Codes, Array]:
    """Each row's cluster, and each cluster's size."""
    clusters, codes = encode_labels(as_labels(labels, rows))
    if not 1 < len(clusters) < rows:
        raise ValueError(f"Number of labels is {len(clusters)}. This score needs at least 2, and fewer than the rows.")
    return codes, np.bincount(codes)


def silhouette_samples(X: Data, labels: Data, *, metric: Metric = "euclidean", **kwds: Any) -> Floats:
    """How well each row fits its cluster: near 1 deep inside it, near 0 between two, and below 0 in the wrong one."""
    codes, sizes = _clusters(labels, count_rows(X))
    if isinstance(metric, str) and metric in _NATIVE and set(kwds) <= {"n_jobs"}:
        return _native.silhouettes(as_matrix(X), codes, _NATIVE[metric])

    def add_up(apart: Array, start: int) -> tuple[Array, Array]:
        if metric == "precomputed" and (np.abs(apart.diagonal(start)) > 1e-5).any():
            raise ValueError("The precomputed distance matrix contains non-zero elements on the diagonal.")
        sums = np.array([np.bincount(codes, row) for row in apart])
        own = codes[start : start + len(apart), None] == np.arange(len(sizes))
        return sums[own], np.where(own, np.inf, sums / sizes).min(axis=1)

    parts = pairwise_distances_chunked(X, reduce_func=add_up, metric=metric, **kwds)
    inside, outside = map(np.concatenate, zip(*parts, strict=True))
    inside /= np.maximum(sizes[codes] - 1, 1)
    scale = np.maximum(inside, outside)
    return np.asarray(
        np.divide(outside - inside, scale, out=np.zeros(len(codes)), where=(scale > 0) & (sizes[codes] > 1))
    )


def silhouette_score(
    X: Data,
    labels: Data,
    *,
    metric: Metric = "euclidean",
    sample_size: int | None = None,
    random_state: RandomState = None,
    **kwds: Any,
) -> float:
    """The mean silhouette of all the rows, or of `sample_size` random ones."""
    if sample_size is not None:
        require("sample_size", sample_size, COUNT)
        rows = legacy_random(random_state).permutation(same_length(X, labels))[:sample_size]
        X, labels = take_rows(X, rows), take_rows(labels, rows)
        X = as_pair(X, None)[0][:, rows] if metric == "precomputed" else X
    return float(silhouette_samples(X, labels, metric=metric, **kwds).mean())


def _around_centres(X: Data, labels: Data) -> tuple[Array, Array, Codes, Array]:
    """The centres, each row's squared distance to its own, each row's cluster, and the clusters' sizes."""
    x = as_pair(X, None, sparse=False)[0]
    codes, sizes = _clusters(labels, len(x))
    x = x - x[0]
    centres = np.column_stack([np.bincount(codes, column) for column in x.T]) / sizes[:, None]
    return centres, ((x - centres[codes]) ** 2).sum(axis=1), codes, sizes


def calinski_harabasz_score(X: Data, labels: Data) -> float:
    """The variance between the clusters over that within them. Higher is better."""
    centres, squares, _, sizes = _around_centres(X, labels)
    between = sizes @ ((centres - np.average(centres, 0, sizes)) ** 2).sum(axis=1) / (len(sizes) - 1)
    return float(between * (len(squares) - len(sizes)) / squares.sum()) if squares.any() else 1.0


def davies_bouldin_score(X: Data, labels: Data) -> float:
    """The mean over clusters of the worst ratio of two clusters' radii to their distance. Lower is better."""
    centres, squares, codes, sizes = _around_centres(X, labels)
    radii, apart = np.bincount(codes, np.sqrt(squares)) / sizes, euclidean_distances(centres)
    return float(((radii[:, None] + radii) / np.where(apart == 0, np.inf, apart)).max(axis=1).mean())
