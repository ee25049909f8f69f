"""Categories as indicators or as numbers."""

from __future__ import annotations

import json
import math
from dataclasses import KW_ONLY
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .._categories import codes, items
from .._input import Array, Data, Floats, Rows, as_matrix, is_sparse
from .._native import Learner, Model
from .._params import (
    ARRAY,
    FLAG,
    FUNCTION,
    NONE,
    Allowed,
    estimator,
    one_of,
    own,
    refusal,
)
from .._portable import Columns, Piece
from .._python_transformer import as_table
from .._transformer import DTYPE
from ._coding import GroupingEncoder, NativeEncoder, as_one_table, categories_param

if TYPE_CHECKING:
    from typing_extensions import Self

_CODE = Allowed(
    "a whole number or NaN", lambda code: isinstance(code, Real) and (math.isnan(code) or float(code).is_integer())
)


@estimator
class OneHotEncoder(GroupingEncoder, NativeEncoder):
    """Replaces each column by a column of 1 or 0 for each of its categories.

    Attributes
    ----------
    categories_, drop_idx_, infrequent_categories_, n_features_in_, feature_names_in_
    """

    _learner_name = "one_hot"

    _: KW_ONLY
    categories: Any = categories_param()
    drop: Any = own(
        None, "Which category of each column gets no column of its own.", one_of("first", "if_binary", None) | ARRAY
    )
    sparse_output: bool = own(True, "Whether the output is sparse.", FLAG)
    dtype: Any = own(np.float64, "The type of the output.", DTYPE)
    handle_unknown: str = own(
        "error",
        "Whether a new category is an error, all zeros, or infrequent if any is, with or without a warning.",
        one_of("error", "ignore", "infrequent_if_exist", "warn"),
    )
    feature_name_combiner: Any = own(
        "concat",
        "What makes a name from a column's and a category.",
        one_of("concat") | FUNCTION,
    )

    def _table(self, at: int) -> Floats:
        groups = self._groups(at)
        joins = self.handle_unknown in ("infrequent_if_exist", "warn") and self._is_rare(at).any()
        return np.append(groups, float(groups.max() if joins else -1))

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        self.drop_idx_ = self._dropped()
        # Every column's first level, which is dropped, is the -1 of new categories.
        levels = [np.r_[-1.0, kept] for kept in self._kept()]
        fields = {"inputs": len(levels), "drop_first": True, "sparse": bool(self.sparse_output)}
        arrays = {
            "columns": np.arange(len(levels), dtype=np.uint32),
            "level_counts": np.array(list(map(len, levels)), np.uint32),
            "levels": np.concatenate(levels),
        }
        return Model.from_archive("indicators", json.dumps(fields), arrays)

    def _dropped(self) -> Array | None:
        if self.drop is None:
            return None
        if isinstance(self.drop, str):
            each = map(self._groups, range(len(self.categories_)))
            return np.array(
                [int(own.argmin()) if self.drop == "first" or own.max() == 1 else None for own in each], object
            )
        given = np.array(self.drop, object)
        places = [int(codes(given[at : at + 1], own)[0]) for at, own in enumerate(self.categories_[: len(given)])]
        if len(given) != len(self.categories_) or -1 in places:
            raise refusal(self, "drop", "one category of each column")
        if any(self._is_rare(at)[place] for at, place in enumerate(places)):
            raise refusal(self, "drop", "categories that are not infrequent")
        return np.array(places, object)

    def _dropped_code(self, at: int) -> int | None:
        return (
            None if self.drop_idx_ is None or self.drop_idx_[at] is None else int(self._groups(at)[self.drop_idx_[at]])
        )

    def _kept(self) -> list[Array]:
        """For each input column, the codes that have a column."""
        each = (np.unique(self._groups(at)) for at in range(len(self.categories_)))
        return [own[own != self._dropped_code(at)] for at, own in enumerate(each)]

    def _transformed(self, X: Data) -> Data:
        return super()._transformed(X).astype(self.dtype, copy=False)

    def inverse_transform(self, X: Data) -> Array:
        """Each row's categories. Where all of a column's indicators are 0, it is the dropped one, or None."""
        self._require_fitted()
        kept, width = self._kept(), as_matrix(X).shape[1]
        if width != sum(map(len, kept)):
            raise ValueError(f"X has {width} columns, but the encoder makes {sum(map(len, kept))}")
        X, columns, start = X.tocsc() if is_sparse(X) else np.asarray(X), [], 0
        for at, places in enumerate(kept):
            categories = self._group_names(at)
            part, start = X[:, start : start + len(places)], start + len(places)
            none = np.ravel(abs(part).sum(axis=1)) == 0
            column = categories[places[np.ravel(part.argmax(axis=1))] if len(places) else np.zeros(len(none), int)]
            if (dropped := self._dropped_code(at)) is not None:
                column[none] = categories[dropped]
            elif none.any() and self.handle_unknown == "error":
                raise ValueError(f"row {none.argmax()} has no category in column {at}")
            elif none.any():
                column = np.where(none, np.array(None), column)
            columns.append(column)
        return as_one_table(columns)

    def _name_outputs(self, names: list[str]) -> list[str]:
        combine = self.feature_name_combiner if callable(self.feature_name_combiner) else "{}_{}".format
        return [combine(names[at], own) for at, kept in enumerate(self._kept()) for own in self._group_names(at)[kept]]


