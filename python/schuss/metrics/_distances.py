"""The distance of every row from every other."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from .._arguments import require
from .._input import Array, Data, Floats, as_dense, as_floats, is_sparse, require_table
from .._params import NONE, POSITIVE, one_of
from ._checks import require_finite

Metric: TypeAlias = str | Callable[..., Any]

_OF_FLAGS = ("dice", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
_OF_SCIPY: tuple[str, ...] = (
    "braycurtis",
    "canberra",
    "chebyshev",
    "correlation",
    "hamming",
    "jensenshannon",
    "mahalanobis",
)
_OF_SCIPY += ("matching", "minkowski", "seuclidean", "sqeuclidean", *_OF_FLAGS)
# The most numbers in a temporary array.
_ROOM = 1 << 21


def blocks(count: int, width: int, room: int = _ROOM) -> Iterator[slice]:
    """Runs of rows that are small enough to be held at this width."""
    step = max(1, room // max(width, 1))
    return (slice(start, start + step) for start in range(0, count, step))


def _table(data: Data, name: str, finite: bool | str, sparse: bool) -> Data:
    if sparse and is_sparse(data):
        from scipy.sparse import csr_matrix

        table = csr_matrix(data, dtype=np.float64, copy=True)
        table.sum_duplicates()
    else:
        table = as_floats(data, name).astype(np.float64, copy=False)
    require_table(table.shape)
    values = table.data if is_sparse(table) else table
    if finite:
        require_finite(values[~np.isnan(values)] if finite == "allow-nan" else values, name)
    return table


def as_pair(X: Data, Y: Data, *, finite: bool | str = True, sparse: bool = True) -> tuple[Data, Data]:
    """Two tables of float64 with the same columns. Without Y, they are one object."""
    x = _table(X, "X", finite, sparse)
    y = x if Y is None or Y is X else _table(Y, "Y", finite, sparse)
    if x.shape[1] != y.shape[1]:
        raise ValueError(f"Incompatible dimension for X and Y matrices: {x.shape[1]} and {y.shape[1]} columns")
    return x, y


def squared_lengths(x: Data) -> Floats:
    """Of each row."""
    return np.ravel(x.multiply(x).sum(axis=1) if is_sparse(x) else np.einsum("ij,ij->i", x, x))


def unit_rows(x: Data) -> Data:
    """Each row scaled to length 1, unless it is all zeros."""
    lengths = np.sqrt(squared_lengths(x))[:, None]
    lengths[lengths == 0] = 1
    return x.multiply(1 / lengths).tocsr() if is_sparse(x) else x / lengths


def difference(x: Data, y: Data) -> Data:
    """`x - y`, which is sparse if both are."""
    return x - y if is_sparse(x) and is_sparse(y) else as_dense(x) - as_dense(y)


def euclidean_distances(
    X: Data, Y: Data = None, *, Y_norm_squared: Data = None, squared: bool = False, X_norm_squared: Data = None
) -> Floats:
    """Straight-line distances, accurate however far the rows lie from the origin. The norms are only hints."""
    x, y = a, b = as_pair(X, Y)
    if not (is_sparse(x) or is_sparse(y)):
        # An origin made of the data's own values keeps whole numbers whole.
        sample = np.sort(y[:: max(1, len(y) // 32)], axis=0)
        a = x - sample[len(sample) // 2]
        b = a if y is x else y - sample[len(sample) // 2]
    squares, own, other = as_dense(a @ b.T), squared_lengths(a), squared_lengths(b)
    width = int(x.getnnz(1).max() + y.getnnz(1).max()) if is_sparse(x) and is_sparse(y) else x.shape[1]
    for rows in blocks(len(own), len(other), _ROOM // 32):
        part, sizes = squares[rows], own[rows, None] + other
        part *= -2
        part += sizes
        # Where the product's terms all but cancel, the pair is measured directly.
        sizes *= 1e-4
        first, second = np.divmod(np.flatnonzero(~(part >= sizes)), len(other))
        for some in blocks(len(first), width):
            part[first[some], second[some]] = squared_lengths(difference(x[first[some] + rows.start], y[second[some]]))
    return squares if squared else np.sqrt(squares, out=squares)


def nan_euclidean_distances(
    X: Data, Y: Data = None, *, squared: bool = False, missing_values: float = np.nan, copy: bool = True
) -> Floats:
    """Straight-line distances over the columns that both rows have, scaled up to all columns; NaN if none."""
    pair = as_pair(X, Y, finite="allow-nan" if np.isnan(missing_values) else True, sparse=False)
    x, y = (np.where(own == missing_values, np.nan, own) for own in pair)
    squares = np.empty((len(x), len(y)))
    for rows in blocks(len(x), y.size, _ROOM // 32):
        steps = np.fmax((x[rows, None] - y) ** 2, 0)
        squares[rows] = steps.sum(axis=2)
    shared = (x == x).astype(float) @ (y == y).T
    squares *= x.shape[1] / np.where(shared == 0, np.nan, shared)
    return squares if squared else np.sqrt(squares, out=squares)


def manhattan_distances(X: Data, Y: Data = None) -> Floats:
    """The sums of the sizes of the differences."""
    x, y = as_pair(X, Y)
    if not (is_sparse(x) and is_sparse(y)):
        return _by_scipy(x, y, "cityblock")
    apart, sizes, columns = np.empty((x.shape[0], y.shape[0])), abs(y), y.tocsc()
    for rows in blocks(x.shape[0], 1, 16):
        # Only the columns that these rows use are made dense.
        used = x[rows].getnnz(axis=0) > 0
        apart[rows] = _by_scipy(x[rows][:, used], columns[:, used].tocsr(), "cityblock") + sizes @ ~used
    return apart


def cosine_distances(X: Data, Y: Data = None) -> Floats:
    """1 less the cosine of the angle between two rows."""
    x, y = as_pair(X, Y)
    apart = np.clip(1 - as_dense(unit_rows(x) @ unit_rows(y).T), 0, 2)
    if x is y:
        np.fill_diagonal(apart, 0)
    return np.asarray(apart)


def haversine_distances(X: Data, Y: Data = None) -> Floats:
    """The angles between places on a sphere, each a latitude and a longitude in radians."""
    x, y = map(as_dense, as_pair(X, Y))
    if x.shape[1] != 2:
        raise ValueError("Haversine distance only valid in 2 dimensions")
    north, east = (np.sin((x[:, at, None] - y[:, at]) / 2) ** 2 for at in (0, 1))
    return np.asarray(2 * np.arcsin(np.sqrt(np.clip(north + np.outer(np.cos(x[:, 0]), np.cos(y[:, 0])) * east, 0, 1))))


def _by_scipy(x: Data, y: Data, metric: str, **params: Any) -> Floats:
    from scipy.spatial.distance import cdist

    apart = np.empty((x.shape[0], y.shape[0]))
    for runs in itertools.product(*(blocks(*own.shape) for own in (x, y))):
        pair = as_dense(x[runs[0]]), as_dense(y[runs[1]])
        apart[runs] = cdist(*(own != 0 if metric in _OF_FLAGS else own for own in pair), metric, **params)
    return apart


def by_function(X: Data, Y: Data, function: Callable[..., Any], finite: bool | str, /, **params: Any) -> Floats:
    """A symmetric function of every two rows, which may also be texts or other objects."""
    if is_sparse(X) or (np.ndim(X) == 2 and np.asarray(X).dtype.kind in "biuf"):
        x, y = as_pair(X, Y, finite=finite)
    else:
        x = np.asarray(X)
        y = x if Y is None else np.asarray(Y)
    values, others = np.empty((x.shape[0], y.shape[0])), list(y)
    for at, row in enumerate(x):
        start = at if x is y else 0
        values[at, start:] = [np.asarray(function(row, other, **params)).item() for other in others[start:]]
        if x is y:
            values[at:, at] = values[at, at:]
    return values


def as_precomputed(X: Data, Y: Data, finite: bool | str = True) -> Data:
    """X, if it has a column for each row of Y, or else for each of its own."""
    x = _table(X, "X", finite, sparse=True)
    if x.shape[1] != (rows := np.shape(x if Y is None else Y)[0]):
        raise ValueError(f"Precomputed metric requires shape (n_queries, n_indexed). Got {x.shape} for {rows} indexed.")
    return x


def distance_metrics() -> dict[str, Any]:
    """The distances that have a function of their own, by name."""
    return {
        **dict.fromkeys(["cityblock", "l1", "manhattan"], manhattan_distances),
        **dict.fromkeys(["euclidean", "l2"], euclidean_distances),
        "cosine": cosine_distances,
        "haversine": haversine_distances,
        "nan_euclidean": nan_euclidean_distances,
        "precomputed": None,
    }


def _with_scales(X: Data, Y: Data, metric: Metric, params: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters, with those that SciPy would estimate afresh from each block of rows."""
    name = "V" if metric == "seuclidean" else "VI" if metric == "mahalanobis" else None
    if name is None or name in params:
        return dict(params)
    if Y is not None and Y is not X:
        raise ValueError(f"The {name!r} parameter is required for the {metric} metric when Y is passed.")
    x = as_dense(as_pair(X, None)[0])
    return {name: x.var(axis=0, ddof=1) if name == "V" else np.linalg.inv(np.atleast_2d(np.cov(x.T))), **params}


