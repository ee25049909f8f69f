"""Targets as numbers and as indicators."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._categories import codes, distinct, items
from .._estimator_base import Estimator
from .._input import Array, Data, as_dense, is_sparse
from .._meta import count_rows
from .._params import FLAG, NONE, estimator, instance_of, own, refusal
from .._signals import warn
from .._targets import as_labels, encode_labels
from .._transformer import as_result
from ..base import TransformerMixin

if TYPE_CHECKING:
    from typing_extensions import Self

_WHOLE = instance_of("a whole number", Integral)


class _OfTargets(TransformerMixin, Estimator):
    classes_: Array

    def fit_transform(self: Any, y: Data) -> Data:  # type: ignore[override]
        """Fit, and transform the same targets."""
        return self.fit(y).transform(y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.target_tags.one_d_labels = False, True
        return tags


def _vector(y: Data) -> Array:
    return as_labels(y, 0 if y is None else count_rows(y))


def _indicators(rows: Array, places: Array, shape: tuple[int, int], sparse: bool, off: int = 0, on: int = 1) -> Data:
    """A table that is `on` in these cells, which come row by row and rising."""
    if sparse:
        offsets = np.searchsorted(rows, np.arange(shape[0] + 1))
        return as_result((shape, offsets, places.astype(np.uint32), np.full(len(rows), on)))
    table = np.full(shape, off)
    table[rows, places] = on
    return table


def _is_table(y: Data) -> bool:
    if len(shape := np.shape(y)) != 2 or shape[1] < 2:
        return False
    if not np.isin(y.tocsr().data if is_sparse(y) else np.asarray(y), (0, 1)).all():
        raise ValueError("Multioutput target data is not supported: a table of labels must hold only 0 and 1")
    return True


@estimator
class LabelEncoder(_OfTargets):
    """Numbers the labels of a target from 0, in sorted order.

    Attributes
    ----------
    classes_
    """

    def fit(self, y: Data) -> Self:
        """Learn the labels."""
        self.classes_ = distinct(_vector(y))
        return self

    def transform(self, y: Data) -> Array:
        """Each label's number."""
        self._require_fitted()
        labels = _vector(y)
        places = codes(labels, self.classes_).astype(np.intp)
        if (places < 0).any():
            raise ValueError(
                f"y contains previously unseen labels: {list(dict.fromkeys(items(labels[places < 0])))[:10]}"
            )
        return places

    def inverse_transform(self, y: Data) -> Array:
        """Each number's label."""
        self._require_fitted()
        places = _vector(y)
        if len(unknown := np.setdiff1d(places, np.arange(len(self.classes_)))):
            raise ValueError(f"y contains previously unseen labels: {unknown[:10].tolist()}")
        return np.asarray(self.classes_[places.astype(np.intp)])


def label_binarize(
    y: Data, *, classes: Data, neg_label: int = 0, pos_label: int = 1, sparse_output: bool = False
) -> Data:
    """A column for each of `classes`, in their order, that marks its rows; of two classes, only the second's."""
    LabelBinarizer(neg_label=neg_label, pos_label=pos_label, sparse_output=sparse_output)._check_params()
    classes = np.asarray(classes)
    if _is_table(y):
        shape, (rows, places) = np.shape(y), y.tocsr().sorted_indices().nonzero() if is_sparse(y) else np.nonzero(y)
        if shape[1] != len(classes):
            raise ValueError(f"y has {shape[1]} columns, but there are {len(classes)} classes")
        return _indicators(rows, places, (shape[0], shape[1]), sparse_output, neg_label, pos_label)
    labels = _vector(y)
    if not len(labels):
        raise ValueError("y has 0 samples")
    single = len(classes) <= 2 and len(encode_labels(labels)[0]) <= 2
    places = codes(labels, classes).astype(np.intp) - single
    rows, shape = np.flatnonzero(places >= 0), (len(labels), 1 if single else len(classes))
    return _indicators(rows, places[rows], shape, sparse_output, neg_label, pos_label)


