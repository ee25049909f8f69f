"""Searches that try many candidates cheaply, and ever fewer with ever more rows or iterations."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import KW_ONLY
from numbers import Real
from typing import Any

import numpy as np

from .._arguments import legacy_random
from .._input import Array
from .._meta import count_rows
from .._params import (
    COUNT,
    FLAG,
    FUNCTION,
    NONE,
    Allowed,
    RandomState,
    estimator,
    one_of,
    own,
    random_state_param,
    required,
)
from .._targets import encode_labels
from ..base import is_classifier
from ..metrics._checks import target
from ._candidates import ParameterGrid, ParameterSampler
from ._folds import Split
from ._search import SPACES, SPLITS, TEXT, Ledger, Search

_FACTOR = Allowed("a number above 1", lambda value: isinstance(value, Real) and 1 < float(value) < math.inf)
_LEAST = "The resource of the first round; 'exhaust' is as much as lets the last round have nearly all."


def _count_classes(y: Any) -> int:
    return len(encode_labels(target(y, "y").ravel())[0])


@estimator
class _Halving(Search):
    """What both share."""

    _: KW_ONLY
    factor: float = own(3, "Each round keeps one in so many candidates, with so many times the resource.", _FACTOR)
    resource: str = own("n_samples", "What grows: the rows, or one of the estimator's parameters.", TEXT)
    max_resources: int | str = own("auto", "The most that a round gets; 'auto' is all rows.", COUNT | one_of("auto"))
    min_resources: int | str = own("exhaust", _LEAST, COUNT | one_of("exhaust", "smallest"))
    aggressive_elimination: bool = own(
        False, "Whether to repeat the first round until few enough candidates are left.", FLAG
    )
    cv: Any = own(5, "The splits, which are the same in every round.", SPLITS)
    scoring: Any = own(None, "What is maximised; None is the estimator's `score`.", TEXT | FUNCTION | NONE)
    refit: bool | Callable[[dict[str, Any]], int] = own(
        True, "Whether to fit the best on all rows, or a function of `cv_results_` that picks it.", FLAG | FUNCTION
    )
    return_train_score: bool = own(True, "Whether to score the training rows too.", FLAG)
    random_state: RandomState = random_state_param()

    def _set_limits(self, rows: int, y: Any, splits: int) -> None:
        least = 1
        if self.resource == "n_samples":
            least = 2 * splits * (_count_classes(y) if is_classifier(self.estimator) else 1)
        elif self.resource not in self.estimator.get_params():
            raise ValueError(f"Cannot use resource={self.resource}, which {type(self.estimator).__name__} lacks")
        elif self.max_resources == "auto":
            raise ValueError("resource can only be 'n_samples' when max_resources='auto'")
        self.min_resources_ = least if isinstance(self.min_resources, str) else self.min_resources
        self.max_resources_ = rows if isinstance(self.max_resources, str) else self.max_resources
        if self.min_resources_ > self.max_resources_:
            raise ValueError(
                f"min_resources_={self.min_resources_} is greater than max_resources_={self.max_resources_}."
            )
        if self.resource == "n_samples" and self.max_resources_ > rows:
            raise ValueError(f"max_resources={self.max_resources_} is greater than the {rows} rows.")

    def _rounds_in(self, span: float) -> int:
        return 1 + math.floor(math.log(span, self.factor))

    def _thinned(self, rows: Array, share: float) -> Array:
        return rows[legacy_random(self.random_state).permutation(len(rows))[: int(share * len(rows))]]

    def _search(self, ledger: Ledger, splits: list[Split]) -> dict[str, Any]:
        self._set_limits(rows := count_rows(ledger.trials.X), ledger.trials.y, len(splits))
        candidates = self._candidates()
        if any(self.resource in setting for setting in candidates):
            raise ValueError(f"Cannot use parameter {self.resource} as the resource since it is also searched.")
        self.n_required_iterations_ = needed = self._rounds_in(max(len(candidates), 1))
        if self.min_resources == "exhaust":
            self.min_resources_ = max(self.min_resources_, int(self.max_resources_ // self.factor ** (needed - 1)))
        self.n_possible_iterations_ = possible = self._rounds_in(self.max_resources_ // self.min_resources_)
        self.n_iterations_ = needed if self.aggressive_elimination else min(needed, possible)
        self.n_resources_: list[int] = []
        self.n_candidates_: list[int] = []
        for done in range(self.n_iterations_):
            power = max(0, done - needed + possible) if self.aggressive_elimination else done
            amount = min(int(self.factor**power * self.min_resources_), self.max_resources_)
            self.n_resources_.append(amount)
            self.n_candidates_.append(len(candidates))
            if self.resource == "n_samples":
                parts = [
                    (self._thinned(train, amount / rows), self._thinned(test, amount / rows)) for train, test in splits
                ]
            else:
                parts, candidates = splits, [setting | {self.resource: amount} for setting in candidates]
            scores = ledger.trials.column(ledger.evaluate(candidates, parts), "test")
            means = scores.reshape(len(candidates), -1).mean(axis=1)
            worst_first = np.roll(np.argsort(means), np.isnan(means).sum())
            candidates = [candidates[at] for at in worst_first[-math.ceil(len(candidates) / self.factor) :]]
        self.n_remaining_candidates_ = len(candidates)
        rounds = np.arange(self.n_iterations_).repeat(self.n_candidates_)
        return {"iter": rounds, "n_resources": np.array(self.n_resources_)[rounds]} | ledger.results()

    def _best_place(self, scores: Array) -> int:
        earlier = sum(self.n_candidates_[:-1])
        return earlier + super()._best_place(scores[earlier:])


@estimator
class HalvingGridSearchCV(_Halving):
    """Successive halving of every combination of some parameters' values.

    Attributes
    ----------
    Those of `GridSearchCV`, and n_resources_, n_candidates_, n_remaining_candidates_, min_resources_, max_resources_,
    n_iterations_, n_possible_iterations_, n_required_iterations_
    """

    param_grid: Any = required("Each parameter's values.", SPACES)

    def _candidates(self) -> list[dict[str, Any]]:
        return list(ParameterGrid(self.param_grid))


@estimator
class HalvingRandomSearchCV(_Halving):
    """Successive halving of random settings of some parameters.

    Attributes
    ----------
    Those of `HalvingGridSearchCV`.
    """

    param_distributions: Any = required("Each parameter's values, or an object whose `rvs` draws one.", SPACES)
    _: KW_ONLY
    n_candidates: int | str = own(
        "exhaust",
        "The settings of the first round; 'exhaust' is as many as the resource allows.",
        COUNT | one_of("exhaust"),
    )
    min_resources: int | str = own("smallest", _LEAST, COUNT | one_of("exhaust", "smallest"))

    def _candidates(self) -> list[dict[str, Any]]:
        if self.n_candidates == self.min_resources == "exhaust":
            raise ValueError("n_candidates and min_resources cannot be both set to 'exhaust'.")
        count = self.max_resources_ // self.min_resources_ if isinstance(self.n_candidates, str) else self.n_candidates
        return list(ParameterSampler(self.param_distributions, count, random_state=self.random_state))
