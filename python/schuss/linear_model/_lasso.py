"""Least squares under an L1 penalty."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import learnt
from .._input import Data, Floats, Rows, as_matrix, as_scipy, csr_class
from .._native import Learner, Model
from .._params import (
    ARRAY,
    COUNT,
    FLAG,
    NONE,
    POSITIVE,
    SEED,
    SHARE,
    RandomState,
    at_least,
    estimator,
    hint,
    one_of,
    own,
    passed,
)
from .._targets import as_numbers
from ._least_squares import LeastSquares
from ._penalties import each, mixed, set_penalty, total_weight

if TYPE_CHECKING:
    from typing_extensions import Self

PRECOMPUTE = FLAG | one_of("auto") | ARRAY
ALPHAS = COUNT | each(at_least(0))


def gradient_tolerance(tol: float) -> float:
    """The learner's tolerance for an estimator's `tol`."""
    return float(tol) / 1000


def tolerance_param() -> float:
    """The `tol` of coordinate descent."""
    doc = "Stop when the gradient has shrunk to the share `tol / 1000` of its size at zero."
    return passed(1e-4, "tolerance", doc, at_least(0), gradient_tolerance)


def enet_path(
    X: Data,
    y: Data,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: Any = None,
    Xy: Data = None,
    coef_init: Data = None,
    verbose: int = False,
    return_n_iter: bool = False,
    check_input: bool = True,
    **params: Any,
) -> tuple[Any, ...]:
    """The elastic net, without an intercept, at each of the `alphas` or at so many (100), from the strongest down.

    It returns those penalties, a column of coefficients for each, and each one's duality gap. `params` are those of
    `ElasticNet`, or `n_alphas`. `Xy`, `coef_init` and `check_input` are hints.
    """
    x, count = as_scipy(as_matrix(X)), params.pop("n_alphas", 100)
    target, alphas = as_numbers(y, x.shape[0]), count if alphas is None else alphas
    model = ElasticNet(l1_ratio=l1_ratio, fit_intercept=False, warm_start=True, **params)
    model._check_params()
    for name, value, allowed in (("eps", eps, POSITIVE), ("alphas", alphas, ALPHAS)):
        if not allowed.admits(value):
            raise ValueError(f"The {name!r} parameter of a path must be {allowed.words}. Got {value!r} instead.")

    def strongest(pulls: Floats) -> float:
        return float(np.nan_to_num(pulls if model.positive else abs(pulls)).max(initial=0))

    if isinstance(alphas, Integral):
        if l1_ratio == 0:
            raise ValueError("at l1_ratio=0 no penalty sets every coefficient to zero, so give alphas as a list")
        alphas = (strongest(x.T @ target) / len(target) / l1_ratio or 1.0) * np.geomspace(1, eps, int(alphas))
    alphas, found = np.sort(np.asarray(alphas, np.float64))[::-1], []
    for alpha in alphas:
        w, (l1, l2) = model.set_params(alpha=alpha).fit(x, target).coef_, mixed(alpha, l1_ratio)
        errors = target - x @ w
        # The errors, shrunk until no pull exceeds the L1 penalty, are a point of the dual problem.
        pull = strongest(x.T @ errors / len(target) - l2 * w)
        shrink, squares = l1 / pull if pull > l1 > 0 else 1.0, errors @ errors / len(target) + l2 * w @ w
        gap = squares * (1 + shrink**2) / 2 + l1 * abs(w).sum() - shrink * errors @ target / len(target)
        found.append((w, gap, model.n_iter_))
        if verbose:
            print(f"[path] {len(found)} of {len(alphas)} penalties", flush=True)
    coefficients, gaps, rounds = zip(*found, strict=True)
    return (alphas, np.transpose(coefficients), np.array(gaps), list(rounds))[: 3 + return_n_iter]


def lasso_path(X: Data, y: Data, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with an `l1_ratio` of 1."""
    return enet_path(X, y, l1_ratio=1.0, **params)


@estimator
class Lasso(LeastSquares):
    """Least squares that sets some coefficients to zero: it minimises `mean (y - Xw - b)² / 2 + alpha Σ|w|`.

    Attributes
    ----------
    coef_, sparse_coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    path = staticmethod(enet_path)

    alpha: float = own(1.0, "The penalty.", at_least(0))
    _: KW_ONLY
    fit_intercept: bool = passed(True, "intercept")
    precompute: Any = hint(False, PRECOMPUTE)
    copy_X: bool = hint(True, FLAG)
    max_iter: int = passed(1000, "max_iterations", "The most rounds of coordinate descent.")
    tol: float = tolerance_param()
    warm_start: bool = own(False, "Whether to begin at the last fit's coefficients.", FLAG)
    positive: bool = passed(False, "positive")
    random_state: RandomState = hint(None, SEED | NONE)
    selection: str = hint("cyclic", one_of("cyclic", "random"))

    def fit(self, X: Data, y: Data, sample_weight: Data = None, check_input: bool = True) -> Self:
        """Learn to predict `y`, of one column or several. The input is checked whatever `check_input` says."""
        return super().fit(X, y, sample_weight)

    def _learn_each(self, learner: Learner, targets: list[Rows]) -> list[Model]:
        self._is_flat = len(targets) == 1
        set_penalty(learner, self.alpha * total_weight(targets[0]), getattr(self, "l1_ratio", 1.0))
        starts = dict(enumerate(getattr(self, "_models", []) if self.warm_start else []))
        return [self._train(learner, rows, start=starts.get(at)) for at, rows in enumerate(targets)]

    @learnt
    def n_iter_(self) -> Any:
        """The rounds of coordinate descent, or those for each target."""
        counts = [max(1, model.iterations) for model in self._models]
        return counts[0] if self._is_flat else counts

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix."""
        return csr_class()(self.coef_)


@estimator
class ElasticNet(Lasso):
    """The lasso with an L2 penalty too: `alpha (l1_ratio Σ|w| + (1 - l1_ratio) Σw² / 2)`.

    Attributes
    ----------
    coef_, sparse_coef_, intercept_, n_iter_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    l1_ratio: float = own(0.5, "The share of the penalty that is L1.", SHARE)
