"""Fitting an estimator to partitions.

A copy of it is fitted to a stand-in for the data: the same columns and classes, and a row of zeros for each class.
That checks and converts its parameters as usual. Only where it would train are the partitions asked instead.
"""

from __future__ import annotations

import inspect
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .. import anomaly, cluster, covariance, decomposition, ensemble, linear_model, naive_bayes, preprocessing
from .._estimator import Classifier, Regressor
from .._frames import as_cells, column_names, learn_categories, number_levels
from .._input import Array, Data, Floats, Matrix, Rows, as_vector, is_sparse, require_table
from .._native import Learner, Model, fit_distributed
from .._params import declared
from .._targets import as_labels, as_numbers, as_weights, encode_known_labels, encode_labels
from ..ensemble._boosting import _MANY_ROWS
from ..linear_model._least_squares import LeastSquares
from ..neural_network import MLPClassifier, MLPRegressor
from ._client import current_client, results
from ._crew import Crew, Partition
from ._partitions import align, place

_BOOSTING = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_NETWORKS = (MLPClassifier, MLPRegressor)
_SUPPORTED: tuple[type, ...] = (
    *(linear_model.LinearRegression, linear_model.Ridge, linear_model.Lasso, linear_model.ElasticNet),
    linear_model.LogisticRegression,
    *(naive_bayes.GaussianNB, naive_bayes.MultinomialNB, naive_bayes.BernoulliNB, naive_bayes.ComplementNB),
    *(preprocessing.StandardScaler, preprocessing.MinMaxScaler, preprocessing.MaxAbsScaler),
    *(cluster.KMeans, decomposition.PCA, decomposition.TruncatedSVD),
    *(covariance.EmpiricalCovariance, anomaly.Gaussian),
    *_NETWORKS,
    *_BOOSTING,
)


class _Columns(NamedTuple):
    """What the partitions of X must agree on."""

    width: int
    names: tuple[str, ...] | None
    sparse: bool
    categorical: tuple[int, ...]


class _Survey(NamedTuple):
    """One partition of X, and whether the learner can read it as it is."""

    height: int
    columns: _Columns | None = None
    levels: Any = None
    is_ready: bool = False


def _survey(estimator: Any, block: Data) -> _Survey:
    if len(block.shape) == 2 and block.shape[0] == 0:
        return _Survey(0)
    require_table(block.shape)
    names, categorical, levels = column_names(block), tuple[int, ...](), None
    if isinstance(estimator, _BOOSTING) and not is_sparse(block):
        categorical = tuple(estimator._find_categorical(as_cells(block)))
        levels = learn_categories(as_cells(block), categorical)
    is_ready = type(block) is np.ndarray and not levels and estimator._encode_columns(block) is block
    columns = _Columns(block.shape[1], None if names is None else tuple(names), is_sparse(block), categorical)
    return _Survey(block.shape[0], columns, levels, is_ready)


def _matrix(estimator: Any, block: Data) -> Matrix:
    x: Matrix = estimator._encode_columns(block)
    return x


def _tally(estimator: Any, height: int, y: Data, sample_weight: Data) -> tuple[Array, Floats]:
    """The stand-in for one partition's target, and its weights."""
    weights = as_weights(sample_weight, height)
    if weights is not None and not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("every sample_weight must be finite and not negative")
    if isinstance(estimator, Classifier):
        labels, codes = encode_labels(as_labels(y, height))
        return labels, np.bincount(codes, weights).astype(float)
    # A target of numbers stands in as the numbers of its columns.
    target = (
        as_numbers(y, height, several=isinstance(estimator, LeastSquares)) if isinstance(estimator, Regressor) else None
    )
    places = np.zeros(1) if target is None or target.ndim == 1 else np.arange(target.shape[1], dtype=float)[None]
    return places, np.array([height if weights is None else weights.sum()], float)


def _label(
    rows: Rows, classes: Array | None, factors: Floats | None, height: int, y: Data, sample_weight: Data
) -> Rows:
    """The target and the weights of one partition, in place of those of the stand-in `rows`."""
    weights = as_weights(sample_weight, height)
    if rows.numbers is not None:
        column = as_numbers(y, height, several=True).reshape(height, -1)[:, int(rows.numbers[0])]
        return rows._replace(numbers=as_vector(column), weights=weights)
    if classes is None:
        return rows._replace(weights=weights)
    codes = encode_known_labels(as_labels(np.ravel(y), height), classes)
    if factors is not None:
        weights = factors[codes] * (1.0 if weights is None else weights)
    return rows._replace(codes=codes, weights=weights)


def _require_supported(estimator: Any) -> None:
    name = type(estimator).__name__
    if type(estimator) not in _SUPPORTED:
        owner = f"{type(estimator).__module__.partition('.')[0]}'s {name}"
        names = ", ".join(kind.__name__ for kind in _SUPPORTED)
        raise TypeError(f"{owner} cannot learn from partitions. These of schuss can, and pipelines of them: {names}")
    estimator._check_params()
    resumes = isinstance(estimator, _BOOSTING + _NETWORKS) and estimator.warm_start and hasattr(estimator, "_model")
    faults = {"warm_start=True": resumes, "a function as init": callable(getattr(estimator, "init", None))}
    if isinstance(estimator, _BOOSTING) and estimator.early_stopping:
        faults["a scoring other than 'loss'"] = estimator.scoring != "loss"
        faults["validation_fraction=None"] = estimator.validation_fraction is None
    for fault in (fault for fault, holds in faults.items() if holds):
        raise ValueError(f"{name} cannot learn from partitions with {fault}")


