"""Scores of predicted classes that come from the whole confusion matrix."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from .._arguments import require
from .._input import Array, Data
from .._params import one_of
from .._signals import warn
from ._checks import Compared, compare, places_in, total, undefined


def _right(both: Compared) -> Array:
    return np.asarray((both.truth == both.guess).reshape(len(both.truth), -1).all(axis=1))


def accuracy_score(y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None) -> float:
    """The share, or the number, of rows that are predicted rightly in all their labels."""
    both = compare(y_true, y_pred, sample_weight)
    return total(_right(both), both.weights, normalize)


def zero_one_loss(y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None) -> float:
    """The share, or the number, of rows with any mistake."""
    both = compare(y_true, y_pred, sample_weight)
    return total(~_right(both), both.weights, normalize)


def hamming_loss(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The share of single labels that are wrong."""
    both = compare(y_true, y_pred, sample_weight)
    return total((both.truth != both.guess).reshape(len(both.truth), -1).mean(axis=1), both.weights)


def _confusions(both: Compared, labels: Data) -> Array:
    size, truth, guess, weights = len(both.classes), both.truth, both.guess, both.weights
    if labels is not None:
        places, size = places_in(labels, both.classes), len(labels)
        truth, guess = places[truth], places[guess]
        if (truth < 0).all():
            raise ValueError("At least one label specified must be in y_true")
        kept = (truth >= 0) & (guess >= 0)
        truth, guess, weights = truth[kept], guess[kept], None if weights is None else weights[kept]
    return np.bincount(truth * size + guess, weights, size * size).reshape(size, size)


def confusion_matrix(
    y_true: Data, y_pred: Data, *, labels: Data = None, sample_weight: Data = None, normalize: str | None = None
) -> Array:
    """Counts with a row for each true class and a column for each predicted one, or their shares."""
    require("normalize", normalize, one_of("true", "pred", "all", None))
    counts = _confusions(compare(y_true, y_pred, sample_weight, flags=False), labels)
    if labels is None and len(counts) == 1:
        warn("A single label was found in 'y_true' and 'y_pred'. Pass all known labels to get the full matrix.")
    if normalize is None:
        return counts.astype(np.int64) if np.asarray(sample_weight).dtype.kind in "biu" else counts
    sums = counts.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
    return np.asarray(counts / np.where(sums == 0, 1, sums))


def balanced_accuracy_score(y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False) -> float:
    """The mean recall of the true classes. If `adjusted`, chance scores 0."""
    _, classes, truth, guess, weights = compare(y_true, y_pred, sample_weight, flags=False)
    sizes = np.bincount(truth, weights, len(classes))
    hits = np.bincount(truth, (truth == guess) * (1.0 if weights is None else weights), len(classes))
    if not sizes.all():
        warn("y_pred contains classes not in y_true")
    recalls = hits[sizes != 0] / sizes[sizes != 0]
    chance = 1 / len(recalls) if adjusted else 0
    return float((recalls.mean() - chance) / (1 - chance))


def cohen_kappa_score(
    y1: Data,
    y2: Data,
    *,
    labels: Data = None,
    weights: str | None = None,
    sample_weight: Data = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """How far two labellings agree beyond chance. `weights` makes distant classes a worse disagreement."""
    require("weights", weights, one_of("linear", "quadratic", None))
    counts = _confusions(compare(y1, y2, sample_weight, flags=False), labels).astype(float)
    apart = np.abs(np.subtract.outer(np.arange(len(counts)), np.arange(len(counts))))
    costs = apart > 0 if weights is None else apart ** (1 if weights == "linear" else 2)
    by_chance = counts.sum(axis=1) @ costs @ counts.sum(axis=0)
    if by_chance == 0:
        undefined(f"Cohen's kappa is undefined with under two labels in use, and set to {replace_undefined_by}.")
        return replace_undefined_by
    return float(1 - (costs * counts).sum() * counts.sum() / by_chance)


def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The correlation of true and predicted classes, or 0 if either is constant."""
    counts = _confusions(compare(y_true, y_pred, sample_weight, flags=False), None).astype(float)
    actual, predicted = counts.sum(axis=1), counts.sum(axis=0)
    spread = (actual @ (actual.sum() - actual)) * (predicted @ (predicted.sum() - predicted))
    return float((np.trace(counts) * counts.sum() - actual @ predicted) / np.sqrt(spread)) if spread else 0.0


def class_likelihood_ratios(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    replace_undefined_by: float | Mapping[str, float] = np.nan,
) -> tuple[float, float]:
    """The factors by which a positive and a negative prediction change the odds of the second class."""
    counts = _confusions(compare(y_true, y_pred, sample_weight, flags=False), labels)
    if len(counts) != 2:
        raise ValueError(f"class_likelihood_ratios only supports binary classification, not {len(counts)} classes")

    def ratio(name: str, column: int) -> float:
        if counts[0, column] and counts[1].any():
            return float(counts[1, column] / counts[1].sum() * counts[0].sum() / counts[0, column])
        undefined(f"{name} is ill-defined, since it divides by 0, and set to `replace_undefined_by`.")
        return replace_undefined_by[name] if isinstance(replace_undefined_by, Mapping) else replace_undefined_by

    return ratio("LR+", 1), ratio("LR-", 0)