@estimator
class OrdinalEncoder(GroupingEncoder):
    """Replaces each category by its number, from 0.

    Attributes
    ----------
    categories_, infrequent_categories_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    categories: Any = categories_param()
    dtype: Any = own(np.float64, "The type of the output.", DTYPE)
    handle_unknown: str = own(
        "error", "Whether a new category is an error, or gets `unknown_value`.", one_of("error", "use_encoded_value")
    )
    unknown_value: float | None = own(None, "The code of a new category.", _CODE | NONE)
    encoded_missing_value: float = own(np.nan, "The code of a gap, if training had any in its column.", _CODE)

    def _counted(self, at: int) -> Array:
        return np.array([own is not math.nan for own in items(self.categories_[at])])

    def _table(self, at: int) -> Floats:
        known = np.where(self._counted(at), self._groups(at), float(self.encoded_missing_value))
        return np.append(known, np.nan if self.unknown_value is None else self.unknown_value)

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn each column's categories. `y` is not used."""
        with self._refitting():
            self._learn_names(X)
            self.n_features_in_ = self._learn_columns(X).shape[1]
            self._check_codes()
        return self

    def _check_codes(self) -> None:
        if (self.handle_unknown == "error") != (self.unknown_value is None):
            needed = "an integer or np.nan with handle_unknown='use_encoded_value', and only then"
            raise TypeError(f"unknown_value should be {needed}; got {self.unknown_value!r}")
        for at in range(len(self.categories_)):
            counted = self._counted(at)
            for name in ["unknown_value"] + ["encoded_missing_value"] * (not counted.all()):
                if (code := getattr(self, name)) is None:
                    continue
                if code in self._groups(at)[counted]:
                    raise refusal(self, name, f"none of the values already used for the categories of column {at}")
                if not _holds(self.dtype, code):
                    raise refusal(self, "dtype", f"a type that holds the {name} {code}")
            if not _holds(self.dtype, self._groups(at).max()):
                raise refusal(self, "dtype", f"a type that holds the codes of column {at}")

    def transform(self, X: Data) -> Data:
        """Each cell's code."""
        self._require_fitted()
        self._require_names(X)
        made = self._encode_columns(X)
        self._require_width(made.shape[1])
        return self._contain(made.astype(self.dtype, copy=False), X)

    def _portable(self, columns: Columns) -> Piece:
        return self._recoding(columns)

    def inverse_transform(self, X: Data) -> Array:
        """Each row's categories; None for `unknown_value`."""
        self._require_fitted()
        x, columns = as_table(X, gaps=True), []
        self._require_width(x.shape[1])
        for at, categories in enumerate(self.categories_):
            table, rare = self._table(at), self._is_rare(at)
            names = np.where(rare, "infrequent_sklearn", categories.astype(object)) if rare.any() else categories
            # A gap comes before a new category if they share a code.
            known, firsts = np.unique(table[: len(categories) + (self.unknown_value is not None)], return_index=True)
            if ((found := codes(x[:, at], known)) < 0).any():
                raise ValueError(f"column {at} of X holds {x[found.argmin(), at]}, which is no category's code")
            places = firsts[found.astype(np.intp)]
            columns.append(
                (np.append(names.astype(object), np.array(None)) if len(categories) in places else names)[places]
            )
        return as_one_table(columns)


def _holds(dtype: Any, code: float) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.array_equal(np.float64(code).astype(dtype), code, equal_nan=True))
