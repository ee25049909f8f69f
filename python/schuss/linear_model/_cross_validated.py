"""Regressions that choose their own penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import Regressor, learnt
from .._input import Array, Data, Floats, Rows, as_scipy, as_vector
from .._native import Learner, Model, largest_l1, leave_one_out
from .._params import (
    FLAG,
    NONE,
    POSITIVE,
    SEED,
    SHARE,
    RandomState,
    at_least,
    estimator,
    hint,
    n_jobs_param,
    one_of,
    own,
    passed,
    to_threads,
    verbose_param,
)
from ..base import BaseEstimator, RegressorMixin
from ..metrics import get_scorer
from ._lasso import ALPHAS, PRECOMPUTE, enet_path, gradient_tolerance, lasso_path, tolerance_param
from ._least_squares import LeastSquares, Ridge
from ._penalties import (
    Fold,
    PenaltyPath,
    best_place,
    cv_param,
    each,
    make_folds,
    mixed,
    refuse_metadata,
    score_folds,
    scoring_param,
    set_penalty,
    total_weight,
    validate,
)

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class LassoCV(Regressor):
    """The lasso at the penalty whose squared error, averaged over folds, is least.

    Attributes
    ----------
    alpha_, alphas_, mse_path_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    _learner_name = "least_squares"
    path = staticmethod(lasso_path)

    _: KW_ONLY
    eps: float = own(1e-3, "The weakest of a number of penalties, over the strongest.", POSITIVE)
    alphas: Any = own(100, "The penalties, or their number.", ALPHAS)
    fit_intercept: bool = passed(True, "intercept")
    precompute: Any = hint("auto", PRECOMPUTE)
    max_iter: int = passed(1000, "max_iterations", "The most rounds of coordinate descent.")
    tol: float = tolerance_param()
    copy_X: bool = hint(True, FLAG)
    cv: Any = cv_param("five")
    verbose: int = verbose_param(False)
    n_jobs: int | None = n_jobs_param()
    positive: bool = passed(False, "positive")
    random_state: RandomState = hint(None, SEED | NONE)
    selection: str = hint("cyclic", one_of("cyclic", "random"))

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose the penalty, and learn from all rows with it."""
        refuse_metadata(params)
        with self._fitting(X) as (learner, x):
            rows, threads = self._rows(x, y, sample_weight), to_threads(self.n_jobs)
            folds, shares = make_folds(self.cv, X, y, rows), np.atleast_1d(getattr(self, "l1_ratio", 1.0))
            grids = self._grids(rows, shares)
            settings = (
                True,
                bool(self.fit_intercept),
                gradient_tolerance(self.tol),
                int(self.max_iter),
                bool(self.positive),
            )
            paths = [
                PenaltyPath([mixed(a, share) for a in grid], *settings)
                for grid, share in zip(grids, shares, strict=True)
            ]
            errors = np.array([validate(path, rows, folds, threads)[1].T for path in paths])
            row, place = divmod(best_place(-errors.mean(axis=2)), grids.shape[1])
            self.alpha_, self.mse_path_ = float(grids[row, place]), np.squeeze(errors)
            self.alphas_ = grids if len(grids) > 1 and isinstance(self.alphas, Integral) else grids[0]
            if hasattr(self, "l1_ratio"):
                self.l1_ratio_ = float(shares[row])
            set_penalty(learner, self.alpha_ * total_weight(rows), shares[row])
            self._model = self._train(learner, rows)
        return self

    def _grids(self, rows: Rows, shares: Array) -> Floats:
        """For each L1 share, its penalties, falling."""
        if not isinstance(self.alphas, Integral):
            return np.tile(np.sort(np.asarray(self.alphas, np.float64))[::-1], (len(shares), 1))
        if not shares.all():
            raise ValueError("at l1_ratio=0 no penalty sets every coefficient to zero, so give alphas as a list")
        largest = largest_l1(rows, bool(self.fit_intercept), to_threads(self.n_jobs)) / total_weight(rows)
        if self.positive:
            # Only a pull upwards frees a coefficient.
            y = np.asarray(rows.numbers)
            errors = y - np.average(y, weights=rows.weights) * bool(self.fit_intercept)
            pulls = as_scipy(rows.x).T @ (errors if rows.weights is None else errors * rows.weights)
            largest = pulls.max(initial=0) / total_weight(rows)
        return np.outer((largest or 1.0) / shares, np.geomspace(1, self.eps, int(self.alphas)))

    @learnt
    def coef_(self) -> Floats:
        """The coefficient of each column."""
        return np.asarray(self._archive["coefficients"])

    @learnt
    def intercept_(self) -> float:
        """The intercept."""
        return float(self._archive["intercepts"][0])

    @learnt
    def n_iter_(self) -> int:
        """The rounds of coordinate descent on all rows."""
        return max(1, self._model.iterations)


@estimator
class ElasticNetCV(LassoCV):
    """The elastic net at the penalty and L1 share whose squared error, averaged over folds, is least.

    Attributes
    ----------
    alpha_, l1_ratio_, alphas_, mse_path_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    path = staticmethod(enet_path)

    _: KW_ONLY
    l1_ratio: Any = own(0.5, "The share of the penalty that is L1, or some to choose from.", SHARE | each(SHARE))
    verbose: int = verbose_param()


