"""Linear models."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from ._estimator import ProbabilisticClassifier, Regressor, learnt, read_archive
from ._input import Array, Data, Floats, Rows, as_floats, as_vector
from ._native import Learner, Model
from ._params import (
    ARRAY,
    FLAG,
    NONE,
    POSITIVE,
    SEED,
    RandomState,
    at_least,
    class_weight_param,
    estimator,
    hint,
    n_jobs_param,
    one_of,
    only,
    own,
    passed,
    to_threads,
    verbose_param,
)
from ._targets import ClassWeight, as_numbers, as_weights

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["LinearRegression", "LogisticRegression", "Ridge"]

_LOOSEST_TOLERANCE = 1e-10


def _tolerance_param(default: float) -> float:
    doc = f"The tolerance of conjugate gradient, which very many columns need; at most {_LOOSEST_TOLERANCE} is used."
    return passed(default, "tolerance", doc, at_least(0), lambda tol: min(tol, _LOOSEST_TOLERANCE))


class _LeastSquares(Regressor):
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

    @learnt
    def coef_(self) -> Floats:
        """The coefficient of each column; with several targets, a row of them for each."""
        rows = np.array([read_archive(model)["coefficients"] for model in self._models])
        return rows.ravel() if self._is_flat else rows

    @learnt
    def intercept_(self) -> Any:
        """The intercept, or that of each target."""
        values = np.concatenate([read_archive(model)["intercepts"] for model in self._models])
        return values[0] if self._is_flat else values

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@estimator
class LinearRegression(_LeastSquares):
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
    positive: bool = only(False)


@estimator
class Ridge(_LeastSquares):
    """Least squares with a penalty: it minimises `|y - Xw - b|² + alpha |w|²`.

    Attributes
    ----------
    coef_, intercept_, n_iter_, solver_, n_features_in_, feature_names_in_
    """

    alpha: float | Array = own(1.0, "The penalty, or one for each target.", at_least(0) | ARRAY)
    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    copy_X: bool = hint(True, FLAG)
    max_iter: int | None = own(None, "The most iterations of conjugate gradient.", at_least(1, whole=True) | NONE)
    tol: float = _tolerance_param(1e-4)
    solver: str = hint("auto", one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"))
    positive: bool = only(False)
    random_state: RandomState = hint(None, SEED | NONE)

    def _learn_each(self, learner: Learner, targets: list[Rows]) -> list[Model]:
        alphas = as_floats(self.alpha, "alpha").ravel()
        if len(alphas) not in (1, len(targets)):
            raise ValueError(f"alpha has {len(alphas)} penalties, but y has {len(targets)} targets")
        if self.max_iter is not None:
            learner.set("max_iterations", self.max_iter)
        self._is_flat = len(targets) == 1  # Unlike LinearRegression, the twin flattens a lone column.
        models = []
        for rows, alpha in zip(targets, np.broadcast_to(alphas, len(targets)), strict=True):
            self._pass_on(learner, "alpha", "l2", alpha)
            models.append(self._train(learner, rows))
        return models

    @learnt
    def n_iter_(self) -> Array:
        """The iterations for each target. A direct solution counts as one."""
        return np.array([max(1, model.iterations) for model in self._models], np.int32)

    @learnt
    def solver_(self) -> str:
        """'sparse_cg' if conjugate gradient was used, else 'cholesky'."""
        return "sparse_cg" if any(model.iterations for model in self._models) else "cholesky"


@estimator
class LogisticRegression(ProbabilisticClassifier):
    """Logistic regression, multinomial for more than two classes: it minimises `C Σ log loss + |w|² / 2`.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    _learner_name = "logistic"

    penalty: str | None = own("deprecated", "None switches the penalty off.", one_of("deprecated", "l2", None))
    _: KW_ONLY
    C: float = passed(1.0, "l2", "The inverse of the penalty; infinity is none.", POSITIVE, lambda C: 1 / float(C))
    l1_ratio: float | None = only(0.0, None)
    dual: bool = hint(False, FLAG)
    tol: float = passed(
        1e-4,
        "tolerance",
        "Stop when the objective is within the share `(10 tol)²` of its minimum.",
        at_least(0),
        lambda tol: (10 * min(float(tol), 1.0)) ** 2,
    )
    fit_intercept: bool = passed(True, "intercept")
    intercept_scaling: float = only(1)
    class_weight: ClassWeight = class_weight_param()
    random_state: RandomState = hint(None, SEED | NONE)
    solver: str = hint("lbfgs", one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"))
    max_iter: int = passed(100, "max_iterations")
    verbose: int = verbose_param()
    warm_start: bool = own(False, "Whether to begin at the last fit's coefficients.", FLAG)
    n_jobs: int | None = n_jobs_param()

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        if self.penalty is None:
            learner.set("l2", 0.0)
        return self._train(learner, rows, start=getattr(self, "_model", None) if self.warm_start else None)

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        scores = self._apply("scores", X)
        if scores.shape[1] == 1:
            return -np.logaddexp(0, scores * [1, -1])
        scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return scores

    @learnt
    def coef_(self) -> Floats:
        """A row of coefficients for each class or, with two classes, for the second alone."""
        return np.ascontiguousarray(self._archive["coefficients"].reshape(self.n_features_in_, -1).T)

    @learnt
    def intercept_(self) -> Floats:
        """The intercept of each row of `coef_`."""
        return np.asarray(self._archive["intercepts"])

    @learnt
    def n_iter_(self) -> Array:
        """The number of iterations, in an array of one."""
        return np.array([self._model.iterations], np.int32)
