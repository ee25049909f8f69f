"""What single trees, forests and boosting share."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY
from numbers import Integral

from ._estimator import Output, ProbabilisticClassifier, Supervised, learnt
from ._input import Data, Floats, Rows
from ._native import Learner, Model
from ._params import (
    POSITIVE,
    RandomState,
    class_weight_param,
    estimator,
    one_of,
    only,
    own,
    passed,
    random_state_param,
    refusal,
)
from ._targets import ClassWeight


def max_features_param(default: str | float | None) -> str | float | None:
    """The usual `max_features`."""
    doc = "How many columns each split chooses among: a number, a share, or a function of all."
    return own(default, doc, POSITIVE | one_of("sqrt", "log2", None))


class Trees(Supervised):
    """An estimator whose model takes about a microsecond for a row, which is less than the usual checks do."""

    def _apply(self, want: Output, X: Data) -> Floats:
        state = self.__dict__
        if "_model" in state and "feature_names_in_" not in state and not state.get("_categories"):
            found = self._model.apply_to_row(want, X)
            if found is not None:
                return found
        return super()._apply(want, X)


@estimator
class ExactTrees(Trees):
    _learner_name = "tree"
    _is_random = True

    _: KW_ONLY
    max_depth: int | None = passed(None, "depth")
    min_samples_split: float = own(2, "The fewest rows in a node that is split, as a number or a share.", POSITIVE)
    min_samples_leaf: float = own(1, "The fewest rows in a leaf, as a number or a share.", POSITIVE)
    min_weight_fraction_leaf: float = passed(0.0, "leaf_share")
    max_features: str | float | None = max_features_param(None)
    random_state: RandomState = random_state_param()
    max_leaf_nodes: int | None = passed(None, "leaves")
    min_impurity_decrease: float = passed(0.0, "least_gain")
    ccp_alpha: float = only(0.0)
    monotonic_cst: None = only(None)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        height, width = rows.x.shape
        for name, native, least in (("min_samples_split", "split_rows", 2), ("min_samples_leaf", "leaf_rows", 1)):
            given = getattr(self, name)
            if not isinstance(given, Integral) and given > 1:
                raise refusal(self, name, "a whole number, or a share of at most 1")
            count = given if isinstance(given, Integral) else max(least, math.ceil(given * height))
            self._pass_on(learner, name, native, count)
        self._columns_tried = self._count_columns(max(width, 1))
        self._pass_on(learner, "max_features", "split_column_share", self._columns_tried / max(width, 1))
        return self._train(learner, rows)

    def _count_columns(self, width: int) -> int:
        given = 1.0 if self.max_features is None else self.max_features
        if isinstance(given, str):
            return max(1, int(math.sqrt(width) if given == "sqrt" else math.log2(width)))
        return min(int(given), width) if isinstance(given, Integral) else max(1, int(given * width))

    @learnt
    def n_outputs_(self) -> int:
        """The number of targets, which is always one."""
        return 1

    @learnt
    def feature_importances_(self) -> Floats:
        """Each column's share of the impurity that splits removed."""
        importances: Floats = self._archive["importances"]
        return importances


@estimator
class ExactClassifier(ProbabilisticClassifier, ExactTrees):
    _: KW_ONLY
    criterion: str = passed(
        "gini",
        "criterion",
        allowed=one_of("gini", "entropy", "log_loss"),
        convert=lambda name: "gini" if name == "gini" else "entropy",
    )
    class_weight: ClassWeight = class_weight_param()

    @property
    def decision_function(self) -> None:  # type: ignore[override]
        """Absent, as in scikit-learn, whose meta-estimators then use the probabilities."""
        raise AttributeError(f"{type(self).__name__} has no decision_function: use predict_proba")

    @learnt
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self.classes_)