def _copy(estimator: Any, **changes: Any) -> Any:
    copy = object.__new__(type(estimator))
    vars(copy).update(vars(estimator), **changes)
    return copy


def _common_columns(surveys: list[_Survey]) -> _Columns:
    filled = [(number, own.columns) for number, own in enumerate(surveys) if own.columns]
    if not filled:
        raise ValueError("X has 0 sample(s) in all its partitions, while a minimum of 1 is required.")
    first, usual = filled[0]
    for number, columns in filled:
        for fault in (name for name, own, other in zip(_Columns._fields, columns, usual, strict=True) if own != other):
            kinds = {"width": "numbers of columns", "names": "column names", "sparse": "layouts, sparse and dense"}
            raise ValueError(f"partitions {first} and {number} of X have different {kinds.get(fault, 'types')}")
    return usual


def _stand_in(columns: _Columns, height: int) -> Data:
    if columns.sparse:
        from scipy.sparse import csr_matrix

        return csr_matrix((height, columns.width))
    if columns.names is None:
        return np.zeros((height, columns.width))
    import pandas

    return pandas.DataFrame(np.zeros((height, columns.width)), columns=list(columns.names))


def _for_rows(estimator: Any, columns: _Columns, surveys: list[_Survey]) -> dict[str, Any]:
    """The attributes that boosting would take from the rows themselves."""
    if not isinstance(estimator, _BOOSTING):
        return {}
    height, found = sum(own.height for own in surveys), [own.levels for own in surveys if own.levels]
    levels = {place: {level for own in found for level in own.get(place, ())} for place in columns.categorical if found}
    stops, share = estimator.early_stopping, estimator.validation_fraction
    return {
        "_categorical": columns.categorical,
        "_categories": {place: number_levels(own) for place, own in levels.items()},
        "early_stopping": height > _MANY_ROWS if stops == "auto" else stops,
        "validation_fraction": share / height if isinstance(share, Integral) else share,
    }


def fit_partitions(estimator: Any, X: Data, y: Data, sample_weight: Data) -> None:
    """Fit the estimator. If that fails or is interrupted, it stays as it was."""
    _require_supported(estimator)
    takes_weights = "sample_weight" in inspect.signature(estimator.fit).parameters
    if sample_weight is not None and not takes_weights:
        raise TypeError(f"{type(estimator).__name__} takes no sample_weight")
    client, reader = current_client(), _copy(estimator, _categories={})
    blocks, *given = place(client, X, y if isinstance(estimator, Classifier | Regressor) else None, sample_weight)
    surveys: list[_Survey] = results(client, partial(_survey, reader), blocks or [])
    columns, heights = _common_columns(surveys), [own.height for own in surveys]
    ys, weights = (
        [None] * len(heights) if parts is None else align(client, name, parts, heights)
        for name, parts in zip(("y", "sample_weight"), given, strict=True)
    )
    starts, presets = np.cumsum([0, *heights]).tolist(), _for_rows(estimator, columns, surveys)
    to_matrix, partitions = partial(_matrix, _copy(estimator, **presets)), []
    for number, (block, survey) in enumerate(zip(blocks or [], surveys, strict=True)):
        if survey.height:
            x = (
                block
                if survey.is_ready and not presets.get("_categories")
                else client.submit(to_matrix, block, pure=False)
            )
            partitions.append(Partition(number, starts[number], survey.height, x, ys[number], weights[number]))
    del blocks, block

    tallies = results(
        client, partial(_tally, reader), *zip(*((own.height, own.y, own.weights) for own in partitions), strict=True)
    )
    targets, totals = (np.concatenate(each) for each in zip(*tallies, strict=True))
    if isinstance(estimator, Classifier):
        targets, codes = encode_labels(targets)
        totals = np.bincount(codes, totals)
    else:
        targets, totals = targets[:1], totals.sum(keepdims=True)

    def train(learner: Learner, rows: Rows, validation: None = None, start: Model | None = None) -> Model:
        factors = stand._class_factors if getattr(stand, "class_weight", None) is not None else None
        label = partial(_label, rows._replace(x=np.empty(0)), None if rows.codes is None else stand.classes_, factors)
        crew = Crew(client, partitions, label)
        try:
            model: Model = stand._run(fit_distributed, learner, crew.ask, start=start)
        finally:
            crew.dismiss()
        return model

    # An estimator that takes no weights learns the number of rows from the shape.
    x = np.zeros((len(totals), columns.width)) if takes_weights else np.broadcast_to(0.0, (starts[-1], columns.width))
    hooks = {"_train": train, "_learn_columns": lambda X: x}
    stand = _copy(estimator, **presets, **hooks)
    try:
        stand.fit(_stand_in(columns, len(totals)), targets, **({"sample_weight": totals} if takes_weights else {}))
    finally:
        # The copy and its hook hold each other, which would keep the workers' memory until a collection.
        partitions.clear()

    learnt = {name: value for name, value in vars(stand).items() if name not in {*hooks, *declared(stand), "labels_"}}
    counts = {"_row_count": starts[-1], "_rows_seen": starts[-1] * stand._model.iterations}
    parameters = {name: getattr(estimator, name) for name in declared(estimator)}
    estimator.__dict__ = parameters | learnt | {name: count for name, count in counts.items() if name in learnt}
