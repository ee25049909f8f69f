"""Filling gaps with one value for each column."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, cast

import numpy as np

from .._categories import codes, column_arrays, distinct, items
from .._estimator import learnt
from .._input import Array, Compressed, Data, Matrix, Rows, as_matrix
from .._native import Learner, Model
from .._params import FLAG, FUNCTION, estimator, hint, one_of, own, passed
from .._portable import Columns, Lookup, Piece, PythonOnlyError, assemble, chain, recoding, selection, side_by_side
from .._python_transformer import as_table
from .._signals import warn
from .._transformer import Transformer
from ._gaps import (
    CELL,
    MissingIndicator,
    gap_of,
    gaps_among_objects,
    gaps_as_nan,
    holds_objects,
    indicator_of,
    kind_of_cells,
    missing_values_param,
    native_cell,
    native_flags,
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
    missing_values: Any = missing_values_param()
    strategy: Any = passed(
        "mean",
        "method",
        "What fills a column's gaps, or a function of its other values that gives that.",
        one_of("mean", "median", "most_frequent", "constant") | FUNCTION,
        lambda way: "constant" if callable(way) else way,
    )
    fill_value: Any = own(None, "The constant; None is 0 among numbers and 'missing_value' among text.", CELL)
    copy: bool = hint(True, FLAG)
    add_indicator: bool = passed(False, "flags")
    keep_empty_features: bool = own(False, "Whether a column of nothing but gaps is filled instead of dropped.", FLAG)

    # What each column holds, if any holds objects.
    _kinds = cast("list[str] | None", None)

    def _learn_columns(self, X: Data) -> Matrix:
        # Cells that are not numbers go to the learner as their places among their column's values.
        self._values: list[Array] | None = None
        self._kinds = None
        if self.strategy not in ("most_frequent", "constant") or not holds_objects(X):
            return self._encode_columns(X)
        columns = [(column, self._gaps(column)) for column in column_arrays(X)]
        self._values = [distinct(column[~gaps]) for column, gaps in columns]
        # A column of nothing but gaps holds whatever fills it.
        usual = "text" if self.strategy == "constant" and isinstance(self.fill_value, str | None) else "numbers"
        self._kinds = [kind_of_cells(values) if len(values) else usual for values in self._values]
        pairs = zip(columns, self._values, strict=True)
        return np.column_stack([np.where(gaps, np.nan, codes(column, values)) for (column, gaps), values in pairs])

    def _gaps(self, column: Array) -> Array:
        return gaps_among_objects(column, gap_of(self))

    def _encode_columns(self, X: Data) -> Matrix:
        if self._values is not None:
            return np.where(np.column_stack(list(map(self._gaps, column_arrays(X)))), np.nan, 0)
        x = as_matrix(X)
        if isinstance(x, Compressed):
            return x._replace(values=gaps_as_nan(self, x.values, sparse=True))
        return gaps_as_nan(self, x, sparse=False)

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
        arrays = model.to_archive()[2]
        fills = arrays["values"]
        if callable(self.strategy):
            present = (column[~np.isnan(column)] for column in _each_column(x))
            fills = np.array([self.strategy(values) if len(values) else np.nan for values in present], np.float64)
            if np.isinf(fills).any():
                raise ValueError(f"the strategy gives infinity for column {np.isinf(fills).argmax()}")
            self._kept, fills = ~np.isnan(fills) | bool(self.keep_empty_features), np.nan_to_num(fills)
            model = assemble("fills", {"inputs": len(fills)}, arrays | {"values": fills}).model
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
            for at, column in enumerate(column_arrays(X)):
                made[:, at] = column.astype(object)
                made[self._gaps(column), at] = self._fills[at]
        if self._kept.all():
            return made
        warn(f"Skipping features without any observed values: {np.flatnonzero(~self._kept)}.")
        return made[:, np.r_[np.flatnonzero(self._kept), width : made.shape[1]]]

    def inverse_transform(self, X: Data) -> Array:
        """The rows with their gaps again, as far as the flags of `add_indicator` tell."""
        self._require_fitted()
        if self.indicator_ is None:
            raise ValueError("inverse_transform works only with add_indicator=True")
        x = as_table(X, gaps=True) if self._values is None else np.asarray(X, object)
        kept, flagged = np.count_nonzero(self._kept), self.indicator_.features_
        if x.shape[1:] != (kept + len(flagged),):
            raise ValueError(f"X has the shape {x.shape}, but the imputer makes {kept + len(flagged)} columns")
        gap = gap_of(self)
        rows = np.full((len(x), self.n_features_in_), gap, x.dtype)
        rows[:, self._kept] = x[:, :kept]
        rows[:, flagged] = np.where(x[:, kept:] != 0, np.array(gap, x.dtype), rows[:, flagged])
        return rows

    def _column_kinds(self) -> list[str]:
        return self._kinds or ["numbers" if self._values is None else "other"] * self.n_features_in_

    def _portable(self, columns: Columns) -> Piece:
        width, kept, flagged = self.n_features_in_, np.flatnonzero(self._kept), self._archive["flagged"]
        gap, kinds, lookups = gap_of(self), self._column_kinds(), {}
        if not len(kept):
            raise PythonOnlyError("a SimpleImputer that keeps no columns")
        if self._values is None and (gap is None or gap is math.nan):
            if self._kept.all():
                return Piece(self._model)
            made = width + len(flagged)
            return chain(Piece(self._model), selection(made, np.r_[kept, width:made], Columns()))
        for place, at in enumerate(kept.tolist()):
            before, after = (native_cell(columns[at], kinds[at], cell) for cell in (gap, items(self._fills)[at]))
            if math.isnan(after):
                raise PythonOnlyError(f"a SimpleImputer that fills gaps with {self._fills[at]!r}")
            lookups[place] = Lookup({before: after}, "kept")
        parts = [(kept, recoding(len(kept), lookups))]
        parts += [native_flags(gap, kinds, flagged, columns)] if len(flagged) else []
        going_on = [columns[at] for at in kept.tolist()] + Columns().first(len(flagged))
        return side_by_side(width, parts)._replace(columns=going_on)

    def _name_outputs(self, names: list[str]) -> list[str]:
        flags = [f"missingindicator_{names[at]}" for at in self._archive["flagged"]]
        return [name for name, kept in zip(names, self._kept, strict=True) if kept] + flags

    @learnt
    def statistics_(self) -> Array:
        """What fills each column's gaps; NaN for a column that is dropped."""
        return self._fills.copy()

    @learnt
    def indicator_(self) -> MissingIndicator | None:
        """With `add_indicator`, what makes the flags."""
        return indicator_of(self, self._archive["flagged"], self._column_kinds()) if self.add_indicator else None


def _each_column(x: Matrix) -> Iterator[Array]:
    if isinstance(x, Compressed):
        order, counts = np.argsort(x.indices, kind="stable"), np.bincount(x.indices, minlength=x.shape[1])
        return (np.pad(part, (0, x.shape[0] - len(part))) for part in np.split(x.values[order], counts.cumsum()[:-1]))
    return iter(x.T)
