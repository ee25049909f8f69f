"""Selectors that refit an estimator as they drop or add columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array, Data, is_sparse
from .._meta import available_if, count_rows, take_params, take_rows
from .._parallel import map_in_threads
from .._params import (
    COUNT,
    FUNCTION,
    NONE,
    SPLITTER,
    Allowed,
    at_least,
    estimator,
    fits_at_once_param,
    instance_of,
    one_of,
    own,
    refusal,
    verbose_param,
)
from .._python_transformer import as_table
from .._signals import warn
from .._tags import kind_of
from ..base import clone, is_classifier
from ._from_model import ByEstimator, importance_getter_param, importances

if TYPE_CHECKING:
    from typing_extensions import Self

_SHARE = Allowed("a share above 0", lambda share: isinstance(share, Real) and 0 < float(share) <= 1)
_CV = at_least(2, whole=True) | SPLITTER | NONE


def _scoring_param() -> Any:
    return own(
        None, "How columns are judged; None is the estimator's `score`.", instance_of("a name", str) | FUNCTION | NONE
    )


def _inner_has(method: str) -> Callable[[Callable[..., Any]], Any]:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class _Stepwise(ByEstimator):
    support_: Array

    def _numbers(self, X: Data) -> Data:
        x = as_table(self._note_columns(X), sparse=True, gaps=self._takes_gaps())
        if x.shape[1] < 2:
            raise ValueError(f"X has 1 feature(s), but {type(self).__name__} needs at least 2 to choose from")
        return x

    def _folds(self: Any, x: Data, y: Data, groups: Data) -> tuple[list[tuple[Array, Array]], Any]:
        """The splits, and the scorer."""
        from ..metrics import check_scoring
        from ..model_selection import check_cv

        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        return list(splitter.split(x, y, groups=groups)), check_scoring(self.estimator, self.scoring)

    def _get_support_mask(self) -> Array:
        return self.support_


def _target(y: Data) -> Data:
    return y if y is None or is_sparse(y) else np.asarray(y)


@estimator
class _Elimination(_Stepwise):
    _: KW_ONLY
    step: float = own(1, "The number, or the share, of all columns that each round drops.", COUNT | _SHARE)
    verbose: int = verbose_param()
    importance_getter: Any = importance_getter_param()

    def _rounds(self, x: Data, y: Data, goal: int, params: dict[str, Any]) -> Iterator[tuple[Array, Any]]:
        """Each round's ranks, which are 1 for the columns that are left, and its estimator; down to `goal` columns."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        ranks = np.ones(x.shape[1], int)
        step = int(self.step if self.step >= 1 else max(1, self.step * len(ranks)))
        while True:
            left = np.flatnonzero(ranks == 1)
            if self.verbose:
                print(f"Fitting estimator with {len(left)} features.", flush=True)
            try:
                fitted = clone(self.estimator).fit(x[:, left], y, **params)
            except ValueError as error:
                if not params:
                    raise
                raise ValueError(f"{error} (in a fit to {len(left)} columns, with {', '.join(params)})") from error
            yield ranks, fitted
            if len(left) <= goal:
                return
            order = np.argsort(importances(fitted, self.importance_getter, len(left), 2), kind="stable")
            ranks = ranks + (ranks > 1)
            ranks[left[order[: min(step, len(left) - goal)]]] = 2

    def _eliminate(self, x: Data, y: Data, goal: int, params: dict[str, Any]) -> None:
        for ranks, fitted in self._rounds(x, y, goal, params):
            self.ranking_, self.estimator_ = ranks, fitted
        self.support_ = self.ranking_ == 1
        self.n_features_ = int(self.support_.sum())

    def _at_most_all(self, name: str) -> int:
        if (count := int(getattr(self, name))) > self.n_features_in_:
            warn(f"Found {name}={count} > n_features={self.n_features_in_}, so all are kept")
        return min(count, self.n_features_in_)

    @property
    def _estimator_type(self) -> str | None:
        return kind_of(self.estimator)

    @property
    def classes_(self) -> Array:
        """The classes of the estimator."""
        return np.asarray(self.estimator_.classes_)

    def _ask(self, method: str, X: Data, *given: Any, **named: Any) -> Any:
        kept = self._kept_of(X)
        return getattr(self.estimator_, method)(kept, *given, **named)

    @_inner_has("predict")
    def predict(self, X: Data, **predict_params: Any) -> Any:
        """The estimator's predictions from the kept columns."""
        return self._ask("predict", X, **predict_params)

    @_inner_has("predict_proba")
    def predict_proba(self, X: Data) -> Any:
        """Its probabilities."""
        return self._ask("predict_proba", X)

    @_inner_has("predict_log_proba")
    def predict_log_proba(self, X: Data) -> Any:
        """Their logarithms."""
        return self._ask("predict_log_proba", X)

    @_inner_has("decision_function")
    def decision_function(self, X: Data) -> Any:
        """Its raw scores."""
        return self._ask("decision_function", X)

    @_inner_has("score")
    def score(self, X: Data, y: Data, **score_params: Any) -> Any:
        """Its `score`."""
        return self._ask("score", X, y, **score_params)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        for own_tags in filter(None, (tags.classifier_tags, tags.regressor_tags)):
            own_tags.poor_score = True
        return tags


