"""Histogram gradient boosting."""

from __future__ import annotations

import copy
from dataclasses import KW_ONLY
from itertools import combinations
from numbers import Integral
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .. import _native
from .._estimator import learnt
from .._frames import as_cells, categorical_dtypes, column_names, encode_categories, learn_categories
from .._input import Array, Data, Floats, Matrix, Rows, as_matrix, set_aside
from .._native import Learner, Model
from .._params import (
    ARRAY,
    COUNT,
    FLAG,
    FUNCTION,
    NONE,
    POSITIVE,
    RandomState,
    class_weight_param,
    estimator,
    instance_of,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    refusal,
    verbose_param,
)
from .._portable import Columns, Piece, chain, lookup, recoding
from .._targets import ClassWeight
from .._trees import monotonic_param
from ._rounds import Boosted, BoostedClassifier, BoostedRegressor

if TYPE_CHECKING:
    from typing_extensions import Self

# With more rows than this, early_stopping="auto" stops early.
_MANY_ROWS = 10_000
_LOSSES = {"squared_error": "auto", "absolute_error": "absolute"} | {
    name: name for name in ("quantile", "poisson", "gamma")
}


@estimator
class _Boosting(Boosted):
    # Under a scorer, the scores on the training and on the validation rows.
    _scored = cast("list[list[float]] | None", None)

    _: KW_ONLY
    learning_rate: float = passed(0.1, "learning_rate")
    max_iter: int = passed(100, "rounds")
    max_leaf_nodes: int | None = passed(31, "leaves")
    max_depth: int | None = passed(None, "depth")
    min_samples_leaf: int = passed(20, "leaf_rows")
    l2_regularization: float = passed(0.0, "l2")
    max_features: float = passed(1.0, "split_column_share")
    max_bins: int = passed(255, "bins")
    categorical_features: Any = own(
        "from_dtype",
        "The columns that hold categories: their numbers, their names, a mask, or those typed so in a frame.",
        ARRAY | one_of("from_dtype", None),
    )
    monotonic_cst: Any = monotonic_param()
    interaction_cst: Any = own(
        None,
        "The groups of columns that may share a branch; those in none are one more group.",
        instance_of("a list of groups of numbers", list, tuple) | one_of("pairwise", "no_interactions", None),
    )
    warm_start: bool = own(False, "Whether to keep the last fit's rounds, and add to them.", FLAG)
    early_stopping: bool | str = own(
        "auto",
        f"Whether to keep the round of least validation loss; 'auto' does with X_val or over {_MANY_ROWS} rows.",
        FLAG | one_of("auto"),
    )
    scoring: Any = own(
        "loss",
        "What early stopping watches; None is `score`.",
        instance_of("'loss' or a scorer's name", str) | FUNCTION | NONE,
    )
    validation_fraction: float | None = own(
        0.1, "The share or number of rows set aside for early stopping; None uses the training loss.", POSITIVE | NONE
    )
    n_iter_no_change: int = own(10, "Stop after this many rounds without a better loss.", COUNT)
    tol: float = passed(1e-7, "tolerance")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data = None,
        *,
        X_val: Data = None,
        y_val: Data = None,
        sample_weight_val: Data = None,
    ) -> Self:
        """Learn to predict `y` from the rows of `X`. Early stopping is judged on `X_val`, if that is given."""
        with self._fitting(X) as (learner, x):
            rows, validation = self._rows(x, y, sample_weight)._replace(categorical=self._categorical), None
            if any(given is not None for given in (X_val, y_val, sample_weight_val)):
                if X_val is None or y_val is None or not self.early_stopping:
                    raise ValueError("validation rows need both X_val and y_val, and early_stopping=True or 'auto'")
                validation = self._rows(self._matrix(X_val), y_val, sample_weight_val, training=False)
            worthwhile = validation is not None or x.shape[0] > _MANY_ROWS
            self.do_early_stopping_ = worthwhile if self.early_stopping == "auto" else bool(self.early_stopping)
            self._set_trends(learner, self.monotonic_cst)
            learner.set("interactions", self._interactions())
            if (start := self._start()) is not None:
                self._resume(learner, "max_iter", start.iterations)
            if self.scoring != "loss" and self.do_early_stopping_:
                self._model = self._stop_by_scorer(learner, rows, validation)
                return self
            if self.do_early_stopping_:
                learner.set("patience", self.n_iter_no_change)
                validation = validation or self._set_rows_aside(learner, rows)
            self._model, self._scored = self._train(learner, rows, validation, start), None
        return self

    def _make_learner(self) -> Learner:
        learner = super()._make_learner()
        if isinstance(self.scoring, str) and self.scoring != "loss":
            from ..metrics import get_scorer_names

            if self.scoring not in get_scorer_names():
                raise refusal(self, "scoring", "'loss', a scorer or its name, or None")
        return learner

    def _interactions(self) -> list[list[int]]:
        given, columns = self.interaction_cst, range(self.n_features_in_)
        if given is None or isinstance(given, str):
            return list(map(list, combinations(columns, 2 if given == "pairwise" else 1))) if given else []
        if not all(isinstance(group, list | tuple | set) and set(group) <= set(columns) for group in given):
            raise refusal(self, "interaction_cst", f"groups of numbers below {len(columns)}")
        return [sorted(map(int, group)) for group in [*given, set(columns).difference(*given)]]

    def _stop_by_scorer(self, learner: Learner, rows: Rows, validation: Rows | None) -> Model:
        """Train a few rounds at a time, until the scorer has seen no gain for long enough. Keep the best round."""
        from ..metrics import check_scoring

        scorer, stage, patience = check_scoring(self, self.scoring), copy.copy(self), self.n_iter_no_change
        vars(stage).pop("feature_names_in_", None)
        stage._categories, stage.warm_start, model = {}, True, self._start()
        stage._seed = self._next_seed()
        if validation is None and self.validation_fraction is not None:
            rows, validation = set_aside(rows, self._validation_share(rows), stage._seed)
        # The training score is taken anew each round, so of many rows a sample must do.
        height = rows.x.shape[0]
        sample = set_aside(rows, _MANY_ROWS / height, stage._seed)[1] if height > 2 * _MANY_ROWS else rows
        first = best = awaited = 0 if model is None else model.iterations
        scores = (self._scored or [[np.nan] * 2] * first)[:first]
        learner.set("resume", True)
        for rounds in range(first, self.max_iter + 1):
            if model is None or model.iterations < rounds:
                learner.set("rounds", min(self.max_iter, rounds + patience))
                model = stage._train(learner, rows, start=model)
            stage._model, stage._learnt = _native.rounds_of(model, 0, rounds), {}
            scores.append([stage._score_rows(scorer, own) for own in (sample, validation or sample)])
            best = rounds if scores[-1][1] > scores[best][1] else best
            awaited = rounds if scores[-1][1] > scores[awaited][1] + self.tol else awaited
            if rounds - awaited >= patience:
                break
        self._scored = scores[: best + 1]
        return _native.rounds_of(model or self._model, 0, best)

    def _score_rows(self, scorer: Any, rows: Rows) -> float:
        y = rows.numbers if rows.codes is None else vars(self)["classes_"][rows.codes]
        return float(scorer(self, rows.x, y, **({} if rows.weights is None else {"sample_weight": rows.weights})))

    def _validation_share(self, rows: Rows) -> float:
        fraction = self.validation_fraction or 0
        share = fraction / rows.x.shape[0] if isinstance(fraction, Integral) else fraction
        if share >= 1:
            raise refusal(self, "validation_fraction", "less than all the rows")
        return float(share)

    def _portable(self, columns: Columns) -> Piece:
        each = ((place, known) for place, known in self._categories.items() if known)
        lookups = {place: lookup(columns[place], list(known), list(known.values()), np.nan) for place, known in each}
        return chain(*[recoding(self.n_features_in_, lookups)] * bool(lookups), Piece(self._model))

    def _set_rows_aside(self, learner: Learner, rows: Rows) -> Rows | None:
        """Tell the learner what share to validate on, or return the rows that stand in for that."""
        if self.validation_fraction is None:
            return rows
        learner.set("validation_share", self._validation_share(rows))
        return None

    def _learn_columns(self, X: Data) -> Matrix:
        cells = as_cells(X)
        self._categorical = tuple(self._find_categorical(cells))
        self._categories = learn_categories(cells, self._categorical)
        return encode_categories(cells, self._categories) if self._categories else as_matrix(cells)

    def _encode_columns(self, X: Data) -> Matrix:
        return encode_categories(as_cells(X), self._categories) if self._categories else as_matrix(X)

    def _find_categorical(self, cells: Data) -> list[int]:
        if isinstance(self.categorical_features, str):
            return categorical_dtypes(cells)
        chosen, width = np.asarray(self.categorical_features), cells.shape[1]
        if self.categorical_features is None or chosen.size == 0:
            return []
        if chosen.dtype.kind == "b" and chosen.shape == (width,):
            return np.flatnonzero(chosen).tolist()
        if chosen.ndim == 1 and chosen.dtype.kind in "iu" and 0 <= chosen.min() <= chosen.max() < width:
            return sorted(set(chosen.tolist()))
        names = column_names(cells)
        if chosen.ndim == 1 and names is not None and set(chosen) <= set(names):
            return np.flatnonzero(np.isin(names, chosen)).tolist()
        raise refusal(self, "categorical_features", f"names of X's columns, numbers below {width}, or {width} flags")

    def _scores(self, costs: str) -> Floats:
        if self._scored is not None:
            return np.array(self._scored)[:, int(costs == "validation_costs")]
        return np.negative(self._archive[costs][: self.n_iter_ + 1] if self.do_early_stopping_ else np.empty(0))

    @learnt
    def n_iter_(self) -> int:
        """The number of rounds kept."""
        return self._model.iterations

    @learnt
    def train_score_(self) -> Floats:
        """With early stopping, the training score, or minus the loss, at the start and after each round kept."""
        return self._scores("training_costs")

    @learnt
    def validation_score_(self) -> Floats:
        """The same on the validation rows."""
        return self._scores("validation_costs")

    @learnt
    def is_categorical_(self) -> Array | None:
        """Whether each column holds categories, or None if none does."""
        return np.isin(np.arange(self.n_features_in_), self._categorical) if self._categorical else None


