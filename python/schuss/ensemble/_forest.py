"""Random forests and extra trees."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral
from typing import Any

import numpy as np

from .. import _native, tree
from .._estimator import learnt
from .._input import Array, Data, Floats, Rows
from .._native import Learner, Model
from .._params import FLAG, FUNCTION, NONE, POSITIVE, estimator, n_jobs_param, own, passed, refusal, verbose_param
from .._signals import warn
from .._trees import ExactClassifier, ExactRegressor, ExactTrees, class_weights_param, max_features_param
from ..base import clone
from ._listed import MemberList


@estimator
class _Forest(MemberList, ExactTrees):
    _learner_name = "forest"

    n_estimators: int = passed(100, "trees")
    _: KW_ONLY
    bootstrap: bool = passed(True, "bootstrap")
    oob_score: Any = passed(False, "out_of_bag", allowed=FLAG | FUNCTION, convert=bool)
    n_jobs: int | None = n_jobs_param()
    verbose: int = verbose_param()
    warm_start: bool = own(False, "Whether to keep the last fit's trees, and add to them.", FLAG)
    max_samples: float | None = own(None, "The size of each tree's draw, as a number or a share.", POSITIVE | NONE)

    def _grow(self, learner: Learner, rows: Rows, several: Floats | None) -> Model:
        if (start := self._start()) is not None:
            self._resume(learner, "n_estimators", made := len(start.to_archive()[2]["tree_sizes"]))
            if made == self.n_estimators:
                warn("Warm-start fitting without increasing n_estimators does not fit new trees.")
        learner.set("balance_draws", getattr(self, "class_weight", None) == "balanced_subsample")
        if (size := self.max_samples) is not None:
            if not self.bootstrap:
                raise refusal(self, "max_samples", "None unless bootstrap=True")
            share = size / max(rows.x.shape[0], 1) if isinstance(size, Integral) else size
            self._pass_on(learner, "max_samples", "row_share", share)
        return super()._grow(learner, rows, several)

    def _conclude(self, rows: Rows, table: Array | None) -> None:
        vars(self).pop("_own_score", None)
        if not (callable(self.oob_score) or (self.oob_score and table is not None)):
            return
        from ..metrics import r2_score

        truth: Any
        found = self._out_of_bag("predictions").reshape(rows.x.shape[0], -1)
        known = ~np.isnan(found[:, 0])
        if isinstance(self, ExactClassifier):
            truth, found = self.classes_[rows.codes] if table is None else table, self._likeliest(found)
            usual: Any = lambda truth, found: (truth == found).all(axis=1).mean()  # noqa: E731
        else:
            truth, found = (rows.numbers, found[:, 0]) if table is None else (table, found)
            usual = r2_score
        self._own_score = float((self.oob_score if callable(self.oob_score) else usual)(truth[known], found[known]))

    def apply(self, X: Data) -> Array:
        """For each row and tree, the number in its `tree_` of the row's leaf."""
        each = zip(self.estimators_, self._leaves(X).T, strict=True)
        return np.column_stack([member.tree_._numbers[leaves] for member, leaves in each])

    def decision_path(self, X: Data) -> tuple[Any, Array]:
        """For each row, a sparse row with 1 for each node that it passes; and where each tree's nodes begin."""
        from scipy.sparse import hstack

        paths = [member.tree_._paths(leaves) for member, leaves in zip(self.estimators_, self.apply(X).T, strict=True)]
        return hstack(paths).tocsr(), np.cumsum([0, *(own.shape[1] for own in paths)])

    @learnt
    def estimator_(self) -> Any:
        """An unfitted tree with the forest's parameters."""
        name = "ExtraTree" if ("random_thresholds", True) in self._fixed else "DecisionTree"
        kind = getattr(tree, name + ("Classifier" if hasattr(self, "classes_") else "Regressor"))
        shared = set(kind._defaults()) - {"class_weight", "random_state"}
        return kind(**{name: value for name, value in self.get_params().items() if name in shared})

    @learnt
    def estimators_(self) -> list[Any]:
        """Each tree as an estimator. Its classes are the places of the forest's."""
        if not len(self._archive.get("tree_importances", ())):
            raise AttributeError("this forest was saved without what estimators_ needs: fit it again")
        shared = {
            "_targets": self._targets,
            "_columns_tried": self._columns_tried,
            "n_features_in_": self.n_features_in_,
        }
        if isinstance(self, ExactClassifier):
            places = [np.arange(float(count)) for count in np.atleast_1d(self.n_classes_)]
            shared |= {"classes_": places if self._targets > 1 else places[0]}
        members = [clone(self.estimator_) for _ in self._archive["tree_sizes"]]
        for number, member in enumerate(members):
            vars(member).update(shared, _model=_native.tree_of(self._model, number), _learnt={})
        return members

    def _out_of_bag(self, name: str) -> Floats:
        values: Floats = self._archive[f"out_of_bag_{name}"]
        if not len(values):
            raise AttributeError("there are out-of-bag results only after a fit with oob_score=True")
        return values

    @learnt
    def oob_score_(self) -> float:
        """The accuracy or R² of the training rows, each predicted by the trees that did not draw it."""
        return float(vars(self).get("_own_score", self._out_of_bag("score")[0]))


