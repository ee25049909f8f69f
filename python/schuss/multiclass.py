"""Many classes, or several labels, from any classifier of two."""

from __future__ import annotations

from dataclasses import KW_ONLY
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arguments import indexable, same_length
from ._input import Array, Data, Floats
from ._meta import ESTIMATOR, Wrapper, available_if, count_rows, take_columns, take_params, take_rows, takes_pairs
from ._parallel import map_in_threads
from ._params import estimator, fits_at_once_param, required, verbose_param
from ._portable import Columns, Piece, PythonOnlyError, assemble, piece_of
from ._targets import as_columns, as_labels, encode_known_labels, encode_labels
from .base import ClassifierMixin, clone

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Self

__all__ = ["OneVsOneClassifier", "OneVsRestClassifier"]


def _members_have(method: str) -> Callable[[Callable[..., Any]], Any]:
    return available_if(lambda self: hasattr(getattr(self, "estimators_", [self.estimator])[-1], method))


def _confidence(member: Any, X: Data) -> Floats:
    """A binary classifier's score for its second class, which is above 0 where it predicts that."""
    if hasattr(member, "decision_function"):
        return np.ravel(member.decision_function(X))
    return np.asarray(member.predict_proba(X)[:, 1] - 0.5)


@estimator
class _Binaries(ClassifierMixin, Wrapper):
    estimator: Any = required("A classifier with `decision_function` or `predict_proba`, of any library.", ESTIMATOR)
    _: KW_ONLY
    n_jobs: int | None = fits_at_once_param()

    def _codes(self, y: Data, classes: Data = None, *, go_on: bool = False) -> Array:
        """Each label's place among `classes_`, which are learnt from `classes` or else from the labels."""
        if not any(hasattr(self.estimator, method) for method in ("decision_function", "predict_proba")):
            raise ValueError(f"estimator must have decision_function or predict_proba, but is {self.estimator!r}")
        labels = as_labels(y, len(np.atleast_1d(np.asarray(y))))
        if not len(labels):
            raise ValueError("y holds no labels, and needs one for each row")
        if go_on and classes is None and not hasattr(self, "classes_"):
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if not go_on or classes is not None:
            listed = encode_labels(as_labels(classes, len(classes)) if go_on else labels)[0]
            if go_on and not np.array_equal(listed, getattr(self, "classes_", listed)):
                raise ValueError(f"classes is {listed}, but the model has learnt {self.classes_}")
            self.classes_: Array = listed
        if len(self.classes_) < 2:
            raise ValueError("the rows hold only one class, and a classifier needs at least two")
        return encode_known_labels(labels, self.classes_)

    def _members(self, count: int, *, go_on: bool) -> list[Any]:
        return getattr(self, "estimators_", [])[: count * go_on] or [clone(self.estimator) for _ in range(count)]

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)


@estimator
class OneVsRestClassifier(_Binaries):
    """One copy of a binary classifier for each class against the rest, or for each column of a `y` of 0 and 1.

    Attributes
    ----------
    classes_, n_classes_, estimators_, multilabel_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    verbose: int = verbose_param()

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **fit_params: Any) -> Self:
        """Learn each class or label of `y`. `fit_params` go to every copy's `fit`."""
        with self._refitting():
            table = None if y is None else as_columns(y, count_rows(indexable(y)))
            if table is not None and not np.isin(table, (0, 1)).all():
                raise ValueError("a y of several columns must hold only 0 and 1")
            self.classes_, self.multilabel_ = np.arange(0 if table is None else table.shape[1]), table is not None
            flags = self._flags(self._codes(y)) if table is None else table.T.astype(int)
            self._teach(
                "fit", X, flags, fit_params | ({} if sample_weight is None else {"sample_weight": sample_weight})
            )
        return self

    @_members_have("partial_fit")
    def partial_fit(self, X: Data, y: Data, classes: Data = None, **partial_fit_params: Any) -> Self:
        """Let every copy go on learning from these rows. The first call must list all `classes`."""
        with self._refitting():
            flags, self.multilabel_ = self._flags(self._codes(y, classes, go_on=True)), False
            self._teach("partial_fit", X, flags, partial_fit_params | {"classes": np.arange(2)})
        return self

    def _flags(self, codes: Array) -> Array:
        return np.asarray(np.arange(self.n_classes_ == 2, self.n_classes_)[:, None] == codes, int)

    def _teach(self, method: str, X: Data, flags: Array, params: dict[str, Any]) -> None:
        members = self._members(len(flags), go_on=method == "partial_fit")

        def teach(at: int) -> Any:
            if self.verbose:
                print(f"[OneVsRestClassifier] {at + 1} of {len(flags)}", flush=True)
            # A label that is on every row, or on none, needs no classifier: the number stands for it.
            if self.multilabel_ and np.ptp(flags[at]) == 0:
                return int(flags[at][0])
            getattr(members[at], method)(X, flags[at], **params)
            return members[at]

        self.estimators_ = map_in_threads(teach, range(len(flags)), self.n_jobs)
        self._adopt_columns(next((member for member in self.estimators_ if not isinstance(member, int)), None))

    def _gather(self, X: Data, answer: Any, constants: tuple[float, float]) -> Floats:
        """Each copy's answer for its own class, side by side."""
        self._require_fitted()
        each = (
            np.full(count_rows(X), constants[own]) if isinstance(own, int) else answer(own, X)
            for own in self.estimators_
        )
        return np.column_stack(list(each))

    def predict(self, X: Data) -> Array:
        """For each row, the class whose copy scores it highest; with several labels, 0 or 1 for each."""
        scores = self._gather(X, _confidence, (-1, 1))
        if self.multilabel_:
            return (scores > 0).astype(int)
        return np.asarray(
            self.classes_[scores.argmax(axis=1) if self.n_classes_ > 2 else (scores[:, 0] > 0).astype(int)]
        )

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Data) -> Floats:
        """Each row's raw score for each class or, with two classes, for the second alone."""
        scores = self._gather(X, _confidence, (-1, 1))
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Data) -> Floats:
        """The copies' probabilities; for classes, divided by their sum."""
        shares = self._gather(X, lambda member, X: member.predict_proba(X)[:, 1], (0, 1))
        if self.multilabel_ or self.n_classes_ == 2:
            return shares if self.multilabel_ else np.hstack([1 - shares, shares])
        if (unclaimed := ~shares.any(axis=1)).any():
            # As log-odds fall, the shares of their sigmoids tend to their softmax.
            scores = self._gather(X, _confidence, (-1, 1))
            shares[unclaimed] = np.exp(scores - scores.max(axis=1, keepdims=True))[unclaimed]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _portable(self, columns: Columns) -> Piece:
        # Rust ranks the copies by their probabilities, which a calibrated machine's margins need not follow.
        if self.multilabel_ or getattr(self.estimator, "probability", None) is True:
            raise PythonOnlyError("a OneVsRestClassifier of several labels, or of calibrated machines")
        members = [piece_of(member, columns) for member in self.estimators_]
        owners = np.arange(self.n_classes_ == 2, self.n_classes_, dtype=np.uint32)
        return assemble("one_vs_all", {"classes": self.n_classes_}, {"member_classes": owners}, members)


