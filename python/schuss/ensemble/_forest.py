"""Random forests and extra trees."""

from __future__ import annotations

from dataclasses import KW_ONLY
from numbers import Integral

from .._estimator import Regressor, learnt
from .._input import Floats, Rows
from .._native import Learner, Model
from .._params import NONE, POSITIVE, estimator, n_jobs_param, only, own, passed, refusal, verbose_param
from .._trees import ExactClassifier, ExactTrees, max_features_param


@estimator
class _Forest(ExactTrees):
    _learner_name = "forest"

    n_estimators: int = passed(100, "trees")
    _: KW_ONLY
    bootstrap: bool = passed(True, "bootstrap")
    oob_score: bool = passed(False, "out_of_bag")
    n_jobs: int | None = n_jobs_param()
    verbose: int = verbose_param()
    warm_start: bool = only(False)
    max_samples: float | None = own(None, "The size of each tree's draw, as a number or a share.", POSITIVE | NONE)

    def _learn(self, learner: Learner, rows: Rows) -> Model:
        if (size := self.max_samples) is not None:
            if not self.bootstrap:
                raise refusal(self, "max_samples", "None unless bootstrap=True")
            share = size / max(rows.x.shape[0], 1) if isinstance(size, Integral) else size
            self._pass_on(learner, "max_samples", "row_share", share)
        return super()._learn(learner, rows)

    def _out_of_bag(self, name: str) -> Floats:
        values: Floats = self._archive[f"out_of_bag_{name}"]
        if not len(values):
            raise AttributeError("there are out-of-bag results only after a fit with oob_score=True")
        return values

    @learnt
    def oob_score_(self) -> float:
        """The accuracy or R² of the training rows, each predicted by the trees that did not draw it."""
        return float(self._out_of_bag("score")[0])


@estimator
class _ForestClassifier(ExactClassifier, _Forest):
    _: KW_ONLY
    max_features: str | float | None = max_features_param("sqrt")

    @learnt
    def oob_decision_function_(self) -> Floats:
        """Each training row's out-of-bag probabilities; NaN if every tree drew it."""
        return self._out_of_bag("predictions").reshape(-1, len(self.classes_))


@estimator
class _ForestRegressor(Regressor, _Forest):
    _: KW_ONLY
    criterion: str = only("squared_error")
    max_features: str | float | None = max_features_param(1.0)

    @learnt
    def oob_prediction_(self) -> Floats:
        """Each training row's out-of-bag prediction; NaN if every tree drew it."""
        return self._out_of_bag("predictions")


@estimator
class RandomForestClassifier(_ForestClassifier):
    """The mean class shares of trees that each learn from their own draw of the rows.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, oob_score_, oob_decision_function_, n_outputs_,
    n_features_in_, feature_names_in_
    """


@estimator
class RandomForestRegressor(_ForestRegressor):
    """The mean of trees that each learn from their own draw of the rows.

    Attributes
    ----------
    feature_importances_, oob_score_, oob_prediction_, n_outputs_, n_features_in_, feature_names_in_
    """


@estimator
class ExtraTreesClassifier(_ForestClassifier):
    """The mean class shares of trees with random thresholds.

    Attributes
    ----------
    classes_, n_classes_, feature_importances_, oob_score_, oob_decision_function_, n_outputs_,
    n_features_in_, feature_names_in_
    """

    _fixed = (("random_thresholds", True),)

    _: KW_ONLY
    bootstrap: bool = passed(False, "bootstrap")


@estimator
class ExtraTreesRegressor(_ForestRegressor):
    """The mean of trees with random thresholds.

    Attributes
    ----------
    feature_importances_, oob_score_, oob_prediction_, n_outputs_, n_features_in_, feature_names_in_
    """

    _fixed = (("random_thresholds", True),)

    _: KW_ONLY
    bootstrap: bool = passed(False, "bootstrap")