@estimator
class _ForestClassifier(ExactClassifier, _Forest):
    _: KW_ONLY
    max_features: str | float | None = max_features_param("sqrt")
    class_weight: Any = class_weights_param("balanced_subsample")

    def _class_weight(self) -> Any:
        return None if self.class_weight == "balanced_subsample" else super()._class_weight()

    @learnt
    def oob_decision_function_(self) -> Floats:
        """Each training row's out-of-bag probabilities; NaN if every tree drew it."""
        shares = self._out_of_bag("predictions").reshape(-1, np.sum(self.n_classes_))
        if self._targets == 1:
            return shares
        most = max(self.n_classes_)
        return np.stack([np.pad(own, [(0, 0), (0, most - own.shape[1])]) for own in self._by_target(shares)], axis=2)


@estimator
class _ForestRegressor(ExactRegressor, _Forest):
    _: KW_ONLY
    max_features: str | float | None = max_features_param(1.0)

    @learnt
    def oob_prediction_(self) -> Floats:
        """Each training row's out-of-bag prediction; NaN if every tree drew it."""
        numbers = self._out_of_bag("predictions")
        return numbers if self._targets == 1 else numbers.reshape(-1, self._targets)


@estimator
class RandomForestClassifier(_ForestClassifier):
    """The mean class shares of trees that each learn from their own draw of the rows.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, oob_score_, oob_decision_function_, n_outputs_,
    estimator_, estimators_, n_features_in_, feature_names_in_
    """


@estimator
class RandomForestRegressor(_ForestRegressor):
    """The mean of trees that each learn from their own draw of the rows.

    Attributes
    ----------
    feature_importances_, oob_score_, oob_prediction_, n_outputs_, estimator_, estimators_, n_features_in_,
    feature_names_in_
    """


@estimator
class ExtraTreesClassifier(_ForestClassifier):
    """The mean class shares of trees with random thresholds.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, oob_score_, oob_decision_function_, n_outputs_,
    estimator_, estimators_, n_features_in_, feature_names_in_
    """

    _fixed = (("measured", True), ("random_thresholds", True))

    _: KW_ONLY
    bootstrap: bool = passed(False, "bootstrap")


@estimator
class ExtraTreesRegressor(_ForestRegressor):
    """The mean of trees with random thresholds.

    Attributes
    ----------
    feature_importances_, oob_score_, oob_prediction_, n_outputs_, estimator_, estimators_, n_features_in_,
    feature_names_in_
    """

    _fixed = (("measured", True), ("random_thresholds", True))

    _: KW_ONLY
    bootstrap: bool = passed(False, "bootstrap")
