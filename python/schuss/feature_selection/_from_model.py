"""Selecting by the importances that a fitted estimator gives the columns."""

from __future__ import annotations

import copy
import re
from dataclasses import KW_ONLY
from numbers import Integral, Real
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from .._input import Array, Data, Floats, as_dense
from .._meta import ESTIMATOR, available_if
from .._params import FLAG, FUNCTION, NONE, at_least, estimator, instance_of, own, refusal, required
from .._signals import not_fitted
from .._tags import input_tags
from ..base import clone
from ._selector import SelectorMixin, takes_gaps

if TYPE_CHECKING:
    from typing_extensions import Self


def importance_getter_param() -> Any:
    """The usual `importance_getter`."""
    doc = "The attribute, such as 'named_steps.svm.coef_', or the function of the estimator that gives importances."
    return own("auto", doc, instance_of("a text", str) | FUNCTION)


def importances(fitted: Any, getter: Any, width: int, norm: float) -> Floats:
    """The size of each column's importance; where it has several, their norm."""
    if getter == "auto":
        getter = next((name for name in ("coef_", "feature_importances_") if hasattr(fitted, name)), None)
        if getter is None:
            owner = type(fitted).__name__
            raise ValueError(f"{owner} has no `coef_` or `feature_importances_`: fit it, or set importance_getter")
    found = (getter if callable(getter) else attrgetter(getter))(fitted)
    found = as_dense(found)
    if found.shape[-1:] != (width,):
        raise ValueError(f"the importances have the shape {found.shape}, but there are {width} columns")
    return np.asarray(abs(found) if found.ndim == 1 else np.linalg.norm(found, norm, axis=0))


@estimator
class ByEstimator(SelectorMixin):
    """A selector that asks an estimator, and takes the input that it takes."""

    estimator: Any = required("What judges the columns.", ESTIMATOR)

    def _takes_gaps(self) -> bool:
        return takes_gaps(self.estimator)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = input_tags(self.estimator).sparse
        return tags


def _is_lasso(model: Any) -> bool:
    """Whether its penalty is L1 alone, which leaves useless columns at zero."""
    name, penalty = type(model).__name__, getattr(model, "penalty", None)
    ratio = getattr(model, "l1_ratio_", getattr(model, "l1_ratio", None))
    follows_ratio = "ElasticNet" in name or ("LogisticRegression" in name and penalty in ("deprecated", "elasticnet"))
    return "Lasso" in name or penalty == "l1" or (follows_ratio and ratio is not None and bool(np.allclose(ratio, 1)))


@estimator
class SelectFromModel(ByEstimator):
    """Keeps the columns whose importance to an estimator reaches a threshold.

    Attributes
    ----------
    estimator_, threshold_, max_features_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    threshold: Any = own(
        None,
        "The least importance, such as 0.1, 'median' or '1.5*mean'; None is the mean, or 1e-5 under an L1 penalty.",
        instance_of("a number or a text", Real, str) | NONE,
    )
    prefit: bool = own(False, "Whether the estimator is already fitted, and is used as it is.", FLAG)
    norm_order: float = own(1, "The norm that joins a column's coefficients.", instance_of("a number", Real))
    max_features: Any = own(
        None, "The most columns, or a function of X that gives that.", at_least(0, whole=True) | FUNCTION | NONE
    )
    importance_getter: Any = importance_getter_param()

    def fit(self, X: Data, y: Data = None, **fit_params: Any) -> Self:
        """Fit a copy of the estimator, unless it is `prefit`."""
        with self._refitting():
            self.estimator_ = self._given() if self.prefit else clone(self.estimator).fit(X, y, **fit_params)
            self._learn_limit(X)
        return self

    @available_if(lambda self: hasattr(self.estimator, "partial_fit"))
    def partial_fit(self, X: Data, y: Data = None, **partial_fit_params: Any) -> Self:
        """Show the estimator more rows, unless it is `prefit`."""
        with self._refitting():
            is_first = not hasattr(self, "estimator_")
            if is_first:
                self.estimator_ = self._given() if self.prefit else clone(self.estimator)
            if not self.prefit:
                self.estimator_.partial_fit(X, y, **partial_fit_params)
            if is_first:
                self._learn_limit(X)
        return self

    def _given(self) -> Any:
        if not hasattr(self.estimator, "n_features_in_"):
            raise not_fitted(self.estimator)
        return copy.deepcopy(self.estimator)

    def _learn_limit(self, X: Data) -> None:
        self._note_columns(X)
        vars(self).pop("max_features_", None)
        if self.max_features is not None:
            most: Any = self.max_features(X) if callable(self.max_features) else self.max_features
            if not isinstance(most, Integral) or int(most) < 0:
                raise refusal(self, "max_features", "a whole number from 0, or a function that gives one")
            self.max_features_ = min(int(most), self.n_features_in_)

    def _require_fitted(self) -> None:
        # An estimator that is fitted leaves nothing to learn, unless a function must see X.
        if self.prefit and not hasattr(self, "estimator_") and not callable(self.max_features):
            self.fit(np.empty((1, self._given().n_features_in_)))
            if hasattr(self.estimator, "feature_names_in_"):
                self.feature_names_in_ = self.estimator.feature_names_in_
        super()._require_fitted()

    def get_feature_names_out(self, input_features: Data = None) -> Array:
        """The names of the kept columns."""
        self._require_fitted()
        return super().get_feature_names_out(input_features)

    def _importances(self) -> Floats:
        return importances(self.estimator_, self.importance_getter, self.n_features_in_, self.norm_order)

    @property
    def threshold_(self) -> float:
        """The least importance of a kept column."""
        scores, given = self._importances(), self.threshold
        if given is None:
            return 1e-5 if _is_lasso(self.estimator_) else float(scores.mean())
        if not isinstance(given, str):
            return float(given)
        if not (parts := re.fullmatch(r"\s*(?:([-+.\deE]+)\s*\*)?\s*(mean|median)\s*", given)):
            raise refusal(self, "threshold", "a number, 'mean', 'median', or a product such as '1.5*mean'")
        return float(parts[1] or 1) * float(getattr(np, parts[2])(scores))

    def _get_support_mask(self) -> Array:
        scores = self._importances()
        ranks = np.argsort(np.argsort(-scores, kind="stable"))
        return np.asarray((scores >= self.threshold_) & (ranks < getattr(self, "max_features_", len(scores))))