def pairwise_distances(
    X: Data,
    Y: Data = None,
    metric: Metric = "euclidean",
    *,
    n_jobs: int | None = None,
    ensure_all_finite: bool | str = True,
    **kwds: Any,
) -> Data:
    """The distance of each row of X from each of Y, by a name, one of SciPy's too, or a function of two rows."""
    if callable(metric):
        return by_function(X, Y, metric, ensure_all_finite, **kwds)
    require("metric", metric, one_of(*distance_metrics(), *_OF_SCIPY))
    if metric == "precomputed":
        if (apart := as_precomputed(X, Y, ensure_all_finite)).min() < 0:
            raise ValueError("Negative values in data passed to `pairwise_distances`: a distance is at least 0.")
        return apart
    if metric in distance_metrics():
        return distance_metrics()[metric](X, Y, **kwds)
    x, y = as_pair(X, Y, finite=ensure_all_finite)
    apart = _by_scipy(x, y, metric, **_with_scales(x, y, metric, kwds))
    if x is y:
        np.fill_diagonal(apart, 0)
    return apart


def pairwise_distances_chunked(
    X: Data,
    Y: Data = None,
    *,
    reduce_func: Callable[[Any, int], Any] | None = None,
    metric: Metric = "euclidean",
    n_jobs: int | None = None,
    working_memory: float | None = None,
    **kwds: Any,
) -> Iterator[Any]:
    """The distances in runs of rows of `working_memory` MiB, or what `reduce_func(run, start)` makes of each."""
    require("working_memory", working_memory, POSITIVE | NONE)
    params = _with_scales(X, Y, metric, kwds)
    x = X.tocsr() if is_sparse(X) else np.asarray(X)
    y = x if Y is None else Y if is_sparse(Y) else np.asarray(Y)
    for rows in blocks(x.shape[0], y.shape[0], int((working_memory or 1024) * 2**17)):
        apart = pairwise_distances(x[rows], y, metric, **params)
        if (Y is None or Y is X) and isinstance(metric, str) and metric not in ("precomputed", "nan_euclidean"):
            np.fill_diagonal(apart[:, rows], 0)
        yield apart if reduce_func is None else reduce_func(apart, rows.start)


def pairwise_distances_argmin_min(
    X: Data, Y: Data, *, axis: int = 1, metric: Metric = "euclidean", metric_kwargs: Mapping[str, Any] | None = None
) -> tuple[Array, Floats]:
    """For each row of X the nearest of Y and its distance; with `axis=0`, the other way round."""
    require("axis", axis, one_of(0, 1))
    x, y = (X, Y) if axis else (Y, X)
    runs = pairwise_distances_chunked(x, y, metric=metric, working_memory=16, **(metric_kwargs or {}))
    places, distances = zip(*((apart.argmin(axis=1), apart.min(axis=1)) for apart in runs), strict=True)
    return np.concatenate(places), np.concatenate(distances)


def pairwise_distances_argmin(
    X: Data, Y: Data, *, axis: int = 1, metric: Metric = "euclidean", metric_kwargs: Mapping[str, Any] | None = None
) -> Array:
    """For each row of X the nearest of Y; with `axis=0`, the other way round."""
    return pairwise_distances_argmin_min(X, Y, axis=axis, metric=metric, metric_kwargs=metric_kwargs)[0]
