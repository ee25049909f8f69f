"""A data frame's columns in the forms that the native module takes. Their kinds are found there."""

import sys
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrow import ArrowFrame, Categories
from ._frames import factorise, is_frame
from ._input import Array, Data, Floats, as_floats, as_vector, is_pandas
from ._signals import warn

# Whole numbers from here on would lose digits as floats, so they go as text, as from a file.
_LONG = 10**15
_SECOND = np.timedelta64(1, "s")


class Column(NamedTuple):
    """Numbers or dates in `values`, or `codes` into `levels`. NaN and a code past the levels are gaps."""

    name: str
    sort: Literal["numbers", "dates", "strings", "categories"]
    values: Floats | None = None
    codes: NDArray[np.uint32] | None = None
    levels: tuple[str, ...] = ()


def has_columns(data: Data) -> bool:
    """Whether this is a data frame or a dict of columns."""
    return isinstance(data, Mapping) or (is_frame(data) and hasattr(data, "shape"))


def split_columns(data: Data) -> list[tuple[str, Data]]:
    """The name and the cells of each column of a data frame or a dict. A pandas index is no column."""
    if is_pandas(data) or isinstance(data, Mapping | ArrowFrame):
        pairs = list(data.items())
    else:
        pairs = [(name, data[name]) for name in data.columns]
    return [(str(name).strip() or f"column_{place}", cells) for place, (name, cells) in enumerate(pairs, 1)]


def to_column(name: str, cells: Data) -> Column:
    """One column, from a series, an array or a list."""
    cells = as_series(name, cells)
    if isinstance(cells, Categories) or str(cells.dtype).startswith(("category", "Categorical", "Enum")):
        return to_categories(name, cells)[0]
    if (column := _typed(name, cells)) is not None:
        return column
    codes, levels = _distinct(name, cells)
    if all(map(_fits_a_float, levels)):
        return _numbers(name, np.array([*levels, np.nan], np.float64)[codes])
    return Column(name, "strings", codes=codes.astype(np.uint32), levels=tuple(map(str, levels)))


def to_categories(name: str, cells: Data) -> tuple[Column, list[Any]]:
    """A column in which each different value is a category, and those values."""
    codes, levels = _distinct(name, as_series(name, cells))
    return Column(name, "categories", codes=codes.astype(np.uint32), levels=tuple(map(str, levels))), levels


def as_series(name: str, cells: Data) -> Data:
    """The cells as a series or an array of one dimension."""
    if isinstance(cells, list | tuple | range):
        # NumPy would write numbers beside text as text, and round large whole numbers.
        return np.fromiter(cells, object, len(cells))
    if not is_pandas(cells) and not _is_polars(cells):
        cells = np.asanyarray(cells)
    if len(cells.shape) != 1:
        raise ValueError(f"column {name!r} must have one dimension, but its shape is {cells.shape}")
    return cells


def own_labels(classes: list[str], values: list[Any], dtype: object) -> Array:
    """The target's `values` that the native module's `classes` are the text of."""
    by_text = {str(value).strip(): value for value in values}
    by_number = {float(value): value for value in values if _fits_a_float(value)}

    def own(label: str) -> Any:
        try:
            return by_text[label] if label in by_text else by_number[float(label)]
        except (KeyError, ValueError):
            return label

    labels = [own(label) for label in classes]
    return np.array(labels, dtype) if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else _narrowed(labels)


def parsed_labels(classes: list[str]) -> Array:
    """A file's labels as booleans or numbers, if all are written as Python writes those, and else as text."""
    if sorted(map(str.lower, classes)) == ["false", "true"]:
        return np.array([label.lower() == "true" for label in classes])
    for number in (int, float):
        try:
            values = [number(label) for label in classes]
        except ValueError:
            continue
        if list(map(str, values)) == classes and all(abs(value) < np.inf for value in values):
            return _narrowed(values)
    return np.array(classes, object)


def _narrowed(labels: list[Any]) -> Array:
    if len(set(map(type, labels))) == 1 and isinstance(labels[0], Real | np.bool_):
        narrow = np.array(labels)
        if narrow.tolist() == labels:
            return narrow
    return np.fromiter(labels, object, len(labels))


def _is_polars(cells: Data) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(cells, polars.Series)


def _typed(name: str, cells: Data) -> Column | None:
    """The column, if its type says that it holds numbers, dates or durations."""
    if _is_polars(cells):
        if cells.dtype.is_numeric():
            values = cells.cast(float).to_numpy()
            return None if cells.dtype.is_integer() and _has_long(values) else _numbers(name, values)
        if not str(cells.dtype).startswith(("Date", "Duration")):
            return None
        cells = cells.to_numpy()
    kind = cells.dtype.kind
    if kind in "fiuc":
        values = as_floats(cells, f"column {name!r}")
        return None if kind != "f" and _has_long(values) else _numbers(name, values)
    if kind not in "mM":
        return None
    if kind == "m":
        return _numbers(name, as_floats(cells.dt.total_seconds(), name) if is_pandas(cells) else cells / _SECOND)
    if is_pandas(cells):
        if "pyarrow" in str(cells.dtype):
            return None  # Not all of these convert to NumPy's dates, but their text is read as dates.
        cells = cells.to_numpy("datetime64[us]")  # In UTC, if there is a zone.
    return Column(name, "dates", as_vector((cells.astype("datetime64[us]") - np.datetime64(0, "s")) / _SECOND))


def _numbers(name: str, values: Array) -> Column:
    if infinite := int(np.isinf(values).sum()):
        warn(f"column {name!r} has infinity in {infinite} of its rows, which is read as a gap")
    return Column(name, "numbers", as_vector(values))


def _has_long(values: Array) -> bool:
    return bool((np.abs(values) >= _LONG).any())


def _fits_a_float(value: object) -> bool:
    if isinstance(value, Integral):
        return not isinstance(value, bool) and abs(int(value)) < _LONG
    return isinstance(value, Real)


def _distinct(name: str, cells: Data) -> tuple[Array, list[Any]]:
    pandas = sys.modules.get("pandas")
    if pandas is not None and type(cells) is np.ndarray and cells.dtype == object:
        cells = pandas.Series(cells, dtype=object)  # Only pandas knows its own NA.
    try:
        return factorise(cells)
    except TypeError as error:
        raise TypeError(f"column {name!r} must hold numbers, text or dates, one in each cell ({error})") from None
