"""Scores of predicted numbers. `multioutput` is "raw_values", "uniform_average" or a weight for each target."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._arguments import require
from .._input import Array, Data, Floats
from .._params import SHARE, at_least, one_of
from ._checks import numbers, undefined, weights_of


def _tables(
    y_true: Data, y_pred: Data, sample_weight: Data, *, single: bool = False
) -> tuple[Floats, Floats, Floats | None]:
    """Both with a column for each target, and the weights."""
    truth, guess = (own.reshape(len(own), -1) for own in (numbers(y_true, "y_true"), numbers(y_pred, "y_pred")))
    weights = weights_of(sample_weight, truth, guess)
    if truth.shape != guess.shape:
        raise ValueError(f"y_true and y_pred have different number of output ({truth.shape[1]}!={guess.shape[1]})")
    if single and truth.shape[1] > 1:
        raise ValueError("Multioutput not supported in this score")
    return truth, guess, weights


def _combined(scores: Array, multioutput: Data) -> Any:
    if multioutput is None or isinstance(multioutput, str):
        require("multioutput", multioutput, one_of("raw_values", "uniform_average", None))
        return scores if multioutput == "raw_values" else float(scores.mean())
    if len(shares := numbers(multioutput, "multioutput")) != len(scores):
        raise ValueError(f"There must be equally many custom weights ({len(shares)}) as outputs ({len(scores)}).")
    return float(np.average(scores, weights=shares))


def _mean(values: Array, weights: Floats | None) -> Array:
    return np.asarray(np.average(values, 0, weights))


def _centre(values: Array, weights: Floats | None) -> tuple[Array, Array]:
    """Means and variances. Measured from one of its own values, a constant has no spread even after rounding."""
    origin = values[0 if weights is None else weights.argmax()]
    mean = _mean(shifted := values - origin, weights)
    return origin + mean, _mean((shifted - mean) ** 2, weights)


def _quantile(values: Array, share: float, weights: Floats | None) -> Array:
    """Each column's quantile: the midpoint, where the share falls exactly between two rows."""
    if weights is None:
        return np.asarray(np.quantile(values, share, axis=0, method="averaged_inverted_cdf"))
    values, weights = values[weights != 0], weights[weights != 0]
    order = np.argsort(values, axis=0)
    running, columns = np.cumsum(weights[order], axis=0), np.arange(values.shape[1])
    goal, slack = share * running[-1], 4 * np.finfo(float).eps * running[-1]
    ends = (
        np.minimum(below.sum(axis=0), len(values) - 1) for below in (running < goal - slack, running <= goal + slack)
    )
    return np.asarray(np.mean([values[order[end, columns], columns] for end in ends], axis=0))


def _explained(error: Array, spread: Array, multioutput: Data, force_finite: bool = True) -> Any:
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = 1 - error / spread
    if force_finite:
        scores = np.where(spread == 0, error == 0, scores)
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = spread if spread.any() else None
    return _combined(scores, multioutput)


def _too_few(name: str) -> float:
    undefined(f"{name} score is not well-defined with less than two samples.")
    return np.nan


def _squared_logs(y_true: Data, y_pred: Data, sample_weight: Data) -> Array:
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    if min(truth.min(), guess.min()) <= -1:
        raise ValueError("A logarithmic error cannot be used when targets contain values less than or equal to -1.")
    return _mean((np.log1p(truth) - np.log1p(guess)) ** 2, weights)


def _pinball(shortfall: Array, alpha: float, weights: Floats | None) -> Array:
    return _mean(np.maximum(alpha * shortfall, (alpha - 1) * shortfall), weights)


def _deviance(y: Array, mean: Array, power: float, weights: Floats | None) -> Array:
    if not at_least(-1e308).admits(power) or 0 < power < 1:
        raise ValueError(f"The 'power' parameter must be at most 0 or at least 1. Got {power!r} instead.")
    if power == 0:
        return _mean((y - mean) ** 2, weights)
    if mean.min() <= 0 or (power >= 1 and y.min() < 0) or (power >= 2 and y.min() == 0):
        needs = "" if power < 0 else "non-negative y and " if power < 2 else "strictly positive y and "
        raise ValueError(
            f"Mean Tweedie deviance error with power={power} can only be used on {needs}strictly positive y_pred."
        )
    if power == 1:
        halves = y * np.log(np.where(y > 0, y / mean, 1)) - y + mean
    elif power == 2:
        halves = np.log(mean / y) + y / mean - 1
    else:
        one, two = 1 - power, 2 - power
        halves = np.maximum(y, 0) ** two / (one * two) - y * mean**one / one + mean**two / two
    return 2 * _mean(halves, weights)


