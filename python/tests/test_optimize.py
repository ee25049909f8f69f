"""Minimising and checking a cost that is Python code."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess
from support import generated

from schuss.optimize import check_gradient, minimize


def valley(x):
    return rosen(x), rosen_der(x)


def bowl(x):
    return ((x - 3) ** 2).sum(), 2 * (x - 3)


@pytest.mark.parametrize("method", ["lbfgs", "BFGS", "cg", "newton"])
def test_each_searching_method_follows_a_valley_of_twenty_dimensions(method):
    found = minimize(valley, np.zeros(20), method)
    assert found.success and found.fun == found.costs[found.nit] and (np.diff(found.costs) < 0).all()
    assert_allclose(found.x, 1, atol=1e-7)


def test_newton_calls_a_given_hessian():
    calls = []
    found = minimize(valley, [-1.2, 1], "newton", hessian=lambda x: calls.append(x) or rosen_hess(x))
    assert len(calls) >= found.nit > 0
    assert_allclose(found.x, 1, atol=1e-9)


def test_descent_keeps_the_shape_takes_exact_steps_and_names_a_wild_rate():
    found = minimize(bowl, np.zeros((2, 3)), "gd", learning_rate=0.1, max_iter=30, tol=0, record_path=True)
    assert (found.x.shape, found.path.shape, found.success) == ((2, 3), (31, 2, 3), False)
    assert_allclose(found.path[:, 1, 2], 3 * (1 - 0.8 ** np.arange(31)))
    with pytest.raises(ValueError, match=r"learning rate 1\.5 "):
        minimize(bowl, [0], "gd", learning_rate=1.5)


@pytest.mark.parametrize("method, options", [("sgd", {"momentum": 0.5}), ("adam", {"batch_size": 10})])
def test_batches_reach_least_squares(method, options):
    X, y = generated()

    def cost(w, rows):
        errors = X[rows] @ w - y[rows]
        return errors @ errors / (2 * len(rows)), X[rows].T @ errors / len(rows)

    found = minimize(cost, np.zeros(5), method, rows=300, learning_rate=0.05, adaptive=True, **options)
    assert_allclose(found.x, np.linalg.lstsq(X, y)[0], atol=0.01)


@pytest.mark.parametrize("call", [minimize, check_gradient])
@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()], ids=repr)
def test_an_exception_reaches_the_caller_unchanged(call, error):
    def cost(x):
        if x[0] != 0:
            raise error
        return bowl(x)

    with pytest.raises(type(error)) as raised:
        call(cost, [0.0])
    assert raised.value is error


@pytest.mark.parametrize(
    "cost, options, words",
    [
        (bowl, {"method": "simplex"}, "method must be"),
        (bowl, {"learning_rate": 0.1}, "takes no learning_rate"),
        (bowl, {"method": "sgd"}, "need rows"),
        (bowl, {"method": "gd", "momentum": 1}, "momentum must be"),
        (bowl, {"max_iter": -1}, "max_iter must be"),
        (lambda x: 1.0, {}, "the cost and its gradient"),
        (lambda x: (1.0, [1.0]), {}, "gradient must hold 2"),
        (lambda x: (np.nan, x), {}, "not finite"),
    ],
)
def test_mistakes_are_named(cost, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        minimize(cost, [0, 0], **options)


def test_the_check_names_the_wrong_parameter():
    x = np.linspace(-1, 2, 6)
    assert check_gradient(valley, x)
    check = check_gradient(lambda x: (rosen(x), rosen_der(x) * [1, 1, 1, 1.01, 1, 1]), x)
    assert (bool(check), check.worst) == (False, 3) and "parameter 3" in str(check)
    assert_allclose(check.numeric[:3], rosen_der(x)[:3], rtol=1e-7)
