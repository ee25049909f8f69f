"""Predicting from the neighbours' answers.

The native model votes where it can: on one target, among a fixed number of neighbours, under one of its own distances.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import learnt
from .._input import Array, Data, Floats, Matrix, Rows
from .._params import FUNCTION, Allowed, estimator, one_of, own, passed, refusal
from .._portable import Columns, Piece, PythonOnlyError
from .._signals import warn
from .._targets import as_columns, as_labels, as_numbers, encode_labels
from ..base import ClassifierMixin, RegressorMixin
from ._distances import Found
from ._search import ByCount, ByRadius, Search, radius_param

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class _Voting(Search):
    _: KW_ONLY
    weights: str | Callable[[Array], Array] | None = own(
        "uniform",
        "How much each neighbour counts: the same, by one over its distance, or by a function of the distances.",
        one_of("uniform", "distance", None) | FUNCTION,
    )

    # Each row's numbers or codes, unless the model holds them.
    _answers = None
    # The `n_neighbors` and `weights` with which the model votes, if it does.
    _ballot = None

    def fit(self, X: Data, y: Data) -> Self:
        """Keep the rows of `X` with their answers `y`, of which each may have several."""
        with self._fitting(X) as (learner, x):
            rows, answers = self._encode(x, y)
            is_native = answers.ndim == 1 and isinstance(self, ByCount) and not callable(self.weights)
            learner.set("vote", "distance" if self.weights == "distance" else "uniform")
            self._model = self._keep(learner, rows if is_native else Rows(x))
            is_native &= self._foreign_metric is None
            self._answers, self._ballot = (None, self._current_ballot()) if is_native else (answers.copy(), None)
        return self

    def _encode(self, x: Matrix, y: Data) -> tuple[Rows, Array]:
        """The rows with their one target, and all their answers."""
        raise NotImplementedError

    def _current_ballot(self) -> list[Any]:
        return [getattr(self, "n_neighbors", None), self.weights]

    def _portable(self, columns: Columns) -> Piece:
        if self._ballot != self._current_ballot():
            raise PythonOnlyError(f"this {type(self).__name__}'s metric, vote or several targets")
        return Piece(self._model)

    def _is_native(self, X: Data) -> bool:
        self._require_fitted()
        if isinstance(self, ByCount):
            self._checked_count(None, X)
        return X is not None and self._ballot == self._current_ballot()

    def _all_answers(self, name: str) -> Array:
        return np.asarray(self._archive[name] if self._answers is None else self._answers)

    def _votes(self, X: Data) -> tuple[Found, Floats]:
        """Each row's neighbours, with their shares of its vote."""
        by_count = isinstance(self, ByCount)
        found = self._find(X, self._checked_count(None, X)) if isinstance(self, ByCount) else self._nearby(X)
        owners, distances = found.owners(), found.distances
        if callable(self.weights):
            given = self.weights(distances.reshape(len(found.counts), -1) if by_count else found.split(distances))
            votes = np.concatenate(list(given), dtype=np.float64)
            if votes.shape != distances.shape or not ((votes >= 0) & (votes < np.inf)).all():
                raise ValueError("weights must give a finite number for each distance, and none below 0")
        elif self.weights == "distance":
            nearest = distances[(np.cumsum(found.counts) - found.counts)[owners]]
            votes = np.divide(nearest, distances, out=np.ones(len(owners)), where=distances > 0)
        else:
            votes = np.ones(len(owners))
        totals = np.bincount(owners, votes)[owners]
        if not totals.all():
            raise ValueError("All neighbors of some sample are getting zero weights: change 'weights'")
        return found, votes / totals

    def _nearby(self, X: Data) -> Found:
        assert isinstance(self, ByRadius)
        return self._within(X, None)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class _Averaging(RegressorMixin, _Voting):
    def _encode(self, x: Matrix, y: Data) -> tuple[Rows, Array]:
        numbers = as_numbers(y, x.shape[0], several=True)
        return Rows(x, numbers), numbers

    def predict(self, X: Data) -> Floats:
        """The mean of each row's neighbours' numbers. With None for `X`, that of each training row's."""
        if self._is_native(X):
            return self._apply("prediction", X)
        (found, shares), numbers = self._votes(X), self._all_answers("numbers")
        owners, columns = found.owners(), numbers.reshape(len(numbers), -1).T
        sums = [np.bincount(owners, shares * y[found.places], len(found.counts)) for y in columns]
        means = np.column_stack(sums).astype(np.float64)
        if not found.counts.all():
            warn("One or more samples have no neighbors within specified radius; predicting NaN.")
            means[found.counts == 0] = np.nan
        return means[:, 0] if numbers.ndim == 1 else means


