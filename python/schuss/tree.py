"""Decision trees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING

from ._estimator import Regressor, learnt
from ._input import Data
from ._params import estimator, one_of, only, passed
from ._trees import ExactClassifier, ExactTrees

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["DecisionTreeClassifier", "DecisionTreeRegressor"]


@estimator
class _Tree(ExactTrees):
    _: KW_ONLY
    splitter: str = passed(
        "best",
        "random_thresholds",
        "Whether to try every threshold of a column, or one at random.",
        one_of("best", "random"),
        lambda name: name == "random",
    )

    def fit(self, X: Data, y: Data, sample_weight: Data = None, check_input: bool = True) -> Self:
        """Learn to predict `y` from the rows of `X`. The input is checked whatever `check_input` says."""
        return super().fit(X, y, sample_weight)

    def get_depth(self) -> int:
        """The most splits between the root and a leaf."""
        self._require_fitted()
        depths, lefts = [0] * len(self._archive["kinds"]), iter(self._archive["lefts"])
        for node in self._archive["kinds"].nonzero()[0]:
            left = int(next(lefts))
            depths[left] = depths[left + 1] = depths[node] + 1
        return max(depths)

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        self._require_fitted()
        return len(self._archive["lefts"]) + 1

    @learnt
    def max_features_(self) -> int:
        """How many columns each split chose among."""
        return self._columns_tried


@estimator
class DecisionTreeClassifier(ExactClassifier, _Tree):
    """A decision tree for classes. Gaps are used as they are, and thresholds keep every digit.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, max_features_, n_outputs_, n_features_in_, feature_names_in_
    """


@estimator
class DecisionTreeRegressor(Regressor, _Tree):
    """A decision tree for numbers. Gaps are used as they are, and thresholds keep every digit.

    Attributes
    ----------
    feature_importances_, max_features_, n_outputs_, n_features_in_, feature_names_in_
    """

    _: KW_ONLY
    criterion: str = only("squared_error")


def export_text(
    decision_tree: _Tree,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int = 10,
) -> str:
    """A fitted tree's questions and answers as indented text, with each node's number of training rows."""
    decision_tree._require_fitted()
    features = getattr(decision_tree, "feature_names_in_", []) if feature_names is None else feature_names
    classes = getattr(decision_tree, "classes_", []) if class_names is None else class_names
    return decision_tree._model.outline(max_depth, list(map(str, features)), list(map(str, classes)))
