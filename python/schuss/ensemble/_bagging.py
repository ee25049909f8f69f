"""Copies of any estimator, each of its own draw of the rows and columns."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator_base import Estimator
from .._input import Array, Data, Floats, as_matrix, as_scipy
from .._meta import ESTIMATOR, available_if, take_params, takes_weights
from .._parallel import map_in_threads
from .._params import (
    COUNT,
    FLAG,
    NONE,
    POSITIVE,
    RandomState,
    estimator,
    fits_at_once_param,
    own,
    random_state_param,
    refusal,
    to_seed,
    verbose_param,
)
from .._portable import Columns, Piece, PythonOnlyError, chain, committee, piece_of, selection
from .._tags import input_tags
from .._targets import as_labels, as_numbers, as_weights, encode_labels
from .._trees import require_same_classes
from ..base import ClassifierMixin, RegressorMixin, clone
from ..tree import DecisionTreeClassifier, DecisionTreeRegressor
from ._listed import MemberList

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class _Bagging(MemberList, Estimator):
    estimator: Any = own(None, "What is copied; None is a decision tree.", ESTIMATOR | NONE)
    n_estimators: int = own(10, "The number of copies.", COUNT)
    _: KW_ONLY
    max_samples: float | None = own(
        None, "The number or share of rows for each; None is as many as X has.", POSITIVE | NONE
    )
    max_features: float = own(1.0, "The number or share of columns for each.", POSITIVE)
    bootstrap: bool = own(True, "Whether rows are drawn with replacement.", FLAG)
    bootstrap_features: bool = own(False, "Whether columns are.", FLAG)
    oob_score: bool = own(False, "Whether to score each row with the copies that did not draw it.", FLAG)
    warm_start: bool = own(False, "Whether to keep the last fit's copies, and add to them.", FLAG)
    n_jobs: int | None = fits_at_once_param()
    random_state: RandomState = random_state_param()
    verbose: int = verbose_param()

    def _template(self) -> Any:
        usual = DecisionTreeClassifier if isinstance(self, ClassifierMixin) else DecisionTreeRegressor
        return usual() if self.estimator is None else self.estimator

    def _count(self, name: str, available: int, total: float, replace: bool) -> int:
        given = getattr(self, name)
        count = (
            available if given is None else int(given) if isinstance(given, Integral) else max(1, int(given * total))
        )
        if count > available and not replace:
            raise refusal(self, name, f"at most the {available} that there are")
        return count

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **fit_params: Any) -> Self:
        """Fit the copies. A row is drawn in proportion to its `sample_weight`."""
        with self._refitting():
            kept = getattr(self, "estimators_", []) if self.warm_start else []
            x, classes = as_scipy(as_matrix(X)), getattr(self, "classes_", None)
            height, width = x.shape
            target, weights = self._encode(y, height), as_weights(sample_weight, height)
            if kept:
                self._require_width(width)
                require_same_classes(classes, getattr(self, "classes_", None))
            self._learn_names(X)
            self.n_features_in_ = width
            if weights is not None and not (weights.min() >= 0 and weights.any()):
                raise ValueError("sample_weight must not be negative, or all zero")
            if self.oob_score and (self.warm_start or not self.bootstrap):
                raise refusal(self, "oob_score", "False unless bootstrap=True and warm_start=False")
            if len(kept) > self.n_estimators:
                raise refusal(self, "n_estimators", f"at least the {len(kept)} that warm_start goes on from")
            self._seed, self.estimator_ = vars(self)["_seed"] if kept else to_seed(self.random_state), self._template()
            total = height if weights is None else weights.sum()
            self._chances: Floats | None = None if weights is None else weights / total
            self._height, self._rows = height, self._count("max_samples", height, total, self.bootstrap)
            self._columns = self._count("max_features", width, width, self.bootstrap_features)

            def fit(number: int) -> Any:
                (rows, columns, seed), member = self._draw(number), clone(self.estimator_)
                counts = np.bincount(rows, None, height)
                if self._is_certain(target[rows]):
                    # A learner needs two classes. The others get next to no weight, in a tree of one leaf.
                    member, counts = DecisionTreeClassifier(min_samples_split=height + 1), np.maximum(counts, 1e-300)
                member.set_params(**{name: seed for name in member.get_params() if name.endswith("random_state")})
                if self.verbose:
                    print(f"[{type(self).__name__}] {number + 1} of {self.n_estimators}", flush=True)
                if takes_weights(member):
                    return member.fit(x[:, columns], target, sample_weight=counts, **fit_params)
                return member.fit(x[rows][:, columns], target[rows], **take_params(fit_params, rows, height))

            new, earlier = range(len(kept), self.n_estimators), vars(self)["estimators_features_"] if kept else []
            self.estimators_ = [*kept, *map_in_threads(fit, new, self.n_jobs)]
            self.estimators_features_ = [*earlier, *(self._draw(number)[1] for number in new)]
            for name in ("oob_score_", "oob_prediction_", "oob_decision_function_"):
                vars(self).pop(name, None)
            if self.oob_score:
                self._score_out_of_bag(x, target)
        return self

    def _encode(self, y: Data, rows: int) -> Array:
        return as_numbers(y, rows)

    def _is_certain(self, drawn: Array) -> bool:
        """Whether a draw holds one class, which a copy need only repeat."""
        return False

    def _draw(self, number: int) -> tuple[Array, Array, int]:
        """One copy's rows, columns and seed."""
        rng = np.random.default_rng([self._seed, number])
        columns = np.sort(rng.choice(self.n_features_in_, self._columns, self.bootstrap_features))
        return rng.choice(self._height, self._rows, self.bootstrap, self._chances), columns, int(rng.integers(2**31))

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each copy drew."""
        return [self._draw(number)[0] for number in range(len(self.estimators_))]

    def _answer(self, member: Any, x: Data) -> Floats:
        return np.asarray(member.predict(x))

    def _mean(self, X: Data, answer: Any) -> Floats:
        self._require_fitted()
        self._require_names(X)
        self._require_width((x := as_scipy(as_matrix(X))).shape[1])
        each = zip(self.estimators_, self.estimators_features_, strict=True)
        return np.asarray(sum(answer(member, x[:, columns]) for member, columns in each) / len(self.estimators_))

    def _score_out_of_bag(self, x: Data, target: Array) -> None:
        from ..metrics import r2_score

        sums, counts = np.zeros(1), np.zeros(len(target))
        for member, rows, columns in zip(
            self.estimators_, self.estimators_samples_, self.estimators_features_, strict=True
        ):
            is_out = np.bincount(rows, None, len(target)) == 0
            sums, counts = sums + self._answer(member, x[:, columns]).T * is_out, counts + is_out
        means, known = (sums / np.where(counts, counts, np.nan)).T, counts > 0
        if means.ndim == 2:
            is_right = means.argmax(axis=1) == target
            self.oob_decision_function_, self.oob_score_ = means, float(is_right[known].mean())
        else:
            self.oob_prediction_, self.oob_score_ = means, float(r2_score(target[known], means[known]))

    def _portable(self, columns: Columns) -> Piece:
        members = []
        for member, kept in zip(self.estimators_, self.estimators_features_, strict=True):
            if len(getattr(member, "classes_", ())) != len(getattr(self, "classes_", ())):
                raise PythonOnlyError("a bagged classifier that did not see every class")
            chosen = selection(self.n_features_in_, kept, columns)
            members.append(chain(chosen, piece_of(member, Columns(chosen.columns))))
        return committee(members, np.ones(len(members)), hard=not hasattr(self.estimator_, "predict_proba"))

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), input_tags(self._template())
        tags.input_tags.sparse, tags.input_tags.allow_nan = inner.sparse, inner.allow_nan
        return tags


@estimator
class BaggingRegressor(RegressorMixin, _Bagging):
    """The mean of copies of a regressor, each of its own draw of the rows and columns.

    Attributes
    ----------
    oob_prediction_, estimator_, estimators_, estimators_samples_, estimators_features_, oob_score_, n_features_in_,
    feature_names_in_
    """

    def predict(self, X: Data) -> Floats:
        """The copies' mean for each row."""
        return self._mean(X, self._answer)


