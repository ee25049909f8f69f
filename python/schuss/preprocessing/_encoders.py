"""Categories as numbers. The native models see each category's place in `categories_`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._categories import codes, distinct, items, split_columns
from .._estimator import learnt
from .._input import Array, Data, Floats, Rows, as_matrix, is_sparse
from .._native import Learner, Model
from .._params import (
    ARRAY,
    FLAG,
    NONE,
    SEED,
    Allowed,
    at_least,
    estimator,
    one_of,
    only,
    own,
    passed,
    refusal,
    to_seed,
)
from .._signals import warn
from .._targets import as_labels, as_numbers, encode_labels
from .._transformer import DTYPE, Transformer

if TYPE_CHECKING:
    from typing_extensions import Self


def _categories_param() -> Any:
    return own("auto", "Each column's categories; 'auto' takes those of the training rows.", one_of("auto") | ARRAY)


class _Encoder(Transformer):
    categories: Any
    categories_: list[Array]

    def _make_learner(self) -> Learner:
        learner = super()._make_learner()
        learner.set("columns", [])
        return learner

    def _learn_columns(self, X: Data) -> Floats:
        columns = split_columns(X)
        if isinstance(self.categories, str):
            self.categories_ = list(map(distinct, columns))
        else:
            if len(self.categories) != len(columns):
                raise refusal(self, "categories", f"a list for each of the {len(columns)} columns")
            kinds = (None if column.dtype.kind in "biuf" else object for column in columns)
            self.categories_ = [np.array(given, kind) for given, kind in zip(self.categories, kinds, strict=True)]
            if not all(given.ndim == 1 and 0 < len(given) == len(set(items(given))) for given in self.categories_):
                raise refusal(self, "categories", "lists with at least one category, and none twice")
        return self._codes(columns)

    def _encode_columns(self, X: Data) -> Floats:
        columns = split_columns(X)
        # The caller names a wrong number of columns.
        return self._codes(columns) if len(columns) == self.n_features_in_ else np.empty((0, len(columns)))

    def _codes(self, columns: list[Array]) -> Floats:
        return np.column_stack(list(map(codes, columns, self.categories_)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.categorical = False, True
        return tags


@estimator
class OneHotEncoder(_Encoder):
    """Replaces each column by a column of 1 or 0 for each of its categories.

    Attributes
    ----------
    categories_, drop_idx_, n_features_in_, feature_names_in_
    """

    _learner_name = "one_hot"

    _: KW_ONLY
    categories: Any = _categories_param()
    drop: Any = own(
        None, "Which category of each column gets no column of its own.", one_of("first", "if_binary", None) | ARRAY
    )
    sparse_output: bool = own(True, "Whether the output is sparse.", FLAG)
    dtype: Any = own(np.float64, "The type of the output.", DTYPE)
    handle_unknown: str = own(
        "error",
        "Whether a new category is an error, or all zeros with or without a warning.",
        one_of("error", "ignore", "infrequent_if_exist", "warn"),
    )
    min_frequency: None = only(None)
    max_categories: None = only(None)
    feature_name_combiner: Any = own(
        "concat",
        "What makes a name from a column's and a category.",
        one_of("concat") | Allowed("a function", callable),
    )

    def _codes(self, columns: list[Array]) -> Floats:
        found = super()._codes(columns)
        if self.handle_unknown in ("error", "warn") and (found < 0).any():
            place = int((found < 0).any(axis=0).argmax())
            unknown = list(dict.fromkeys(items(columns[place][found[:, place] < 0])))
            message = f"Found unknown categories {unknown[:10]} in column {place}"
            if self.handle_unknown == "error":
                raise ValueError(f"{message}; handle_unknown='ignore' would encode them as zeros")
            warn(f"{message}; they are encoded as zeros")
        return found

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
            return np.array([0 if self.drop == "first" or len(own) == 2 else None for own in self.categories_], object)
        given = np.array(self.drop, object)
        places = [int(codes(given[at : at + 1], own)[0]) for at, own in enumerate(self.categories_[: len(given)])]
        if len(given) != len(self.categories_) or -1 in places:
            raise refusal(self, "drop", "one category of each column")
        return np.array(places, object)

    def _kept(self) -> list[Array]:
        """For each input column, the places of the categories that have a column."""
        dropped = [None] * len(self.categories_) if self.drop_idx_ is None else self.drop_idx_
        pairs = zip(self.categories_, dropped, strict=True)
        return [np.delete(np.arange(len(own)), [] if place is None else place) for own, place in pairs]

    def _transformed(self, X: Data) -> Data:
        return super()._transformed(X).astype(self.dtype, copy=False)

    def inverse_transform(self, X: Data) -> Array:
        """Each row's categories. Where all of a column's indicators are 0, it is the dropped one, or None."""
        self._require_fitted()
        kept, width = self._kept(), as_matrix(X).shape[1]
        if width != sum(map(len, kept)):
            raise ValueError(f"X has {width} columns, but the encoder makes {sum(map(len, kept))}")
        X, columns, start = X.tocsc() if is_sparse(X) else np.asarray(X), [], 0
        for at, (places, categories) in enumerate(zip(kept, self.categories_, strict=True)):
            part, start = X[:, start : start + len(places)], start + len(places)
            none = np.ravel(abs(part).sum(axis=1)) == 0
            column = categories[places[np.ravel(part.argmax(axis=1))] if len(places) else np.zeros(len(none), int)]
            if self.drop_idx_ is not None and self.drop_idx_[at] is not None:
                column[none] = categories[self.drop_idx_[at]]
            elif none.any() and self.handle_unknown == "error":
                raise ValueError(f"row {none.argmax()} has no category in column {at}")
            elif none.any():
                column = np.where(none, np.array(None), column)
            columns.append(column)
        mixed = len({column.dtype.kind in "biuf" for column in columns}) > 1
        return np.column_stack([column.astype(object) for column in columns] if mixed else columns)

    def _name_outputs(self, names: list[str]) -> list[str]:
        combine = self.feature_name_combiner if callable(self.feature_name_combiner) else "{}_{}".format
        columns = zip(names, self.categories_, self._kept(), strict=True)
        return [combine(name, category) for name, own, kept in columns for category in own[kept]]


@estimator
class TargetEncoder(_Encoder):
    """Replaces each category by its rows' mean target, shrunk towards the mean of all rows.

    Use `fit_transform` for the training rows: it encodes each fold from the others, so that no row sees its own target.

    Attributes
    ----------
    encodings_, categories_, target_type_, target_mean_, classes_, n_features_in_, feature_names_in_
    """

    _learner_name = "target_encoding"

    categories: Any = _categories_param()
    target_type: str = own(
        "auto",
        "What y is; 'auto' takes text and whole numbers for classes.",
        one_of("auto", "continuous", "binary", "multiclass"),
    )
    smooth: float | str = passed(
        "auto",
        "smoothing",
        "How many imagined average rows join each category; 'auto' is its variance over the target's.",
        at_least(0) | one_of("auto"),
        lambda rows: None if rows == "auto" else rows,
    )
    cv: Any = own(
        5,
        "The number of folds of `fit_transform`, or a splitter, or its splits.",
        at_least(2, whole=True)
        | Allowed(
            "a splitter", lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable))
        ),
    )
    shuffle: bool | str = own(
        "deprecated", "Whether the rows are dealt into folds at random.", FLAG | one_of("deprecated")
    )
    random_state: Any = own("deprecated", "The source of the folds' seed.", SEED | NONE | one_of("deprecated"))

    def fit(self, X: Data, y: Data) -> Self:  # type: ignore[override]
        """Learn each category's mean of `y`."""
        with self._fitting(X) as (learner, x):
            self._model = self._train(learner, self._rows(learner, x, y))
        return self

    def fit_transform(self, X: Data, y: Data, **params: Any) -> Data:  # type: ignore[override]
        """Fit, and encode each fold of the rows from the other folds. `params` go to the splitter."""
        with self._fitting(X) as (learner, x):
            rows = self._rows(learner, x, y)
            self._model = self._train(learner, rows)
            made = np.empty((x.shape[0], self.n_features_in_ * self._archive["outputs"]))
            filled = np.zeros(len(made), int)
            for train, test in self._splits(X, rows, params):
                others = self._train(learner, rows._replace(weights=np.bincount(train, None, len(made)).astype(float)))
                made[test] = _native.transform(others, np.asarray(x)[test], False)
                filled[test] += 1
            if (filled != 1).any():
                raise refusal(self, "cv", "splits that hold out each row exactly once")
        return self._contain(made, X)

    def _rows(self, learner: Learner, x: Any, y: Data) -> Rows:
        learner.set("columns", list(range(x.shape[1])))
        labels, self.classes_ = as_labels(y, len(x)), None
        fractional = labels.dtype.kind == "f" and (labels != np.trunc(labels)).any()
        if self.target_type == "continuous" or (self.target_type == "auto" and fractional):
            self.target_type_ = "continuous"
            return Rows(x, numbers=as_numbers(labels, len(x)))
        self.classes_, classes = encode_labels(labels)
        self.target_type_ = "binary" if len(self.classes_) <= 2 else "multiclass"
        if self.target_type not in ("auto", self.target_type_):
            raise ValueError(f"target_type is {self.target_type!r}, but y has {len(self.classes_)} classes")
        return Rows(x, codes=classes, classes=len(self.classes_))

    def _splits(self, X: Data, rows: Rows, params: dict[str, Any]) -> Iterable[tuple[Array, Array]]:
        count = rows.x.shape[0]
        if hasattr(self.cv, "split"):
            return list(self.cv.split(X, rows.numbers if rows.codes is None else rows.codes, **params))
        if params:
            raise ValueError(f"{next(iter(params))} needs a splitter as cv")
        if not isinstance(self.cv, Integral):
            return list(self.cv)
        if count < int(self.cv):
            raise ValueError(f"{self.cv} folds need at least as many rows, but n_samples={count}")
        seed = to_seed(None if isinstance(self.random_state, str) else self.random_state)
        order = np.random.default_rng(seed).permutation(count) if self.shuffle else np.arange(count)
        # Each class is cut into runs of its own, so that every fold has its share.
        classes = np.zeros(count, int) if rows.codes is None else rows.codes.astype(int)
        order, sizes = order[np.argsort(classes[order], kind="stable")], np.bincount(classes)
        dealt = np.split(np.arange(count) % int(self.cv), np.cumsum(sizes)[:-1])
        folds = np.concatenate(list(map(np.sort, dealt)))
        return [(order[folds != fold], order[folds == fold]) for fold in range(int(self.cv))]

    def _name_outputs(self, names: list[str]) -> list[str]:
        if self.classes_ is None or self.target_type_ != "multiclass":
            return names
        return [f"{name}_{label}" for name in names for label in self.classes_]

    @learnt
    def target_mean_(self) -> Any:
        """The mean target of all rows; with over two classes, each one's share."""
        return self._archive["overall"] if self.target_type_ == "multiclass" else float(self._archive["overall"][0])

    @learnt
    def encodings_(self) -> list[Floats]:
        """For each output column, what each category becomes."""
        made: list[Floats] = []
        for at, categories in enumerate(self.categories_):
            probe = np.zeros((len(categories), self.n_features_in_))
            probe[:, at] = np.arange(len(categories))
            made.extend(np.split(_native.transform(self._model, probe, False).T, self.n_features_in_)[at].copy())
        return made

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
