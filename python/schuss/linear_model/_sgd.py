"""Linear models that learn from one row at a time."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import Classifier, Regressor, Supervised, learnt
from .._input import Data, Floats, Rows, as_floats, as_vector
from .._native import Learner, Model, partial_fit, sgd_start
from .._params import (
    FLAG,
    NONE,
    POSITIVE,
    SHARE,
    RandomState,
    at_least,
    class_weight_param,
    estimator,
    n_jobs_param,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    to_seed,
    to_threads,
    verbose_param,
)
from .._targets import ClassWeight, as_labels, class_factors, encode_labels
from ._penalties import l1_share, set_penalty

if TYPE_CHECKING:
    from collections.abc import Callable

    from typing_extensions import Self

_LOSSES = {"hinge": "hinge", "log_loss": "log", "squared_error": "squared"}
_SCHEDULES = {"constant": "constant", "optimal": "inverse", "invscaling": "decaying", "adaptive": "adaptive"}


def _schedule_param(default: str) -> str:
    return passed(default, "schedule", "How the learning rate changes.", one_of(*_SCHEDULES), _SCHEDULES.get)


@estimator
class _Descent(Supervised):
    """What the two estimators share."""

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
    epsilon: float = own(0.1, "It belongs to losses that schuss does not have.", at_least(0))
    random_state: RandomState = random_state_param()
    learning_rate: str = _schedule_param("invscaling")
    eta0: float = own(0.01, "The first learning rate, unless that is 'optimal'.", POSITIVE)
    power_t: float = passed(0.25, "power")
    early_stopping: bool = only(False)
    validation_fraction: float = own(0.1, "It belongs to `early_stopping`.", SHARE)
    n_iter_no_change: int = passed(5, "patience")
    warm_start: bool = own(False, "Whether to begin at the last fit's coefficients.", FLAG)
    average: int = passed(
        False,
        "average_from",
        "The row from which the steps' parameters are averaged; True is the first.",
        FLAG | at_least(0, whole=True),
        lambda first: int(first) or None,
    )

    def _make_learner(self) -> Learner:
        learner = super()._make_learner()
        if self.penalty == "elasticnet" and self.l1_ratio is None:
            raise ValueError("penalty='elasticnet' needs an l1_ratio")
        set_penalty(learner, 0.0 if self.penalty is None else self.alpha, l1_share(self.penalty, self.l1_ratio))
        if self.learning_rate != "optimal":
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
            self._model = self._train(learner, rows, start=start)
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
        def epoch(learner: Learner, x: Any, earlier: Model | None) -> Model:
            seed, threads = to_seed(self.random_state), to_threads(getattr(self, "n_jobs", None))
            return partial_fit(learner, rows_of(x), earlier, seed, threads)

        if hasattr(self, "_model"):
            self._model, self._learnt = epoch(self._make_learner(), self._matrix(X), self._model), {}
        else:
            with self._fitting(X) as (learner, x):
                self._model = epoch(learner, x, None)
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
class SGDRegressor(_Descent, Regressor):
    """Least squares by stochastic gradient descent. No step goes past its own row's target, so it cannot diverge.

    Attributes
    ----------
    coef_, intercept_, n_iter_, t_, window_costs_, n_features_in_, feature_names_in_
    """

    loss: str = only("squared_error")

    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """One epoch on these rows, from just where learning last stopped."""
        return self._go_on(X, lambda x: self._rows(x, y, sample_weight))

    @learnt
    def coef_(self) -> Floats:
        """The coefficient of each column."""
        return np.asarray(self._archive["coefficients"])


@estimator
class SGDClassifier(_Descent, Classifier):
    """A linear classifier by stochastic gradient descent. Three classes or more are each learnt against the rest.

    Attributes
    ----------
    classes_, coef_, intercept_, n_iter_, t_, window_costs_, n_features_in_, feature_names_in_
    """

    loss: str = passed("hinge", "loss", None, one_of(*_LOSSES), _LOSSES.get)
    _: KW_ONLY
    n_jobs: int | None = n_jobs_param()
    learning_rate: str = _schedule_param("optimal")
    power_t: float = passed(0.5, "power")
    class_weight: ClassWeight = class_weight_param()

    def partial_fit(self, X: Data, y: Data, classes: Data = None, sample_weight: Data = None) -> Self:
        """One epoch on these rows, from just where learning last stopped. The first call must list all `classes`."""

        def rows_of(x: Any) -> Rows:
            if isinstance(self.class_weight, str):
                raise ValueError("class_weight 'balanced' needs all rows at once: give partial_fit a dict")
            listed = None if classes is None else encode_labels(as_labels(classes, len(classes)))[0]
            if not hasattr(self, "_model"):
                if listed is None:
                    raise ValueError("classes must be passed on the first call to partial_fit.")
                self.classes_ = listed
            elif listed is not None and not np.array_equal(listed, self.classes_):
                raise ValueError(f"classes is {listed}, but the model has learnt {self.classes_}")
            self._class_factors = class_factors(self.class_weight, self.classes_, np.empty(0, np.uint32), None)
            return self._rows(x, y, sample_weight, training=False)

        return self._go_on(X, rows_of)

    def _require_log_loss(self) -> None:
        if self.loss != "log_loss":
            raise AttributeError(f"only loss='log_loss' gives probabilities, and this is {self.loss!r}")

    @property
    def predict_proba(self) -> Callable[[Data], Floats]:
        """Under the log loss, each row's probability of each class."""
        self._require_log_loss()

        def predict_proba(X: Data) -> Floats:
            return self._apply("probabilities", X)

        return predict_proba

    @property
    def predict_log_proba(self) -> Callable[[Data], Floats]:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        self._require_log_loss()

        def predict_log_proba(X: Data) -> Floats:
            scores = self._apply("scores", X)
            logs = -np.logaddexp(0, scores * [1, -1] if scores.shape[1] == 1 else -scores)
            return np.asarray(logs - np.logaddexp.reduce(logs, axis=1, keepdims=True))

        return predict_log_proba

    @learnt
    def coef_(self) -> Floats:
        """A row of coefficients for each class or, with two classes, for the second alone."""
        return np.ascontiguousarray(self._archive["coefficients"].reshape(self.n_features_in_, -1).T)
