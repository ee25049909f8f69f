"""What the encoders share. Their native models see a code for each category."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from .._categories import codes, column_arrays, distinct, items, label_flags
from .._estimator_base import Estimator
from .._input import Array, Data, Floats
from .._native import Learner
from .._params import ARRAY, COUNT, NONE, Allowed, estimator, one_of, own, refusal
from .._portable import Columns, Piece, PythonOnlyError, chain, lookup, recoding
from .._signals import warn
from .._transformer import Transformer
from ..base import OneToOneFeatureMixin, TransformerMixin


def categories_param() -> Any:
    """The usual `categories`."""
    return own("auto", "Each column's categories; 'auto' takes those of the training rows.", one_of("auto") | ARRAY)


class Encoder(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Finds each column's categories, and gives each cell a code."""

    categories: Any
    categories_: list[Array]

    def _learn_columns(self, X: Data) -> Floats:
        columns = column_arrays(X)
        if isinstance(self.categories, str):
            self.categories_ = list(map(distinct, columns))
        else:
            if len(self.categories) != len(columns):
                raise refusal(self, "categories", f"a list for each of the {len(columns)} columns")
            kinds = (None if column.dtype.kind in "biuf" else object for column in columns)
            self.categories_ = [np.array(given, kind) for given, kind in zip(self.categories, kinds, strict=True)]
            if not all(given.ndim == 1 and 0 < len(given) == len(set(items(given))) for given in self.categories_):
                raise refusal(self, "categories", "lists with at least one category, and none twice")
        places = self._places(columns)
        self._learn_groups(places)
        return self._codes(places, columns)

    def _learn_groups(self, places: list[Array]) -> None:
        """Learn from the places of training's cells which categories share a code."""

    def _encode_columns(self, X: Data) -> Floats:
        columns = column_arrays(X)
        # The caller names a wrong number of columns.
        if len(columns) != self.n_features_in_:
            return np.empty((0, len(columns)))
        return self._codes(self._places(columns), columns)

    def _places(self, columns: list[Array]) -> list[Array]:
        return [found.astype(np.intp) for found in map(codes, columns, self.categories_)]

    def _table(self, at: int) -> Floats:
        """The code of each of a column's categories, and last that of a new one."""
        return np.append(np.arange(len(self.categories_[at])), -1.0)

    def _codes(self, places: list[Array], columns: list[Array]) -> Floats:
        way = getattr(self, "handle_unknown", None)
        for at, found in enumerate(places) if way in ("error", "warn") else ():
            if (found < 0).any():
                unknown = list(dict.fromkeys(items(columns[at][found < 0])))
                message = f"Found unknown categories {unknown[:10]} in column {at}"
                if way == "error":
                    raise ValueError(f"{message}; another handle_unknown would encode them")
                warn(f"{message}; they are encoded as the infrequent category if there is one, else as zeros")
        return np.column_stack([self._table(at)[found] for at, found in enumerate(places)])

    def _recoding(self, columns: Columns) -> Piece:
        """The native form of `_codes`."""
        lookups, refuses = {}, getattr(self, "handle_unknown", None) == "error"
        for at, known in enumerate(self.categories_):
            table, categories = self._table(at), items(known)
            if obstacle := _obstacle(categories, known.dtype):
                raise PythonOnlyError(f"{type(self).__name__} with {obstacle}")
            if any(isinstance(category, bool) for category in categories):
                label_flags(columns[at])
            lookups[at] = lookup(columns[at], categories, table[:-1], "refused" if refuses else table[-1])
        return recoding(len(lookups), lookups)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.categorical = False, True
        tags.input_tags.allow_nan = True
        return tags


class NativeEncoder(Encoder, Transformer):
    """An encoder whose codes go to a native model."""

    def _make_learner(self) -> Learner:
        learner = super()._make_learner()
        learner.set("columns", [])
        return learner

    def _portable(self, columns: Columns) -> Piece:
        return chain(self._recoding(columns), Piece(self._model))


def _obstacle(categories: list[Any], dtype: np.dtype[Any]) -> str | None:
    """What keeps a native model, which knows labels, doubles and one kind of gap, from telling these apart."""
    present = [own for own in categories if own is not None and own == own]
    if len(categories) - len(present) > 1:
        return "both None and NaN as categories"
    if all(isinstance(own, str) for own in present):
        return "the empty text as a category" if "" in present else None
    if dtype.kind in "mM" or not all(isinstance(own, Real) for own in present):
        return "categories that are neither all texts nor all numbers"
    return None if all(float(own) == own for own in present) else "categories that are too large for a double"


@estimator
class GroupingEncoder(Encoder):
    """An encoder that can give the rare categories of a column one code, after those of the others."""

    _: KW_ONLY
    min_frequency: float | None = own(
        None,
        "A category with fewer rows, or a smaller share of them, is infrequent.",
        COUNT | Allowed("a share", lambda share: isinstance(share, Real) and 0 < float(share) < 1) | NONE,
    )
    max_categories: int | None = own(
        None, "The most codes of a column, that of the infrequent ones included.", COUNT | NONE
    )

    # For each column, which categories are infrequent; None if none can be.
    _rare = cast("list[Array] | None", None)

    def _counted(self, at: int) -> Array:
        """Which of a column's categories take part in the grouping."""
        return np.ones(len(self.categories_[at]), bool)

    def _learn_groups(self, places: list[Array]) -> None:
        if self.min_frequency is None and self.max_categories is None:
            self._rare = None
            return
        least = self.min_frequency or 0
        least, self._rare = least if isinstance(least, Integral) else least * len(places[0]), []
        for at, found in enumerate(places):
            counted = self._counted(at)
            counts = np.bincount(found[found >= 0], minlength=len(counted))[counted]
            rare = counts < least
            if self.max_categories is not None and np.count_nonzero(~rare) >= self.max_categories:
                rare[np.argsort(counts, kind="stable")[: len(counts) + 1 - self.max_categories]] = True
            self._rare.append(np.isin(np.arange(len(counted)), np.flatnonzero(counted)[rare]))

    def _is_rare(self, at: int) -> Array:
        return np.zeros(len(self.categories_[at]), bool) if self._rare is None else self._rare[at]

    def _groups(self, at: int) -> Array:
        """The code of each of a column's categories."""
        rare = self._is_rare(at)
        frequent = ~rare & self._counted(at)
        return np.where(rare, frequent.sum(), np.cumsum(frequent) - 1) if rare.any() else np.arange(len(rare))

    def _group_names(self, at: int) -> Array:
        """The category that each code stands for."""
        own, rare = self.categories_[at], self._is_rare(at)
        return np.array([*own[~rare & self._counted(at)], "infrequent_sklearn"], object) if rare.any() else own

    @property
    def infrequent_categories_(self) -> list[Array | None]:
        """Each column's infrequent categories, if it has any."""
        if self._rare is None:
            raise AttributeError("infrequent_categories_ needs a fit with min_frequency or max_categories")
        return [own[rare] if rare.any() else None for own, rare in zip(self.categories_, self._rare, strict=True)]


def as_one_table(columns: list[Array]) -> Array:
    """Columns of categories as one table, in which no number turns into text."""
    mixed = len({column.dtype.kind in "biuf" for column in columns}) > 1
    return np.column_stack([column.astype(object) for column in columns] if mixed else columns)
