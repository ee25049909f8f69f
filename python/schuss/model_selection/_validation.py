"""Cross-validated scores, predictions and curves. `pre_dispatch` is a hint, and has no effect."""

from __future__ import annotations

import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._arguments import legacy_random, require
from .._input import Array, Data, Floats, is_sparse
from .._meta import count_rows, take_rows
from .._parallel import map_in_threads
from .._params import COUNT, RandomState, one_of
from .._signals import warn
from ..base import clone, is_classifier
from ..metrics import check_scoring
from ..metrics._checks import target
from ..metrics._scorers import first_method
from ._folds import Split, encode_groups
from ._trials import Outcome, Trials, list_splits, one_scorer

_TRAIN_SIZES = np.linspace(0.1, 1.0, 5)


def cross_validate(
    estimator: Any,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    return_train_score: bool = False,
    return_estimator: bool = False,
    return_indices: bool = False,
    error_score: float | str = np.nan,
) -> dict[str, Any]:
    """For each split, the seconds taken and one or several scores of a copy that is fitted with `params`."""
    splits = list_splits(cv, estimator, X, y, groups)
    scorer = check_scoring(estimator, scoring, raise_exc=error_score == "raise")
    trials = Trials(X, y, params, scorer, error_score, n_jobs, verbose, return_train_score, return_estimator)
    outcomes = trials.run(estimator, [({}, split) for split in splits])
    results: dict[str, Any] = {
        name: np.array([getattr(one, name) for one in outcomes]) for name in ("fit_time", "score_time")
    }
    if return_estimator:
        results["estimator"] = [outcome.estimator for outcome in outcomes]
    if return_indices:
        results["indices"] = dict(zip(("train", "test"), zip(*splits, strict=True), strict=True))
    for name in trials.names(outcomes) or ["score"]:
        for side in ["test"] + ["train"] * return_train_score:
            results[f"{side}_{name}"] = trials.column(outcomes, side, name)
    return results


def cross_val_score(
    estimator: Any,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    scoring: Any = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    error_score: float | str = np.nan,
) -> Floats:
    """For each split, the test score of a copy that is fitted with `params`."""
    splits = list_splits(cv, estimator, X, y, groups)
    trials = Trials(X, y, params, one_scorer(estimator, scoring), error_score, n_jobs, verbose)
    return trials.column(trials.run(estimator, [({}, split) for split in splits]), "test")


def _with_all_classes(answers: Data, learnt: Array, classes: Array, method: str) -> Data:
    """A fold's answers with a column also for each class that its training rows lacked."""
    if len(learnt) == len(classes):
        return answers
    fault = (
        f"Number of classes in training fold ({len(learnt)}) does not match total number of classes ({len(classes)})"
    )
    if answers.shape[1:] != (len(learnt),):
        raise ValueError(f"{fault}, so its {method} cannot be matched to them. Use stratified folds.")
    warn(f"{fault}. Stratified folds would avoid that.")
    filled = np.full((len(answers), len(classes)), 0.0 if method == "predict_proba" else np.finfo(float).min)
    filled[:, np.searchsorted(classes, learnt)] = answers
    return filled


def _stacked(parts: list[Data], order: Array) -> Data:
    if isinstance(parts[0], list) and np.ndim(parts[0][0]) == 2:
        return [_stacked(list(own), order) for own in zip(*parts, strict=True)]
    if is_sparse(parts[0]):
        from scipy.sparse import vstack

        return vstack(parts, format="csr")[order]
    return np.concatenate(parts)[order]


