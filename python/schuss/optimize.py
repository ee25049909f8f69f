"""Minimising a cost of your own, and checking its gradient."""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._input import Array, Data, Floats, as_floats, as_vector
from ._params import RandomState, to_seed

__all__ = ["GradientCheck", "Minimum", "check_gradient", "minimize"]

_DESCENT = {"learning_rate", "decay", "adaptive", "record_path"}
_BATCHES = {"rows", "batch_size", "shuffle"}
# Each method, with the options that it alone takes.
_METHODS = {
    "lbfgs": set(),
    "bfgs": set(),
    "cg": set(),
    "newton": {"hessian"},
    "gd": _DESCENT | {"momentum"},
    "sgd": _DESCENT | _BATCHES | {"momentum"},
    "adam": _DESCENT | _BATCHES,
}
_ALIASES = {"l-bfgs": "lbfgs", "l-bfgs-b": "lbfgs", "conjugate_gradient": "cg", "gradient_descent": "gd"}


@dataclass(frozen=True, eq=False)
class Minimum:
    """Where an optimiser stopped."""

    x: Floats
    """The parameters, in the shape of `x0`."""
    fun: float
    """The last cost."""
    nit: int
    """The number of iterations or epochs."""
    success: bool
    """Whether it met its tolerance."""
    costs: Floats = field(repr=False)
    """The cost at the start and after each iteration or epoch."""
    path: Floats | None = field(repr=False)
    """The parameters for each of those costs, if `record_path` was set."""


@dataclass(frozen=True, eq=False)
class GradientCheck:
    """How a gradient compares with central differences. It is true if it passed, and prints as a verdict."""

    passed: bool
    worst: int
    """The flat index of the parameter with the largest error."""
    error: float
    """Its relative error."""
    analytic: Floats
    numeric: Floats
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message


class Cost(NamedTuple):
    """A cost as the native module calls it, on flat arrays."""

    evaluate: Callable[[Floats, Array | None], tuple[float, Floats]]
    hessian: Callable[[Floats], Floats] | None
    rows: int | None


class Settings(NamedTuple):
    """An optimiser. What is None keeps its default."""

    method: str
    tol: float | None
    max_iter: int | None
    learning_rate: float | None
    decay: tuple[float, float] | None
    adaptive: bool
    momentum: float | None
    batch_size: int | None
    shuffle: bool
    record_path: bool
    seed: int


def minimize(
    f: Callable[..., tuple[float, Data]],
    x0: Data,
    method: str = "lbfgs",
    *,
    tol: float | None = None,
    max_iter: int | None = None,
    hessian: Callable[[Floats], Data] | None = None,
    learning_rate: float | None = None,
    decay: tuple[float, float] | None = None,
    adaptive: bool | None = None,
    momentum: float | None = None,
    record_path: bool | None = None,
    rows: int | None = None,
    batch_size: int | None = None,
    shuffle: bool | None = None,
    random_state: RandomState = 0,
) -> Minimum:
    """Minimise `f`, which returns the cost and its gradient, from `x0`. An exception in `f` is raised unchanged.

    Parameters
    ----------
    method : 'lbfgs', 'bfgs', 'cg', 'newton', 'gd', 'sgd' or 'adam'
        The last three take a `learning_rate` (0.01), and raise a `ValueError` that names it if they diverge.
    tol, max_iter
        Stop when the cost is within the share `tol` of its minimum. With 0, descent takes exactly `max_iter` steps.
    hessian
        For 'newton', a function that returns the second derivatives; else they are differences of gradients.
    decay, adaptive
        With `decay=(delay, power)`, step `t` has the rate `learning_rate / (1 + t / delay) ** power`.
        An adaptive rate is halved when the cost stops falling.
    momentum, record_path
        The share of each step that is added to the next, and whether to keep the parameters along the way.
    rows, batch_size, shuffle, random_state
        'sgd' needs the number of `rows`, and 'adam' may have it. Then `f(x, indices)` is the mean cost of those rows,
        and `max_iter` counts epochs of shuffled batches of 32.
    """
    name = _ALIASES.get(str(method).lower(), str(method).lower())
    if name not in _METHODS:
        raise ValueError(f"method must be one of {list(_METHODS)}, but it is {method!r}")
    counts = {"rows": rows, "batch_size": batch_size}
    rates = {"learning_rate": learning_rate, "decay": decay, "adaptive": adaptive, "momentum": momentum}
    options = {"hessian": hessian, "record_path": record_path, "shuffle": shuffle, **counts, **rates}
    if strangers := [option for option, value in options.items() if value is not None and option not in _METHODS[name]]:
        raise ValueError(f"the method {method!r} takes no {strangers[0]}")
    for option, count, least in (("max_iter", max_iter, 0), ("rows", rows, 1), ("batch_size", batch_size, 1)):
        if count is not None and not (isinstance(count, Integral) and count >= least):
            raise ValueError(f"{option} must be a whole number, at least {least}, but it is {count!r}")
    if rows is None and (name == "sgd" or batch_size is not None or shuffle is not None):
        raise ValueError("batches need rows, the number of rows, and a cost f(x, indices); 'gd' needs neither")
    if decay is not None and adaptive:
        raise ValueError("a rate either decays or is adaptive: give one of decay and adaptive")

    start = as_floats(x0, "x0")
    steps = (learning_rate, None if decay is None else (*decay,), bool(adaptive), momentum, batch_size)
    settings = Settings(
        name, tol, max_iter, *steps, shuffle is None or bool(shuffle), bool(record_path), to_seed(random_state)
    )
    x, costs, path, converged = _native.minimize(_cost(f, start, hessian, rows), as_vector(start.ravel()), settings)
    recorded = np.reshape(path, (len(path), *start.shape)) if path else None
    return Minimum(np.reshape(x, start.shape), costs[-1], len(costs) - 1, converged, np.array(costs), recorded)


def check_gradient(f: Callable[[Floats], tuple[float, Data]], x0: Data) -> GradientCheck:
    """Compare the gradient that `f` returns at `x0` with differences of its cost. Choose a point on no kink."""
    start = as_floats(x0, "x0")
    passed, worst, error, analytic, numeric, message = _native.check_gradient(_cost(f, start), as_vector(start.ravel()))
    return GradientCheck(
        passed, worst, error, np.reshape(analytic, start.shape), np.reshape(numeric, start.shape), message
    )


def _cost(
    f: Callable[..., Any], start: Array, hessian: Callable[..., Any] | None = None, rows: int | None = None
) -> Cost:
    every = () if rows is None else (np.arange(rows),)

    def flat(values: Data, name: str, size: int) -> Floats:
        array = as_floats(values, name)
        if array.size != size:
            raise ValueError(f"{name} must hold {size} numbers, but its shape is {array.shape}")
        return as_vector(array.ravel())

    def evaluate(x: Floats, batch: Array | None) -> tuple[float, Floats]:
        answer = f(x.reshape(start.shape), *(every if batch is None else (batch.astype(np.intp),)))
        if not (isinstance(answer, tuple | list) and len(answer) == 2):
            raise TypeError(f"f must return the cost and its gradient, but it returned a {type(answer).__name__}")
        return float(flat(answer[0], "the cost", 1)[0]), flat(answer[1], "the gradient", start.size)

    if hessian is None:
        return Cost(evaluate, None, rows)
    return Cost(evaluate, lambda x: flat(hessian(x.reshape(start.shape)), "the Hessian", start.size**2), rows)