def mean_squared_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean of the squared errors."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    return _combined(_mean((truth - guess) ** 2, weights), multioutput)


def root_mean_squared_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The root of each target's mean squared error."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    return _combined(np.sqrt(_mean((truth - guess) ** 2, weights)), multioutput)


def mean_absolute_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean size of the errors."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    return _combined(_mean(np.abs(truth - guess), weights), multioutput)


def mean_absolute_percentage_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean size of the errors as shares of the truth, where 1 is 100%."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    shares = np.abs(truth - guess) / np.maximum(np.abs(truth), np.finfo(float).eps)
    return _combined(_mean(shares, weights), multioutput)


def mean_squared_log_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The mean squared error of log(1 + y)."""
    return _combined(_squared_logs(y_true, y_pred, sample_weight), multioutput)


def root_mean_squared_log_error(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """The root of each target's mean squared error of log(1 + y)."""
    return _combined(np.sqrt(_squared_logs(y_true, y_pred, sample_weight)), multioutput)


def median_absolute_error(
    y_true: Data, y_pred: Data, *, multioutput: Data = "uniform_average", sample_weight: Data = None
) -> Any:
    """The median size of the errors."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    return _combined(_quantile(np.abs(truth - guess), 0.5, weights), multioutput)


def max_error(y_true: Data, y_pred: Data) -> float:
    """The size of the largest error."""
    truth, guess, _ = _tables(y_true, y_pred, None, single=True)
    return float(np.abs(truth - guess).max())


def mean_pinball_loss(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, alpha: float = 0.5, multioutput: Data = "uniform_average"
) -> Any:
    """The mean loss that the quantile `alpha` makes smallest."""
    require("alpha", alpha, SHARE)
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    return _combined(_pinball(truth - guess, alpha, weights), multioutput)


def r2_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Data = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """1 less the squared error's share of the variance. A constant target scores 1 if it is hit, else 0."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    if len(truth) < 2:
        return _too_few("R^2")
    return _explained(_mean((truth - guess) ** 2, weights), _centre(truth, weights)[1], multioutput, force_finite)


def explained_variance_score(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    multioutput: Data = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """R², but a constant error is forgiven."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    return _explained(_centre(truth - guess, weights)[1], _centre(truth, weights)[1], multioutput, force_finite)


def mean_tweedie_deviance(y_true: Data, y_pred: Data, *, sample_weight: Data = None, power: float = 0) -> float:
    """The mean deviance where the variance grows as this power of the mean."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight, single=True)
    return float(_deviance(truth, guess, power, weights)[0])


def mean_poisson_deviance(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The Tweedie deviance of power 1, for counts."""
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=1)


def mean_gamma_deviance(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The Tweedie deviance of power 2, which measures relative errors."""
    return mean_tweedie_deviance(y_true, y_pred, sample_weight=sample_weight, power=2)


def d2_tweedie_score(y_true: Data, y_pred: Data, *, sample_weight: Data = None, power: float = 0) -> float:
    """How much of the Tweedie deviance of always predicting the mean is saved."""
    truth, guess, weights = _tables(y_true, y_pred, sample_weight, single=True)
    if len(truth) < 2:
        return _too_few("D^2")
    mean, spread = _centre(truth, weights)
    by_mean = _deviance(truth, mean, power, weights) if spread.any() else spread
    return float(_explained(_deviance(truth, guess, power, weights), by_mean, None))


def d2_pinball_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, alpha: float = 0.5, multioutput: Data = "uniform_average"
) -> Any:
    """How much of the pinball loss of always predicting the quantile `alpha` is saved."""
    require("alpha", alpha, SHARE)
    truth, guess, weights = _tables(y_true, y_pred, sample_weight)
    if len(truth) < 2:
        return _too_few("D^2")
    by_quantile = _pinball(truth - _quantile(truth, alpha, weights), alpha, weights)
    return _explained(_pinball(truth - guess, alpha, weights), by_quantile, multioutput)


def d2_absolute_error_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, multioutput: Data = "uniform_average"
) -> Any:
    """How much of the absolute error of always predicting the median is saved."""
    return d2_pinball_score(y_true, y_pred, sample_weight=sample_weight, multioutput=multioutput)
