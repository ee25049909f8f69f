"""Linear models that learn from one row at a time."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._coefficients import Sparsifiable
from .._estimator import Classifier, Regressor, Supervised, learnt
from .._input import Data, Floats, Rows, as_floats, as_vector, set_aside
from .._meta import available_if
from .._native import Learner, Model, partial_fit, sgd_start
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
    n_jobs_param,
    one_of,
    own,
    passed,
    random_state_param,
    refusal,
    to_seed,
    to_threads,
    verbose_param,
)
from .._portable import Columns, Piece, PythonOnlyError
from .._targets import ClassWeight
from ._penalties import l1_share, set_penalty

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Self

_OF_NUMBERS = {
    "squared_error": "squared",
    "huber": "huber",
    "epsilon_insensitive": "insensitive",
    "squared_epsilon_insensitive": "squared_insensitive",
}
_LOSSES = (
    _OF_NUMBERS
    | {"log_loss": "log"}
    | {name: name for name in ("hinge", "squared_hinge", "modified_huber", "perceptron")}
)
_SCHEDULES = {"constant": "constant", "optimal": "inverse", "invscaling": "decaying", "adaptive": "adaptive"}
_SCHEDULES |= {"pa1": "aggressive", "pa2": "soft_aggressive"}


def _schedule_param(default: str) -> str:
    return passed(default, "schedule", "How the learning rate changes.", one_of(*_SCHEDULES), _SCHEDULES.get)


@estimator
class _Descent(Sparsifiable, Supervised):
    """What the estimators share."""

    _learner_name = "sgd"
    _is_random = True

    _: KW_ONLY
    penalty: str | None = own("l2", "The kind of penalty.", one_of("l2", "l1", "elasticnet", None))
    alpha: float = own(1e-4, "The penalty, beside the mean loss.", at_least(0))
    l1_ratio: float | None = own(0.15, "The share of an 'elasticnet' penalty that is L1.", SHARE | NONE)
    fit_intercept: bool = passed(True, "intercept")
    max_iter: int = passed(1000, "max_epochs")
    tol: float | None = passed(1e-3, "tolerance")
    shuffle: bool = passed(True, "shuffle")
    verbose: int = verbose_param()
    random_state: RandomState = random_state_param()
    eta0: float = own(0.01, "The first learning rate, unless that is 'optimal'.", POSITIVE)
    early_stopping: bool = passed(False, "validate")
    validation_fraction: float = own(0.1, "The share of the rows that `early_stopping` sets aside.", SHARE)
    n_iter_no_change: int = passed(5, "patience")
    warm_start: bool = own(False, "Whether to begin at the last fit's coefficients.", FLAG)

    def _make_learner(self) -> Learner:
        learner, schedule = super()._make_learner(), getattr(self, "learning_rate", "constant")
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio")
        if schedule in ("pa1", "pa2") and vars(self)["loss"] not in ("hinge", "epsilon_insensitive"):
            raise refusal(self, "loss", f"'hinge' or 'epsilon_insensitive' under learning_rate={schedule!r}")
        set_penalty(learner, 0.0 if self.penalty is None else self.alpha, l1_share(self.penalty, self.l1_ratio))
        if schedule != "optimal":
            self._pass_on(learner, "eta0", "rate", self.eta0)
        elif self.alpha == 0:
            raise ValueError("learning_rate='optimal' follows from alpha, which must then be above 0")
        else:
            learner.set("rate", float(self.alpha) ** -0.25)
            learner.set("decay", self.alpha)
        return learner

    def fit(  # type: ignore[override]
        self, X: Data, y: Data, coef_init: Data = None, intercept_init: Data = None, sample_weight: Data = None
    ) -> Self:
        """Learn to predict `y` from the rows of `X`, beginning at `coef_init` and `intercept_init` if given."""
        with self._fitting(X) as (learner, x):
            rows, start = self._rows(x, y, sample_weight), getattr(self, "_model", None) if self.warm_start else None
            if coef_init is not None or intercept_init is not None:
                start = self._start(rows, coef_init, intercept_init)
            held = None
            if self.early_stopping:
                if self.validation_fraction == 1:
                    raise refusal(self, "validation_fraction", "below 1")
                rows, held = set_aside(rows, self.validation_fraction, to_seed(self.random_state))
            self._model = self._train(learner, rows, held, start)
        return self

    def _start(self, rows: Rows, coefficients: Data, intercepts: Data) -> Model:
        scores, width = rows.classes if rows.classes > 2 else 1, rows.x.shape[1]
        parts = []
        for name, given, columns in (("intercept_init", intercepts, 1), ("coef_init", coefficients, width)):
            values = np.zeros(scores * columns) if given is None else as_floats(given, name)
            if values.size != scores * columns or (values.ndim == 2 and len(values) != scores):
                raise ValueError(f"{name} has the shape {values.shape}, but must hold {scores} by {columns} numbers")
            parts.append(values.reshape(scores, columns).T.ravel())
        return sgd_start(rows.classes or None, as_vector(np.concatenate(parts)))

    def _go_on(self, X: Data, rows_of: Callable[[Any], Rows]) -> Self:
        if self.early_stopping:
            raise ValueError("early_stopping should be False with partial_fit")
        with self._fitting(X, resume=True) as (learner, x):
            seed, threads = to_seed(self.random_state), to_threads(getattr(self, "n_jobs", None))
            self._model = partial_fit(learner, rows_of(x), getattr(self, "_model", None), seed, threads)
        return self

    @learnt
    def intercept_(self) -> Floats:
        """The intercept of each score."""
        return np.asarray(self._archive["intercepts"])

    @learnt
    def n_iter_(self) -> int:
        """The epochs of the last call."""
        return self._model.iterations

    @learnt
    def t_(self) -> float:
        """The number of the next step."""
        return float(self._archive["steps"] + 1)

    @learnt
    def window_costs_(self) -> Floats:
        """The mean loss of each thousand rows, every row scored just before it was learnt from."""
        return np.asarray(self._archive["window_costs"])


@estimator
class _Scheduled(_Descent):
    _: KW_ONLY
    epsilon: float = passed(0.1, "epsilon")
    learning_rate: str = _schedule_param("invscaling")
    power_t: float = passed(0.25, "power")
    average: int = passed(
        False,
        "average_from",
        "The row from which the steps' parameters are averaged; True is the first.",
        FLAG | at_least(0, whole=True),
        lambda first: int(first) or None,
    )


@estimator
class SGDRegressor(_Scheduled, Regressor):
    """Regression by stochastic gradient descent. No step goes past its own row's target, so it cannot diverge.

    Attributes
    ----------
    coef_, intercept_, n_iter_, t_, window_costs_, n_features_in_, feature_names_in_
    """

    loss: str = passed("squared_error", "loss", None, one_of(*_OF_NUMBERS), _LOSSES.get)

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """One epoch on these rows, from just where learning last stopped."""
        return self._go_on(X, lambda x: self._rows(x, y, sample_weight))


@estimator
class _Classifying(_Descent, Classifier):
    _: KW_ONLY
    n_jobs: int | None = n_jobs_param()
    class_weight: ClassWeight = class_weight_param()

    def partial_fit(self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None) -> Self:
        """One epoch on these rows, from just where learning last stopped. The first call must list all `classes`."""
        return self._go_on(X, lambda x: self._next_rows(x, y, sample_weight, classes))


@estimator
class Perceptron(_Classifying):
    """A linear classifier that moves only when it is wrong.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, t_, window_costs_, n_features_in_, feature_names_in_
    """

    _fixed = (("loss", "perceptron"), ("schedule", "constant"))

    _: KW_ONLY
    penalty: str | None = own(None, "The kind of penalty.", one_of("l2", "l1", "elasticnet", None))
    eta0: float = own(1.0, "The learning rate.", POSITIVE)
    random_state: RandomState = own(0, "The source of the seed; None is NumPy's global generator.", SEED | NONE)


@estimator
class SGDClassifier(_Classifying, _Scheduled):
    """A linear classifier by stochastic gradient descent. Three classes or more are each learnt against the rest.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, t_, window_costs_, n_features_in_, feature_names_in_
    """

    loss: str = passed("hinge", "loss", None, one_of(*_LOSSES), _LOSSES.get)
    _: KW_ONLY
    learning_rate: str = _schedule_param("optimal")
    power_t: float = passed(0.5, "power")

    def _portable(self, columns: Columns) -> Piece:
        if self.loss == "modified_huber":
            raise PythonOnlyError("the probabilities of the loss 'modified_huber'")
        return super()._portable(columns)

    @available_if(lambda self: self.loss in ("log_loss", "modified_huber"))
    def predict_proba(self, X: Data) -> Floats:
        """Under the log loss or the modified Huber loss, each row's probability of each class."""
        if self.loss == "log_loss":
            return self._apply("probabilities", X)
        shares = (self._apply("scores", X).clip(-1, 1) + 1) / 2
        shares = np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares
        shares[~shares.any(axis=1)] = 1
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    @available_if(lambda self: self.loss in ("log_loss", "modified_huber"))
    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`; under the log loss, finite even where that rounds to 0."""
        if self.loss != "log_loss":
            with np.errstate(divide="ignore"):
                return np.asarray(np.log(self.predict_proba(X)))
        scores = self._apply("scores", X)
        logs = -np.logaddexp(0, scores * [1, -1] if scores.shape[1] == 1 else -scores)
        return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))
