"""Neural networks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY

import numpy as np

from ._estimator import Regressor, Supervised, learnt
from ._input import Floats, Rows
from ._native import Learner, Model
from ._params import (
    ARRAY,
    FLAG,
    Allowed,
    RandomState,
    at_least,
    estimator,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    refusal,
    verbose_param,
)
from ._probabilities import LogProbabilityClassifier
from ._signals import warn

__all__ = ["MLPClassifier", "MLPRegressor"]

_COUNT = at_least(1, whole=True)
_WIDTHS = Allowed(
    "whole numbers, each at least 1",
    lambda value: (ARRAY.admits(value) or isinstance(value, range)) and all(map(_COUNT.admits, value)),
)
_SHARE = Allowed("a number, at least 0 and below 1", lambda value: at_least(0).admits(value) and value < 1)
_AUTOMATIC_BATCH = 200


@estimator
class _Network(Supervised):
    _learner_name = "network"
    _is_random = True

    hidden_layer_sizes: Sequence[int] | int = passed(
        (100,), "hidden", allowed=_WIDTHS | _COUNT, convert=lambda sizes: np.atleast_1d(sizes).tolist()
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
        "auto", f"The most rows in one step; 'auto' is {_AUTOMATIC_BATCH}.", _COUNT | one_of("auto")
    )
    learning_rate: str = only("constant", "adaptive")
    learning_rate_init: float = passed(0.001, "learning_rate")
    power_t: float = only(0.5)
    max_iter: int = passed(200, "epochs")
    shuffle: bool = passed(True, "shuffle")
    random_state: RandomState = random_state_param()
    tol: float = passed(1e-4, "tolerance")
    verbose: int = verbose_param(False)
    warm_start: bool = only(False)
    momentum: float = own(0.9, "The share of its last step that SGD repeats.", _SHARE)
    nesterovs_momentum: bool = passed(True, "nesterov")
    early_stopping: bool = own(False, "Whether to set rows aside, and keep the epoch of least loss on them.", FLAG)
    validation_fraction: float = own(0.1, "The share of the rows that early stopping sets aside.", _SHARE)
    beta_1: float = own(0.9, "The share of the past gradients that Adam keeps.", _SHARE)
    beta_2: float = passed(0.999, "square_decay")
    epsilon: float = passed(1e-8, "epsilon")
    n_iter_no_change: float = own(
        10, "Stop after more than this many epochs without a better loss.", _COUNT | one_of(np.inf)
    )
    max_fun: int = only(15000)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        count, by_batches = rows.x.shape[0], self.solver != "lbfgs"
        batch = _AUTOMATIC_BATCH if isinstance(self.batch_size, str) else int(self.batch_size)
        share = self.validation_fraction if self.early_stopping and by_batches else 0.0
        learning = count * (1 - share)
        learner.set("batch_size", batch)
        learner.set("l2", self.alpha * (max(1.0, learning / batch) if by_batches else 1.0))
        learner.set("momentum", self.momentum if self.solver == "sgd" else self.beta_1)
        learner.set("schedule", self.learning_rate if self.solver == "sgd" else "constant")
        learner.set("patience", int(min(self.n_iter_no_change, self.max_iter)) + 1)
        learner.set("validation_share", share)
        model = self._model = self._train(learner, rows)
        if self.early_stopping and by_batches:
            if not len(self._archive["validation_costs"]):
                raise refusal(self, "validation_fraction", f"large enough to set some of the {count} rows aside")
            if self.n_iter_ == self.max_iter:
                warn(f"the network did not converge in {self.max_iter} epochs: raise max_iter", "ConvergenceWarning")
        self._rows_seen = round(learning) * self.n_iter_
        return model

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
        return {"numbers": "identity", "softmax": "softmax", "sigmoids": "logistic"}[self._archive["head"]]

    @learnt
    def n_iter_(self) -> int:
        """The number of epochs, or iterations of L-BFGS, that were run."""
        return len(self.loss_curve_)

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
class MLPClassifier(LogProbabilityClassifier, _Network):
    """A fully connected neural network for classes.

    Attributes
    ----------
    classes_, coefs_, intercepts_, n_layers_, n_outputs_, out_activation_, n_iter_, t_, loss_, best_loss_,
    loss_curve_, validation_scores_, best_validation_score_, n_features_in_, feature_names_in_
    """


@estimator
class _Loss:
    # A base of its own puts this parameter first, as scikit-learn has it.
    loss: str = only("squared_error")


@estimator
class MLPRegressor(Regressor, _Network, _Loss):
    """A fully connected neural network for numbers, whose units do not matter.

    Attributes
    ----------
    coefs_, intercepts_, n_layers_, n_outputs_, out_activation_, n_iter_, t_, loss_, best_loss_, loss_curve_,
    validation_scores_, best_validation_score_, n_features_in_, feature_names_in_
    """
