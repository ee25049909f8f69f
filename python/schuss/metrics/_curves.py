"""What happens at every threshold of a score, and the areas under those curves."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .._arguments import require, same_length
from .._input import Array, Data, Floats
from .._params import SHARE, one_of
from .._signals import warn
from .._targets import encode_labels
from ._checks import (
    INDICATORS,
    encode_among,
    kind_of_target,
    numbers,
    positive_label,
    require_positive_among,
    target,
    undefined,
    vector,
    weights_of,
)

_AVERAGES = one_of("micro", "macro", "samples", "weighted", None)
_Area = Callable[[Array, Array, "Floats | None"], float]


def _counts(positive: Array, scores: Array, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """The false and the true positives at each distinct score, from the highest down, and those scores."""
    if weights is not None and not weights.all():
        positive, scores, weights = positive[weights != 0], scores[weights != 0], weights[weights != 0]
    order = np.argsort(scores)[::-1]
    positive, scores = positive[order], scores[order]
    ends = np.flatnonzero(np.append(scores[1:] != scores[:-1], True))
    if weights is None:
        hits = np.cumsum(positive)[ends].astype(np.float64)
        return ends + 1 - hits, hits, scores[ends]
    weights = weights[order]
    return np.cumsum(weights * ~positive)[ends], np.cumsum(weights * positive)[ends], scores[ends]


def _checked_counts(y_true: Data, y_score: Data, pos_label: Any, sample_weight: Data) -> tuple[Floats, Floats, Floats]:
    y, scores = target(y_true, "y_true"), vector(numbers(y_score, "y_score"), "y_score")
    kind = kind_of_target(y)
    if kind != "binary" and (kind != "multiclass" or pos_label is None):
        raise ValueError(f"{kind} format is not supported")
    classes = encode_labels(y)[0]
    require_positive_among(classes, pos_label := positive_label(classes, pos_label))
    return _counts(y == pos_label, scores, weights_of(sample_weight, y, scores))


def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None
) -> tuple[Floats, Floats, Floats, Floats, Floats]:
    """True negatives, false positives, false negatives and true positives at each falling threshold, and those."""
    alarms, hits, thresholds = _checked_counts(y_true, y_score, pos_label, sample_weight)
    return alarms[-1] - alarms, alarms, hits[-1] - hits, hits, thresholds


def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any],
    *,
    sample_weight: Data = None,
    metric_params: Mapping[str, Any] | None = None,
) -> tuple[Array, Floats]:
    """A score of predictions of 0 and 1 at each falling threshold, and those thresholds."""
    y, scores = target(y_true, "y_true"), vector(numbers(y_score, "y_score"), "y_score")
    weights = weights_of(sample_weight, y, scores)
    thresholds = np.unique(scores if weights is None else scores[weights != 0])[::-1]
    params = dict(metric_params or {}) | ({} if weights is None else {"sample_weight": weights})
    return np.array([metric_func(y, (scores >= cut).astype(np.int32), **params) for cut in thresholds]), thresholds


def _ends_of_runs(hits: Array) -> Array:
    kept = np.ones(len(hits), bool)
    kept[1:-1] = hits[2:] != hits[:-2]
    return kept


def _rate(counts: Array, which: str) -> Floats:
    if counts[-1] <= 0:
        undefined(f"No {which} samples in y_true, so their rate is meaningless")
        return np.full(len(counts) + 1, np.nan)
    return np.append(0, counts / counts[-1])


def roc_curve(
    y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None, drop_intermediate: bool = True
) -> tuple[Floats, Floats, Floats]:
    """The false and the true positive rate at each falling threshold, and those, which start at infinity."""
    alarms, hits, thresholds = _checked_counts(y_true, y_score, pos_label, sample_weight)
    kept = np.ones(len(hits), bool)
    if drop_intermediate:
        kept[1:-1] = (np.diff(alarms, 2) != 0) | (np.diff(hits, 2) != 0)
    return _rate(alarms[kept], "negative"), _rate(hits[kept], "positive"), np.append(np.inf, thresholds[kept])


def _recall(hits: Array) -> Array:
    if hits[-1] == 0:
        warn("No positive class found in y_true, recall is set to one for all thresholds.")
    return hits / hits[-1] if hits[-1] else np.ones(len(hits))


def precision_recall_curve(
    y_true: Data, y_score: Data, *, pos_label: Any = None, sample_weight: Data = None, drop_intermediate: bool = False
) -> tuple[Floats, Floats, Floats]:
    """Precision and recall at each rising threshold, followed by 1 and 0, and those thresholds."""
    counts = _checked_counts(y_true, y_score, pos_label, sample_weight)
    alarms, hits, thresholds = (own[_ends_of_runs(counts[1])] if drop_intermediate else own for own in counts)
    return np.append((hits / (hits + alarms))[::-1], 1), np.append(_recall(hits)[::-1], 0), thresholds[::-1]


def det_curve(
    y_true: Data, y_score: Data, pos_label: Any = None, sample_weight: Data = None, drop_intermediate: bool = False
) -> tuple[Floats, Floats, Floats]:
    """The false positive and the false negative rate at each rising threshold, and those thresholds."""
    counts = _checked_counts(y_true, y_score, pos_label, sample_weight)
    alarms, hits, thresholds = map(np.append, (0, 0, np.inf), counts)
    if not (alarms[-1] and hits[-1]):
        raise ValueError("Only one class is present in y_true. The detection error tradeoff is not defined then.")
    if drop_intermediate:
        kept = _ends_of_runs(hits)
        alarms, hits, thresholds = alarms[kept], hits[kept], thresholds[kept]
    # From the first threshold that misses nothing to the first that raises no false alarm.
    span = np.arange(np.searchsorted(alarms, 0, "right") - 1, np.searchsorted(hits, hits[-1]) + 1)[::-1]
    return alarms[span] / alarms[-1], (hits[-1] - hits[span]) / hits[-1], thresholds[span]


def _trapezoids(x: Array, y: Array) -> float:
    return float(np.sum(np.diff(x) * (y[1:] + y[:-1])) / 2)


def auc(x: Data, y: Data) -> float:
    """The area under the straight lines through points whose `x` rises or falls."""
    x, y = (vector(np.asarray(target(own, "x and y"), float), "x and y") for own in (x, y))
    if same_length(x, y) < 2:
        raise ValueError(f"At least 2 points are needed to compute area under curve, but x.shape = {x.shape}")
    falls = (np.diff(x) < 0).any()
    if falls and (np.diff(x) > 0).any():
        raise ValueError(f"x is neither increasing nor decreasing : {x}.")
    return -_trapezoids(x, y) if falls else _trapezoids(x, y)


def _roc_area(positive: Array, scores: Array, weights: Floats | None, limit: float = 1) -> float:
    alarms, hits, _ = _counts(positive, scores, weights)
    if not (alarms[-1] and hits[-1]):
        undefined("Only one class is present in y_true. ROC AUC score is not defined in that case.")
        return np.nan
    x, y = np.append(0, alarms / alarms[-1]), np.append(0, hits / hits[-1])
    if limit == 1:
        return _trapezoids(x, y)
    stop = np.searchsorted(x, limit, "right")
    edge = np.interp(limit, x[stop - 1 : stop + 1], y[stop - 1 : stop + 1])
    area, chance = _trapezoids(np.append(x[:stop], limit), np.append(y[:stop], edge)), limit**2 / 2
    # McClish's correction: chance scores one half and a perfect order 1, as for the whole curve.
    return (1 + (area - chance) / (limit - chance)) / 2


def _precision_area(positive: Array, scores: Array, weights: Floats | None) -> float:
    alarms, hits, _ = _counts(positive, scores, weights)
    return float(np.sum(np.diff(_recall(hits), prepend=0) * hits / (hits + alarms)))


def _averaged(area: _Area, flags: Array, scores: Array, weights: Floats | None, average: str | None) -> Any:
    if flags.shape != scores.shape:
        raise ValueError(f"y_true needs scores of the shape {flags.shape}, but y_score has {scores.shape}")
    if average == "micro":
        return area(flags.ravel(), scores.ravel(), None if weights is None else weights.repeat(flags.shape[1]))
    if average == "samples":
        areas, shares = np.array([area(*row, None) for row in zip(flags, scores, strict=True)]), weights
    else:
        shares = np.average(flags, 0, weights) if average == "weighted" else None
        areas = np.array([area(*column, weights) for column in zip(flags.T, scores.T, strict=True)])
    if average is None:
        return areas
    if shares is None:
        return float(areas.mean())
    return float(np.average(areas[shares != 0], weights=shares[shares != 0])) if shares.any() else 0.0


def average_precision_score(
    y_true: Data, y_score: Data, *, average: str | None = "macro", pos_label: Any = 1, sample_weight: Data = None
) -> Any:
    """The mean precision at the thresholds that find each positive row."""
    require("average", average, _AVERAGES)
    y, scores = target(y_true, "y_true"), numbers(y_score, "y_score")
    kind, weights = kind_of_target(y), weights_of(sample_weight, y, scores)
    if kind == "binary":
        require_positive_among(encode_labels(y)[0], pos_label)
        return _precision_area(y == pos_label, vector(scores, "y_score"), weights)
    if kind not in ("multiclass", INDICATORS):
        raise ValueError(f"{kind} format is not supported")
    if pos_label != 1:
        raise ValueError(f"Parameter pos_label is fixed to 1 for {kind} y_true.")
    return _averaged(_precision_area, y != 0 if y.ndim == 2 else y[:, None] == np.unique(y), scores, weights, average)


def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: str | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: str = "raise",
    labels: Data = None,
) -> Any:
    """The chance that a positive row scores above a negative one, a tie counting one half.

    With more than two classes, `multi_class` sets each against the rest ("ovr") or against each other ("ovo").
    """
    require("average", average, _AVERAGES)
    require("multi_class", multi_class, one_of("raise", "ovr", "ovo"))
    if max_fpr is not None and not (SHARE.admits(max_fpr) and max_fpr > 0):
        raise ValueError(f"Expected max_fpr in range (0, 1], got: {max_fpr!r}")
    y, scores = target(y_true, "y_true"), numbers(y_score, "y_score")
    kind, weights = kind_of_target(y), weights_of(sample_weight, y, scores)
    area = functools.partial(_roc_area, limit=max_fpr or 1)
    if kind == INDICATORS:
        return _averaged(area, y != 0, scores, weights, average)
    if kind == "binary" and scores.shape[1:] <= (2,):
        return area(encode_labels(y)[1] == 1, vector(scores, "y_score"), weights)
    if kind not in ("binary", "multiclass"):
        raise ValueError(f"{kind} format is not supported")
    if max_fpr not in (None, 1):
        raise ValueError("Partial AUC computation not available in multiclass setting: 'max_fpr' must be None")
    if multi_class == "raise":
        raise ValueError("multi_class must be in ('ovo', 'ovr')")
    if scores.ndim != 2 or not np.allclose(1, scores.sum(axis=1)):
        raise ValueError("Target scores need to be probabilities for multiclass roc_auc: each row must sum to 1")
    classes, codes = encode_among(y, labels)
    if labels is not None and not np.array_equal(classes, labels):
        raise ValueError("Parameter 'labels' must be ordered and unique")
    if len(classes) != scores.shape[1]:
        raise ValueError("Number of classes in y_true, or in labels, not equal to the number of columns in 'y_score'")
    if multi_class == "ovr":
        require("average", average, one_of("micro", "macro", "weighted", None))
        return _averaged(area, codes[:, None] == np.arange(len(classes)), scores, weights, average)
    require("average", average, one_of("macro", "weighted"))
    if weights is not None:
        raise ValueError("sample_weight is not supported for multiclass one-vs-one ROC AUC")
    areas, sizes = [], []
    for pair in itertools.combinations(np.unique(codes), 2):
        rows = np.isin(codes, pair)
        areas.append(sum(area(codes[rows] == own, scores[rows, own], None) for own in pair) / 2)
        sizes.append(rows.sum() if average == "weighted" else 1)
    if not areas:
        return area(codes == codes[0], scores[:, 0], None)
    return float(np.average(areas, weights=sizes))