@estimator
class HistGradientBoostingRegressor(BoostedRegressor, _Boosting):
    """Gradient-boosted trees for numbers. Gaps and categories are used as they are.

    Attributes
    ----------
    do_early_stopping_, n_iter_, n_trees_per_iteration_, train_score_, validation_score_, is_categorical_,
    n_features_in_, feature_names_in_
    """

    loss: str = passed("squared_error", "loss", allowed=one_of(*_LOSSES), convert=_LOSSES.get)
    _: KW_ONLY
    quantile: float | None = own(None, "The quantile that the loss of that name predicts.", POSITIVE | NONE)

    def _make_learner(self) -> Learner:
        learner = super()._make_learner()
        if self.loss == "quantile":
            self._pass_on(learner, "quantile", "quantile", self.quantile)
        return learner


@estimator
class HistGradientBoostingClassifier(BoostedClassifier, _Boosting):
    """Gradient-boosted trees for classes. Gaps and categories are used as they are.

    Attributes
    ----------
    classes_, do_early_stopping_, n_iter_, n_trees_per_iteration_, train_score_, validation_score_,
    is_categorical_, n_features_in_, feature_names_in_
    """

    loss: str = only("log_loss")
    _: KW_ONLY
    class_weight: ClassWeight = class_weight_param()