@estimator
class LabelBinarizer(_OfTargets):
    """Gives each class a column that marks its rows. Two classes share one column.

    Attributes
    ----------
    classes_, y_type_, sparse_input_
    """

    _: KW_ONLY
    neg_label: int = own(0, "The mark of the other rows.", _WHOLE)
    pos_label: int = own(1, "The mark of a class's rows.", _WHOLE)
    sparse_output: bool = own(False, "Whether the output is sparse.", FLAG)

    def _check_params(self) -> None:
        super()._check_params()
        if self.neg_label >= self.pos_label or (self.sparse_output and self.neg_label != 0):
            raise refusal(self, "neg_label", "less than pos_label, and 0 for sparse output")

    def fit(self, y: Data) -> Self:
        """Learn the classes of some labels, or of a table of 0 and 1."""
        with self._refitting():
            if y is not None and count_rows(y) == 0:
                raise ValueError("y has 0 samples")
            is_table, self.sparse_input_ = _is_table(y), is_sparse(y)
            self.classes_ = np.arange(np.shape(y)[1]) if is_table else encode_labels(_vector(y))[0]
            if self.classes_.dtype == object:
                self.classes_ = np.array(self.classes_.tolist())
            self.y_type_ = "multilabel-indicator" if is_table else "multiclass" if len(self.classes_) > 2 else "binary"
        return self

    def transform(self, y: Data) -> Data:
        """Each row's marks. A new label has none."""
        self._require_fitted()
        if _is_table(y) and self.y_type_ != "multilabel-indicator":
            raise ValueError("The object was not fitted with multilabel input.")
        return label_binarize(y, classes=self.classes_, **self.get_params())

    def inverse_transform(self, Y: Data, threshold: float | None = None) -> Data:
        """The class of each row's highest score or, with two classes or several labels, those above `threshold`."""
        self._require_fitted()
        scores, count = as_dense(Y), len(self.classes_)
        scores = scores[:, None] if scores.ndim == 1 else scores
        if scores.ndim != 2 or scores.shape[1] not in ((1, 2) if self.y_type_ == "binary" else (count,)):
            raise ValueError(f"Y has the shape {scores.shape}, but there are {count} classes")
        if self.y_type_ == "multiclass":
            return self.classes_[scores.argmax(axis=1)]
        above = scores > ((self.neg_label + self.pos_label) / 2 if threshold is None else threshold)
        if self.y_type_ == "binary":
            return self.classes_[above[:, -1] * (count - 1)]
        rows, places = above.nonzero()
        return _indicators(rows, places, (len(above), count), self.sparse_input_)


@estimator
class MultiLabelBinarizer(_OfTargets):
    """Turns a collection of labels for each row into a column of 1 or 0 for each label.

    Attributes
    ----------
    classes_
    """

    _: KW_ONLY
    classes: Any = own(None, "The labels in order; None is those of training.", instance_of("a list", Iterable) | NONE)
    sparse_output: bool = own(False, "Whether the output is sparse.", FLAG)

    def fit(self, y: Iterable[Iterable[Any]]) -> Self:
        """Learn the labels."""
        self._check_params()
        labels = sorted({label for row in y for label in row}) if self.classes is None else list(self.classes)
        if len(set(labels)) < len(labels):
            raise refusal(self, "classes", "free of duplicate classes")
        self.classes_ = np.fromiter(labels, int if all(isinstance(own, int) for own in labels) else object)
        return self

    def fit_transform(self, y: Iterable[Iterable[Any]]) -> Data:  # type: ignore[override]
        """Fit, and transform the same rows."""
        return super().fit_transform(list(map(list, y)))

    def transform(self, y: Iterable[Iterable[Any]]) -> Data:
        """Each row's marks. New labels are left out, with a warning."""
        self._require_fitted()
        known, sets = {label: place for place, label in enumerate(self.classes_.tolist())}, list(map(set, y))
        if unknown := set().union(*sets).difference(known):
            warn(f"unknown class(es) {sorted(unknown, key=str)} will be ignored")
        each = [sorted(known[label] for label in row - unknown) for row in sets]
        rows = np.repeat(np.arange(len(each)), list(map(len, each)))
        places = np.array([place for row in each for place in row], np.intp)
        return _indicators(rows, places, (len(each), len(known)), self.sparse_output)

    def inverse_transform(self, yt: Data) -> list[tuple[Any, ...]]:
        """Each row's labels."""
        self._require_fitted()
        marks = as_dense(yt)
        if marks.shape[1:] != self.classes_.shape or not np.isin(marks, (0, 1)).all():
            raise ValueError(f"Expected only 0s and 1s, in a column for each of the {len(self.classes_)} classes")
        return [tuple(self.classes_[row].tolist()) for row in marks == 1]
