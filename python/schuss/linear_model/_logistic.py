"""Logistic regression."""

from __future__ import annotations

from dataclasses import KW_ONLY

import numpy as np

from .._coefficients import Sparsifiable
from .._estimator import learnt
from .._input import Array, Floats, Rows
from .._native import Learner, Model
from .._params import (
    FLAG,
    NONE,
    POSITIVE,
    SEED,
    SHARE,
    RandomState,
    at_least,
    class_weight_param,
    estimator,
    hint,
    n_jobs_param,
    one_of,
    own,
    passed,
    verbose_param,
)
from .._probabilities import LogProbabilityClassifier
from .._targets import ClassWeight
from ._penalties import l1_share, set_penalty

SOLVERS = one_of("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")


def cost_tolerance(tol: float) -> float:
    """The learner's tolerance for an estimator's `tol`."""
    return (10 * min(float(tol), 1.0)) ** 2


def tolerance_param() -> float:
    """The `tol` of logistic regression."""
    doc = "Stop when the objective is within the share `(10 tol)²` of its minimum."
    return passed(1e-4, "tolerance", doc, at_least(0), cost_tolerance)


class Logistic(Sparsifiable, LogProbabilityClassifier):
    """A classifier whose model is that of logistic regression."""

    _learner_name = "logistic"

    @learnt
    def intercept_(self) -> Floats:
        """The intercept of each row of `coef_`."""
        return np.asarray(self._archive["intercepts"])


@estimator
class LogisticRegression(Logistic):
    """Logistic regression, multinomial for more than two classes.

    It minimises `C Σ log loss + l1_ratio Σ|w| + (1 - l1_ratio) Σw² / 2`.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    penalty: str | None = own(
        "deprecated",
        "None switches the penalty off; 'l1' and 'l2' overrule `l1_ratio`.",
        one_of("deprecated", "l1", "l2", "elasticnet", None),
    )
    _: KW_ONLY
    C: float = passed(1.0, "l2", "The inverse of the penalty; infinity is none.", POSITIVE, lambda C: 1 / float(C))
    l1_ratio: float | None = own(0.0, "The share of the penalty that is L1.", SHARE | NONE)
    dual: bool = hint(False, FLAG)
    tol: float = tolerance_param()
    fit_intercept: bool = passed(True, "intercept")
    intercept_scaling: float = hint(1, POSITIVE)
    class_weight: ClassWeight = class_weight_param()
    random_state: RandomState = hint(None, SEED | NONE)
    solver: str = hint("lbfgs", SOLVERS)
    max_iter: int = passed(100, "max_iterations")
    verbose: int = verbose_param()
    warm_start: bool = own(False, "Whether to begin at the last fit's coefficients.", FLAG)
    n_jobs: int | None = n_jobs_param()

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        strength = 0.0 if self.penalty is None else 1 / float(self.C)
        set_penalty(learner, strength, l1_share(self.penalty, self.l1_ratio))
        return self._train(learner, rows, start=getattr(self, "_model", None) if self.warm_start else None)

    @learnt
    def n_iter_(self) -> Array:
        """The number of iterations, in an array of one."""
        return np.array([self._model.iterations], np.int32)
