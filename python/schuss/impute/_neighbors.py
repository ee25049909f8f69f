"""Filling gaps from similar rows."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from .._input import Array, Data, Floats
from .._params import COUNT, FLAG, FUNCTION, estimator, hint, one_of, own
from .._python_transformer import PythonTransformer
from .._signals import check_interrupt
from ._gaps import gaps_as_nan, indicator_of, missing_values_param

# The most distances that are held at once.
_BLOCK = 1 << 20


def _distances(rows: Floats, known: Floats) -> Floats:
    """Euclidean distances over the columns that both rows have, scaled up to all columns; NaN if there are none."""
    squares, term = np.zeros((len(rows), len(known))), np.empty((len(rows), len(known)))
    for ours, theirs in zip(rows.T, known.T, strict=True):
        np.square(np.subtract.outer(ours, theirs, out=term), out=term)
        squares += np.fmax(term, 0, out=term)
    shared = (~np.isnan(rows)).astype(float) @ (~np.isnan(known)).T.astype(float)
    return np.asarray(np.sqrt(squares * rows.shape[1] / np.where(shared > 0, shared, np.nan)))


@estimator
class KNNImputer(PythonTransformer):
    """Fills each gap with the mean of the nearest training rows that have a value there.

    Attributes
    ----------
    indicator_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    missing_values: Any = missing_values_param()
    n_neighbors: int = own(5, "The number of rows that are averaged.", COUNT)
    weights: Any = own(
        "uniform", "How they count, or a function of their distances.", one_of("uniform", "distance", None) | FUNCTION
    )
    metric: Any = own(
        "nan_euclidean",
        "The distance, or a function of two rows with NaN for gaps.",
        one_of("nan_euclidean") | FUNCTION,
    )
    copy: bool = hint(True, FLAG)
    add_indicator: bool = own(False, "Whether each column that had gaps in training gets a flag for them.", FLAG)
    keep_empty_features: bool = own(False, "Whether a column of nothing but gaps becomes 0 instead of dropped.", FLAG)

    def _takes_gaps(self) -> bool:
        return True

    def _table(self, X: Data) -> Data:
        return gaps_as_nan(self, super()._table(X), sparse=False)

    def _learn(self, x: Data) -> None:
        self._known, gaps = np.array(x, order="F"), np.isnan(x)
        self._kept = ~gaps.all(axis=0) | bool(self.keep_empty_features)
        flagged = np.flatnonzero(gaps.any(axis=0))
        self.indicator_ = indicator_of(self, flagged, ["numbers"] * x.shape[1]) if self.add_indicator else None

    def _change(self, x: Data) -> Data:
        gaps, donors = np.isnan(x), [np.flatnonzero(~np.isnan(column)) for column in self._known.T]
        fillable = gaps & np.array([len(rows) > 0 for rows in donors])
        made, needy, step = x.copy(), np.flatnonzero(fillable.any(axis=1)), _BLOCK // len(self._known) + 1
        for start in range(0, len(needy), step):
            check_interrupt()
            rows = needy[start : start + step]
            distances = self._measure(x[rows])
            for at in np.flatnonzero(fillable[rows].any(axis=0)):
                lacking = fillable[rows, at]
                made[rows[lacking], at] = self._fill(distances[lacking][:, donors[at]], self._known[donors[at], at])
        made[:, [not len(rows) for rows in donors]] = 0
        made = made[:, self._kept]
        return made if self.indicator_ is None else np.hstack([made, gaps[:, self.indicator_.features_]])

    def _measure(self, rows: Floats) -> Floats:
        if not callable(self.metric):
            return _distances(rows, self._known)
        return np.array(
            [[self.metric(row, other, missing_values=np.nan) for other in self._known] for row in rows], float
        )

    def _fill(self, distances: Floats, values: Floats) -> Array:
        """For each row, the mean of the nearest values, or of all if no distance is known."""
        count = min(self.n_neighbors, len(values))
        nearest = np.argpartition(distances, count - 1, axis=1)[:, :count]
        near = np.take_along_axis(distances, nearest, axis=1)
        if self.weights == "distance":
            with np.errstate(divide="ignore"):
                weights = np.where((near == 0).any(axis=1, keepdims=True), near == 0, 1 / near)
        else:
            weights = self.weights(near) if callable(self.weights) else np.ones(near.shape)
        weights = np.where(np.isnan(near), 0, weights)
        totals, usual = weights.sum(axis=1), np.full(len(near), values.mean())
        return np.asarray(np.divide((weights * values[nearest]).sum(axis=1), totals, out=usual, where=totals != 0))

    def _name_outputs(self, names: list[str]) -> list[str]:
        flags = [] if self.indicator_ is None else self.indicator_._name_outputs(names)
        return [name for name, kept in zip(names, self._kept, strict=True) if kept] + flags
