"""Selectors that judge each column by itself."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array, Data, Floats, is_sparse
from .._params import FUNCTION, SHARE, Allowed, at_least, estimator, one_of, own, refusal
from .._python_transformer import as_table
from .._signals import warn
from ..preprocessing import StandardScaler
from ._scores import f_classif
from ._selector import SelectorMixin

if TYPE_CHECKING:
    from typing_extensions import Self

_LIMITS = {
    "percentile": Allowed("a number from 0 to 100", lambda share: isinstance(share, Real) and 0 <= float(share) <= 100),
    "k_best": at_least(0, whole=True) | one_of("all"),
    "fpr": SHARE,
    "fdr": SHARE,
    "fwe": SHARE,
}


@estimator
class VarianceThreshold(SelectorMixin):
    """Keeps the columns whose variance is above a threshold. Gaps do not count.

    Attributes
    ----------
    variances_, n_features_in_, feature_names_in_
    """

    threshold: float = own(0.0, "The greatest variance of a column that is left out.", at_least(0))

    def _takes_gaps(self) -> bool:
        return True

    def fit(self, X: Data, y: Data = None) -> Self:
        """Learn each column's variance. `y` is not used."""
        with self._refitting():
            x = as_table(self._note_columns(X), sparse=True, gaps=True)
            self.variances_ = np.array(StandardScaler(with_mean=not is_sparse(x)).fit(x).var_)
            if not self._get_support_mask().any():
                rows = x.shape[0]
                raise ValueError(f"No feature in X meets the variance threshold {self.threshold} (n_samples={rows})")
        return self

    def _get_support_mask(self) -> Array:
        return self.variances_ > self.threshold


@estimator
class _ByScore(SelectorMixin):
    score_func: Any = own(f_classif, "The function of X and y that gives scores, and perhaps p-values.", FUNCTION)

    def _rule(self) -> tuple[str, Any]:
        """The mode of `GenericUnivariateSelect`, and its parameter."""
        raise NotImplementedError

    def fit(self, X: Data, y: Data = None) -> Self:
        """Score each column."""
        with self._refitting():
            x, (mode, limit) = as_table(self._note_columns(X), sparse=True), self._rule()
            found = self.score_func(x, y if y is None or is_sparse(y) else np.asarray(y))
            scores, chances = found if isinstance(found, tuple | list) else (found, None)
            self.scores_, self.pvalues_ = np.asarray(scores), None if chances is None else np.asarray(chances)
            if self.scores_.shape != (x.shape[1],):
                raise refusal(self, "score_func", f"a function that scores each of the {x.shape[1]} columns")
            if chances is None and mode not in ("percentile", "k_best"):
                raise refusal(self, "score_func", "a function that also gives p-values")
            if mode == "k_best" and limit != "all" and limit > x.shape[1]:
                warn(f"k={limit} is greater than n_features={x.shape[1]}, so all are kept")
        return self

    def _get_support_mask(self) -> Array:
        (mode, limit), width = self._rule(), len(self.scores_)
        scores = np.nan_to_num(self.scores_.astype(np.float64), nan=np.finfo(float).min)
        if mode == "k_best":
            return np.argsort(np.argsort(scores, kind="stable")) >= (0 if limit == "all" else width - limit)
        if mode == "percentile":
            return _best_share(scores, limit)
        chances = np.asarray(self.pvalues_)
        if mode == "fdr":
            rising = np.sort(chances)
            return np.asarray(chances <= rising[rising <= limit / width * np.arange(1, width + 1)].max(initial=-1))
        return np.asarray(chances < (limit if mode == "fpr" else limit / width))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._rule()[0] not in ("percentile", "k_best")
        return tags


def _best_share(scores: Floats, percent: float) -> Array:
    if percent in (0, 100):
        return np.full(len(scores), percent == 100)
    with np.errstate(over="ignore", invalid="ignore"):
        bar = np.percentile(scores, 100 - percent)
    kept = scores > bar
    room = int(len(scores) * percent / 100) - np.count_nonzero(kept)
    kept[np.flatnonzero(scores == bar)[: max(room, 0)]] = True
    return np.asarray(kept)


@estimator
class SelectKBest(_ByScore):
    """Keeps the columns with the highest scores; of equals, the later.

    Attributes
    ----------
    scores_, pvalues_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    k: int | str = own(10, "The number of columns.", _LIMITS["k_best"])

    def _rule(self) -> tuple[str, Any]:
        return "k_best", self.k


@estimator
class SelectPercentile(_ByScore):
    """Keeps a share of the columns, those with the highest scores.

    Attributes
    ----------
    scores_, pvalues_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    percentile: float = own(10, "The share, in percent.", _LIMITS["percentile"])

    def _rule(self) -> tuple[str, Any]:
        return "percentile", self.percentile


@estimator
class SelectFpr(_ByScore):
    """Keeps the columns whose p-value is below a limit.

    Attributes
    ----------
    scores_, pvalues_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    alpha: float = own(0.05, "The chance that a useless column is kept.", SHARE)

    def _rule(self) -> tuple[str, Any]:
        return "fpr", self.alpha


@estimator
class SelectFdr(_ByScore):
    """Keeps the columns that pass the procedure of Benjamini and Hochberg.

    Attributes
    ----------
    scores_, pvalues_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    alpha: float = own(0.05, "The expected share of useless columns among the kept.", SHARE)

    def _rule(self) -> tuple[str, Any]:
        return "fdr", self.alpha


@estimator
class SelectFwe(_ByScore):
    """Keeps the columns that pass Bonferroni's correction.

    Attributes
    ----------
    scores_, pvalues_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    alpha: float = own(0.05, "The chance that any useless column is kept.", SHARE)

    def _rule(self) -> tuple[str, Any]:
        return "fwe", self.alpha


@estimator
class GenericUnivariateSelect(_ByScore):
    """Any of the selectors by score, chosen by a parameter.

    Attributes
    ----------
    scores_, pvalues_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    mode: str = own("percentile", "The selector.", one_of(*_LIMITS))
    param: Any = own(1e-5, "Its one parameter.", at_least(0) | one_of("all"))

    def _rule(self) -> tuple[str, Any]:
        return self.mode, self.param

    def _check_params(self) -> None:
        super()._check_params()
        if not _LIMITS[self.mode].admits(self.param):
            raise refusal(self, "param", f"{_LIMITS[self.mode].words} in the mode {self.mode!r}")
