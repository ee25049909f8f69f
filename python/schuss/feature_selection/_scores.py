"""How much each column says about a target, by the classical tests. The p-values need SciPy."""

from __future__ import annotations

import numpy as np

from .._input import Array, Data, Floats, as_dense, is_sparse
from .._python_transformer import as_table, stored
from .._signals import warn
from .._targets import as_labels, as_numbers


def spread(x: Data) -> tuple[Floats, Floats]:
    """Each column's mean, and its sum of squared distances from that, which is 0 if the column is constant."""
    if not is_sparse(x):
        shifted = x - x[0]
        mean = shifted.mean(axis=0)
        shifted -= mean
        return x[0] + mean, np.einsum("ij,ij->j", shifted, shifted)
    rows, width = x.shape
    low, high = (as_dense(end).ravel() for end in (x.min(axis=0), x.max(axis=0)))
    mean = (np.bincount(x.indices, x.data, width) / rows).clip(low, high)
    zeros = rows - np.bincount(x.indices, minlength=width)
    return mean, np.bincount(x.indices, (x.data - mean[x.indices]) ** 2, width) + zeros * mean**2


def _rows_of_classes(y: Data, rows: int) -> list[Array]:
    codes = np.unique(as_labels(y, rows), return_inverse=True)[1]
    return np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])


def f_oneway(*args: Data) -> tuple[Floats, Floats]:
    """The F of an analysis of variance for each column, and its p-value. Each argument is one group's rows."""
    from scipy.special import fdtrc

    groups = [as_table(np.reshape(group, (-1, 1)) if np.ndim(group) == 1 else group, sparse=True) for group in args]
    sizes = np.array([group.shape[0] for group in groups])
    means, squares = map(np.array, zip(*map(spread, groups), strict=True))
    means -= means[0].copy()
    between, within = sizes @ (means - sizes @ means / sizes.sum()) ** 2, squares.sum(axis=0)
    if len(constant := np.flatnonzero((between == 0) & (within == 0))):
        warn(f"Features {constant} are constant.")
    freedom = len(sizes) - 1, sizes.sum() - len(sizes)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = (between / freedom[0]) / (within / freedom[1])
    return scores, fdtrc(*freedom, scores)


def f_classif(X: Data, y: Data) -> tuple[Floats, Floats]:
    """How far each column's mean differs between the classes, as an F, and its p-value."""
    x = as_table(X, sparse=True)
    return f_oneway(*(x[rows] for rows in _rows_of_classes(y, x.shape[0])))


def chi2(X: Data, y: Data) -> tuple[Floats, Floats]:
    """How unevenly each column of counts falls on the classes, as χ², and its p-value."""
    from scipy.special import chdtrc

    x = as_table(X, sparse=True)
    if (stored(x) < 0).any():
        raise ValueError("Input X must be non-negative.")
    marks = as_dense(y) if np.ndim(y) == 2 and np.shape(y)[1] > 1 else None
    if marks is not None and len(marks) != x.shape[0]:
        raise ValueError(f"There are inconsistent numbers of samples: {x.shape[0]} in X, but {len(marks)} in y")
    groups = _rows_of_classes(y, x.shape[0]) if marks is None else list(map(np.flatnonzero, marks.T))
    found = np.array([np.ravel(x[rows].sum(axis=0)) for rows in groups])
    expected = np.outer([len(rows) / x.shape[0] for rows in groups], np.ravel(x.sum(axis=0)))
    with np.errstate(invalid="ignore"):
        scores = ((found - expected) ** 2 / expected).sum(axis=0)
    return scores, chdtrc(len(groups) - 1, scores)


def r_regression(X: Data, y: Data, *, center: bool = True, force_finite: bool = True) -> Floats:
    """Each column's correlation with `y`. Where that has no value it is 0 or, without `force_finite`, NaN."""
    x = as_table(X, sparse=True)
    target, (mean, squares) = as_numbers(y, x.shape[0]), spread(x)
    if center:
        target = target - target[0]
        x, target = x if is_sparse(x) else x - mean, target - target.mean()
    else:
        squares = squares + x.shape[0] * mean**2
    lengths = np.sqrt(squares) * np.linalg.norm(target)
    undefined = np.full(len(lengths), 0 if force_finite else np.nan, np.float64)
    return np.asarray(np.divide(x.T @ target, lengths, out=undefined, where=lengths > 0).clip(-1, 1))


def f_regression(X: Data, y: Data, *, center: bool = True, force_finite: bool = True) -> tuple[Floats, Floats]:
    """The F of a line through each column and `y`, and its p-value. With `force_finite`, all are finite."""
    from scipy.special import fdtrc

    explained, freedom = r_regression(X, y, center=center, force_finite=force_finite) ** 2, len(y) - 1 - bool(center)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = explained / (1 - explained) * freedom
    chances = fdtrc(1, freedom, scores)
    return (np.nan_to_num(scores), np.nan_to_num(chances, nan=1)) if force_finite else (scores, chances)