@estimator
class BaggingClassifier(ClassifierMixin, _Bagging):
    """The mean probabilities, or votes, of copies of a classifier, each of its own draw of the rows and columns.

    Attributes
    ----------
    classes_, n_classes_, oob_decision_function_, estimator_, estimators_, estimators_samples_,
    estimators_features_, oob_score_, n_features_in_, feature_names_in_
    """

    def _encode(self, y: Data, rows: int) -> Array:
        self.classes_, codes = encode_labels(as_labels(y, rows))
        self.n_classes_ = len(self.classes_)
        return codes.astype(np.intp)

    def _is_certain(self, drawn: Array) -> bool:
        # Raw scores cannot be stood in for.
        needs_scores = hasattr(self.estimator_, "decision_function")
        return self.n_classes_ > 1 and not needs_scores and bool((drawn == drawn[0]).all())

    def _answer(self, member: Any, x: Data) -> Floats:
        units = np.eye(self.n_classes_)
        has_shares = hasattr(member, "predict_proba")
        return np.asarray(member.predict_proba(x) @ units[member.classes_] if has_shares else units[member.predict(x)])

    def predict_proba(self, X: Data) -> Floats:
        """The copies' mean probability of each class, or its share of their votes."""
        return self._mean(X, self._answer)

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Data) -> Array:
        """The likeliest class for each row."""
        places = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[places])

    @available_if(lambda self: hasattr(self._template(), "decision_function"))
    def decision_function(self, X: Data) -> Floats:
        """The copies' mean raw scores."""
        return self._mean(X, lambda member, x: member.decision_function(x))
