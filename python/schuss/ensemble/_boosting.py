"""Histogram gradient boosting."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import ProbabilisticClassifier, Regressor, learnt
from .._frames import as_cells, categorical_dtypes, column_names, encode_categories, learn_categories
from .._input import Array, Data, Floats, Matrix, Rows, as_matrix
from .._native import Learner
from .._params import (
    ARRAY,
    FLAG,
    NONE,
    POSITIVE,
    RandomState,
    at_least,
    class_weight_param,
    estimator,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    refusal,
    verbose_param,
)
from .._targets import ClassWeight
from .._trees import Trees

if TYPE_CHECKING:
    from typing_extensions import Self

# With more rows than this, early_stopping="auto" stops early.
_MANY_ROWS = 10_000


@estimator
class _Boosting(Trees):
    _learner_name = "boosting"
    _fixed = (("weights_count_as_rows", False),)
    _is_random = True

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
    monotonic_cst: None = only(None)
    interaction_cst: None = only(None)
    warm_start: bool = only(False)
    early_stopping: bool | str = own(
        "auto",
        f"Whether to keep the round of least validation loss; 'auto' does with X_val or over {_MANY_ROWS} rows.",
        FLAG | one_of("auto"),
    )
    scoring: str = only("loss")
    validation_fraction: float | None = own(
        0.1, "The share or number of rows set aside for early stopping; None uses the training loss.", POSITIVE | NONE
    )
    n_iter_no_change: int = own(10, "Stop after this many rounds without a better loss.", at_least(1, whole=True))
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
            if self.do_early_stopping_:
                learner.set("patience", self.n_iter_no_change)
                validation = validation or self._set_rows_aside(learner, rows)
            self._model = self._train(learner, rows, validation)
        return self

    def _set_rows_aside(self, learner: Learner, rows: Rows) -> Rows | None:
        """Tell the learner what share to validate on, or return the rows that stand in for that."""
        fraction = self.validation_fraction
        if fraction is None:
            return rows
        share = fraction / rows.x.shape[0] if isinstance(fraction, Integral) else fraction
        if share >= 1:
            raise refusal(self, "validation_fraction", "less than all the rows")
        learner.set("validation_share", share)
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
        return np.negative(self._archive[costs][: self.n_iter_ + 1] if self.do_early_stopping_ else np.empty(0))

    @learnt
    def n_iter_(self) -> int:
        """The number of rounds kept."""
        return self._model.iterations

    @learnt
    def n_trees_per_iteration_(self) -> int:
        """One for each class if there are more than two, else one."""
        return len(self._archive["base"])

    @learnt
    def train_score_(self) -> Floats:
        """With early stopping, minus the training loss at the start and after each round kept."""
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
class HistGradientBoostingRegressor(Regressor, _Boosting):
    """Gradient-boosted trees for numbers. Gaps and categories are used as they are.

    Attributes
    ----------
    do_early_stopping_, n_iter_, n_trees_per_iteration_, train_score_, validation_score_, is_categorical_,
    n_features_in_, feature_names_in_
    """

    loss: str = only("squared_error")
    _: KW_ONLY
    quantile: None = only(None)


@estimator
class HistGradientBoostingClassifier(ProbabilisticClassifier, _Boosting):
    """Gradient-boosted trees for classes. Gaps and categories are used as they are.

    Attributes
    ----------
    classes_, do_early_stopping_, n_iter_, n_trees_per_iteration_, train_score_, validation_score_,
    is_categorical_, n_features_in_, feature_names_in_
    """

    loss: str = only("log_loss")
    _: KW_ONLY
    class_weight: ClassWeight = class_weight_param()
