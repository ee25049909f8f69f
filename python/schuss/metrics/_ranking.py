"""Scores of the order in which each row puts its columns."""

from __future__ import annotations

import numpy as np

from .._arguments import require
from .._input import Array, Data, Floats
from .._params import COUNT, NONE, POSITIVE
from ._checks import INDICATORS, kind_of_target, numbers, target, total, weights_of


def _tables(y_true: Data, y_score: Data, sample_weight: Data) -> tuple[Floats, Floats, Floats | None]:
    truth, scores = numbers(target(y_true, "y_true"), "y_true"), numbers(y_score, "y_score")
    if truth.ndim != 2 or truth.shape != scores.shape:
        raise ValueError(
            "A ranking needs y_true and y_score of one shape, with more than 1 column, "
            f"but they have {truth.shape} and {scores.shape}"
        )
    return truth, scores, weights_of(sample_weight, truth)


def _ranked(truth: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Each row's truths by falling score, and for each the start and the end of its run of equal scores."""
    order = np.argsort(scores, axis=1, kind="stable")[:, ::-1]
    scores, places = np.take_along_axis(scores, order, 1), np.arange(scores.shape[1])
    starts = np.maximum.accumulate(np.where(np.diff(scores, prepend=np.inf) != 0, places, 0), axis=1)
    ends = np.where(np.diff(scores, append=-np.inf) != 0, places + 1, len(places))
    return np.take_along_axis(truth, order, 1), starts, np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]


def _gains(truth: Array, scores: Array, k: int | None, ignore_ties: bool) -> Array:
    require("k", k, COUNT | NONE)
    places = np.arange(truth.shape[1])
    discounts = (places < (k or np.inf)) / np.log2(places + 2)
    truth, starts, ends = _ranked(truth, scores)
    if not ignore_ties:
        running = np.append(0, np.cumsum(discounts))
        discounts = np.where(ends - starts > 1, (running[ends] - running[starts]) / (ends - starts), discounts)
    return np.asarray((truth * discounts).sum(axis=1))


def dcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """The mean sum of the true gains of the first `k`, each divided by the logarithm of its rank plus 1."""
    require("log_base", log_base, POSITIVE)
    truth, scores, weights = _tables(y_true, y_score, sample_weight)
    return total(_gains(truth, scores, k, ignore_ties) * np.log2(log_base), weights)


def ndcg_score(
    y_true: Data, y_score: Data, *, k: int | None = None, sample_weight: Data = None, ignore_ties: bool = False
) -> float:
    """The mean of each row's discounted gain, as a share of the best that it could have."""
    truth, scores, weights = _tables(y_true, y_score, sample_weight)
    if truth.min() < 0:
        raise ValueError("ndcg_score should not be used on negative y_true values.")
    best = _gains(truth, truth, k, ignore_ties=True)
    return total(_gains(truth, scores, k, ignore_ties) / np.where(best == 0, 1, best), weights)


def _label_ranks(y_true: Data, y_score: Data, sample_weight: Data) -> tuple[Array, Array, Array, Floats | None]:
    """Flags by falling score; how many labels, and how many true ones, score at least as much; and the weights."""
    truth, scores, weights = _tables(y_true, y_score, sample_weight)
    if (kind := kind_of_target(truth)) != INDICATORS:
        raise ValueError(f"{kind} format is not supported")
    flags, _, ranks = _ranked(truth, scores)
    return flags, ranks, np.take_along_axis(flags.cumsum(axis=1), ranks - 1, 1), weights


def coverage_error(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The mean number of best-scored labels that it takes to hold all of a row's true ones."""
    flags, ranks, _, weights = _label_ranks(y_true, y_score, sample_weight)
    return total((flags * ranks).max(axis=1), weights)


def label_ranking_average_precision_score(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The mean share of true labels among those that score at least as much as a true one."""
    flags, ranks, hits, weights = _label_ranks(y_true, y_score, sample_weight)
    counts = flags.sum(axis=1)
    return total(np.where(counts > 0, (flags * hits / ranks).sum(axis=1) / np.maximum(counts, 1), 1), weights)


def label_ranking_loss(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The mean share of pairs of a true and a false label in which the true one is not ahead."""
    flags, ranks, hits, weights = _label_ranks(y_true, y_score, sample_weight)
    pairs = flags.sum(axis=1) * (1 - flags).sum(axis=1)
    return total((flags * (ranks - hits)).sum(axis=1) / np.maximum(pairs, 1), weights)
