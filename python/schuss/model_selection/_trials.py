"""Fitting a copy of an estimator on some rows and scoring it on others."""

from __future__ import annotations

import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from .._arguments import indexable, require, same_length
from .._input import Array, Data, Floats, is_sparse
from .._meta import ESTIMATOR, count_rows, take_columns, take_params, take_rows, takes_pairs
from .._parallel import map_in_threads
from .._params import JOBS, NONE, instance_of, one_of
from .._routing import is_routing
from .._signals import warn
from ..base import clone, is_classifier
from ..metrics import MultiScorer, check_scoring
from ._fixed import check_cv
from ._folds import Split

ERROR_SCORE = one_of("raise") | instance_of("a number", Real)

# What runs the trials in place of this process's threads, such as a cluster.
elsewhere: ContextVar[Callable[..., list[Outcome]] | None] = ContextVar("elsewhere", default=None)


def list_splits(cv: Any, estimator: Any, X: Data, y: Data, groups: Data) -> list[Split]:
    """The splits that `cv` means for this estimator, as row numbers."""
    require("estimator", estimator, ESTIMATOR)
    same_length(X, y, groups)

    def numbered(rows: Data) -> Array:
        return np.flatnonzero(rows) if np.asarray(rows).dtype == bool else np.asarray(rows, np.intp)

    splitter = check_cv(cv, y, classifier=is_classifier(estimator))
    splits = splitter.split(X, y, groups=groups)
    if not (found := [(numbered(train), numbered(test)) for train, test in splits]):
        raise ValueError("No fits were performed, since cv gave no splits. Was it a generator that is used up?")
    return found


def one_scorer(estimator: Any, scoring: Any) -> Any:
    """The scorer, where there can be only one."""
    if isinstance(scorer := check_scoring(estimator, scoring), MultiScorer):
        raise ValueError(f"The 'scoring' parameter must be a name, a callable or None. Got {scoring!r} instead.")
    return scorer


@dataclass
class Outcome:
    """One fit. A side that has no scores counts as `error_score`."""

    estimator: Any = None
    failure: str | None = None
    fit_time: float = 0.0
    score_time: float = 0.0
    scores: dict[str, Any] = field(default_factory=dict)


