"""Scores of each class's predicted probability or margin."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import require
from .._input import Array, Data, Floats, as_floats
from .._params import COUNT, FLAG, one_of
from .._signals import warn
from ._checks import (
    INDICATORS,
    encode_among,
    kind_of_target,
    numbers,
    positive_label,
    require_positive_among,
    target,
    total,
    undefined,
    vector,
    weights_of,
)


def _probabilities(y_proba: Data) -> tuple[Floats, float]:
    """The checked numbers, and the precision that they came in."""
    given = as_floats(y_proba, "y_proba")
    chances = numbers(given, "y_proba")
    if chances.max() > 1:
        raise ValueError(f"y_proba contains values greater than 1: {chances.max()}")
    if chances.min() < 0:
        raise ValueError(f"y_proba contains values lower than 0: {chances.min()}")
    return chances, float(np.finfo(given.dtype).eps)


def _require_columns(scores: Array, classes: int, name: str) -> None:
    if (columns := 2 if scores.ndim == 1 else scores.shape[1]) != classes:
        raise ValueError(
            f"y_true and {name} contain different number of classes: {classes} vs {columns}. "
            "If y_true lacks some, list them all in `labels`."
        )


def _tables(y_true: Data, chances: Floats, precision: float, labels: Data) -> tuple[Array, Floats]:
    """The flags of the true classes, and the probabilities, each with a column for every class."""
    y = target(y_true, "y_true")
    chances = np.column_stack([1 - chances, chances]) if chances.ndim == 1 else chances
    if kind_of_target(y) == INDICATORS:
        _require_columns(chances, y.shape[1], "y_proba")
        flags = y != 0
    else:
        classes, codes = encode_among(y, labels)
        if len(classes) == 1:
            raise ValueError(f"y_true contains only one label ({classes[0]}). List all classes in `labels`.")
        if labels is not None and not np.array_equal(classes, labels):
            warn(f"Labels passed were {labels}, but the columns of y_proba are taken to be in the order {classes}.")
        _require_columns(chances, len(classes), "y_proba")
        flags = codes[:, None] == np.arange(len(classes))
    if np.abs(chances.sum(axis=1) - 1).max() > np.sqrt(precision) + 1e-8:
        warn("The y_proba values do not sum to one. Make sure to pass probabilities.")
    return flags, chances


def _either(y_proba: Data, y_pred: Data) -> Data:
    if (y_proba is None) == (isinstance(y_pred, str) and y_pred == "deprecated"):
        raise ValueError("Pass the probabilities once, as y_proba (or under its old name, y_pred).")
    return y_pred if y_proba is None else y_proba


def _surprise(flags: Array, chances: Array, precision: float) -> Array:
    return np.asarray(-(flags * np.log(np.clip(chances, precision, 1 - precision))).sum(axis=1))


def _explained(loss: Array, by_shares: Array, weights: Floats | None) -> float:
    if len(loss) < 2:
        undefined("D^2 score is not well-defined with less than two samples.")
        return np.nan
    return float(1 - np.divide(total(loss, weights), total(by_shares, weights)))


def log_loss(
    y_true: Data,
    y_proba: Data = None,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
    y_pred: Data = "deprecated",
) -> float:
    """The mean, or the sum, of minus the logarithm of the true class's probability."""
    chances, precision = _probabilities(_either(y_proba, y_pred))
    flags, chances = _tables(y_true, chances, precision, labels)
    weights = weights_of(sample_weight, flags, chances)
    return total(_surprise(flags, chances, precision), weights, normalize)


def d2_log_loss_score(
    y_true: Data, y_proba: Data = None, *, sample_weight: Data = None, labels: Data = None, y_pred: Data = "deprecated"
) -> float:
    """How much of the log loss of always predicting the classes' shares is saved."""
    chances, precision = _probabilities(_either(y_proba, y_pred))
    flags, chances = _tables(y_true, chances, precision, labels)
    weights = weights_of(sample_weight, flags, chances)
    shares = np.average(flags, 0, weights)
    return _explained(_surprise(flags, chances, precision), _surprise(flags, shares, precision), weights)


