"""Least squares and ridge regression."""

from __future__ import annotations

import itertools
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import Regressor, learnt, read_archive
from .._input import Array, Data, Floats, Rows, as_floats, as_vector
from .._native import Learner, Model
from .._params import (
    ARRAY,
    COUNT,
    FLAG,
    NONE,
    SEED,
    RandomState,
    at_least,
    estimator,
    hint,
    n_jobs_param,
    one_of,
    own,
    passed,
    to_threads,
)
from .._portable import Columns, Piece, PythonOnlyError
from .._targets import as_numbers, as_weights

if TYPE_CHECKING:
    from typing_extensions import Self

_LOOSEST_TOLERANCE = 1e-10
RIDGE_SOLVERS = one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs")


def _tolerance_param(default: float) -> float:
    doc = f"The tolerance of conjugate gradient, which very many columns need; at most {_LOOSEST_TOLERANCE} is used."
    return passed(default, "tolerance", doc, at_least(0), lambda tol: min(tol, _LOOSEST_TOLERANCE))


class LeastSquares(Regressor):
    """One linear model for each column of the target."""

    _learner_name = "least_squares"
    _models: list[Model]
    _is_flat: bool

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn to predict `y`, of one column or several, from the rows of `X`, each counted by its weight."""
        with self._fitting(X) as (learner, x):
            numbers, weights = as_numbers(y, x.shape[0], several=True), as_weights(sample_weight, x.shape[0])
            targets = [Rows(x, as_vector(column), weights=weights) for column in np.atleast_2d(numbers.T)]
            self._is_flat = numbers.ndim == 1
            self._models = self._learn_each(learner, targets)
            self._model = self._models[0]
        return self

    def _learn_each(self, learner: Learner, targets: list[Rows]) -> list[Model]:
        return [self._train(learner, rows) for rows in targets]

    def predict(self, X: Data) -> Floats:
        """The predicted number, or row of numbers, for each row."""
        self._require_fitted()
        x, threads = self._matrix(X), to_threads(getattr(self, "n_jobs", None))
        columns = [model.apply("prediction", x, threads) for model in self._models]
        return columns[0] if self._is_flat else np.column_stack(columns)

    def _portable(self, columns: Columns) -> Piece:
        if len(self._models) > 1:
            raise PythonOnlyError(f"a {type(self).__name__} of several targets")
        return Piece(self._model)

    @learnt
    def coef_(self) -> Floats:
        """The coefficient of each column; with several targets, a row of them for each."""
        rows = np.array([read_archive(model)["coefficients"] for model in self._models])
        return rows.ravel() if self._is_flat else rows

    @learnt
    def intercept_(self) -> Any:
        """The intercept, or that of each target; 0.0 if none is fitted."""
        if not vars(self)["fit_intercept"]:
            return 0.0
        values = np.concatenate([read_archive(model)["intercepts"] for model in self._models])
        return values[0] if self._is_flat else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@estimator
class LinearRegression(LeastSquares):
    """Least squares. If several sets of coefficients fit equally well, it gives the shortest.

    Attributes
    ----------
    coef_, intercept_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    copy_X: bool = hint(True, FLAG)
    tol: float = _tolerance_param(1e-6)
    n_jobs: int | None = n_jobs_param()
    positive: bool = passed(False, "positive")


@estimator
class Ridge(LeastSquares):
    """Least squares with a penalty: it minimises `|y - Xw - b|² + alpha |w|²`.

    Attributes
    ----------
    coef_, intercept_, n_iter_, solver_, n_features_in_, feature_names_in_
    """

    alpha: float | Array = own(1.0, "The penalty, or one for each target.", at_least(0) | ARRAY)
    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    copy_X: bool = hint(True, FLAG)
    max_iter: int | None = own(None, "The most iterations of conjugate gradient.", COUNT | NONE)
    tol: float = _tolerance_param(1e-4)
    solver: str = hint("auto", RIDGE_SOLVERS)
    positive: bool = passed(False, "positive")
    random_state: RandomState = hint(None, SEED | NONE)

    def _learn_each(self, learner: Learner, targets: list[Rows]) -> list[Model]:
        alphas = [self.alpha] if isinstance(self.alpha, float) else as_floats(self.alpha, "alpha").ravel().tolist()
        if len(alphas) not in (1, len(targets)):
            raise ValueError(f"alpha has {len(alphas)} penalties, but y has {len(targets)} targets")
        if self.max_iter is not None:
            learner.set("max_iterations", self.max_iter)
        self._is_flat = len(targets) == 1  # Unlike LinearRegression, the twin flattens a lone column.
        models = []
        for rows, alpha in zip(targets, itertools.cycle(alphas)):
            self._pass_on(learner, "alpha", "l2", alpha)
            models.append(self._train(learner, rows))
        return models

    @learnt
    def n_iter_(self) -> Array:
        """The iterations for each target. A direct solution counts as one."""
        return np.array([max(1, model.iterations) for model in self._models], np.int32)

    @learnt
    def solver_(self) -> str:
        """'coordinate_descent' under `positive`, 'sparse_cg' if conjugate gradient was used, else 'cholesky'."""
        if self.positive:
            return "coordinate_descent"
        return "sparse_cg" if any(model.iterations for model in self._models) else "cholesky"