@dataclass
class Trials:
    """The rows, and how estimators are fitted and scored on them."""

    X: Data
    y: Data
    params: Mapping[str, Any] | None = None
    scorer: Any = None
    error_score: Any = "raise"
    n_jobs: int | None = None
    verbose: int = 0
    scores_training: bool = False
    keeps_estimators: bool = False
    score_weights: Data = None

    def __post_init__(self) -> None:
        require("error_score", self.error_score, ERROR_SCORE)
        require("n_jobs", self.n_jobs, JOBS)
        require("params", self.params, instance_of("a dict", Mapping) | NONE)
        if self.params and self.scorer is not None and is_routing():
            raise ValueError(
                f"schuss does not route {next(iter(self.params))!r} by requests: "
                "switch enable_metadata_routing off, or use scikit-learn's model_selection around this estimator"
            )
        self.X = self.X.tocsr() if is_sparse(self.X) else indexable(self.X)
        self.y, self.score_weights = indexable(self.y), indexable(self.score_weights)
        self.params = {name: indexable(value) for name, value in (self.params or {}).items()}

    def part(self, estimator: Any, rows: Array, train: Array) -> tuple[Data, ...]:
        """These rows of X, and of y if there is one, for an estimator that learns from the rows `train`."""
        x = take_rows(self.X, rows)
        if takes_pairs(estimator):
            if np.shape(self.X) != (count_rows(self.X),) * 2:
                raise ValueError("X should be a square kernel matrix")
            x = take_columns(np.asarray(x) if isinstance(x, list) else x, train)
        return (x,) if self.y is None else (x, take_rows(self.y, rows))

    def params_of(self, rows: Array) -> dict[str, Any]:
        """The arguments of `fit` for these rows."""
        return take_params(self.params or {}, rows, count_rows(self.X))

    def fit(self, estimator: Any, train: Array) -> Any:
        """Fit this very estimator."""
        estimator.fit(*self.part(estimator, train, train), **self.params_of(train))
        return estimator

    def score(self, outcome: Outcome, estimator: Any, split: Split) -> Outcome:
        """Add a fitted estimator's scores."""
        start = time.perf_counter()
        outcome.scores["test"] = self._score(estimator, split[1], split[0])
        outcome.score_time = time.perf_counter() - start
        if self.scores_training:
            outcome.scores["train"] = self._score(estimator, split[0], split[0])
        return outcome

    def _score(self, estimator: Any, rows: Array, train: Array) -> Any:
        weights = {} if self.score_weights is None else {"sample_weight": take_rows(self.score_weights, rows)}
        try:
            scores = self.scorer(estimator, *self.part(estimator, rows, train), **weights)
        except Exception:
            if self.error_score == "raise":
                raise
            return self._unscored(traceback.format_exc())

        def number(score: Any) -> Any:
            if isinstance(score, str) and isinstance(self.scorer, MultiScorer):
                return self._unscored(score)
            if np.size(score) != 1 or np.asarray(score).dtype.kind not in "biuf":
                raise ValueError(f"scoring must return a number, got {score!r} instead.")
            return np.asarray(score).item()

        return {name: number(own) for name, own in scores.items()} if isinstance(scores, dict) else number(scores)

    def _unscored(self, cause: str) -> Any:
        warn(f"Scoring failed. The score on this split is set to {self.error_score}. Details:\n{cause}")
        return self.error_score

    def attempt(self, estimator: Any, changes: Mapping[str, Any], split: Split) -> Outcome:
        """Fit and score a copy with some parameters changed."""
        copy, outcome = changed(estimator, changes), Outcome()
        start = time.perf_counter()
        try:
            self.fit(copy, split[0])
        except Exception:
            if self.error_score == "raise":
                raise
            outcome.failure = traceback.format_exc()
        outcome.fit_time, outcome.estimator = time.perf_counter() - start, copy if self.keeps_estimators else None
        if outcome.failure is None:
            self.score(outcome, copy, split)
        if self.verbose:
            settings = "".join(f"{name}={value}, " for name, value in changes.items())
            score = outcome.scores.get("test", "failed")
            print(f"[CV] END {settings}score={score}, fit time={outcome.fit_time:.1f}s", flush=True)
        return outcome

    def run(self, estimator: Any, tasks: Iterable[tuple[Mapping[str, Any], Split]]) -> list[Outcome]:
        """Attempt each, and tell of the failures."""
        if (run := elsewhere.get()) is not None:
            return self.reported(run(self, estimator, list(tasks)))
        return self.reported(map_in_threads(lambda task: self.attempt(estimator, *task), tasks, self.n_jobs))

    def reported(self, outcomes: list[Outcome]) -> list[Outcome]:
        """The same outcomes, after a warning if some failed and an error if all did."""
        failures = Counter(outcome.failure for outcome in outcomes if outcome.failure)
        causes = "".join(f"\n{count} fits failed with the following error:\n{text}" for text, count in failures.items())
        advice = f"Set error_score='raise' to stop at the first.{causes}"
        if failures.total() == len(outcomes):
            raise ValueError(f"All the {len(outcomes)} fits failed. {advice}")
        if failures:
            share = f"{failures.total()} fits failed out of a total of {len(outcomes)}"
            warn(f"{share}, and score {self.error_score}. {advice}", "FitFailedWarning")
        return outcomes

    def names(self, outcomes: list[Outcome]) -> list[str] | None:
        """The names of the scores, if there are several."""
        if isinstance(self.scorer, MultiScorer):
            return list(self.scorer.scorers)
        return next((list(own) for one in outcomes if isinstance(own := one.scores.get("test"), dict)), None)

    def column(self, outcomes: list[Outcome], side: str, name: str = "score") -> Floats:
        """One score of every outcome."""
        scores = (outcome.scores.get(side, self.error_score) for outcome in outcomes)
        return np.array([own[name] if isinstance(own, dict) else own for own in scores], float)


def changed(estimator: Any, changes: Mapping[str, Any]) -> Any:
    """An unfitted copy with these parameters, which are copied too, since they may be estimators."""
    copy = clone(estimator)
    return copy.set_params(**clone(dict(changes), safe=False)) if changes else copy