def _brier_tables(y_true: Data, y_proba: Data, pos_label: Any, labels: Data) -> tuple[Array, Floats]:
    chances, precision = _probabilities(y_proba)
    if chances.ndim == 2:
        return _tables(y_true, chances, precision, labels)
    y = target(y_true, "y_true")
    if (kind := kind_of_target(y)) != "binary":
        raise ValueError(f"The type of the target inferred from y_true is {kind}, but y_proba has one column.")
    classes = np.unique(y)
    if pos_label is None and not isinstance(classes[0], str) and classes.tolist() not in ([0], [-1]):
        pos_label = classes[-1]
    require_positive_among(classes, pos_label := positive_label(classes, pos_label))
    return np.column_stack([y != pos_label, y == pos_label]), np.column_stack([1 - chances, chances])


def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: Any = None,
    labels: Data = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """The mean squared error of the probabilities, summed over the classes; by default halved for two."""
    require("scale_by_half", scale_by_half, FLAG | one_of("auto"))
    flags, chances = _brier_tables(y_true, y_proba, pos_label, labels)
    weights = weights_of(sample_weight, flags, chances)
    is_halved = flags.shape[1] == 2 if scale_by_half == "auto" else scale_by_half
    return total(((flags - chances) ** 2).sum(axis=1), weights) / (2 if is_halved else 1)


def d2_brier_score(
    y_true: Data, y_proba: Data, *, sample_weight: Data = None, pos_label: Any = None, labels: Data = None
) -> float:
    """How much of the Brier loss of always predicting the classes' shares is saved."""
    flags, chances = _brier_tables(y_true, y_proba, pos_label, labels)
    weights = weights_of(sample_weight, flags, chances)
    shares = np.average(flags, 0, weights)
    return _explained(((flags - chances) ** 2).sum(axis=1), ((flags - shares) ** 2).sum(axis=1), weights)


def hinge_loss(y_true: Data, pred_decision: Data, *, labels: Data = None, sample_weight: Data = None) -> float:
    """The mean amount by which the true class's lead over the next falls short of 1."""
    classes, codes = encode_among(target(y_true, "y_true"), labels)
    scores = numbers(pred_decision, "pred_decision")
    weights = weights_of(sample_weight, codes, scores)
    if len(classes) <= 2:
        # A class that stands alone is the positive one only if it is called 1.
        is_positive = codes == 1 if len(classes) == 2 else classes[codes] == 1
        lead = np.where(is_positive, 1, -1) * vector(scores, "pred_decision")
    else:
        _require_columns(scores, len(classes), "pred_decision")
        flags = codes[:, None] == np.arange(len(classes))
        lead = scores[flags] - np.where(flags, -np.inf, scores).max(axis=1)
    return total(np.maximum(0, 1 - lead), weights)


def top_k_accuracy_score(
    y_true: Data, y_score: Data, *, k: int = 2, normalize: bool = True, sample_weight: Data = None, labels: Data = None
) -> float:
    """The share, or the number, of rows whose class is among the `k` highest scored. Of equals the later wins."""
    require("k", k, COUNT)
    classes, codes = encode_among(target(y_true, "y_true"), labels)
    if labels is not None and not np.array_equal(classes, labels):
        raise ValueError("Parameter 'labels' must be ordered and unique.")
    scores = numbers(y_score, "y_score")
    weights = weights_of(sample_weight, codes, scores)
    _require_columns(scores, len(classes), "y_score")
    if k >= len(classes):
        undefined(f"'k' ({k}) is at least the number of classes ({len(classes)}), so any scores are perfect.")
    if scores.ndim == 1:
        middle = 0.5 if scores.min() >= 0 and scores.max() <= 1 else 0
        return total(((scores > middle) == codes) | (k > 1), weights, normalize)
    own = np.take_along_axis(scores, codes[:, None], 1)
    ahead = (scores > own) | ((scores == own) & (np.arange(len(classes)) > codes[:, None]))
    return total(ahead.sum(axis=1) < k, weights, normalize)