@estimator
class RFE(_Elimination):
    """Drops the least important columns and refits, until few enough are left.

    Attributes
    ----------
    support_, ranking_, n_features_, estimator_, classes_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    n_features_to_select: float | None = own(
        None, "The number, or the share, of columns that are kept; None is half.", COUNT | _SHARE | NONE
    )

    def fit(self, X: Data, y: Data, **fit_params: Any) -> Self:
        """Rank the columns, and fit the estimator to the best. `fit_params` go to each of its fits."""
        with self._refitting():
            x, wanted = self._numbers(X), self.n_features_to_select
            if isinstance(wanted, Integral):
                goal = self._at_most_all("n_features_to_select")
            else:
                goal = max(1, int(x.shape[1] * (wanted or 0.5)))
            self._eliminate(x, _target(y), goal, fit_params)
        return self


@estimator
class RFECV(_Elimination):
    """`RFE` to the number of columns that validates best; of equals, the fewest.

    Attributes
    ----------
    support_, ranking_, n_features_, cv_results_, estimator_, classes_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    min_features_to_select: int = own(1, "The fewest columns that are tried.", COUNT)
    cv: Any = own(None, "The folds; None is five.", _CV)
    scoring: Any = _scoring_param()
    n_jobs: int | None = fits_at_once_param()

    def fit(self, X: Data, y: Data, **params: Any) -> Self:
        """Choose columns, and fit the estimator to them. `groups` go to the splitter, other `params` to each fit."""
        with self._refitting():
            x, y, least = self._numbers(X), _target(y), self._at_most_all("min_features_to_select")
            splits, scorer = self._folds(x, y, params.pop("groups", None))

            def path(split: tuple[Array, Array]) -> list[tuple[Array, float]]:
                (train, test), held = split, x[split[1]]
                rounds = self._rounds(x[train], take_rows(y, train), least, take_params(params, train, x.shape[0]))
                return [(ranks, scorer(fitted, held[:, ranks == 1], take_rows(y, test))) for ranks, fitted in rounds][
                    ::-1
                ]

            paths = map_in_threads(path, splits, self.n_jobs)
            ranks, scores = (np.array([[step[part] for step in steps] for steps in paths]) for part in (0, 1))
            counts = (ranks[0] == 1).sum(axis=1)
            self.cv_results_ = {"mean_test_score": scores.mean(axis=0), "std_test_score": scores.std(axis=0)}
            for name, values in (("test_score", scores), ("ranking", ranks), ("support", ranks == 1)):
                self.cv_results_ |= {f"split{fold}_{name}": own for fold, own in enumerate(values)}
            self.cv_results_["n_features"] = counts
            self._eliminate(x, y, counts[_best(scores.sum(axis=0))], params)
        return self


def _best(scores: Any) -> int:
    if np.isnan(scores).all():
        raise ValueError("every choice of columns scores NaN: the folds may be too small for the scoring")
    return int(np.nanargmax(scores))


@estimator
class SequentialFeatureSelector(_Stepwise):
    """Adds, or drops, the one column that validates best, again and again.

    Attributes
    ----------
    support_, n_features_to_select_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    n_features_to_select: float | str = own(
        "auto",
        "The number, or the share, of columns that are kept; 'auto' goes by `tol`, or without one keeps half.",
        COUNT | _SHARE | one_of("auto"),
    )
    tol: float | None = own(
        None, "The least gain in score for which 'auto' goes on.", instance_of("a number", Real) | NONE
    )
    direction: str = own("forward", "Whether columns are added or dropped.", one_of("forward", "backward"))
    scoring: Any = _scoring_param()
    cv: Any = own(5, "The folds.", _CV)
    n_jobs: int | None = fits_at_once_param()

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Choose the columns. `groups` go to the splitter, other `params` to each fit."""
        with self._refitting():
            x, y, forward = self._numbers(X), _target(y), self.direction == "forward"
            tol = self.tol if self.n_features_to_select == "auto" else None
            if forward and self.tol is not None and self.tol < 0:
                raise refusal(self, "tol", "positive when columns are added")
            steps, (splits, scorer) = self._steps(x.shape[1]), self._folds(x, y, params.pop("groups", None))
            kept, reached = np.full(x.shape[1], not forward), -np.inf

            def trial(column: int) -> float:
                part, scores = x[:, kept ^ (np.arange(len(kept)) == column)], []
                for train, test in splits:
                    own_params = take_params(params, train, count_rows(x))
                    fitted = clone(self.estimator).fit(part[train], take_rows(y, train), **own_params)
                    scores.append(scorer(fitted, part[test], take_rows(y, test)))
                return float(np.mean(scores))

            for _ in range(steps):
                candidates = np.flatnonzero(kept != forward)
                scores = map_in_threads(trial, candidates.tolist(), self.n_jobs)
                best = _best(scores)
                if tol is not None and scores[best] - reached < tol:
                    break
                kept[candidates[best]], reached = forward, scores[best]
            self.support_, self.n_features_to_select_ = kept, int(kept.sum())
        return self

    def _steps(self, width: int) -> int:
        """The most columns that are added or dropped."""
        wanted: Any = self.n_features_to_select
        if wanted == "auto" and self.tol is not None:
            return width - 1
        if isinstance(wanted, Integral) and int(wanted) >= width:
            raise refusal(self, "n_features_to_select", f"less than n_features={width}")
        goal = (
            int(wanted) if isinstance(wanted, Integral) else max(1, int(width * (0.5 if wanted == "auto" else wanted)))
        )
        return goal if self.direction == "forward" else width - goal
