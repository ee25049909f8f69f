"""Categories as the mean target of their rows."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _native
from .._estimator import learnt
from .._input import Array, Data, Floats, Rows
from .._native import Learner
from .._params import (
    FLAG,
    NONE,
    SEED,
    SPLITTER,
    at_least,
    estimator,
    one_of,
    own,
    passed,
    refusal,
    to_seed,
)
from .._targets import as_labels, as_numbers, encode_labels
from ._coding import NativeEncoder, categories_param

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class TargetEncoder(NativeEncoder):
    """Replaces each category by its rows' mean target, shrunk towards the mean of all rows.

    Use `fit_transform` for the training rows: it encodes each fold from the others, so that no row sees its own target.

    Attributes
    ----------
    encodings_, categories_, target_type_, target_mean_, classes_, n_features_in_, feature_names_in_
    """

    _learner_name = "target_encoding"

    categories: Any = categories_param()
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
        at_least(2, whole=True) | SPLITTER,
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
