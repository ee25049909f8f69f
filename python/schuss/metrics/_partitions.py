"""How far two ways of grouping the same rows agree, whatever the groups are called."""

from __future__ import annotations

import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from .._arguments import require, same_length
from .._input import Array, Data, csr_class, is_sparse
from .._params import at_least, one_of
from .._signals import warn
from ._checks import require_finite, vector

_MEANS: dict[str, Any] = {
    "min": min,
    "geometric": lambda a, b: math.sqrt(a * b),
    "arithmetic": lambda a, b: (a + b) / 2,
    "max": max,
}


def group_codes(labels: Data, name: str) -> Array:
    """Each row's place among the distinct labels."""
    values = vector(np.asarray(labels), name)
    if values.dtype.kind == "f":
        require_finite(values, name)
        if (values != np.trunc(values)).any():
            warn(f"Clustering metrics expects discrete values but received continuous values for {name}")
    return np.unique(values, return_inverse=True)[1]


class _Overlaps(NamedTuple):
    """The cells of the contingency table that hold rows, and the sizes of both sides' groups."""

    counts: Array
    rows: Array
    columns: Array
    first: Array
    second: Array

    @classmethod
    def of(cls, labels_true: Data, labels_pred: Data) -> _Overlaps:
        one, other = group_codes(labels_true, "labels_true"), group_codes(labels_pred, "labels_pred")
        width = max(same_length(one, other), 1)
        cells, counts = np.unique(one * width + other, return_counts=True)
        return cls(counts, cells // width, cells % width, np.bincount(one), np.bincount(other))

    def information(self) -> float:
        if min(len(self.first), len(self.second)) < 2:
            return 0.0
        whole = float(self.counts.sum())
        expected = self.first[self.rows] / whole * self.second[self.columns]
        return max(float(np.sum(self.counts * np.log(self.counts / expected))) / whole, 0.0)

    def is_same(self) -> bool:
        return len(self.counts) == len(self.first) == len(self.second)

    def mean_entropy(self, average_method: str) -> float:
        require("average_method", average_method, one_of(*_MEANS))
        return float(_MEANS[average_method](_entropy(self.first), _entropy(self.second)))

    def information_by_chance(self) -> float:
        """The mean over all shufflings, under which each overlap is hypergeometric."""
        n, expected = int(self.counts.sum()), 0.0
        logs = np.fromiter(map(math.lgamma, range(1, n + 2)), float, n + 1)
        sizes = (zip(*np.unique(own, return_counts=True), strict=True) for own in (self.first, self.second))
        for (a, times), (b, other_times) in itertools.product(*sizes):
            k = np.arange(max(1, a + b - n), min(a, b) + 1)
            margins = logs[a] + logs[b] + logs[n - a] + logs[n - b] - logs[n]
            chances = np.exp(margins - logs[k] - logs[a - k] - logs[b - k] - logs[n - a - b + k])
            expected += times * other_times * np.sum(chances * k / n * np.log(k / a * n / b))
        return float(expected)


def _entropy(sizes: Array) -> float:
    shares = sizes / max(sizes.sum(), 1)
    return float(-np.sum(shares * np.log(shares)))


def contingency_matrix(
    labels_true: Data, labels_pred: Data, *, eps: float | None = None, sparse: bool = False, dtype: Any = np.int64
) -> Data:
    """The number of rows in each true group and each predicted one, plus `eps`."""
    found = _Overlaps.of(labels_true, labels_pred)
    shape = len(found.first), len(found.second)
    if sparse:
        if eps is not None:
            raise ValueError("Cannot set 'eps' when sparse=True")
        return csr_class()((found.counts, (found.rows, found.columns)), shape, dtype)
    table = np.zeros(shape, dtype)
    table[found.rows, found.columns] = found.counts
    return table if eps is None else table + eps


def pair_confusion_matrix(labels_true: Data, labels_pred: Data) -> Array:
    """The ordered pairs of rows, by whether they are together in truth (row) and in the prediction (column)."""
    found = _Overlaps.of(labels_true, labels_pred)
    both, first, second = (int(own @ (own - 1)) for own in (found.counts, found.first, found.second))
    rows = int(found.counts.sum())
    return np.array([[rows * (rows - 1) - first - second + both, second - both], [first - both, both]], np.int64)


def rand_score(labels_true: Data, labels_pred: Data) -> float:
    """The share of pairs of rows that are together in both or apart in both."""
    pairs = pair_confusion_matrix(labels_true, labels_pred)
    return float(np.trace(pairs) / pairs.sum()) if pairs.any() else 1.0


def adjusted_rand_score(labels_true: Data, labels_pred: Data) -> float:
    """The Rand index, scaled so that chance scores 0."""
    (apart, joined), (parted, both) = pair_confusion_matrix(labels_true, labels_pred).tolist()
    if not (joined or parted):
        return 1.0
    scale = (both + parted) * (parted + apart) + (both + joined) * (joined + apart)
    return float(2 * (both * apart - parted * joined) / scale)


def fowlkes_mallows_score(labels_true: Data, labels_pred: Data) -> float:
    """The geometric mean of the precision and the recall of pairs that are together."""
    (_, joined), (parted, both) = pair_confusion_matrix(labels_true, labels_pred).tolist()
    return float(both / math.sqrt((both + joined) * (both + parted))) if both else 0.0


def mutual_info_score(labels_true: Data, labels_pred: Data, *, contingency: Data = None) -> float:
    """What one grouping tells of the other, in nats. A `contingency` matrix takes the place of both."""
    if contingency is None:
        return _Overlaps.of(labels_true, labels_pred).information()
    table = contingency.tocsr() if is_sparse(contingency) else np.asarray(contingency)
    rows, columns = table.nonzero()
    return _Overlaps(
        np.ravel(table[rows, columns]), rows, columns, *(np.ravel(table.sum(axis)) for axis in (1, 0))
    ).information()


def normalized_mutual_info_score(labels_true: Data, labels_pred: Data, *, average_method: str = "arithmetic") -> float:
    """The mutual information as a share of a mean of the two entropies."""
    found = _Overlaps.of(labels_true, labels_pred)
    most, shared = found.mean_entropy(average_method), found.information()
    return 1.0 if found.is_same() else shared / most if shared else 0.0


def adjusted_mutual_info_score(labels_true: Data, labels_pred: Data, *, average_method: str = "arithmetic") -> float:
    """The mutual information, scaled so that chance scores 0 and the same grouping 1."""
    found = _Overlaps.of(labels_true, labels_pred)
    most = found.mean_entropy(average_method)
    # With one group, or each row on its own, every shuffling scores alike.
    if found.is_same() or {len(found.first), len(found.second)} & {1, found.counts.sum()}:
        return float(found.is_same())
    chance = found.information_by_chance()
    return (found.information() - chance) / (most - chance)


def homogeneity_completeness_v_measure(
    labels_true: Data, labels_pred: Data, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Homogeneity, completeness, and their harmonic mean, in which completeness counts `beta` times."""
    require("beta", beta, at_least(0))
    found = _Overlaps.of(labels_true, labels_pred)
    pure, whole = (found.information() / _entropy(own) if len(own) > 1 else 1.0 for own in (found.first, found.second))
    return pure, whole, (1 + beta) * pure * whole / (beta * pure + whole) if pure and whole else 0.0


def homogeneity_score(labels_true: Data, labels_pred: Data) -> float:
    """How far each cluster holds only one class."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[0]


def completeness_score(labels_true: Data, labels_pred: Data) -> float:
    """How far each class lies in only one cluster."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred)[1]


def v_measure_score(labels_true: Data, labels_pred: Data, *, beta: float = 1.0) -> float:
    """The harmonic mean of homogeneity and completeness, which counts `beta` times."""
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]
