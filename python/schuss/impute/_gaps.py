"""Finding gaps, in Python and in a native model."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any

import numpy as np

from .._categories import column_arrays, items, label_flags
from .._frames import as_cells, is_frame
from .._input import Array, Data, is_sparse
from .._params import FLAG, Allowed, estimator, one_of, own, refusal
from .._portable import Column, Columns, Lookup, Piece, PythonOnlyError, recoding, side_by_side
from .._python_transformer import PythonTransformer, as_table, stored
from .._transformer import as_result

CELL = Allowed(
    "a number, a text, None or pandas.NA",
    lambda cell: cell is None or isinstance(cell, Real | str | np.bool_) or type(cell).__name__ == "NAType",
)


def missing_values_param() -> Any:
    """The usual `missing_values`."""
    return own(np.nan, "What stands for a gap.", CELL)


def holds_objects(X: Data) -> bool:
    """Whether some column's type is not one of numbers."""
    if is_sparse(X):
        return False
    cells = as_cells(X)
    return any(column.dtype.kind in "OUS" for column in (column_arrays(cells) if is_frame(cells) else [cells]))


def gap_of(imputer: Any) -> Any:
    """Its `missing_values` as `items` gives cells."""
    return items(np.array([imputer.missing_values], object))[0]


def gaps_among_objects(column: Array, gap: Any) -> Array:
    """Which cells are gaps."""
    return np.array([cell is gap or cell == gap or (cell is None and gap is math.nan) for cell in items(column)])


def gaps_as_nan(imputer: Any, values: Array, *, sparse: bool) -> Array:
    """The cells, or a sparse matrix's stored ones, with NaN for the imputer's `missing_values`."""
    if (gap := gap_of(imputer)) is None or gap is math.nan:
        return values
    if isinstance(gap, str) or (gap == 0 and sparse):
        raise refusal(imputer, "missing_values", "a number among numbers, and not 0 in a sparse matrix")
    if np.isnan(values).any():
        raise ValueError(f"X holds NaN, but missing_values is {gap!r}")
    return np.where(values == gap, np.nan, values)


def kind_of_cells(cells: Array) -> str:
    """How a native model gets a column with these cells, which are no gaps: "text", "flags" or "numbers"."""
    types = set(map(type, items(cells))) - {type(None)} if cells.dtype.kind not in "mM" else {object}
    if any(issubclass(kind, str) for kind in types):
        return "text"
    if types and types <= {bool, np.bool_}:
        return "flags"
    return "numbers" if all(issubclass(kind, Real) for kind in types) else "other"


def native_cell(column: Column, kind: str, cell: Any) -> float:
    """What stands for a cell in a column of this kind; infinity, which no input holds, if it is of another."""
    if kind == "other":
        raise PythonOnlyError("gaps among cells that are neither texts nor numbers")
    if kind == "flags":
        label_flags(column)
    elif kind == "text" and not column.labels:
        # Only a column with some label is read as text.
        column.number("?", of_labels=True)
    if cell is None or cell is math.nan or (kind == "text" and cell == ""):
        return math.nan
    return column.number(cell, of_labels=kind == "text") if isinstance(cell, str) == (kind == "text") else math.inf


def native_flags(gap: Any, kinds: Sequence[str], flagged: Array, columns: Columns) -> tuple[Array, Piece]:
    """The part of a `side_by_side` that flags the gaps of some columns."""
    lookups = (Lookup({native_cell(columns[at], kinds[at], gap): 1.0}, 0.0) for at in flagged.tolist())
    return flagged, recoding(len(flagged), dict(enumerate(lookups)))


@estimator
class MissingIndicator(PythonTransformer):
    """Says which cells are gaps.

    Attributes
    ----------
    features_, n_features_in_, feature_names_in_
    """

    _takes_sparse = True

    _: KW_ONLY
    missing_values: Any = missing_values_param()
    features: str = own(
        "missing-only", "Which columns get a flag: those with gaps in training, or all.", one_of("missing-only", "all")
    )
    sparse: bool | str = own("auto", "Whether the output is sparse; 'auto' follows the input.", FLAG | one_of("auto"))
    error_on_new: bool = own(True, "Whether a gap in a column without a flag is an error.", FLAG)

    def _takes_gaps(self) -> bool:
        return True

    def _table(self, X: Data) -> Data:
        if holds_objects(X):
            return np.column_stack([gaps_among_objects(column, gap_of(self)) for column in column_arrays(X)])
        x = as_table(X, sparse=True, gaps=True)
        gaps = np.isnan(gaps_as_nan(self, stored(x), sparse=is_sparse(x)))
        if is_sparse(x):
            gaps = type(x)((gaps, x.indices, x.indptr), x.shape, copy=True)
            gaps.eliminate_zeros()
        return gaps

    def _first_table(self, X: Data) -> Data:
        gaps = super()._first_table(X)
        self._kinds = ["numbers"] * gaps.shape[1]
        if holds_objects(X):
            self._kinds = [kind_of_cells(column[~gaps[:, at]]) for at, column in enumerate(column_arrays(X))]
        return gaps

    def _learn(self, x: Data) -> None:
        self.features_ = np.arange(x.shape[1]) if self.features == "all" else np.flatnonzero(x.sum(axis=0))

    def _change(self, x: Data) -> Data:
        if self.error_on_new and len(new := np.setdiff1d(np.flatnonzero(x.sum(axis=0)), self.features_)):
            raise ValueError(f"The features {new} have missing values in transform but have no missing values in fit.")
        flags = x[:, self.features_]
        if is_sparse(x):
            return flags.tocsc() if self.sparse else flags.toarray()
        if self.sparse == "auto" or not self.sparse:
            return flags
        rows, places = flags.nonzero()
        offsets = rows.searchsorted(np.arange(len(x) + 1))
        return as_result((flags.shape, offsets, places.astype(np.uint32), flags[flags])).tocsc()

    def _name_outputs(self, names: list[str]) -> list[str]:
        return [f"missingindicator_{names[at]}" for at in self.features_]

    def _portable(self, columns: Columns) -> Piece:
        if not len(self.features_):
            raise PythonOnlyError("a MissingIndicator that makes no columns")
        return side_by_side(self.n_features_in_, [native_flags(gap_of(self), self._kinds, self.features_, columns)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.transformer_tags.preserves_dtype = True, []
        return tags


def indicator_of(imputer: Any, flagged: Array, kinds: Sequence[str]) -> MissingIndicator:
    """The fitted indicator that makes an imputer's flags."""
    made = MissingIndicator(missing_values=imputer.missing_values, error_on_new=False)
    made.n_features_in_, made.features_, made._kinds = imputer.n_features_in_, flagged.astype(np.intp), list(kinds)
    return made
