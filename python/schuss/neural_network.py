"""Neural networks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ._estimator import Regressor, Supervised, learnt
from ._input import Array, Data, Floats, Matrix, Rows, as_vector
from ._meta import available_if
from ._native import Learner, Model, fit_network
from ._params import (
    ARRAY,
    COUNT,
    FLAG,
    Allowed,
    RandomState,
    at_least,
    estimator,
    one_of,
    own,
    passed,
    random_state_param,
    refusal,
    verbose_param,
)
from ._probabilities import LogProbabilityClassifier, ScorelessClassifier
from ._signals import warn
from ._targets import as_columns, as_numbers, as_weights

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["MLPClassifier", "MLPRegressor"]

_WIDTHS = Allowed(
    "whole numbers, each at least 1",
    lambda value: (ARRAY.admits(value) or isinstance(value, range)) and all(map(COUNT.admits, value)),
)
_SHARE = Allowed("a number, at least 0 and below 1", lambda value: at_least(0).admits(value) and value < 1)
_AUTOMATIC_BATCH = 200
_SCHEDULES = {"constant": "constant", "invscaling": "inverse", "adaptive": "adaptive"}


_Targets: TypeAlias = tuple[Rows, tuple[Floats, bool] | None]


def _with_seed_moved(by: int, *given: Any, seed: int, **named: Any) -> tuple[Model, list[tuple[bool, str]]]:
    # One seed must not give each call the same order of rows.
    return fit_network(*given, seed=(seed + by) % 2**64, **named)


@estimator
class _Network(Supervised):
    _learner_name = "network"
    _is_random = True

    hidden_layer_sizes: Sequence[int] | int = passed(
        (100,), "hidden", allowed=_WIDTHS | COUNT, convert=lambda sizes: np.atleast_1d(sizes).tolist()
    )
    activation: str = passed(
        "relu",
        "activation",
        allowed=one_of("relu", "logistic", "tanh", "identity"),
        convert=lambda name: "sigmoid" if name == "logistic" else name,
    )
    _: KW_ONLY
    solver: str = passed("adam", "solver")
    alpha: float = own(1e-4, "The penalty on squared weights, against the summed loss of one batch.", at_least(0))
    batch_size: int | str = own(
        "auto", f"The most rows in one step; 'auto' is {_AUTOMATIC_BATCH}.", COUNT | one_of("auto")
    )
    learning_rate: str = own(
        "constant",
        "For SGD: 'invscaling' falls with the rows gone through, and 'adaptive' whenever the loss stalls.",
        one_of(*_SCHEDULES),
    )
    learning_rate_init: float = passed(0.001, "learning_rate")
    power_t: float = passed(0.5, "schedule_power")
    max_iter: int = passed(200, "epochs")
    shuffle: bool = passed(True, "shuffle")
    random_state: RandomState = random_state_param()
    tol: float = passed(1e-4, "tolerance")
    verbose: int = verbose_param(False)
    warm_start: bool = own(False, "Whether `fit` starts from the last fit's weights.", FLAG)
    momentum: float = own(0.9, "The share of its last step that SGD repeats.", _SHARE)
    nesterovs_momentum: bool = passed(True, "nesterov")
    early_stopping: bool = own(False, "Whether to set rows aside, and keep the epoch of least loss on them.", FLAG)
    validation_fraction: float = own(0.1, "The share of the rows that early stopping sets aside.", _SHARE)
    beta_1: float = own(0.9, "The share of the past gradients that Adam keeps.", _SHARE)
    beta_2: float = passed(0.999, "square_decay")
    epsilon: float = passed(1e-8, "epsilon")
    n_iter_no_change: float = own(
        10, "Stop after more than this many epochs without a better loss.", COUNT | one_of(np.inf)
    )
    max_fun: int = own(15000, "A further limit on the iterations of L-BFGS.", COUNT)

    # Where the last call begins in the loss curve, and the rows that all calls went through.
    _earlier_epochs = _rows_seen = 0

    def fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """Learn to predict `y`, of one column or several, from the rows of `X`, each counted by its weight."""
        start = getattr(self, "_model", None) if self.warm_start else None
        earlier = len(self.loss_curve_) if start else 0
        with self._fitting(X, resume=start is not None) as (learner, x):
            rows, several = self._targets(x, y, sample_weight, start)
            validates = self.early_stopping and self.solver != "lbfgs"
            share = self.validation_fraction if validates else 0.0
            learning = self._configure(learner, x.shape[0], share)
            if several is None and start is None:
                self._model = self._train(learner, rows)
            else:
                self._model = self._run(fit_network, learner, rows, several, False, start=start)
            self._earlier_epochs = earlier
            if validates:
                if not len(self._archive["validation_costs"]):
                    words = f"large enough to set some of the {x.shape[0]} rows aside"
                    raise refusal(self, "validation_fraction", words)
                if self.n_iter_ == self.max_iter:
                    message = f"the network did not converge in {self.max_iter} epochs: raise max_iter"
                    warn(message, "ConvergenceWarning")
            self._rows_seen = (self._rows_seen if start else 0) + round(learning) * self.n_iter_
        return self

    def _go_on(self, X: Data, targets: Callable[[Matrix, Model | None], _Targets]) -> Self:
        if self.early_stopping:
            raise ValueError("partial_fit does not support early_stopping=True")
        start = getattr(self, "_model", None)
        with self._fitting(X, resume=True) as (learner, x):
            self._configure(learner, x.shape[0], 0.0)
            fit = partial(_with_seed_moved, self._rows_seen)
            self._model = self._run(fit, learner, *targets(x, start), True, start=start)
            self._earlier_epochs, self._rows_seen = -1, self._rows_seen + x.shape[0]
        return self

    def _targets(self, x: Matrix, y: Data, sample_weight: Data, start: Model | None) -> _Targets:
        """The rows and, if each has several targets, those and whether they are labels."""
        raise NotImplementedError

    def _configure(self, learner: Learner, count: int, share: float) -> float:
        """Set the parameters that depend on others, and return the number of rows that are not set aside."""
        batch = _AUTOMATIC_BATCH if isinstance(self.batch_size, str) else int(self.batch_size)
        learning = count * (1 - share)
        learner.set("batch_size", batch)
        learner.set("l2", self.alpha * (1.0 if self.solver == "lbfgs" else max(1.0, learning / batch)))
        learner.set("momentum", self.momentum if self.solver == "sgd" else self.beta_1)
        learner.set("schedule", _SCHEDULES[self.learning_rate] if self.solver == "sgd" else "constant")
        learner.set("patience", int(min(self.n_iter_no_change, self.max_iter)) + 1)
        learner.set("validation_share", share)
        if self.solver == "lbfgs":
            learner.set("epochs", min(self.max_iter, self.max_fun))
        return learning

    @learnt
    def _layers(self) -> list[Floats]:
        """For each layer, a row of biases and then a row of weights for each input."""
        widths = np.array([self.n_features_in_] + [layer["units"] for layer in self._archive["layers"]])
        pieces = np.split(self._archive["parameters"], np.cumsum((widths[:-1] + 1) * widths[1:])[:-1])
        layers = [piece.reshape(-1, units) for piece, units in zip(pieces, widths[1:], strict=True)]
        for layer in layers:
            layer.flags.writeable = False
        return layers

    @property
    def coefs_(self) -> list[Floats]:
        """For each layer, the weight of each input in each unit."""
        return [layer[1:] for layer in self._layers]

    @property
    def intercepts_(self) -> list[Floats]:
        """For each layer, the bias of each unit."""
        return [layer[0] for layer in self._layers]

    @learnt
    def n_layers_(self) -> int:
        """The number of layers, the input included."""
        return len(self._layers) + 1

    @learnt
    def n_outputs_(self) -> int:
        """The number of units in the last layer."""
        return int(self._layers[-1].shape[1])

    @learnt
    def out_activation_(self) -> str:
        """What the last layer does to its sums."""
        return {"numbers": "identity", "rates": "exp", "softmax": "softmax"}.get(self._archive["head"], "logistic")

    @learnt
    def n_iter_(self) -> int:
        """The number of epochs, or iterations of L-BFGS, that the last call ran."""
        return len(self.loss_curve_[self._earlier_epochs :])

    @learnt
    def t_(self) -> int:
        """The number of rows that training went through."""
        return int(self._rows_seen)

    @learnt
    def loss_curve_(self) -> list[float]:
        """The mean training loss in each epoch."""
        return list(self._archive["training_costs"][1:].tolist())

    @learnt
    def loss_(self) -> float:
        """The last training loss."""
        return float(self._archive["training_costs"][-1])

    @learnt
    def best_loss_(self) -> float | None:
        """Without early stopping, the least training loss."""
        return None if self.validation_scores_ else min(self.loss_curve_, default=self.loss_)

    @learnt
    def validation_scores_(self) -> list[float] | None:
        """With early stopping, minus the validation loss after each epoch."""
        return np.negative(self._archive["validation_costs"][1:]).tolist() or None

    @learnt
    def best_validation_score_(self) -> float | None:
        """With early stopping, that score of the epoch that was kept."""
        return max(self.validation_scores_) if self.validation_scores_ else None


@estimator
class MLPClassifier(ScorelessClassifier, LogProbabilityClassifier, _Network):
    """A fully connected neural network for classes.

    Attributes
    ----------
    classes_, coefs_, intercepts_, n_layers_, n_outputs_, out_activation_, n_iter_, t_, loss_, best_loss_,
    loss_curve_, validation_scores_, best_validation_score_, n_features_in_, feature_names_in_
    """

    # If a row may have several labels, the type of their flags.
    _flags = None

    def _targets(
        self, x: Matrix, y: Data, sample_weight: Data, start: Model | None, listed: tuple[Data] | None = None
    ) -> _Targets:
        """`listed` holds the `classes` of `partial_fit`."""
        if (table := as_columns(y, x.shape[0])) is not None:
            if not np.isin(table, (0, 1)).all():
                raise ValueError("Unknown label type: with several columns, y must hold 1 for each label and else 0")
            self.classes_, self._flags = np.arange(table.shape[1]), table.dtype if table.dtype != object else int
            return Rows(x, weights=as_weights(sample_weight, x.shape[0])), (as_vector(table).ravel(), True)
        if listed:
            return self._next_rows(x, y, sample_weight, listed[0]), None
        before, self._flags = getattr(self, "classes_", None), None
        rows = self._rows(x, y, sample_weight)
        if start and not np.array_equal(before, self.classes_):  # type: ignore[arg-type]
            raise ValueError(f"warm_start can only be used where y has the same classes as before: {before}")
        return rows, None

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None, classes: Data = None) -> Self:
        """One epoch on these rows, from just where learning last stopped. The first call must list all `classes`."""
        return self._go_on(X, lambda x, start: self._targets(x, y, sample_weight, start, (classes,)))

    def predict(self, X: Data) -> Array:
        """The predicted class for each row or, if a row may have several labels, 1 for each that it has."""
        return super().predict(X) if self._flags is None else (self._apply("scores", X) > 0).astype(self._flags)

    def predict_log_proba(self, X: Data) -> Floats:
        """The logarithm of `predict_proba`, finite even where that rounds to 0."""
        return super().predict_log_proba(X) if self._flags is None else -np.logaddexp(0, -self._apply("scores", X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


@estimator
class _Loss:
    # A base of its own puts this parameter first, as scikit-learn has it.
    loss: str = passed(
        "squared_error",
        "poisson",
        "'poisson' suits numbers that are never negative, such as counts.",
        one_of("squared_error", "poisson"),
        lambda loss: loss == "poisson",
    )


@estimator
class MLPRegressor(Regressor, _Network, _Loss):
    """A fully connected neural network for numbers, whose units do not matter.

    Attributes
    ----------
    coefs_, intercepts_, n_layers_, n_outputs_, out_activation_, n_iter_, t_, loss_, best_loss_, loss_curve_,
    validation_scores_, best_validation_score_, n_features_in_, feature_names_in_
    """

    _is_flat = True

    def _targets(self, x: Matrix, y: Data, sample_weight: Data, start: Model | None) -> _Targets:
        self._is_flat = (table := as_columns(y, x.shape[0])) is None
        if table is None:
            return self._rows(x, y, sample_weight), None
        numbers = as_numbers(table, x.shape[0], several=True).ravel()
        return Rows(x, weights=as_weights(sample_weight, x.shape[0])), (numbers, False)

    @available_if(lambda self: self.solver != "lbfgs")
    def partial_fit(self, X: Data, y: Data, sample_weight: Data = None) -> Self:
        """One epoch on these rows, from just where learning last stopped."""
        return self._go_on(X, lambda x, start: self._targets(x, y, sample_weight, start))

    def predict(self, X: Data) -> Floats:
        """The predicted number, or row of numbers, for each row."""
        return self._apply("prediction" if self._is_flat else "scores", X)
