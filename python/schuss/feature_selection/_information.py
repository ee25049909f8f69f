"""Mutual information: counted for discrete values, and estimated from nearest neighbours for continuous ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._input import Array, Data, Floats, is_sparse
from .._parallel import map_in_threads
from .._params import COUNT, RandomState, to_seed
from .._python_transformer import as_table
from .._targets import as_labels, as_numbers, encode_labels


def _codes(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _entropy(codes: Array) -> float:
    shares = np.unique(codes, return_counts=True)[1] / len(codes)
    return float(-shares @ np.log(shares))


def _mean_digamma(counts: Any) -> float:
    from scipy.special import digamma

    return float(np.mean(digamma(counts)))


def _reach(points: Floats, neighbors: int) -> Floats:
    """How far each point is from its so-manieth neighbour, in the greatest of the coordinates."""
    from scipy.spatial import KDTree

    return np.asarray(KDTree(points).query(points, [neighbors + 1], p=np.inf)[0][:, 0])


def _count_nearer(values: Floats, reach: Floats) -> Array:
    """For each value, how many are nearer than its `reach`, itself included."""
    from scipy.spatial import KDTree

    points = values[:, None]
    return np.asarray(KDTree(points).query_ball_point(points, np.nextafter(reach, 0), p=np.inf, return_length=True))


def _between_numbers(first: Floats, second: Floats, neighbors: int) -> float:
    """The first estimate of Kraskov, Stögbauer and Grassberger (2004)."""
    if len(first) <= neighbors:
        raise ValueError(f"n_neighbors={neighbors} needs more rows than n_samples={len(first)}")
    reach = _reach(np.column_stack([first, second]), neighbors)
    apart = sum(_mean_digamma(_count_nearer(values, reach)) for values in (first, second))
    return _mean_digamma(len(first)) + _mean_digamma(neighbors) - apart


def _with_classes(values: Floats, codes: Array, neighbors: int) -> float:
    """The estimate of Ross (2014). A class of one row says nothing."""
    sizes, reach = np.bincount(codes), np.zeros(len(values))
    for rows in np.split(np.argsort(codes), sizes.cumsum()[:-1]):
        if len(rows) > 1:
            reach[rows] = _reach(values[rows, None], min(neighbors, len(rows) - 1))
    if not (counted := sizes[codes] > 1).any():
        return 0.0
    peers, nearer = sizes[codes[counted]], _count_nearer(values[counted], reach[counted])
    within = _mean_digamma(np.minimum(neighbors, peers - 1)) - _mean_digamma(peers)
    return _mean_digamma(len(peers)) + within - _mean_digamma(nearer)


def _shaken(values: Floats, rng: np.random.Generator) -> Floats:
    """In units of their deviation, with just enough noise to part equal values."""
    values = (values - values.mean()) / (values.std() or 1)
    return np.asarray(values + 1e-10 * rng.standard_normal(len(values)))


def _estimate(
    x: Data, y: Array, discrete: Any, neighbors: int, random_state: RandomState, n_jobs: int | None
) -> Floats:
    """`y` is floats, or the codes of classes."""
    if not COUNT.admits(neighbors):
        raise ValueError(f"n_neighbors must be a whole number, at least 1, but it is {neighbors!r}")
    if isinstance(discrete, str) and discrete != "auto":
        raise ValueError(f"discrete_features must be 'auto', a flag, a mask or column numbers, but it is {discrete!r}")
    is_discrete = np.zeros(x.shape[1], bool)
    if np.ndim(discrete) == 0:
        is_discrete[:] = is_sparse(x) if isinstance(discrete, str) else discrete
    elif len(discrete):
        is_discrete[np.asarray(discrete)] = True
    if is_sparse(x) and not is_discrete.all():
        raise ValueError("Sparse matrix `X` can't have continuous features.")
    seed, of_classes, x = to_seed(random_state), y.dtype.kind != "f", x.tocsc() if is_sparse(x) else x
    target = y if of_classes else _shaken(y, np.random.default_rng([seed, x.shape[1]]))

    def information(at: int) -> float:
        column = x[:, [at]].toarray()[:, 0] if is_sparse(x) else x[:, at]
        if not is_discrete[at]:
            column = _shaken(column, np.random.default_rng([seed, at]))
            return (_with_classes if of_classes else _between_numbers)(column, target, neighbors)
        codes = _codes(column)
        if of_classes:
            return _entropy(codes) + _entropy(target) - _entropy(codes * len(codes) + target)
        return _with_classes(target, codes, neighbors)

    return np.maximum(map_in_threads(information, range(x.shape[1]), n_jobs), 0.0)


def mutual_info_classif(
    X: Data,
    y: Data,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: RandomState = None,
    n_jobs: int | None = None,
) -> Floats:
    """What each column says about the classes, in nats. 'auto' takes sparse columns as discrete; `copy` is a hint."""
    x = as_table(X, sparse=True)
    codes = encode_labels(as_labels(y, x.shape[0]))[1].astype(np.intp)
    return _estimate(x, codes, discrete_features, n_neighbors, random_state, n_jobs)


def mutual_info_regression(
    X: Data,
    y: Data,
    *,
    discrete_features: Any = "auto",
    n_neighbors: int = 3,
    copy: bool = True,
    random_state: RandomState = None,
    n_jobs: int | None = None,
) -> Floats:
    """The same about a continuous target."""
    x = as_table(X, sparse=True)
    return _estimate(x, as_numbers(y, x.shape[0]), discrete_features, n_neighbors, random_state, n_jobs)