class _Echo(RegressorMixin, BaseEstimator):
    """Shows a scorer predictions that are already made, in place of X."""

    def predict(self, X: Data) -> Array:
        return np.asarray(X)


@estimator
class RidgeCV(LeastSquares):
    """Ridge regression at the penalty that scores best, by default when each row in turn is left out.

    Attributes
    ----------
    alpha_, best_score_, cv_results_, coef_, intercept_, n_features_in_, feature_names_in_
    """

    alphas: Any = own((0.1, 1.0, 10.0), "The penalties to choose from.", at_least(0) | each(at_least(0)))
    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    scoring: Any = scoring_param(None, "minus the squared error when one row is left out, else R²")
    cv: Any = cv_param("leaving out each row in turn")
    gcv_mode: str | None = hint(None, one_of(None, "auto", "svd", "eigen"))
    store_cv_results: bool = own(False, "Whether to keep what leaving out each row gave, in `cv_results_`.", FLAG)
    alpha_per_target: bool = own(False, "Whether each target gets its own penalty.", FLAG)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose the penalty, and learn from all rows with it."""
        refuse_metadata(params)
        return super().fit(X, y, sample_weight)

    def _learn_each(self, learner: Learner, targets: list[Rows]) -> list[Model]:
        self._is_flat, alphas = len(targets) == 1, as_vector(np.atleast_1d(self.alphas)).tolist()
        vars(self).pop("cv_results_", None)
        if self.cv is None:
            scores, results = zip(*(self._score_left_out(rows, alphas) for rows in targets), strict=True)
            if self.store_cv_results:
                self.cv_results_ = results[0].T if self._is_flat else np.transpose(results, (2, 0, 1))
        elif self.store_cv_results or self.alpha_per_target:
            raise ValueError("store_cv_results and alpha_per_target need cv=None")
        else:
            first = targets[0]
            folds = make_folds(self.cv, np.empty((first.x.shape[0], 0)), first.numbers, first)
            scores = tuple(self._score_folds(rows, alphas, folds) for rows in targets)
        self.alpha_: Any
        self.best_score_: Any
        if self.alpha_per_target and not self._is_flat:
            self.alpha_, self.best_score_ = np.take(alphas, list(map(best_place, scores))), np.nanmax(scores, axis=1)
        else:
            place = best_place(means := np.mean(scores, axis=0))
            self.alpha_, self.best_score_ = alphas[place], float(means[place])
        models = []
        for rows, alpha in zip(targets, np.broadcast_to(self.alpha_, len(targets)), strict=True):
            learner.set("l2", alpha)
            models.append(self._train(learner, rows))
        return models

    def _score_left_out(self, rows: Rows, alphas: list[float]) -> tuple[Floats, Floats]:
        """Each penalty's score, and its squared errors or, under a scorer, its predictions."""
        errors = np.array(leave_one_out(rows, alphas, bool(self.fit_intercept)))
        if self.scoring is None:
            squares = errors**2 * (1.0 if rows.weights is None else rows.weights)
            return -squares.mean(axis=1), squares
        predicted = np.asarray(rows.numbers) - errors
        scorer, weighted = get_scorer(self.scoring), {} if rows.weights is None else {"sample_weight": rows.weights}
        return np.array([scorer(_Echo(), own, rows.numbers, **weighted) for own in predicted]), predicted

    def _score_folds(self, rows: Rows, alphas: list[float], folds: list[Fold]) -> Floats:
        def wrap(model: Model) -> Ridge:
            ridge = Ridge()
            vars(ridge).update(_model=model, _models=[model], _is_flat=True, _learnt={}, n_features_in_=model.inputs)
            return ridge

        path = PenaltyPath([(0.0, alpha) for alpha in alphas], False, bool(self.fit_intercept), 1e-10, 10_000)
        models, errors = validate(path, rows, folds, 0)
        if self.scoring == "neg_mean_squared_error":
            return as_vector(-errors.mean(axis=0))
        scoring = None if self.scoring == "r2" else self.scoring
        scores = score_folds(scoring, wrap, models, folds, rows.x, np.asarray(rows.numbers), rows.weights)
        return as_vector(scores.mean(axis=0))
