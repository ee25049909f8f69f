"""Filling gaps."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY
from numbers import Real
from types import SimpleNamespace
from typing import Any

import numpy as np

from ._categories import codes, distinct, items, split_columns
from ._estimator import learnt
from ._frames import as_cells, is_frame
from ._input import Array, Compressed, Data, Matrix, Rows, as_matrix, is_sparse
from ._native import Learner, Model
from ._params import FLAG, Allowed, estimator, hint, one_of, own, passed, refusal
from ._signals import warn
from ._transformer import Transformer

__all__ = ["SimpleImputer"]

_CELL = Allowed(
    "a number, a text, None or pandas.NA",
    lambda cell: cell is None or isinstance(cell, Real | str | np.bool_) or type(cell).__name__ == "NAType",
)


def _holds_objects(X: Data) -> bool:
    if is_sparse(X):
        return False
    return (
        any(column.dtype.kind in "OUS" for column in split_columns(X))
        if is_frame(X)
        else as_cells(X).dtype.kind in "OUS"
    )


@estimator
class SimpleImputer(Transformer):
    """Fills each gap with a typical value of its column. 'most_frequent' and 'constant' also take text.

    Attributes
    ----------
    statistics_, indicator_, n_features_in_, feature_names_in_
    """

    _learner_name = "impute"

    _: KW_ONLY
    missing_values: Any = own(np.nan, "What stands for a gap.", _CELL)
    strategy: str = passed("mean", "method", allowed=one_of("mean", "median", "most_frequent", "constant"))
    fill_value: Any = own(None, "The constant; None is 0 among numbers and 'missing_value' among text.", _CELL)
    copy: bool = hint(True, FLAG)
    add_indicator: bool = passed(False, "flags")
    keep_empty_features: bool = own(False, "Whether a column of nothing but gaps is filled instead of dropped.", FLAG)

    def _learn_columns(self, X: Data) -> Matrix:
        # Cells that are not numbers go to the learner as their places among their column's values.
        self._values: list[Array] | None = None
        if self.strategy in ("mean", "median") or not _holds_objects(X):
            return self._encode_columns(X)
        columns = [(column, self._gaps(column)) for column in split_columns(X)]
        self._values = [distinct(column[~gaps]) for column, gaps in columns]
        pairs = zip(columns, self._values, strict=True)
        return np.column_stack([np.where(gaps, np.nan, codes(column, values)) for (column, gaps), values in pairs])

    def _gaps(self, column: Array) -> Array:
        (gap,) = items(np.array([self.missing_values], object))
        return np.array([cell is gap or cell == gap or (cell is None and gap is math.nan) for cell in items(column)])

    def _encode_columns(self, X: Data) -> Matrix:
        if self._values is not None:
            return np.where(np.column_stack(list(map(self._gaps, split_columns(X)))), np.nan, 0)
        x, (gap,) = as_matrix(X), items(np.array([self.missing_values], object))
        if gap is None or gap is math.nan:
            return x
        if isinstance(gap, str) or (gap == 0 and isinstance(x, Compressed)):
            raise refusal(self, "missing_values", "a number among numbers, and not 0 in a sparse matrix")
        values = x.values if isinstance(x, Compressed) else x
        if np.isnan(values).any():
            raise ValueError(f"X holds NaN, but missing_values is {gap!r}")
        values = np.where(values == gap, np.nan, values)
        return x._replace(values=values) if isinstance(x, Compressed) else values

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        x, constant = rows.x, self.strategy == "constant"
        if constant and self._values is None and self.fill_value is not None:
            self._pass_on(learner, "fill_value", "value", self.fill_value)
        if isinstance(x, Compressed):
            gaps = np.bincount(x.indices[np.isnan(x.values)], minlength=x.shape[1])
        else:
            gaps = np.isnan(x).sum(axis=0)
        self._kept = (gaps < x.shape[0]) | bool(self.keep_empty_features)
        model = self._train(learner, rows)
        fills = model.to_archive()[2]["values"]
        if self._values is not None:
            text = "missing_value" if self.fill_value is None else self.fill_value
            typical = (items(own)[int(at)] if len(own) else 0 for own, at in zip(self._values, fills, strict=True))
            fills, self._values = np.array([text] * len(fills) if constant else list(typical), object), []
        self._fills = np.where(self._kept, fills, np.nan)
        return model

    def _transformed(self, X: Data) -> Data:
        made, width = super()._transformed(X), self.n_features_in_
        if self._values is not None:
            made = made.astype(object)
            for at, column in enumerate(split_columns(X)):
                made[:, at] = column.astype(object)
                made[self._gaps(column), at] = self._fills[at]
        if self._kept.all():
            return made
        warn(f"Skipping features without any observed values: {np.flatnonzero(~self._kept)}.")
        return made[:, np.r_[np.flatnonzero(self._kept), width : made.shape[1]]]

    def _name_outputs(self, names: list[str]) -> list[str]:
        flags = [f"missingindicator_{names[at]}" for at in self._archive["flagged"]]
        return [name for name, kept in zip(names, self._kept, strict=True) if kept] + flags

    @learnt
    def statistics_(self) -> Array:
        """What fills each column's gaps; NaN for a column that is dropped."""
        return self._fills.copy()

    @learnt
    def indicator_(self) -> Any:
        """With `add_indicator`, an object whose `features_` are the columns that have a flag."""
        return SimpleNamespace(features_=self._archive["flagged"].astype(np.intp)) if self.add_indicator else None
