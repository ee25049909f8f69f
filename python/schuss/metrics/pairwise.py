"""Distances and kernels between rows."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from .._arguments import require, same_length
from .._input import Data, Floats, as_dense
from .._params import NONE, at_least, one_of
from ._distances import (
    Metric,
    as_pair,
    as_precomputed,
    blocks,
    by_function,
    cosine_distances,
    difference,
    distance_metrics,
    euclidean_distances,
    haversine_distances,
    manhattan_distances,
    nan_euclidean_distances,
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
    pairwise_distances_chunked,
    squared_lengths,
    unit_rows,
)

__all__ = [
    "additive_chi2_kernel",
    "chi2_kernel",
    "cosine_distances",
    "cosine_similarity",
    "distance_metrics",
    "euclidean_distances",
    "haversine_distances",
    "kernel_metrics",
    "laplacian_kernel",
    "linear_kernel",
    "manhattan_distances",
    "nan_euclidean_distances",
    "paired_cosine_distances",
    "paired_distances",
    "paired_euclidean_distances",
    "paired_manhattan_distances",
    "pairwise_distances",
    "pairwise_distances_argmin",
    "pairwise_distances_argmin_min",
    "pairwise_distances_chunked",
    "pairwise_kernels",
    "polynomial_kernel",
    "rbf_kernel",
    "sigmoid_kernel",
]


def _gamma(gamma: float | None, X: Data) -> float:
    require("gamma", gamma, at_least(0) | NONE)
    return 1 / int(np.shape(X)[1]) if gamma is None else gamma


def linear_kernel(X: Data, Y: Data = None, dense_output: bool = True) -> Data:
    """The dot products. Unless `dense_output`, those of two sparse tables are sparse."""
    x, y = as_pair(X, Y)
    return as_dense(x @ y.T) if dense_output else x @ y.T


def cosine_similarity(X: Data, Y: Data = None, dense_output: bool = True) -> Data:
    """The cosines of the angles between rows; 0 for a row of zeros."""
    x, y = as_pair(X, Y)
    return linear_kernel(unit_rows(x), None if y is x else unit_rows(y), dense_output)


def polynomial_kernel(
    X: Data, Y: Data = None, degree: float = 3, gamma: float | None = None, coef0: float = 1
) -> Floats:
    """`(gamma · x·y + coef0) ** degree`. In every kernel, a `gamma` of None is 1 over the number of columns."""
    require("degree", degree, at_least(1))
    return np.asarray((linear_kernel(X, Y) * _gamma(gamma, X) + coef0) ** degree)


def sigmoid_kernel(X: Data, Y: Data = None, gamma: float | None = None, coef0: float = 1) -> Floats:
    """`tanh(gamma · x·y + coef0)`."""
    return np.asarray(np.tanh(linear_kernel(X, Y) * _gamma(gamma, X) + coef0))


def rbf_kernel(X: Data, Y: Data = None, gamma: float | None = None) -> Floats:
    """`exp(-gamma · d²)` of the Euclidean distance."""
    return np.exp(euclidean_distances(X, Y, squared=True) * -_gamma(gamma, X))


def laplacian_kernel(X: Data, Y: Data = None, gamma: float | None = None) -> Floats:
    """`exp(-gamma · d)` of the Manhattan distance."""
    return np.exp(manhattan_distances(X, Y) * -_gamma(gamma, X))


def additive_chi2_kernel(X: Data, Y: Data = None) -> Floats:
    """Minus the sum of `(x - y)² / (x + y)`, for histograms."""
    x, y = as_pair(X, Y, sparse=False)
    if min(x.min(), y.min()) < 0:
        raise ValueError("X or Y contains negative values.")
    likeness = np.empty((len(x), len(y)))
    for rows in blocks(len(x), y.size):
        sums = x[rows, None] + y
        likeness[rows] = -((x[rows, None] - y) ** 2 / np.where(sums == 0, 1, sums)).sum(axis=2)
    return likeness


def chi2_kernel(X: Data, Y: Data = None, gamma: float = 1.0) -> Floats:
    """The exponential of `gamma` times the additive kernel."""
    return np.exp(additive_chi2_kernel(X, Y) * _gamma(gamma, X))


def kernel_metrics() -> dict[str, Any]:
    """The kernels by name."""
    return {
        "additive_chi2": additive_chi2_kernel,
        "chi2": chi2_kernel,
        "cosine": cosine_similarity,
        "laplacian": laplacian_kernel,
        "linear": linear_kernel,
        "poly": polynomial_kernel,
        "polynomial": polynomial_kernel,
        "rbf": rbf_kernel,
        "sigmoid": sigmoid_kernel,
    }


def pairwise_kernels(
    X: Data,
    Y: Data = None,
    metric: Metric = "linear",
    *,
    filter_params: bool = False,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Data:
    """A kernel, by name or as a function of two rows. `filter_params` drops the arguments that it does not take."""
    if callable(metric):
        return by_function(X, Y, metric, True, **kwds)
    require("metric", metric, one_of(*kernel_metrics(), "precomputed"))
    if metric == "precomputed":
        return as_precomputed(X, Y)
    kernel = kernel_metrics()[metric]
    taken = inspect.signature(kernel).parameters if filter_params else kwds
    return kernel(X, Y, **{name: value for name, value in kwds.items() if name in taken})


def _matched(X: Data, Y: Data) -> tuple[Data, Data]:
    same_length(X, Y)
    return as_pair(X, Y)


def paired_euclidean_distances(X: Data, Y: Data) -> Floats:
    """The Euclidean distance of each row of X from the same row of Y."""
    return np.sqrt(squared_lengths(difference(*_matched(X, Y))))


def paired_manhattan_distances(X: Data, Y: Data) -> Floats:
    """The Manhattan distance of each row of X from the same row of Y."""
    return np.ravel(abs(difference(*_matched(X, Y))).sum(axis=1))


def paired_cosine_distances(X: Data, Y: Data) -> Floats:
    """The cosine distance of each row of X from the same row of Y."""
    return squared_lengths(difference(*map(unit_rows, _matched(X, Y)))) / 2


def paired_distances(X: Data, Y: Data, *, metric: Metric = "euclidean", **kwds: Any) -> Floats:
    """The distance of each row of X from the same row of Y."""
    if callable(metric):
        return np.array([metric(*pair, **kwds) for pair in zip(*_matched(X, Y), strict=True)], float)
    functions = {
        **dict.fromkeys(["cityblock", "l1", "manhattan"], paired_manhattan_distances),
        **dict.fromkeys(["euclidean", "l2"], paired_euclidean_distances),
        "cosine": paired_cosine_distances,
    }
    require("metric", metric, one_of(*functions))
    return functions[metric](X, Y, **kwds)
