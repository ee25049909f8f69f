"""What a fitted estimator, of any library, makes of each column."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from ._arguments import draw_distinct, legacy_random, require, same_length
from ._arrow import as_frame
from ._frames import as_cells, factorise, is_frame
from ._input import Array, Data, as_floats, is_pandas, is_sparse
from ._meta import Bunch, take_columns, take_rows
from ._parallel import map_in_threads
from ._params import COUNT, SHARE, RandomState, at_least, one_of
from ._targets import as_weights
from .base import is_classifier, is_regressor
from .metrics._scorers import check_scoring, first_method, respond

__all__ = ["partial_dependence", "permutation_importance"]


def _table(X: Data) -> Data:
    if is_sparse(X):
        raise TypeError("X must be dense, not sparse: convert it with toarray()")
    cells = as_cells(X)
    return cells if as_frame(X) is X else X


def _with_column(X: Data, place: int, values: Data) -> Data:
    """X with another column. An array is changed in place."""
    if is_pandas(X):
        X = X.copy(deep=False)
        X.isetitem(place, getattr(values, "array", values))
    elif as_frame(X) is not X:
        X = X.set_column(place, X.column_names[place], sys.modules["pyarrow"].array(values))
    elif is_frame(X):
        X = X.with_columns(sys.modules["polars"].Series(X.columns[place], values))
    else:
        X[:, place] = values
    return X


def permutation_importance(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: RandomState = None,
    sample_weight: Data = None,
    max_samples: float = 1.0,
) -> Any:
    """How far the score falls when each column is shuffled, `n_repeats` times, in a share or a count of the rows.

    The result has `importances`, `importances_mean` and `importances_std`; for several scores, there is one for each.
    """
    require("n_repeats", n_repeats, COUNT)
    require("max_samples", max_samples, COUNT | SHARE)
    X, scorer = _table(X), check_scoring(estimator, scoring)
    height, seed = same_length(X, y, sample_weight), legacy_random(random_state).randint(2**31, dtype=np.int64)
    count = int(max_samples if isinstance(max_samples, Integral) else max_samples * height)
    if not 0 < count <= height:
        raise ValueError(f"max_samples must be <= n_samples and leave a row, but it asks for {count} of {height}")
    random = np.random.RandomState(seed)
    if count < height:
        rows = np.array(draw_distinct(height, count, random))
        X, y, sample_weight = (take_rows(data, rows) for data in (X, y, sample_weight))
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    step, order, orders = np.arange(count), np.arange(count), []
    for _ in range(n_repeats):
        random.shuffle(step)
        orders.append(order := order[step])

    def scores_without(place: int) -> list[Any]:
        column, table = take_columns(X, place), X.copy() if isinstance(X, np.ndarray) else X
        return [scorer(estimator, _with_column(table, place, take_rows(column, rows)), y, **weights) for rows in orders]

    def summary(falls: Array) -> Bunch:
        return Bunch(importances_mean=falls.mean(axis=1), importances_std=falls.std(axis=1), importances=falls)

    whole, scores = scorer(estimator, X, y, **weights), map_in_threads(scores_without, range(X.shape[1]), n_jobs)
    if not isinstance(whole, dict):
        return summary(whole - np.array(scores))
    return {name: summary(whole[name] - np.array([[one[name] for one in own] for own in scores])) for name in whole}


def _places(features: Data, names: list[Any], width: int) -> list[int]:
    """The columns that are meant by a name, a number, a list of those, or a flag for each column."""
    listed: list[Any] = [features] if np.isscalar(features) else list(features)
    if listed and all(isinstance(own, bool | np.bool_) for own in listed):
        if len(listed) != width:
            raise ValueError(f"A mask of features needs a flag for each of the {width} columns, but has {len(listed)}")
        return [place for place, flag in enumerate(listed) if flag]
    for own in listed:
        if own not in (names if isinstance(own, str) else range(width)):
            raise ValueError(f"The feature {own!r} is no column's name, and not in [0, {width - 1}]")
    return [names.index(own) if isinstance(own, str) else int(own) for own in listed]


def _axis(column: Data, percentiles: tuple[float, float], resolution: int, *, is_categorical: bool) -> Array:
    """The values that one column is given."""
    kind = np.asarray(column).dtype
    if is_categorical or kind.kind not in "biuf":
        levels = sorted(factorise(column)[1])
        if is_categorical or len(levels) < resolution:
            return np.array(levels, kind)
    values = as_floats(column, "A column that is not among categorical_features").astype(float)
    values = np.sort(values[~np.isnan(values)])
    if len(distinct := np.unique(values)) < resolution:
        return distinct.astype(bool) if kind.kind == "b" else distinct
    # Cunnane's plotting positions.
    low, high = np.interp(percentiles, (np.arange(len(values)) + 0.6) / (len(values) + 0.2), values)
    if low == high:
        raise ValueError("percentiles are too close to each other to span a grid: choose some that are further apart.")
    return np.linspace(low, high, resolution)


def _repeated(value: Any, like: Data) -> Data:
    """A column of one value, which keeps the categories of the one that it replaces."""
    values = np.full(len(like), value, object if isinstance(value, str) else None)
    if is_pandas(like):
        return values if like.dtype.kind in "biuf" else sys.modules["pandas"].Series(values, dtype=like.dtype)
    if isinstance(value, str) and not isinstance(like, np.ndarray):
        return type(like)(values.tolist(), dtype=like.dtype)
    return values


def partial_dependence(
    estimator: Any,
    X: Data,
    features: Data,
    *,
    sample_weight: Data = None,
    categorical_features: Data = None,
    feature_names: Data = None,
    response_method: str = "auto",
    percentiles: tuple[float, float] = (0.05, 0.95),
    grid_resolution: int = 100,
    custom_values: Mapping[int | str, Data] | None = None,
    method: str = "auto",
    kind: str = "average",
) -> Bunch:
    """The answers for the rows of X when `features` are set to each point of a grid.

    The result has `grid_values` and, as `kind` asks, the `average` answer, the `individual` ones, or "both".
    """
    require("method", method, one_of("auto", "brute"))
    require("kind", kind, one_of("average", "individual", "both"))
    require("grid_resolution", grid_resolution, at_least(2, whole=True))
    if np.shape(percentiles) != (2,) or not 0 <= percentiles[0] < percentiles[1] <= 1:
        raise ValueError(f"'percentiles' must be two rising values in [0, 1], but it is {percentiles!r}")
    if is_classifier(estimator):
        require("response_method", response_method, one_of("auto", "predict_proba", "decision_function"))
        methods = ["predict_proba", "decision_function"] if response_method == "auto" else [response_method]
    elif is_regressor(estimator):
        require("response_method", response_method, one_of("auto"))
        methods = ["predict"]
    else:
        raise ValueError("'estimator' must be a fitted regressor or classifier.")
    X = _table(X)
    (height, width), answer = X.shape, first_method(estimator, methods)
    table = X.astype(float if X.dtype.kind in "biuf" else object) if isinstance(X, np.ndarray) else X
    names = list(getattr(as_frame(X), "columns", ()) if feature_names is None else feature_names)
    places, weights = _places(features, names, width), as_weights(sample_weight, height)
    categorical = [] if categorical_features is None else _places(categorical_features, names, width)
    custom = {_places(own, names, width)[0]: np.asarray(values) for own, values in (custom_values or {}).items()}
    columns = {place: take_columns(X, place) for place in places}
    axes = [
        custom[at]
        if at in custom
        else _axis(columns[at], percentiles, grid_resolution, is_categorical=at in categorical)
        for at in places
    ]
    if not axes or any(axis.ndim != 1 or not axis.size for axis in axes):
        raise ValueError("partial_dependence needs features, each with a one-dimensional grid of at least one value")
    averages, individuals = [], []
    for point in itertools.product(*axes):
        for place, value in zip(places, point, strict=True):
            table = _with_column(table, place, _repeated(value, columns[place]))
        answers = np.array(respond(estimator, table, answer)).reshape(height, -1)
        averages.append(np.average(answers, 0, weights))
        if kind != "average":
            individuals.append(answers)
    result, shape = Bunch(grid_values=axes), [len(axis) for axis in axes]
    if kind != "individual":
        result["average"] = np.transpose(averages).reshape(-1, *shape)
    if kind != "average":
        result["individual"] = np.transpose(individuals).reshape(-1, height, *shape)
    return result
