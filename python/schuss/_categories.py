"""Columns of any type as numbered categories, in scikit-learn's order: sorted, then None, then NaN."""

import math
from typing import Any

import numpy as np

from ._frames import as_cells, is_frame
from ._input import Array, Data, Floats, is_pandas, is_sparse
from ._portable import Column


def column_arrays(X: Data) -> list[Array]:
    """Each column of X as an array of its own type."""
    if is_sparse(X):
        raise TypeError("categories must be dense, not sparse: convert X with toarray()")
    cells = as_cells(X)
    if is_frame(cells):
        columns = [np.asarray(cells.iloc[:, at] if is_pandas(cells) else cells[:, at]) for at in range(cells.shape[1])]
    else:
        columns = list(np.asarray(cells).T)
    for place, column in enumerate(columns):
        if column.dtype.kind == "c":
            raise ValueError("Complex data not supported: categories are real numbers or text")
        if column.dtype.kind == "f" and np.isinf(column).any():
            raise ValueError(f"column {place} of X holds infinity, which is no category")
    return columns


def items(column: Array) -> list[Any]:
    """The cells as Python values, among which every NaN, and pandas's NA, is the one object `math.nan`."""
    cells: list[Any] = column.tolist()
    if column.dtype.kind not in "fO":
        return cells
    return [cell if type(cell) is str or _equals_itself(cell) else math.nan for cell in cells]


def _equals_itself(cell: Any) -> bool:
    return isinstance(same := cell == cell, bool | np.bool_) and bool(same)


def label_flags(column: Column) -> None:
    """List False and True in the order in which their codes are also their values."""
    for flag in (False, True):
        column.number(flag, of_labels=True)


def distinct(column: Array) -> Array:
    """The categories of a column."""
    if column.dtype != object:
        return np.unique(column)
    try:
        found = set(items(column))
        gaps = [gap for gap in (None, math.nan) if gap in found]
        return np.array([*sorted(found.difference(gaps)), *gaps], object)
    except TypeError:
        kinds = sorted({type(cell).__name__ for cell in column})
        raise TypeError(f"the argument must be uniformly strings or numbers in each column, not {kinds}") from None


def codes(column: Array, categories: Array) -> Floats:
    """Each cell's place among `categories`, or -1."""
    cells, spread = (column, slice(None)) if column.dtype == object else np.unique(column, return_inverse=True)
    places = {category: place for place, category in enumerate(items(categories))}
    return np.array([places.get(cell, -1) for cell in items(cells)], np.float64)[spread]
