"""The truths, predictions and weights that scores take."""

from typing import Any, NamedTuple

import numpy as np

from .._arguments import same_length
from .._arrow import as_frame
from .._input import Array, Data, Floats, as_floats, is_sparse
from .._signals import warn
from .._targets import as_labels, as_weights, encode_labels

INDICATORS = "multilabel-indicator"


def undefined(message: str) -> None:
    """Warn that a score has no value of its own."""
    warn(message, "UndefinedMetricWarning")


def require_finite(values: Array, name: str) -> None:
    """Fail on NaN and infinity."""
    if not np.isfinite(values).all():
        raise ValueError(f"Input {name} contains {'NaN' if np.isnan(values).any() else 'infinity'}.")


def _rows_of(values: Array, name: str) -> Array:
    if values.ndim not in (1, 2):
        raise ValueError(f"{name} must have one or two dimensions, but its shape is {values.shape}")
    if not values.size:
        raise ValueError(f"{name} is empty (shape={values.shape}) while a minimum of 1 sample is required.")
    return values[:, 0] if values.shape[1:] == (1,) else values


def numbers(data: Data, name: str) -> Floats:
    """A finite number for each row, or several. A table of one column counts as one number."""
    values = _rows_of(as_floats(data, name).astype(np.float64, copy=False), name)
    require_finite(values, name)
    return values


def vector(values: Array, name: str) -> Array:
    """The same values, if each row has just one."""
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array, got an array of shape {values.shape} instead.")
    return values


def target(data: Data, name: str) -> Array:
    """A label or a number for each row, or several, of the type that they came in."""
    values = _rows_of(data.toarray() if is_sparse(data) else np.asarray(as_frame(data)), name)
    if isinstance(data, list | tuple) and np.ndim(data[0]) == 0:
        values = as_labels(data, len(values))
    if values.dtype == object and not isinstance(values.flat[0], str):
        plain = np.array(values.tolist())
        values = plain if plain.dtype.kind in "biuf" else values
    if values.dtype.kind == "f":
        require_finite(values, name)
    return values


def kind_of_target(y: Array) -> str:
    """What scikit-learn calls such a `target`."""
    if y.dtype.kind == "f" and (y != np.trunc(y)).any():
        return "continuous" if y.ndim == 1 else "continuous-multioutput"
    if y.ndim == 1:
        return "binary" if len(encode_labels(y)[0]) <= 2 else "multiclass"
    return INDICATORS if y.dtype.kind in "biuf" and ((y == 0) | (y == 1)).all() else "multiclass-multioutput"


def weights_of(sample_weight: Data, *columns: Array) -> Floats | None:
    """A weight for each row of these columns, which must be equally long."""
    weights = as_weights(sample_weight, same_length(*columns))
    if weights is not None:
        require_finite(weights, "sample_weight")
        if not weights.any():
            raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def total(values: Array, weights: Floats | None, normalize: bool = True) -> float:
    """The weighted mean or, unless `normalize`, the weighted sum."""
    if normalize:
        return float(np.average(values, weights=weights))
    return float(values.sum() if weights is None else values @ weights)


def places_in(listed: Data, classes: Array) -> Array:
    """The place of each of `classes` among those `listed`, or -1."""
    places = {label: place for place, label in enumerate(np.asarray(listed).tolist())}
    if len(places) != len(listed) or not places:
        raise ValueError(f"'labels' should contain at least one label, and none twice, but it is {listed!r}")
    return np.array([places.get(label, -1) for label in classes.tolist()], np.intp)


def encode_among(y: Array, labels: Data) -> tuple[Array, Array]:
    """The classes in rising order, which are `labels` if given, and each row's place among them."""
    found, codes = encode_labels(vector(y, "y_true"))
    if labels is None:
        return found, codes.astype(np.intp)
    classes = np.unique(labels)
    if ((places := places_in(classes, found)) < 0).any():
        raise ValueError(f"y_true contains values {found[places < 0].tolist()} not belonging to the passed labels.")
    return classes, places[codes]


def positive_label(classes: Array, pos_label: Any) -> Any:
    """The label given, or 1 where the classes leave no doubt."""
    if pos_label is None and not any(set(classes.tolist()) <= usual for usual in ({0, 1}, {-1, 1})):
        raise ValueError(
            f"y_true takes value in {classes.tolist()} and pos_label is not specified: "
            "make y_true take value in {0, 1} or {-1, 1}, or pass pos_label."
        )
    return 1 if pos_label is None else pos_label


def require_positive_among(classes: Array, pos_label: Any) -> None:
    """Fail if there are two classes, and neither is the positive one."""
    if len(classes) >= 2 and pos_label not in classes.tolist():
        raise ValueError(f"pos_label={pos_label} is not a valid label. It should be one of {classes.tolist()}")


class Compared(NamedTuple):
    """True and predicted classes: as places among `classes`, or as tables of flags with a column for each."""

    kind: str
    classes: Array
    truth: Array
    guess: Array
    weights: Floats | None


def compare(y_true: Data, y_pred: Data, sample_weight: Data, *, flags: bool = True) -> Compared:
    """Check and encode both. Several labels for a row are allowed only with `flags`."""
    truth, guess = target(y_true, "y_true"), target(y_pred, "y_pred")
    weights = weights_of(sample_weight, truth, guess)
    kinds = [kind_of_target(truth), kind_of_target(guess)]
    if not set(kinds) <= {"binary", "multiclass"}:
        if kinds[0] != kinds[1]:
            raise ValueError(f"Classification metrics can't handle a mix of {kinds[0]} and {kinds[1]} targets")
        if kinds[0] != INDICATORS or not flags:
            raise ValueError(f"{kinds[0]} is not supported")
        if truth.shape != guess.shape:
            raise ValueError(f"y_true has the shape {truth.shape}, but y_pred has {guess.shape}")
        return Compared(INDICATORS, np.arange(truth.shape[1]), truth != 0, guess != 0, weights)
    if isinstance(truth[0], str) != isinstance(guess[0], str):
        raise ValueError(f"Mix of label input types (string and number): {truth[0]!r} and {guess[0]!r}")
    classes, codes = encode_labels(np.concatenate([truth, guess]))
    places = codes.astype(np.intp).reshape(2, -1)
    return Compared("binary" if len(classes) <= 2 else "multiclass", classes, places[0], places[1], weights)