class _Electing(ClassifierMixin, _Voting):
    classes_: Any

    def _encode(self, x: Matrix, y: Data) -> tuple[Rows, Array]:
        if (table := as_columns(y, x.shape[0])) is None:
            self.classes_, codes = encode_labels(as_labels(y, x.shape[0]))
            # A learner refuses a lone class, which needs no vote.
            return Rows(x, codes=codes, classes=len(self.classes_)), codes if len(self.classes_) > 1 else codes[:, None]
        classes, columns = zip(*map(encode_labels, table.T), strict=True)
        self.classes_ = list(classes)
        return Rows(x), np.column_stack(columns)

    @learnt
    def outputs_2d_(self) -> bool:
        """Whether there are several targets."""
        return isinstance(self.classes_, list)

    def _each_classes(self) -> list[Array]:
        return list(self.classes_) if self.outputs_2d_ else [self.classes_]

    def _shares(self, X: Data) -> list[Floats]:
        """For each target, each row's share of votes for each class. A row without neighbours has none."""
        (found, shares), codes = self._votes(X), self._all_answers("codes")
        owners, rows, tables = found.owners(), len(found.counts), []
        for column, classes in zip(codes.reshape(len(codes), -1).T, self._each_classes(), strict=True):
            cells = np.bincount(owners * len(classes) + column[found.places], shares, rows * len(classes))
            tables.append(cells.astype(np.float64).reshape(rows, -1))
        return tables

    def _labels(self, tables: list[Floats]) -> list[Array]:
        return [classes[table.argmax(1)] for table, classes in zip(tables, self._each_classes(), strict=True)]

    def predict_proba(self, X: Data) -> Any:
        """Each row's share of votes for each class; with several targets, a list of such tables."""
        if self._is_native(X):
            return self._apply("probabilities", X)
        tables = self._shares(X)
        return tables if self.outputs_2d_ else tables[0]

    def predict(self, X: Data) -> Array:
        """The class with most votes for each row. With None for `X`, for each training row."""
        if self._is_native(X):
            return np.asarray(self.classes_[self._apply("prediction", X).astype(np.intp)])
        columns = self._labels(self._shares(X))
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@estimator
class KNeighborsClassifier(_Electing, ByCount):
    """The commonest class among the nearest training rows.

    Attributes
    ----------
    classes_, effective_metric_, effective_metric_params_, n_samples_fit_, outputs_2d_, n_features_in_,
    feature_names_in_
    """

    n_neighbors: int = passed(5, "neighbors")


@estimator
class KNeighborsRegressor(_Averaging, ByCount):
    """The mean number of the nearest training rows.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
    """

    n_neighbors: int = passed(5, "neighbors")


@estimator
class RadiusNeighborsRegressor(_Averaging, ByRadius):
    """The mean number of the training rows within a radius; NaN if there are none.

    Attributes
    ----------
    effective_metric_, effective_metric_params_, n_samples_fit_, n_features_in_, feature_names_in_
    """

    radius: float = radius_param()


@estimator
class RadiusNeighborsClassifier(_Electing, ByRadius):
    """The commonest class among the training rows within a radius.

    Attributes
    ----------
    classes_, effective_metric_, effective_metric_params_, n_samples_fit_, outlier_label_, outputs_2d_,
    n_features_in_, feature_names_in_
    """

    radius: float = radius_param()
    _: KW_ONLY
    outlier_label: Any = own(
        None,
        "What a row without neighbours gets; None makes it an error.",
        Allowed(
            "a label, one for each target, 'most_frequent' or None",
            lambda value: value is None or np.isscalar(value) or np.ndim(value) == 1,
        ),
    )

    def _encode(self, x: Matrix, y: Data) -> tuple[Rows, Array]:
        rows, codes = super()._encode(x, y)
        each = self.classes_ if isinstance(self.classes_, list) else [self.classes_]
        labels = self.outlier_label
        if isinstance(labels, str) and labels == "most_frequent":
            columns = codes.reshape(len(codes), -1).T
            labels = [classes[np.bincount(column).argmax()] for classes, column in zip(each, columns, strict=True)]
        elif labels is not None:
            labels = list(labels) if np.ndim(labels) else [labels] * len(each)
            if len(labels) != len(each):
                raise ValueError(f"outlier_label has {len(labels)} labels, but y has {len(each)} targets")
            if any(isinstance(own, str) != isinstance(all_[0], str) for own, all_ in zip(labels, each, strict=True)):
                raise refusal(self, "outlier_label", "text if the classes are, and else a number")
        self.outlier_label_ = labels
        return rows, codes

    def _shares(self, X: Data) -> list[Floats]:
        tables = super()._shares(X)
        lonely = np.flatnonzero(~tables[0].any(1))
        if not lonely.size:
            return tables
        if self.outlier_label_ is None:
            some = np.array2string(lonely, threshold=10)
            raise ValueError(f"No neighbors found for test samples {some}: raise radius, or give an outlier_label")
        for table, classes, label in zip(tables, self._each_classes(), self.outlier_label_, strict=True):
            table[lonely] = classes == label
        return tables

    def _labels(self, tables: list[Floats]) -> list[Array]:
        columns = super()._labels(tables)
        for target, label in enumerate(self.outlier_label_ or ()):
            columns[target] = np.where(tables[target].any(1), columns[target], label)
        return columns