def cross_val_predict(
    estimator: Any,
    X: Data,
    y: Data = None,
    *,
    groups: Data = None,
    cv: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    params: Mapping[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Data:
    """For each row, what `method` gives in the copy that did not learn from it."""
    require("method", method, one_of("predict", "predict_proba", "predict_log_proba", "decision_function"))
    splits, trials = list_splits(cv, estimator, X, y, groups), Trials(X, y, params, n_jobs=n_jobs)
    tested = np.concatenate([test for _, test in splits])
    if not np.array_equal(tested[order := np.argsort(tested)], np.arange(count_rows(X))):
        raise ValueError("cross_val_predict only works for partitions: each row must be tested exactly once")
    labels = target(y, "y") if method != "predict" and y is not None else None

    def answer(split: Split) -> Data:
        fitted = trials.fit(clone(estimator), split[0])
        answers = getattr(fitted, first_method(fitted, method))(trials.part(fitted, split[1], split[0])[0])
        if verbose:
            print(f"[CV] END {len(split[1])} rows predicted", flush=True)
        if labels is None or not hasattr(fitted, "classes_"):
            return answers
        if isinstance(answers, list):
            targets = zip(answers, fitted.classes_, labels.T, strict=True)
            return [_with_all_classes(own, learnt, np.unique(column), method) for own, learnt, column in targets]
        return _with_all_classes(answers, fitted.classes_, np.unique(labels), method) if labels.ndim == 1 else answers

    return _stacked(map_in_threads(answer, splits, n_jobs), order)


def validation_curve(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    param_name: str,
    param_range: Data,
    groups: Data = None,
    cv: Any = None,
    scoring: Any = None,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    error_score: float | str = np.nan,
    params: Mapping[str, Any] | None = None,
) -> tuple[Floats, Floats]:
    """The training and the test scores, with a row for each value of one parameter and a column for each split."""
    splits = list_splits(cv, estimator, X, y, groups)
    trials = Trials(X, y, params, one_scorer(estimator, scoring), error_score, n_jobs, verbose, scores_training=True)
    outcomes = trials.run(estimator, [({param_name: value}, split) for value in param_range for split in splits])
    train, test = (trials.column(outcomes, side).reshape(-1, len(splits)) for side in ("train", "test"))
    return train, test


def _row_counts(train_sizes: Data, most: int) -> Array:
    sizes = np.asarray(train_sizes)
    are_shares = sizes.dtype.kind == "f"
    if not sizes.size or not 0 < sizes.min() <= sizes.max() <= (limit := 1 if are_shares else most):
        raise ValueError(f"train_sizes must be shares within (0, 1] or counts within (0, {most}], but is {sizes}")
    counts = np.unique(np.maximum(sizes * (most // limit), 1).astype(int))
    if len(counts) < len(sizes):
        warn(f"Removed duplicate entries from 'train_sizes', which leaves {len(counts)} of {len(sizes)}.")
    return counts


def _grow(trials: Trials, estimator: Any, split: Split, counts: Array) -> list[Outcome]:
    """The outcomes of one copy that is given ever more rows by `partial_fit`."""
    copy, (train, test), outcomes = clone(estimator), split, []
    classes = {"classes": np.unique(trials.y)} if is_classifier(estimator) else {}
    for count, rows in zip(counts, np.split(train, counts), strict=False):
        start = time.perf_counter()
        try:
            copy.partial_fit(*trials.part(copy, rows, rows), **classes, **trials.params_of(rows))
        except Exception:
            if trials.error_score == "raise":
                raise
            outcomes.append(Outcome(failure=traceback.format_exc()))
        else:
            outcomes.append(trials.score(Outcome(fit_time=time.perf_counter() - start), copy, (train[:count], test)))
        if trials.verbose:
            print(f"[CV] END {count} rows, score={outcomes[-1].scores.get('test', 'failed')}", flush=True)
    return outcomes


def learning_curve(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    train_sizes: Data = _TRAIN_SIZES,
    cv: Any = None,
    scoring: Any = None,
    exploit_incremental_learning: bool = False,
    n_jobs: int | None = None,
    pre_dispatch: int | str = "all",
    verbose: int = 0,
    shuffle: bool = False,
    random_state: RandomState = None,
    error_score: float | str = np.nan,
    return_times: bool = False,
    params: Mapping[str, Any] | None = None,
) -> tuple[Array, ...]:
    """Numbers of training rows; for each and each split the training and the test score; and perhaps the seconds."""
    splits, random = list_splits(cv, estimator, X, y, groups), legacy_random(random_state)
    counts = _row_counts(train_sizes, len(splits[0][0]))
    splits = [(random.permutation(train) if shuffle else train, test) for train, test in splits]
    trials = Trials(X, y, params, one_scorer(estimator, scoring), error_score, n_jobs, verbose, scores_training=True)
    if not exploit_incremental_learning:
        outcomes = trials.run(estimator, [({}, (train[:count], test)) for train, test in splits for count in counts])
    elif hasattr(estimator, "partial_fit"):
        runs = map_in_threads(lambda split: _grow(trials, estimator, split, counts), splits, n_jobs)
        outcomes = trials.reported([outcome for run in runs for outcome in run])
    else:
        raise ValueError("An estimator must support the partial_fit interface to exploit incremental learning")
    tables = [trials.column(outcomes, side) for side in ("train", "test")]
    if return_times:
        tables += [np.array([getattr(one, name) for one in outcomes]) for name in ("fit_time", "score_time")]
    return counts, *(table.reshape(len(splits), -1).T for table in tables)


def permutation_test_score(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    cv: Any = None,
    n_permutations: int = 100,
    n_jobs: int | None = None,
    random_state: RandomState = 0,
    verbose: int = 0,
    scoring: Any = None,
    params: Mapping[str, Any] | None = None,
) -> tuple[float, Floats, float]:
    """The cross-validated score, the scores with `y` shuffled within its groups, and the p-value of the first."""
    require("n_permutations", n_permutations, COUNT)
    cv = cv if not hasattr(cv, "__next__") else list(cv)
    trials = Trials(X, y, params, one_scorer(estimator, scoring), n_jobs=n_jobs, verbose=verbose)
    random, codes = legacy_random(random_state), np.zeros(count_rows(y)) if groups is None else encode_groups(groups)
    members = [np.flatnonzero(codes == code) for code in np.unique(codes)]

    def shuffled() -> Data:
        order = np.arange(len(codes))
        for rows in members:
            order[rows] = random.permutation(rows)
        return take_rows(y, order)

    def mean_score(labels: Data) -> float:
        own = replace(trials, y=labels)
        outcomes = [own.attempt(estimator, {}, split) for split in list_splits(cv, estimator, X, labels, groups)]
        return float(own.column(outcomes, "test").mean())

    score = mean_score(y)
    by_chance = np.array(map_in_threads(mean_score, (shuffled() for _ in range(n_permutations)), n_jobs))
    return score, by_chance, float(((by_chance >= score).sum() + 1) / (n_permutations + 1))
