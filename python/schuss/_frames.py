"""The names and the categories of a data frame's columns."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ._arrow import as_frame
from ._input import Array, Data, Floats, as_floats, is_pandas, require_table
from ._signals import warn

# For each encoded column, the number that stands for each of its categories.
Categories: TypeAlias = Mapping[int, Mapping[Any, int]]


def is_frame(X: Data) -> bool:
    """Whether X has typed columns, as in pandas and Polars."""
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def column_names(X: Data) -> Array | None:
    """The names of X's columns, if they are text."""
    if type(X) is np.ndarray or not is_frame(X := as_frame(X)):
        return None
    names = list(X.columns)
    texts = sum(isinstance(name, str) for name in names)
    if 0 < texts < len(names):
        raise TypeError("only some column names are text: make them all so with X.columns = X.columns.astype(str)")
    return np.array(names, object) if texts else None


def require_same_names(fitted: Array | None, X: Data, owner: str) -> None:
    """Fail if X's columns are not named as in training, and warn if only one side has names."""
    given = column_names(X)
    if fitted is None or given is None:
        if given is not None:
            warn(f"X has feature names, but {owner} was fitted without feature names")
        elif fitted is not None:
            warn(f"X does not have valid feature names, but {owner} was fitted with feature names")
    elif not np.array_equal(fitted, given):
        faults = _listing("Feature names unseen at fit time", set(given) - set(fitted))
        faults += _listing("Feature names seen at fit time, yet now missing", set(fitted) - set(given))
        faults = faults or "Feature names must be in the same order as they were in fit.\n"
        raise ValueError(f"The feature names should match those that were passed during fit.\n{faults}")


def _listing(title: str, names: set[str], most: int = 5) -> str:
    shown = sorted(names)[:most] + ["..."] * (len(names) > most)
    return "".join([f"{title}:\n", *(f"- {name}\n" for name in shown)]) if names else ""


def categorical_dtypes(X: Data) -> list[int]:
    """The columns whose type says that they hold categories."""
    X = as_frame(X)
    kinds = map(str, X.dtypes) if is_frame(X) else ()
    return [place for place, kind in enumerate(kinds) if kind.startswith(("category", "Categorical", "Enum"))]


def as_cells(X: Data) -> Data:
    """X as a frame or an array, with any text left as it is."""
    X = as_frame(X)
    if not is_frame(X) and not isinstance(X, np.ndarray):
        cells = np.asarray(X)
        # Beside text, NumPy would write a list's numbers and gaps as text too.
        X = np.asarray(X, object) if cells.dtype.kind in "US" else cells
    require_table(X.shape)
    return X


def learn_categories(cells: Data, columns: Iterable[int]) -> Categories:
    """Number the categories of these columns, unless X is an array of numbers, which name themselves."""
    if not is_frame(cells) and cells.dtype.kind not in "OUS":
        return {}
    return {column: number_levels(factorise(_column(cells, column))[1]) for column in columns}


def number_levels(levels: Iterable[Any]) -> dict[Any, int]:
    """Each of these distinct values' place among them: numbers first, and then text."""
    return {level: at for at, level in enumerate(sorted(levels, key=lambda level: (isinstance(level, str), level)))}


def encode_categories(cells: Data, categories: Categories) -> Floats:
    """The cells as numbers. A category that training never saw is a gap."""
    numbers = np.empty(cells.shape, order="F")
    for place in range(cells.shape[1]):
        column = _column(cells, place)
        if place in categories:
            codes, levels = factorise(column)
            known = [categories[place].get(level, np.nan) for level in levels]
            numbers[:, place] = np.array([*known, np.nan])[codes]
        else:
            numbers[:, place] = as_floats(column, f"column {place} of X")
    return numbers


def _column(cells: Data, place: int) -> Data:
    return cells.iloc[:, place] if is_pandas(cells) else cells[:, place]


def factorise(column: Data) -> tuple[Array, list[Any]]:
    """Each cell's place among the distinct values, or -1 for a gap, and those values."""
    if is_pandas(column):
        codes, levels = column.factorize()
        return codes, levels.tolist()
    places: dict[Any, int] = {}
    items = column.tolist() if isinstance(column, np.ndarray) else column.to_list()
    found = [-1 if item is None or item != item else places.setdefault(item, len(places)) for item in items]
    return np.array(found, np.intp), list(places)
