"""Searches for the parameters with the best cross-validated score."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array, Data
from .._meta import ESTIMATOR, Wrapper, available_if
from .._params import (
    COUNT,
    FLAG,
    FUNCTION,
    NONE,
    Allowed,
    RandomState,
    estimator,
    fits_at_once_param,
    hint,
    instance_of,
    own,
    random_state_param,
    required,
    verbose_param,
)
from .._portable import Columns, Piece, PythonOnlyError, piece_of
from .._signals import warn
from .._tags import kind_of, with_answers_of
from ..metrics import MultiScorer, check_scoring
from ..metrics._scorers import accepts_weights
from ._candidates import ParameterGrid, ParameterSampler, without_scipy
from ._folds import Split
from ._trials import ERROR_SCORE, Outcome, Trials, changed, list_splits

if TYPE_CHECKING:
    from typing_extensions import Self

TEXT: Allowed = instance_of("a name", str)
SPACES = instance_of("a dict, or a list of dicts", Mapping, list, tuple)
SPLITS: Allowed = Allowed(
    "a number of folds, a splitter, a list of splits, or None",
    lambda cv: cv is None or hasattr(cv, "split") or isinstance(cv, Integral | Iterable),
)


def ranks(scores: Array) -> Array:
    """1 for the highest. Equals share the better rank, and NaN comes last."""
    losses = np.where(np.isnan(scores), np.inf, -scores)
    return (np.searchsorted(np.sort(losses), losses) + 1).astype(np.int32)


def _values_of(name: str, candidates: list[dict[str, Any]]) -> Array:
    """One parameter's value in each candidate, masked where it has none."""
    values = {at: setting[name] for at, setting in enumerate(candidates) if name in setting}
    are_numbers = all(isinstance(value, int | float | np.number | np.bool_) for value in values.values())
    column = np.zeros(len(candidates), np.array(list(values.values())).dtype if are_numbers else object)
    for at, value in values.items():
        column[at] = value
    return np.ma.MaskedArray(column, [at not in values for at in range(len(candidates))])


class Ledger:
    """The candidates that have been tried, and their outcomes on each split."""

    def __init__(self, estimator: Any, trials: Trials) -> None:
        self.estimator, self.trials = estimator, trials
        self.candidates: list[dict[str, Any]] = []
        self.outcomes: list[Outcome] = []

    def evaluate(self, candidates: list[dict[str, Any]], splits: list[Split]) -> list[Outcome]:
        """Try more candidates."""
        if not candidates:
            raise ValueError("No fits were performed, since there are no candidates.")
        if self.trials.verbose:
            fits = len(splits) * len(candidates)
            print(f"Fitting {len(splits)} folds for each of {len(candidates)} candidates, totalling {fits} fits")
        outcomes = self.trials.run(self.estimator, [(setting, split) for setting in candidates for split in splits])
        self.candidates += candidates
        self.outcomes += outcomes
        return outcomes

    def results(self) -> dict[str, Any]:
        """The table `cv_results_`."""
        table: dict[str, Any] = {}

        def summarise(name: str, values: Data, *, by_split: bool) -> None:
            scores = np.reshape(values, (len(self.candidates), -1))
            table.update({f"split{at}_{name}": column for at, column in enumerate(scores.T) if by_split})
            table[f"mean_{name}"], table[f"std_{name}"] = scores.mean(axis=1), scores.std(axis=1)
            if not np.isfinite(scores).all():
                warn(f"One or more of the {name.partition('_')[0]} scores are non-finite: {table[f'mean_{name}']}")

        for name in ("fit_time", "score_time"):
            summarise(name, [getattr(outcome, name) for outcome in self.outcomes], by_split=False)
        for name in dict.fromkeys(name for setting in self.candidates for name in setting):
            table[f"param_{name}"] = _values_of(name, self.candidates)
        table["params"] = self.candidates
        for name in self.trials.names(self.outcomes) or ["score"]:
            summarise(f"test_{name}", self.trials.column(self.outcomes, "test", name), by_split=True)
            table[f"rank_test_{name}"] = ranks(table[f"mean_test_{name}"])
            if self.trials.scores_training:
                summarise(f"train_{name}", self.trials.column(self.outcomes, "train", name), by_split=True)
        return table


def _delegated(name: str) -> Any:
    def method(self: Search, X: Data) -> Data:
        return getattr(self._best(name), name)(X)

    method.__name__, method.__doc__ = name, f"The best estimator's `{name}`."
    return available_if(lambda self: self.refit and hasattr(vars(self).get("best_estimator_", self.estimator), name))(
        method
    )


