"""Single trees."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Any

import numpy as np

from .._estimator import learnt
from .._input import Array, Data
from .._meta import Bunch
from .._params import estimator, one_of, passed
from .._trees import ExactClassifier, ExactRegressor, ExactTrees, max_features_param
from ..base import clone
from ._structure import Tree

if TYPE_CHECKING:
    from typing_extensions import Self


def _splitter_param(default: str) -> str:
    doc = "Whether to try every threshold of a column, or one at random."
    return passed(default, "random_thresholds", doc, one_of("best", "random"), lambda name: name == "random")


@estimator
class _Tree(ExactTrees):
    _: KW_ONLY
    splitter: str = _splitter_param("best")

    def fit(self, X: Data, y: Data, sample_weight: Data = None, check_input: bool = True) -> Self:
        """Learn to predict `y` from the rows of `X`. The input is checked whatever `check_input` says."""
        return super().fit(X, y, sample_weight)

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return self.tree_.n_leaves

    def apply(self, X: Data, check_input: bool = True) -> Array:
        """The number in `tree_` of each row's leaf."""
        return np.asarray(self.tree_._numbers[self._leaves(X)[:, 0]])

    def decision_path(self, X: Data, check_input: bool = True) -> Any:
        """For each row, a sparse row with 1 for each node that it passes."""
        return self.tree_._paths(self.apply(X))

    def cost_complexity_pruning_path(self, X: Data, y: Data, sample_weight: Data = None) -> Bunch:
        """The `ccp_alphas` at which the tree of these rows loses a branch, and its leaves' `impurities` then."""
        alphas, impurities = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_._pruning_path()
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @learnt
    def tree_(self) -> Tree:
        """The nodes, as parallel arrays."""
        n_classes = np.atleast_1d(getattr(self, "n_classes_", [1] * self._targets))
        return Tree(self._archive, n_classes, are_classes=hasattr(self, "classes_"))

    @learnt
    def max_features_(self) -> int:
        """How many columns each split chose among."""
        return self._columns_tried


@estimator
class DecisionTreeClassifier(ExactClassifier, _Tree):
    """A decision tree for classes. Gaps are used as they are, and thresholds keep every digit.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, max_features_, tree_, n_outputs_, n_features_in_, feature_names_in_
    """


@estimator
class DecisionTreeRegressor(ExactRegressor, _Tree):
    """A decision tree for numbers. Gaps are used as they are, and thresholds keep every digit.

    Attributes
    ----------
    feature_importances_, max_features_, tree_, n_outputs_, n_features_in_, feature_names_in_
    """


@estimator
class ExtraTreeClassifier(DecisionTreeClassifier):
    """A tree for classes whose thresholds are random.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, max_features_, tree_, n_outputs_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    splitter: str = _splitter_param("random")
    max_features: str | float | None = max_features_param("sqrt")


@estimator
class ExtraTreeRegressor(DecisionTreeRegressor):
    """A tree for numbers whose thresholds are random.

    Attributes
    ----------
    feature_importances_, max_features_, tree_, n_outputs_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    splitter: str = _splitter_param("random")
    max_features: str | float | None = max_features_param(1.0)
