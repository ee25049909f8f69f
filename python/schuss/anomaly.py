"""Anomaly detectors that scikit-learn has no twin of. Their methods and signs are those of its `IsolationForest`."""

from __future__ import annotations

from dataclasses import KW_ONLY

import numpy as np

from . import _native
from ._detector import Detector, contamination_param
from ._input import Data
from ._params import NONE, SEED, RandomState, estimator, n_jobs_param, own, passed

__all__ = ["AnomalyDetector", "Gaussian", "NeighborDistance", "PCAReconstruction", "best_threshold"]


@estimator
class _Detector(Detector):
    _: KW_ONLY
    contamination: float | str = contamination_param()
    random_state: RandomState = own(0, "The source of the seed, for samples of a large table.", SEED | NONE)
    n_jobs: int | None = n_jobs_param()


@estimator
class AnomalyDetector(_Detector):
    """The detector of `schuss.anomalies`, for numbers in any units with NaN for a gap.

    Attributes
    ----------
    offset_, n_features_in_, feature_names_in_
    """

    _learner_name = "anomalies"

    method: str = passed("combined", "method")


@estimator
class Gaussian(_Detector):
    """A Gaussian for each feature, or one of all. `score_samples` is the logarithm of its density.

    Attributes
    ----------
    offset_, n_features_in_, feature_names_in_
    """

    _learner_name = "gaussian"

    covariance_type: str = passed("full", "covariance")
    _: KW_ONLY
    reshape: bool = passed(False, "reshape")
    trim: float = passed(0.0, "trim")
    ridge: float = passed(0.0, "ridge")


@estimator
class NeighborDistance(_Detector):
    """The mean distance to the nearest training rows, of which a row is never its own.

    Attributes
    ----------
    offset_, n_features_in_, feature_names_in_
    """

    _learner_name = "neighbor_distance"

    n_neighbors: int = passed(20, "neighbors")
    _: KW_ONLY
    max_samples: int = passed(10_000, "kept_rows")


@estimator
class PCAReconstruction(_Detector):
    """The distance from a row to its reconstruction from the leading principal components.

    Attributes
    ----------
    offset_, n_features_in_, feature_names_in_
    """

    _learner_name = "reconstruction"

    n_components: int | None = passed(None, "components")
    _: KW_ONLY
    variance: float = passed(0.9, "variance")


def best_threshold(score_samples: Data, anomalous: Data) -> tuple[float, float]:
    """The score below which calling rows anomalies has the best F1, and that F1.

    `anomalous` is 1 or True for each known anomaly. For a Gaussian, the threshold is the logarithm of epsilon.
    """
    scores, labels = np.asarray(score_samples, dtype=np.float64), np.asarray(anomalous)
    if scores.ndim != 1 or labels.ndim != 1 or not np.isin(labels, (0, 1)).all():
        raise ValueError("give one score for each row, and one label: 1 or True for an anomaly, else 0 or False")
    threshold, f1 = _native.best_threshold(-scores, labels == 1)
    return -threshold, f1