@estimator
class Search(Wrapper):
    """What all searches share."""

    estimator: Any = required("The estimator, of any library, whose copies are tried.", ESTIMATOR)
    _: KW_ONLY
    scoring: Any = own(
        None,
        "What is maximised; None is the estimator's `score`.",
        TEXT | FUNCTION | instance_of("several in a list or dict", list, tuple, set, Mapping) | NONE,
    )
    n_jobs: int | None = fits_at_once_param()
    refit: bool | str | Callable[[dict[str, Any]], int] = own(
        True,
        "Whether to fit the best on all rows; the score that picks it; or a function of `cv_results_` that does.",
        FLAG | TEXT | FUNCTION,
    )
    cv: Any = own(None, "The splits; None is 5 folds, which for a classifier are stratified.", SPLITS)
    verbose: int = verbose_param()
    error_score: float | str = own(np.nan, "The score of a fit that fails.", ERROR_SCORE)
    return_train_score: bool = own(False, "Whether to score the training rows too.", FLAG)

    def fit(self, X: Data, y: Data = None, **params: Any) -> Self:
        """Try the candidates. `groups` goes to the splitter, the rest to `fit`, `sample_weight` to scorers too."""
        with self._refitting():
            for name in [name for name in vars(self) if name.endswith("_")]:
                del vars(self)[name]
            splits = list_splits(self.cv, self.estimator, X, y, params.pop("groups", None))
            scorer = check_scoring(self.estimator, self.scoring, raise_exc=self.error_score == "raise")
            if isinstance(scorer, MultiScorer):
                self._deciding_score(list(scorer.scorers))
            trials = Trials(X, y, params, scorer, self.error_score, self.n_jobs, self.verbose, self.return_train_score)
            trials.score_weights = self._score_weights(scorer, params.get("sample_weight"))
            ledger = Ledger(self.estimator, trials)
            self.cv_results_: dict[str, Any] = self._search(ledger, splits)
            names = trials.names(ledger.outcomes)
            self.n_splits_, self.multimetric_ = len(splits), names is not None
            self.scorer_ = scorer.scorers if isinstance(scorer, MultiScorer) else scorer
            if self.refit or names is None:
                self._choose(self._deciding_score(names))
            if self.refit:
                self.best_estimator_, start = changed(self.estimator, self.best_params_), time.perf_counter()
                self.best_estimator_.fit(X, *([] if y is None else [y]), **params)
                self.refit_time_ = time.perf_counter() - start
                self._adopt_columns(self.best_estimator_)
        return self

    def _search(self, ledger: Ledger, splits: list[Split]) -> dict[str, Any]:
        ledger.evaluate(self._candidates(), splits)
        return ledger.results()

    def _candidates(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    def _score_weights(self, scorer: Any, weights: Data) -> Data:
        if weights is None:
            return None
        each = scorer.scorers.values() if isinstance(scorer, MultiScorer) else [scorer]
        accepted = list(map(accepts_weights, each))
        if not all(accepted):
            warn(f"The scoring {self.scoring} does not support sample_weight, so it counts all rows alike.")
        return weights if any(accepted) else None

    def _deciding_score(self, names: list[str] | None) -> str:
        if names is not None and self.refit and not callable(self.refit) and self.refit not in names:
            raise ValueError(
                f"For multi-metric scoring, refit must be in {names}, a function or False, not {self.refit!r}"
            )
        return "score" if names is None else str(self.refit)

    def _choose(self, name: str) -> None:
        results = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(results)
            if not isinstance(self.best_index_, Integral):
                raise TypeError(f"best_index_ returned is not an integer: {self.best_index_!r}")
            if not 0 <= self.best_index_ < len(results["params"]):
                raise IndexError("best_index_ index out of range")
        else:
            self.best_index_ = self._best_place(results[f"mean_test_{name}"])
            self.best_score_: float = results[f"mean_test_{name}"][self.best_index_]
        self.best_params_: dict[str, Any] = results["params"][self.best_index_]

    def _best_place(self, scores: Array) -> int:
        return int(ranks(scores).argmin())

    def _best(self, wanted: str) -> Any:
        if not self.refit:
            raise AttributeError(f"This {type(self).__name__} has `refit=False`, so it has no {wanted}.")
        self._require_fitted()
        return self.best_estimator_

    def score(self, X: Data, y: Data = None, **params: Any) -> Any:
        """The best estimator's score by `scoring`."""
        best = self._best("score")
        scorer = self.scorer_[str(self.refit)] if isinstance(self.scorer_, dict) else self.scorer_
        score = scorer(best, X, y, **params)
        return score[self.refit] if isinstance(score, dict) else score

    predict = _delegated("predict")
    predict_proba = _delegated("predict_proba")
    predict_log_proba = _delegated("predict_log_proba")
    decision_function = _delegated("decision_function")
    score_samples = _delegated("score_samples")
    transform = _delegated("transform")
    inverse_transform = _delegated("inverse_transform")

    @property
    def classes_(self) -> Data:
        """The best estimator's classes."""
        return self._best("classes_").classes_

    @property
    def _estimator_type(self) -> str | None:
        return kind_of(self.estimator)

    def _portable(self, columns: Columns) -> Piece:
        if not self.refit:
            raise PythonOnlyError("a search with refit=False")
        return piece_of(self.best_estimator_, columns)

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        if "param_distributions" in state:
            state["param_distributions"] = without_scipy(state["param_distributions"])
        return state

    def __sklearn_tags__(self) -> Any:
        return with_answers_of(self.estimator, super().__sklearn_tags__())


@estimator
class GridSearchCV(Search):
    """Cross-validates every combination of some parameters' values, and fits the best on all rows.

    Attributes
    ----------
    cv_results_, best_estimator_, best_score_, best_params_, best_index_, scorer_, n_splits_, refit_time_,
    multimetric_, classes_, n_features_in_, feature_names_in_
    """

    param_grid: Any = required("Each parameter's values.", SPACES)
    _: KW_ONLY
    pre_dispatch: int | str | None = hint("2*n_jobs", COUNT | TEXT | NONE)

    def _candidates(self) -> list[dict[str, Any]]:
        return list(ParameterGrid(self.param_grid))


@estimator
class RandomizedSearchCV(Search):
    """Cross-validates random settings of some parameters, and fits the best on all rows.

    Attributes
    ----------
    Those of `GridSearchCV`.
    """

    param_distributions: Any = required("Each parameter's values, or an object whose `rvs` draws one.", SPACES)
    _: KW_ONLY
    n_iter: int = own(10, "The number of settings.", COUNT)
    pre_dispatch: int | str | None = hint("2*n_jobs", COUNT | TEXT | NONE)
    random_state: RandomState = random_state_param()

    def _candidates(self) -> list[dict[str, Any]]:
        return list(ParameterSampler(self.param_distributions, self.n_iter, random_state=self.random_state))