@estimator
class OneVsOneClassifier(_Binaries):
    """One copy of a binary classifier for each pair of classes. They vote, and their scores break ties.

    Attributes
    ----------
    classes_, n_classes_, estimators_, pairwise_indices_, n_features_in_, feature_names_in_
    """

    def fit(self, X: Data, y: Data, **fit_params: Any) -> Self:
        """Learn each pair of the classes of `y` from its own rows. `fit_params` go to every copy's `fit`."""
        with self._refitting():
            self._teach("fit", X, self._codes(y), fit_params)
        return self

    @_members_have("partial_fit")
    def partial_fit(self, X: Data, y: Data, classes: Data = None, **partial_fit_params: Any) -> Self:
        """Let every copy go on learning from its own rows. The first call must list all `classes`."""
        with self._refitting():
            self._teach("partial_fit", X, self._codes(y, classes, go_on=True), partial_fit_params)
        return self

    def _teach(self, method: str, X: Data, codes: Array, params: dict[str, Any]) -> None:
        height, pairs = same_length(X, codes), list(combinations(range(self.n_classes_), 2))
        members, rows = (
            self._members(len(pairs), go_on=method == "partial_fit"),
            [np.flatnonzero(np.isin(codes, pair)) for pair in pairs],
        )
        self.pairwise_indices_ = rows if takes_pairs(self.estimator) else None
        listed = {"classes": np.arange(2)} if method == "partial_fit" else {}

        def teach(at: int) -> None:
            if len(own := rows[at]):
                flags, given = (codes[own] == pairs[at][1]).astype(int), self._columns_for(at, take_rows(X, own))
                getattr(members[at], method)(given, flags, **listed, **take_params(params, own, height))

        map_in_threads(teach, range(len(pairs)), self.n_jobs)
        self.estimators_ = members
        self._adopt_columns(members[0])
        if self.pairwise_indices_ is not None:
            self.n_features_in_ = height

    def _columns_for(self, member: int, X: Data) -> Data:
        return X if self.pairwise_indices_ is None else take_columns(indexable(X), self.pairwise_indices_[member])

    def decision_function(self, X: Data) -> Floats:
        """Each class's votes, plus under a third for the scores; with two classes, that of the second alone."""
        self._require_fitted()
        scores = np.column_stack(
            [_confidence(own, self._columns_for(at, X)) for at, own in enumerate(self.estimators_)]
        )
        earlier, later = np.eye(self.n_classes_)[np.transpose(list(combinations(range(self.n_classes_), 2)))]
        margins = scores @ (later - earlier)
        totals = (scores > 0) @ later + (scores <= 0) @ earlier + margins / (3 * (abs(margins) + 1))
        return np.asarray(totals[:, 1] if self.n_classes_ == 2 else totals)

    def predict(self, X: Data) -> Array:
        """The class that wins each row's vote."""
        totals = self.decision_function(X)
        return np.asarray(self.classes_[(totals > 0).astype(int) if totals.ndim == 1 else totals.argmax(axis=1)])
