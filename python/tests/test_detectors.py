"""The detectors and the covariance, against SciPy and scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal, norm
from sklearn.utils.estimator_checks import check_estimator
from support import houses, make

import schuss
from schuss import anomaly

DETECTORS = [anomaly.AnomalyDetector, anomaly.Gaussian, anomaly.NeighborDistance, anomaly.PCAReconstruction]


def related(rows=300):
    return np.random.default_rng(0).normal(size=(rows, 3)) @ [[2, 2, 0], [0, 0.3, 0], [0, 0, 1]] + [5, 0, -3]


@pytest.mark.parametrize("centred", [False, True])
def test_the_covariance_is_the_twins(centred):
    X = related()
    ours, twin = (
        make("covariance.EmpiricalCovariance", p, assume_centered=centred).fit(X) for p in ("schuss", "sklearn")
    )
    for name in ("location_", "covariance_", "precision_"):
        assert_allclose(getattr(ours, name), getattr(twin, name), atol=1e-9)
    for method, argument in (("mahalanobis", X + 1), ("score", X + 1), ("error_norm", np.eye(3))):
        assert_allclose(getattr(ours, method)(argument), getattr(twin, method)(argument))


def test_a_gaussian_scores_by_its_log_density():
    X = related()
    full = multivariate_normal(X.mean(0), np.cov(X.T, bias=True)).logpdf(X)
    assert_allclose(anomaly.Gaussian().fit(X).score_samples(X), full)
    assert_allclose(anomaly.Gaussian("diagonal").fit(X).score_samples(X), norm(X.mean(0), X.std(0)).logpdf(X).sum(1))


def test_the_forest_scores_as_its_twin_does():
    X = related()
    ours, twin = (make("ensemble.IsolationForest", p, n_estimators=150).fit(X) for p in ("schuss", "sklearn"))
    assert_allclose(ours.score_samples(X), twin.score_samples(X), atol=0.05)
    assert ours.offset_ == twin.offset_
    assert (make("ensemble.IsolationForest", contamination=0.1).fit_predict(X) == -1).sum() == 30


@pytest.mark.parametrize("kind", DETECTORS)
def test_a_detector_flags_a_far_row_also_once_saved(kind, tmp_path):
    model, new = kind().fit(related()), [[5, 0, -3], [13, -8, -3]]
    model.save(tmp_path / "m.schuss")
    loaded = schuss.load(tmp_path / "m.schuss")
    assert list(loaded.predict(new)) == [1, -1]
    assert_array_equal(loaded.decision_function(new), model.decision_function(new))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", DETECTORS)
def test_a_detector_passes_the_estimator_checks(kind):
    draws_rows = kind in (anomaly.AnomalyDetector, anomaly.NeighborDistance)
    names = [f"check_sample_weight_equivalence_on_{layout}_data" for layout in ("dense", "sparse") if draws_rows]
    check_estimator(kind(contamination=0.1), expected_failed_checks=dict.fromkeys(names, "it draws rows"))


def test_the_best_threshold_is_on_the_scale_of_score_samples():
    assert anomaly.best_threshold([-9, -7, -2, -1], [1, 1, 0, 0]) == (-4.5, 1)
    with pytest.raises(ValueError, match="1 or True for an anomaly"):
        anomaly.best_threshold([-9, -1], [-1, 1])


def test_the_job_takes_a_frame_and_explains_new_rows():
    table = houses()
    table["area"][5] = 900.0
    model = schuss.find_anomalies(table, top=1)
    assert model.summary["lines"][0] == 7 and model.predict(table)[5] == 1
    explanation = model.explain(table)
    assert explanation.columns[explanation.effects[5].argmax()] == "area"
    with pytest.raises(ValueError, match="method cannot be"):
        schuss.find_anomalies(table, method="magic")
