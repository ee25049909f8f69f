"""Logistic regression that chooses its own penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import learnt, read_archive
from .._input import Array, Data, Floats, Rows
from .._native import Model
from .._params import (
    COUNT,
    FLAG,
    NONE,
    POSITIVE,
    SEED,
    SHARE,
    RandomState,
    class_weight_param,
    estimator,
    hint,
    n_jobs_param,
    one_of,
    own,
    passed,
    to_threads,
    verbose_param,
)
from .._portable import linear
from .._targets import ClassWeight, as_weights
from ..metrics import get_scorer
from ._logistic import SOLVERS, Logistic, LogisticRegression, cost_tolerance, tolerance_param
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
    validate,
)

if TYPE_CHECKING:
    from typing_extensions import Self


@estimator
class LogisticRegressionCV(Logistic):
    """Logistic regression at the penalty whose score, averaged over folds, is best.

    Attributes
    ----------
    C_, l1_ratio_, Cs_, l1_ratios_, scores_, coefs_paths_, classes_, coef_, intercept_, n_iter_, n_features_in_,
    feature_names_in_
    """

    _: KW_ONLY
    Cs: Any = own(10, "The inverse penalties, or how many from 1e-4 to 1e4.", COUNT | each(POSITIVE))
    l1_ratios: Any = own("warn", "The L1 shares to choose from; else it is 0.", each(SHARE) | one_of("warn", None))
    fit_intercept: bool = passed(True, "intercept")
    cv: Any = cv_param("five, each with its share of every class")
    dual: bool = hint(False, FLAG)
    penalty: str = own(
        "deprecated", "'l1' and 'l2' overrule `l1_ratios`.", one_of("deprecated", "l1", "l2", "elasticnet")
    )
    scoring: Any = scoring_param("warn", "accuracy, as is 'warn'")
    solver: str = hint("lbfgs", SOLVERS)
    tol: float = tolerance_param()
    max_iter: int = passed(100, "max_iterations")
    class_weight: ClassWeight = class_weight_param()
    n_jobs: int | None = n_jobs_param()
    verbose: int = verbose_param()
    refit: bool = own(True, "Whether to learn from all rows, or else average each fold's best model.", FLAG)
    intercept_scaling: float = hint(1.0, POSITIVE)
    random_state: RandomState = hint(None, SEED | NONE)
    use_legacy_attributes: Any = own(
        "warn", "Unless False, results are repeated for each class.", FLAG | one_of("warn")
    )

    def fit(self, X: Data, y: Data, sample_weight: Data = None, **params: Any) -> Self:
        """Choose the penalty, and learn from all rows with it."""
        refuse_metadata(params)
        with self._fitting(X) as (learner, x):
            rows = self._rows(x, y, sample_weight)
            folds, counted = make_folds(self.cv, X, y, rows), isinstance(self.Cs, Integral)
            self.Cs_ = np.logspace(-4, 4, self.Cs) if counted else np.array(self.Cs, np.float64)
            self._has_shares = np.ndim(self.l1_ratios) == 1 and self.penalty not in ("l1", "l2")
            shares = np.array(self.l1_ratios if self._has_shares else [self.penalty == "l1"], np.float64)
            self.l1_ratios_ = shares if self._has_shares else np.array([None])
            found = [self._validate(share, rows, folds, as_weights(sample_weight, x.shape[0])) for share in shares]
            # The axes are folds, shares and penalties.
            self._scores = np.stack([scores for _, scores in found], axis=1)
            models = np.stack([np.array(models, object) for models, _ in found], axis=1)
            self._iterations = np.vectorize(lambda model: model.iterations, [np.int32])(models)
            self._paths = np.reshape([self._parameters(model) for model in models.flat], (*models.shape, -1))
            place, row = divmod(best_place(self._scores.sum(axis=0).T), len(shares))
            self._chosen = float(self.Cs_[place]), float(shares[row])
            self._is_legacy = bool(self.use_legacy_attributes)
            set_penalty(learner, 1 / self.Cs_[place], shares[row])
            self._model = (
                self._train(learner, rows, start=models[0, row, place]) if self.refit else self._average(shares)
            )
        return self

    def _average(self, shares: Floats) -> Model:
        """The mean of the models that scored best in each fold."""
        places, rows = np.divmod([best_place(own.T) for own in self._scores], len(shares))
        self._chosen = float(self.Cs_[places].mean()), float(shares[rows].mean())
        width, classes = self.n_features_in_, len(self.classes_)
        lines = (
            self._paths[np.arange(len(rows)), rows, places].mean(axis=0).reshape(-1, width + bool(self.fit_intercept))
        )
        return linear(lines[:, :width], lines[:, width:].sum(axis=1), classes).model

    def _validate(self, share: float, rows: Rows, folds: list[Fold], weights: Floats | None) -> tuple[Any, Floats]:
        def wrap(model: Model) -> LogisticRegression:
            single = LogisticRegression(n_jobs=self.n_jobs)
            vars(single).update(_model=model, _learnt={}, classes_=self.classes_, n_features_in_=model.inputs)
            return single

        penalties = [mixed(1 / C, share) for C in self.Cs_]
        path = PenaltyPath(penalties, False, bool(self.fit_intercept), cost_tolerance(self.tol), int(self.max_iter))
        models, losses = validate(path, rows, folds, to_threads(self.n_jobs))
        # The native losses count class weights, which a score does not.
        if self.scoring == "neg_log_loss" and self.class_weight is None:
            return models, -losses
        return models, score_folds(self._scorer(), wrap, models, folds, rows.x, self.classes_[rows.codes], weights)

    def _scorer(self) -> Any:
        """`scoring`, as None for accuracy, and as a function for the log loss."""

        def minus_log_loss(model: Logistic, X: Data, y: Data, sample_weight: Data = None) -> float:
            logs = model.predict_log_proba(X)[np.asarray(y).reshape(-1, 1) == model.classes_]
            return float(np.average(np.maximum(logs, np.log(np.finfo(float).eps)), weights=sample_weight))

        if self.scoring == "neg_log_loss":
            return minus_log_loss
        return None if self.scoring in ("warn", "accuracy") else self.scoring

    def _parameters(self, model: Model) -> Floats:
        """For each score in turn, its coefficients and then its intercept."""
        archive = read_archive(model)
        lines = np.concatenate([archive["coefficients"], archive["intercepts"]]).reshape(model.inputs + 1, -1)
        return np.ravel(lines[: model.inputs + bool(self.fit_intercept)].T)

    def score(self, X: Data, y: Data, sample_weight: Data = None) -> float:
        """The score that `scoring` names."""
        if (scorer := self._scorer()) is None:
            return super().score(X, y, sample_weight)
        return float(
            get_scorer(scorer)(self, X, y, **({} if sample_weight is None else {"sample_weight": sample_weight}))
        )

    def _legacy(self, values: Array) -> Array:
        """Values with penalties before shares, and without the axis of shares if none were given."""
        return values.swapaxes(1, 2) if self._has_shares else values[:, 0]

    @learnt
    def C_(self) -> Any:
        """The chosen inverse penalty."""
        return np.full(len(self.intercept_), self._chosen[0]) if self._is_legacy else self._chosen[0]

    @learnt
    def l1_ratio_(self) -> Any:
        """The chosen L1 share."""
        share = self._chosen[1]
        return np.full(len(self.intercept_), share if self._has_shares else None) if self._is_legacy else share

    @learnt
    def scores_(self) -> Any:
        """The score for each fold, L1 share and penalty."""
        labels = self.classes_[-len(self.intercept_) :]
        return dict.fromkeys(labels, self._legacy(self._scores)) if self._is_legacy else self._scores

    @learnt
    def coefs_paths_(self) -> Any:
        """For each fold, L1 share, penalty and score, the coefficients and then the intercept."""
        paths = self._paths.reshape(*self._scores.shape, len(self.intercept_), -1)
        labels = self.classes_[-len(self.intercept_) :]
        return {label: self._legacy(paths[..., at, :]) for at, label in enumerate(labels)} if self._is_legacy else paths

    @learnt
    def n_iter_(self) -> Array:
        """The iterations for each fold, L1 share and penalty."""
        return np.asarray(self._legacy(self._iterations)[None] if self._is_legacy else self._iterations)
