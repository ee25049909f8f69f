"""Precision, recall and their kin: a score for each class, and the ways to average them."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from .._arguments import require
from .._input import Array, Data
from .._params import Allowed, at_least, one_of
from .._signals import warn
from ._checks import INDICATORS, Compared, compare, places_in, require_positive_among, undefined

_AVERAGES = one_of("binary", "micro", "macro", "weighted", "samples", None)
_FALLBACKS = one_of("warn", 0, 1) | Allowed("NaN", lambda value: isinstance(value, float) and value != value)
_ALL = ("precision", "recall", "f-score")


class _Tally(NamedTuple):
    """For each class or row, the labels that are right, predicted and true."""

    hits: Array
    predicted: Array
    actual: Array


def _tally(both: Compared, labels: Data, *, by_row: bool = False) -> _Tally:
    _, classes, truth, guess, weights = both
    if both.kind == INDICATORS:
        if labels is not None:
            if (places_in(classes, np.asarray(labels)) < 0).any():
                raise ValueError(f"All labels must be in [0, n labels) for multilabel targets. Got {labels!r}")
            truth, guess = truth[:, np.asarray(labels)], guess[:, np.asarray(labels)]
        tables = (truth & guess, guess, truth)
        return _Tally(*(t.sum(axis=int(by_row)) if by_row or weights is None else weights @ t for t in tables))
    if by_row:
        raise ValueError("Samplewise metrics are not available outside of multilabel classification.")
    # One more place, which stays empty, stands for any label that no row has.
    right, size = truth == guess, len(classes) + 1
    hits = np.bincount(truth[right], None if weights is None else weights[right], size)
    chosen = np.arange(size - 1) if labels is None else places_in(classes, np.asarray(labels))
    return _Tally(hits[chosen], np.bincount(guess, weights, size)[chosen], np.bincount(truth, weights, size)[chosen])


def multilabel_confusion_matrix(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, labels: Data = None, samplewise: bool = False
) -> Array:
    """For each class, or each row, the counts `[[tn, fp], [fn, tp]]`."""
    both = compare(y_true, y_pred, sample_weight)
    hits, predicted, actual = _tally(both, labels, by_row=samplewise)
    if samplewise:
        whole = len(both.classes if labels is None else labels)
    else:
        whole = len(both.truth) if both.weights is None else both.weights.sum()
    cells = np.column_stack([whole - predicted - actual + hits, predicted - hits, actual - hits, hits])
    return (cells * both.weights[:, None] if samplewise and both.weights is not None else cells).reshape(-1, 2, 2)


class _Averaged:
    """A tally that is ready for one way of averaging."""

    def __init__(self, both: Compared, labels: Data, pos_label: Any, average: str | None, zero_division: Any) -> None:
        require("average", average, _AVERAGES)
        require("zero_division", zero_division, _FALLBACKS)
        if average == "binary":
            if both.kind != "binary":
                raise ValueError(f"Target is {both.kind} but average='binary'. Please choose another average setting.")
            require_positive_among(both.classes, pos_label)
            labels = [pos_label]
        elif pos_label not in (None, 1):
            warn(f"Note that pos_label (set to {pos_label!r}) is ignored when average != 'binary': use labels.")
        tally = _tally(both, labels, by_row=average == "samples")
        self.tally = _Tally(*(counts.sum(keepdims=True) for counts in tally)) if average == "micro" else tally
        self.weights = tally.actual if average == "weighted" else both.weights if average == "samples" else None
        self.average, self.zero_division = average, zero_division

    def ratio(self, above: Array, below: Array, name: str, lacking: str, *, warns: bool = True) -> Any:
        if warns and self.zero_division == "warn" and not below.all():
            where = (
                f"samples with no {lacking} labels"
                if self.average == "samples"
                else f"labels with no {lacking} samples"
            )
            undefined(f"{name} is ill-defined and being set to 0.0 in {where}. Use `zero_division` to choose a value.")
        fallback = 0.0 if self.zero_division == "warn" else float(self.zero_division)
        scores = np.divide(above, below, out=np.full(len(below), fallback), where=below != 0)
        if self.average is None:
            return scores
        known = ~np.isnan(scores)
        weights = self.weights[known] if self.weights is not None and self.weights[known].any() else None
        return float(np.average(scores[known], weights=weights)) if known.any() else np.nan

    def scores(self, beta: float, warn_for: Collection[str]) -> tuple[Any, Any, Any]:
        hits, predicted, actual = self.tally
        above, below = (hits, actual) if beta == np.inf else ((1 + beta**2) * hits, beta**2 * actual + predicted)
        return (
            self.ratio(hits, predicted, "Precision", "predicted", warns="precision" in warn_for),
            self.ratio(hits, actual, "Recall", "true", warns="recall" in warn_for),
            self.ratio(above, below, "F-score", "true nor predicted", warns="f-score" in warn_for),
        )


def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = _ALL,
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Any]:
    """Each class's precision, recall, F-score and number of rows; or the first three averaged, and None."""
    require("beta", beta, at_least(0) | one_of(np.inf))
    found = _Averaged(compare(y_true, y_pred, sample_weight), labels, pos_label, average, zero_division)
    return *found.scores(beta, warn_for), found.tally.actual if average is None else None


