"""Ridge regression on classes, each coded as 1 against -1 for the rest."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import Classifier, learnt
from .._input import Array, Data, Floats, Rows, as_scipy, as_vector
from .._native import Learner, Model, leave_one_out
from .._params import COUNT, FLAG, NONE, SEED, RandomState, at_least, class_weight_param, estimator, hint, own, passed
from .._portable import linear
from .._targets import ClassWeight
from ..base import BaseEstimator, ClassifierMixin
from ..metrics import get_scorer
from ._least_squares import RIDGE_SOLVERS, Ridge
from ._penalties import best_place, cv_param, each, make_folds, refuse_metadata, score_folds, scoring_param

if TYPE_CHECKING:
    from typing_extensions import Self


def _signs(rows: Rows) -> Floats:
    """For each row and score, 1 if it is of that class, else -1."""
    return np.where(np.asarray(rows.codes)[:, None] == np.arange(rows.classes == 2, rows.classes), 1.0, -1.0)


class _Signed(Classifier):
    _learner_name = "least_squares"

    def _regress(self, rows: Rows, **params: Any) -> tuple[Model, Ridge]:
        if np.count_nonzero(np.bincount(np.asarray(rows.codes), rows.weights)) < 2:
            raise ValueError(
                "the rows with a weight above zero hold only one class, and a classifier needs at least two"
            )
        ridge = Ridge(**params).fit(as_scipy(rows.x), _signs(rows), rows.weights)
        lines = np.atleast_2d(ridge.coef_)
        _, fields, arrays = linear(lines, np.full(len(lines), ridge.intercept_), rows.classes).model.to_archive()
        # A machine's scores are not taken for log-odds.
        return Model.from_archive("linear_machine", fields, arrays | {"sigmoid": np.empty(0)}), ridge

    @learnt
    def coef_(self) -> Floats:
        """A row of coefficients for each class or, with two classes, those of the second."""
        lines = self._archive["coefficients"].reshape(self.n_features_in_, -1).T
        return np.ascontiguousarray(lines[0] if len(lines) == 1 else lines)

    @learnt
    def intercept_(self) -> Floats | float:
        """The intercept of each score, or 0.0 if none is fitted."""
        return self._archive["intercepts"] if vars(self)["fit_intercept"] else 0.0


@estimator
class RidgeClassifier(_Signed):
    """The class whose ridge regression against the rest scores highest.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, solver_, n_features_in_, feature_names_in_
    """

    alpha: float = passed(1.0, "l2")
    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    copy_X: bool = hint(True, FLAG)
    max_iter: int | None = own(None, "The most iterations of conjugate gradient.", COUNT | NONE)
    tol: float = own(1e-4, "As for `Ridge`.", at_least(0))
    class_weight: ClassWeight = class_weight_param()
    solver: str = hint("auto", RIDGE_SOLVERS)
    positive: bool = passed(False, "positive")
    random_state: RandomState = hint(None, SEED | NONE)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        model, ridge = self._regress(rows, **{name: getattr(self, name) for name in Ridge._defaults()})
        self.n_iter_, self.solver_ = ridge.n_iter_, ridge.solver_
        return model


class _Echo(ClassifierMixin, BaseEstimator):
    """Shows a scorer scores that are already made, in place of X."""

    classes_: Array

    def decision_function(self, X: Floats) -> Floats:
        return X[:, 0] if X.shape[1] == 1 else X

    def predict(self, X: Floats) -> Array:
        return np.asarray(self.classes_[(X[:, 0] > 0).astype(np.intp) if X.shape[1] == 1 else X.argmax(axis=1)])


@estimator
class RidgeClassifierCV(_Signed):
    """A ridge classifier at the penalty that scores best, by default when each row in turn is left out.

    Attributes
    ----------
    alpha_, best_score_, cv_results_, classes_, coef_, intercept_, n_features_in_, feature_names_in_
    """

    alphas: Any = own((0.1, 1.0, 10.0), "The penalties to choose from.", at_least(0) | each(at_least(0)))
    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    scoring: Any = scoring_param(None, "minus the squared error when one row is left out, else accuracy")
    cv: Any = cv_param("leaving out each row in turn")
    class_weight: ClassWeight = class_weight_param()
    store_cv_results: bool = own(False, "Whether to keep what leaving out each row gave, in `cv_results_`.", FLAG)

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose the penalty, and learn from all rows with it."""
        refuse_metadata(params)
        return super().fit(X, y, sample_weight)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        alphas, intercept = as_vector(np.atleast_1d(self.alphas)).tolist(), bool(self.fit_intercept)
        vars(self).pop("cv_results_", None)
        if self.cv is not None and self.store_cv_results:
            raise ValueError("store_cv_results needs cv=None")
        scores = self._score_left_out(rows, alphas) if self.cv is None else self._score_folds(rows, alphas)
        self.alpha_, self.best_score_ = alphas[best_place(scores)], float(np.nanmax(scores))
        return self._regress(rows, alpha=self.alpha_, fit_intercept=intercept)[0]

    def _score_left_out(self, rows: Rows, alphas: list[float]) -> Floats:
        signs, echo = _signs(rows), _Echo()
        targets = (Rows(rows.x, as_vector(own), weights=rows.weights) for own in signs.T)
        errors = np.transpose([leave_one_out(own, alphas, bool(self.fit_intercept)) for own in targets], (2, 0, 1))
        squares = errors**2 * (1.0 if rows.weights is None else rows.weights[:, None, None])
        predicted, echo.classes_ = signs[..., None] - errors, self.classes_
        if self.store_cv_results:
            self.cv_results_ = squares if self.scoring is None else predicted
        if self.scoring is None:
            return np.asarray(-squares.mean(axis=(0, 1)))
        scorer, weighted = get_scorer(self.scoring), {} if rows.weights is None else {"sample_weight": rows.weights}
        return np.array(
            [scorer(echo, own, self.classes_[rows.codes], **weighted) for own in np.moveaxis(predicted, 2, 0)]
        )

    def _score_folds(self, rows: Rows, alphas: list[float]) -> Floats:
        x, y = as_scipy(rows.x), self.classes_[rows.codes]
        folds, weights = make_folds(self.cv, x, y, rows), np.ones(len(y)) if rows.weights is None else rows.weights
        fresh = (RidgeClassifier(alpha, fit_intercept=self.fit_intercept) for _ in folds for alpha in alphas)
        fitted: Any = [[next(fresh).fit(x[train], y[train], weights[train]) for _ in alphas] for train, _ in folds]
        return np.asarray(
            score_folds(self.scoring, lambda own: own, fitted, folds, rows.x, y, rows.weights).mean(axis=0)
        )
