"""Targets, labels and weights, checked and encoded."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._input import Array, Data, Floats, as_dense, as_floats, as_vector, is_sparse
from ._signals import warn

Codes: TypeAlias = NDArray[np.uint32]
ClassWeight: TypeAlias = Mapping[Any, float] | str | None

# Whole-number labels that span less than this are counted instead of sorted.
_COUNTED_SPAN = 1 << 16
# Beyond this, float64 cannot tell neighbouring whole numbers apart.
_EXACT = 2**53


def as_numbers(y: Data, rows: int, *, several: bool = False) -> Floats:
    """A finite number for each row or, if `several` are allowed, perhaps a row of them."""
    _require_given(y)
    numbers = as_floats(y, "y")
    if not (several and numbers.ndim == 2 and numbers.shape[1]):
        numbers = _one_column(numbers)
    _require_length(numbers, rows, "y")
    _require_finite(numbers)
    return as_vector(numbers)


def as_labels(y: Data, rows: int) -> Array:
    """A label for each row, of the type that it came in."""
    _require_given(y)
    if is_sparse(y):
        raise TypeError("y must be dense, not sparse: convert it with toarray()")
    if np.ma.is_masked(y):
        raise ValueError("y has masked values, but every row needs a label")
    labels = np.asarray(y)
    # NumPy finds one type for a list by rounding large integers, or by writing NaN as text.
    if isinstance(y, list | tuple) and labels.dtype.kind in "fU":
        exact = np.asarray(y, dtype=object)
        types = set(map(type, exact.flat))
        if types == {int} or (labels.dtype.kind == "U" and not all(issubclass(kind, str) for kind in types)):
            labels = exact
    labels = _one_column(labels)
    _require_length(labels, rows, "y")
    return labels


def as_columns(y: Data, rows: int) -> Array | None:
    """`y` as a table, if it holds several targets for each row."""
    if y is None or (type(y) is np.ndarray and y.ndim == 1):
        return None
    table = as_dense(y)
    if table.ndim != 2 or table.shape[1] < 2:
        return None
    _require_length(table, rows, "y")
    return table


def encode_labels(labels: Array) -> tuple[Array, Codes]:
    """The distinct labels in rising order, and each row's place among them."""
    kind = labels.dtype.kind
    if kind == "O":
        return _encode_objects(labels)
    if kind == "c":
        raise ValueError("Complex data not supported: labels are whole numbers or text")
    if kind == "f":
        _require_finite(labels)
        if (labels != np.trunc(labels)).any():
            raise ValueError("Unknown label type: continuous. Labels are whole numbers or text; use a regressor.")
    if kind in "biuf":
        low, high = int(labels.min()), int(labels.max())
        if high - low < _COUNTED_SPAN and max(-low, high) < _EXACT:
            places = labels.astype(np.intp, copy=False) - low
            present = np.bincount(places) > 0
            codes = places if present.all() else (np.cumsum(present) - 1)[places]
            return (np.flatnonzero(present) + low).astype(labels.dtype), codes.astype(np.uint32)
    classes, codes = np.unique(labels, return_inverse=True)
    return classes, codes.astype(np.uint32)


def encode_known_labels(labels: Array, classes: Array) -> Codes:
    """Each label's place among `classes`."""
    found, codes = encode_labels(labels)
    places = {label: place for place, label in enumerate(classes.tolist())}
    if unknown := [label for label in found.tolist() if label not in places]:
        raise ValueError(f"the label {unknown[0]!r} is not among the training labels")
    return np.array([places[label] for label in found.tolist()], np.uint32)[codes]


def as_weights(sample_weight: Data, rows: int) -> Floats | None:
    """A weight for each row, unless none is given. One number is every row's weight."""
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.ndim != 1:
        raise ValueError(f"sample_weight must have one dimension, but its shape is {weights.shape}")
    _require_length(weights, rows, "sample_weight")
    return as_vector(weights)


def class_factors(class_weight: ClassWeight, classes: Array, codes: Codes, weights: Floats | None) -> Floats:
    """What the weights of each class's rows are multiplied by."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, Mapping):
        labels = classes.tolist()
        strangers = [label for label in class_weight if label not in labels]
        # A fold may lack a class, so a stranger is a mistake only if some class goes unnamed.
        if strangers and any(label not in class_weight for label in labels):
            raise ValueError(f"class_weight names {strangers[0]!r}, but the classes are {labels}")
        return np.array([class_weight.get(label, 1.0) for label in labels], np.float64)
    totals = np.bincount(codes, weights, len(classes))
    present = totals > 0
    factors = np.ones(len(classes))
    factors[present] = totals.sum() / (present.sum() * totals[present])
    return factors


def _encode_objects(labels: Array) -> tuple[Array, Codes]:
    items = labels.tolist()
    distinct = set(items)
    odd = [label for label in distinct if not isinstance(label, str) and not _is_whole(label)]
    if odd or len({isinstance(label, str) for label in distinct}) > 1:
        found = repr(odd[0]) if odd else "both"
        raise ValueError(f"Unknown label type: labels must be all text or all whole numbers, but y holds {found}")
    places = {label: place for place, label in enumerate(sorted(distinct))}
    return np.array(list(places), object), np.fromiter(map(places.__getitem__, items), np.uint32, len(items))


def _is_whole(label: object) -> bool:
    return isinstance(label, Integral | np.bool_) or (isinstance(label, Real) and float(label).is_integer())


def _require_given(y: Data) -> None:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")


def _require_finite(y: Array) -> None:
    finite = np.isfinite(y)
    if np.count_nonzero(finite) < finite.size:
        place = tuple(np.argwhere(~finite)[0])
        raise ValueError(f"Input y contains {'NaN' if np.isnan(y[place]) else 'infinity'} at row {place[0]} (from 0)")


def _require_length(values: Array, rows: int, name: str) -> None:
    if len(values) != rows:
        raise ValueError(f"There are inconsistent numbers of samples: {rows} in X, but {len(values)} in {name}")


def _one_column(y: Array) -> Array:
    if y.ndim == 2 and y.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected: pass y.ravel() instead."
        warn(message, "DataConversionWarning")
        return y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array, but its shape is {y.shape}")
    return y