def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of a class's predictions that are right."""
    both = compare(y_true, y_pred, sample_weight)
    return _Averaged(both, labels, pos_label, average, zero_division).scores(1, ["precision"])[0]


def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Any:
    """The share of a class's rows that are found."""
    both = compare(y_true, y_pred, sample_weight)
    return _Averaged(both, labels, pos_label, average, zero_division).scores(1, ["recall"])[1]


def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Any:
    """The harmonic mean of precision and recall."""
    both = compare(y_true, y_pred, sample_weight)
    return _Averaged(both, labels, pos_label, average, zero_division).scores(1, ["f-score"])[2]


def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Any:
    """The harmonic mean of precision and recall, in which recall counts `beta` squared times."""
    require("beta", beta, at_least(0) | one_of(np.inf))
    both = compare(y_true, y_pred, sample_weight)
    return _Averaged(both, labels, pos_label, average, zero_division).scores(beta, ["f-score"])[2]


def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: Data = None,
    zero_division: str | float = "warn",
) -> Any:
    """Of the rows that have a class or are predicted to, the share with both."""
    found = _Averaged(compare(y_true, y_pred, sample_weight), labels, pos_label, average, zero_division)
    hits, predicted, actual = found.tally
    return found.ratio(hits, predicted + actual - hits, "Jaccard", "true or predicted")


def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """A table, as text or a dict, of each class's precision, recall, F1 and rows, with their averages."""
    require("digits", digits, at_least(0, whole=True))
    both = compare(y_true, y_pred, sample_weight)
    shown = both.classes if labels is None else np.asarray(labels)
    if target_names is not None and len(target_names) != len(shown):
        if labels is None:
            raise ValueError(
                f"Number of classes, {len(shown)}, does not match size of target_names, {len(target_names)}. "
                "Pass the classes in `labels`."
            )
        warn(f"labels size, {len(shown)}, does not match size of target_names, {len(target_names)}")
    each = _Averaged(both, labels, 1, None, zero_division)
    names, support = map(str, shown if target_names is None else target_names), each.tally.actual
    classes = list(zip(names, zip(*each.scores(1, _ALL), support, strict=True), strict=False))
    is_accuracy = both.kind != INDICATORS and set(both.classes.tolist()) <= set(shown.tolist())
    averages = []
    for way in ["micro", "macro", "weighted"] + ["samples"] * (both.kind == INDICATORS):
        scores = _Averaged(both, labels, 1, way, zero_division).scores(1, _ALL if way == "samples" else ())
        averages.append(("accuracy" if way == "micro" and is_accuracy else f"{way} avg", (*scores, support.sum())))
    headings = ("precision", "recall", "f1-score", "support")
    if output_dict:
        report = {name: dict(zip(headings, map(float, row), strict=True)) for name, row in classes + averages}
        return report | ({"accuracy": report["accuracy"]["precision"]} if is_accuracy else {})
    width = max(digits, *(len(name) for name, _ in classes + averages))

    def line(name: str, cells: Collection[str]) -> str:
        return f"{name:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    cells = [[*(f"{score:.{digits}f}" for score in row[:3]), str(row[3])] for _, row in classes + averages]
    if is_accuracy:
        cells[len(classes)][:2] = "", ""
    lines = [line(name, own) for (name, _), own in zip(classes + averages, cells, strict=True)]
    return "\n".join([line("", headings), "".join(lines[: len(classes)]), "".join(lines[len(classes) :])])
