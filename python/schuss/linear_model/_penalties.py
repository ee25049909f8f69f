"""Penalties, and the folds in which a path of them is compared."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._input import Array, Data, Floats, Matrix, Rows, as_scipy
from .._native import Learner, Model, fit_folds
from .._params import NONE, SPLITTER, Allowed, at_least, own
from ..metrics import get_scorer, get_scorer_names
from ..model_selection import KFold, StratifiedKFold

Fold: TypeAlias = tuple[Array, Array]


def each(allowed: Allowed) -> Allowed:
    """One or more values that are all allowed, in a list or an array."""
    return Allowed(
        f"an array, each item {allowed.words}",
        lambda value: np.ndim(value) == 1 and len(value) > 0 and all(map(allowed.admits, value)),
    )


def l1_share(penalty: str | None, l1_ratio: float | None) -> float:
    """The share of a penalty that is L1."""
    return {"l1": 1.0, "l2": 0.0}.get(penalty or "l2", float(l1_ratio or 0))


def mixed(strength: float, share: float) -> tuple[float, float]:
    """The L1 and the L2 part of a penalty."""
    return float(strength * share), float(strength * (1 - share))


def set_penalty(learner: Learner, strength: float, share: float) -> None:
    """Give the learner a penalty of which `share` is L1."""
    for name, value in zip(("l1", "l2"), mixed(strength, share), strict=True):
        learner.set(name, value)


def total_weight(rows: Rows) -> float:
    """The sum of the rows' weights."""
    return float(rows.x.shape[0] if rows.weights is None else rows.weights.sum())


def cv_param(usual: str) -> Any:
    """The usual `cv`, whose None means `usual`."""
    return own(None, f"The folds, or their number; None is {usual}.", at_least(2, whole=True) | SPLITTER | NONE)


def scoring_param(default: str | None, usual: str) -> Any:
    """The usual `scoring`, whose None means `usual`."""
    scorers = Allowed(
        "a scorer or its name",
        lambda value: callable(value) or (isinstance(value, str) and value in (default, *get_scorer_names())),
    )
    return own(default, f"What the chosen penalty maximises; None is {usual}.", scorers | NONE)


def refuse_metadata(params: Mapping[str, Any]) -> None:
    """Fail if `fit` was given anything to hand on to a splitter or a scorer."""
    if params:
        raise ValueError(f"fit hands on no {next(iter(params))!r}: give cv the list of folds that the splitter makes")


def make_folds(cv: Any, X: Data, y: Data, rows: Rows) -> list[Fold]:
    """The training and validation rows of each fold. A number of folds keeps the rows' order and classes' shares."""
    height = rows.x.shape[0]
    everything = np.arange(height, dtype=np.uintp)
    if cv is not None and not isinstance(cv, Integral):
        pairs = cv.split(X, y) if hasattr(cv, "split") else cv
        folds = [(everything[train], everything[validation]) for train, validation in pairs]
        if not folds or not all(len(validation) for _, validation in folds):
            raise ValueError("cv must give at least one fold, and validation rows in each")
        return folds
    splitter = (KFold if rows.codes is None else StratifiedKFold)(5 if cv is None else int(cv))
    return [(everything[train], everything[validation]) for train, validation in splitter.split(everything, rows.codes)]


class PenaltyPath(NamedTuple):
    """Penalties as pairs of L1 and L2, and how to fit them."""

    penalties: list[tuple[float, float]]
    per_row: bool
    intercept: bool
    tolerance: float
    max_iterations: int
    positive: bool = False


def validate(path: PenaltyPath, rows: Rows, folds: list[Fold], threads: int) -> tuple[list[list[Model]], Floats]:
    """Each fold's model and validation loss at each penalty. The fits go from the strongest penalty down."""
    order = np.argsort([-sum(penalty) for penalty in path.penalties], kind="stable")
    found = fit_folds(path._replace(penalties=[path.penalties[at] for at in order]), rows, folds, threads)
    places = np.argsort(order)
    return [[models[at] for at in places] for models, _ in found], np.array([losses for _, losses in found])[:, places]


def score_folds(
    scoring: Any,
    wrap: Callable[[Model], Any],
    models: list[list[Model]],
    folds: list[Fold],
    x: Matrix,
    y: Array,
    weights: Floats | None,
) -> Floats:
    """Each fold's score of each of its models, which `wrap` makes estimators. None is their own `score`."""
    scoring, x = scoring and get_scorer(scoring), as_scipy(x)
    scores = []
    for own_models, (_, held) in zip(models, folds, strict=True):
        data, weighted = (x[held], y[held]), {} if weights is None else {"sample_weight": weights[held]}
        if weights is not None and not weights[held].any():
            scores.append([0.0] * len(own_models))
        elif scoring is None:
            scores.append([wrap(model).score(*data, **weighted) for model in own_models])
        else:
            scores.append([scoring(wrap(model), *data, **weighted) for model in own_models])
    return np.array(scores, np.float64)


def best_place(scores: Floats) -> int:
    """The flat place of the highest score."""
    if np.isnan(scores).all():
        raise ValueError("every penalty scored NaN, as R² does on one row: use fewer folds, or another scoring")
    return int(np.nanargmax(scores))
