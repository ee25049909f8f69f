"""scikit-learn's own checks, and life inside its meta-estimators."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier, is_clusterer, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from support import PATHS, generated, look_up, make, suited

from schuss.cluster import KMeans

WEIGHT_CHECKS = [f"check_sample_weight_equivalence_on_{layout}_data" for layout in ("dense", "sparse")]
WEIGHTS_ARE_NOT_EXACTLY_COPIES = {
    "Perceptron": "a weight lengthens one step, where copies take several",
    "GradientBoostingClassifier": "splits that gain equally are told apart by rounding",
    "IsolationForest": "each tree draws rows, so it depends on where the copies stand",
    "KMeans": "the starts are drawn from the rows, so they depend on where the copies stand",
    "MiniBatchKMeans": "the starts and the batches are drawn from the rows",
    "LinearSVC": "the check asks for more digits than the default tol gives",
    "LinearSVR": "the check asks for more digits than the default tol gives",
    "RandomForestClassifier": "each tree draws rows, and copies are drawn apart",
    "RandomForestRegressor": "each tree draws rows, and copies are drawn apart",
    "SGDClassifier": "a weight lengthens one step, where copies take several",
    "SGDRegressor": "a weight lengthens one step, where copies take several",
    "SVC": "the check asks for more digits than the default tol gives",
    "SVR": "the check asks for more digits than the default tol gives",
}
# One check has only three rows of a class, too few for five folds, here as for the twin.
FOR_FEW_ROWS = {"linear_model.LogisticRegressionCV": {"cv": 3}}


def expected_failures(estimator):
    reason = WEIGHTS_ARE_NOT_EXACTLY_COPIES.get(type(estimator).__name__)
    return dict.fromkeys(WEIGHT_CHECKS if reason else [], reason)


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    [look_up("schuss", path)(**FOR_FEW_ROWS.get(path, {})) for path in PATHS],
    expected_failed_checks=expected_failures,
    xfail_strict=True,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_the_twin_is_expected_to_fail_the_same_checks(path):
    assert set(expected_failures(make(path))) <= set(PER_ESTIMATOR_XFAIL_CHECKS.get(look_up("sklearn", path), ()))


@pytest.mark.parametrize("check", WEIGHT_CHECKS)
@pytest.mark.parametrize("path", ["svm.SVC", "svm.SVR", "svm.LinearSVC", "svm.LinearSVR"])
def test_weights_are_copies_in_a_machine_that_is_solved_tightly(path, check):
    getattr(estimator_checks, check)(path, make(path, tol=1e-12))


@pytest.mark.parametrize("init", ["k-means++", "random", np.eye(3, 2)], ids=["plus", "random", "given"])
def test_kmeans_with_fewer_distinct_rows_than_clusters_warns(init):
    X = np.repeat([[1.0, 2.0], [5.0, 5.0]], 10, axis=0)
    with pytest.warns(ConvergenceWarning, match="fewer distinct rows"):
        model = KMeans(3, init=init).fit(X)
    assert (model.inertia_, model.cluster_centers_.shape) == (0, (3, 2))
    assert_allclose(model.cluster_centers_[model.labels_], X)
    with pytest.raises(ValueError, match="fewer distinct rows"):
        KMeans(3, init=init).fit(X[:2])


@pytest.mark.parametrize("path", ["svm.SVC", "svm.SVR"])
def test_a_machine_stops_at_max_iter_and_warns(path):
    with pytest.warns(ConvergenceWarning, match="raise max_iter$"):
        model = make(path, max_iter=5).fit(*generated(classes=2))
    assert (model.n_iter_, model.fit_status_) == (5, 1)


def test_column_names_are_checked(path):
    estimator_checks.check_dataframe_column_names_consistency(path, make(path))


# These are chosen by inheritance from scikit-learn's classes, or run only on its own estimators.
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_clustering",
        "check_clusterer_compute_labels_predict",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
    ],
)
def test_further_checks_of_kmeans(check):
    getattr(estimator_checks, check)("KMeans", KMeans(2))


def test_signature_kind_and_repr_are_the_twins(path):
    def signature(function):
        return {p.name: (p.kind, repr(p.default)) for p in inspect.signature(function).parameters.values()}

    ours, twin = make(path), make(path, "sklearn")
    assert signature(type(ours)) == signature(type(twin))
    assert signature(ours.fit) == signature(twin.fit)
    assert repr(ours) == repr(twin)
    for is_kind in (is_classifier, is_regressor, is_clusterer):
        assert is_kind(ours) == is_kind(twin)


def test_fitted_attributes_have_the_twins_shapes(path):
    absent = {"rank_", "singular_", "dual_gap_", "probA_", "probB_"}
    if path.startswith(("tree.", "ensemble.")):
        absent |= {"estimators_samples_", "estimators_features_", "init_"}
    if path.startswith(("ensemble.Isolation", "ensemble.Gradient")):
        absent |= {"estimator_", "estimators_"}
    X, y = suited(path, classes=2)
    ours, twin = make(path).fit(X, y), make(path, "sklearn").fit(X, y)
    public = {name for name in dir(twin) if name.endswith("_") and not name.startswith("_")} - absent
    for name in (name for name in public if hasattr(twin, name)):
        found, expected = getattr(ours, name), getattr(twin, name)
        if name in ("coefs_", "intercepts_", "category_count_", "feature_log_prob_"):
            assert list(map(np.shape, found)) == list(map(np.shape, expected)), name
        else:
            assert expected is None or np.shape(found) == np.shape(expected), name
        assert name in type(ours).__doc__


def test_docstring_describes_every_parameter(path):
    model = make(path)
    for name in model.get_params():
        description = type(model).__doc__.split(f"\n{name} : ")[1].splitlines()[1]
        assert description.startswith("    ") and description.endswith(".")


def test_grid_search_over_a_pipeline_in_worker_processes():
    X, y = generated(classes=3)

    def scores(package, jobs):
        pipeline = make_pipeline(StandardScaler(), make("linear_model.LogisticRegression", package, tol=1e-8))
        search = GridSearchCV(pipeline, {"logisticregression__C": [0.01, 1]}, scoring="neg_log_loss", n_jobs=jobs)
        return search.fit(X, y).cv_results_["mean_test_score"]

    assert_allclose(scores("schuss", 2), scores("sklearn", None), rtol=1e-5)


def test_calibration_and_feature_elimination():
    X, y = generated(classes=2)

    def results(package):
        calibrated = CalibratedClassifierCV(make("svm.SVC", package, tol=1e-7)).fit(X, y)
        return calibrated.predict_proba(X), RFE(make("linear_model.Ridge", package)).fit(X, y).ranking_

    for found, expected in zip(results("schuss"), results("sklearn"), strict=True):
        assert_allclose(found, expected, atol=1e-4)


def test_a_subclass_may_have_its_own_parameters():
    class Pairs(KMeans):
        def __init__(self, pairs=1):
            super().__init__(2 * pairs)
            self.pairs = pairs

    model = clone(Pairs(2)).fit(generated()[0])
    assert (repr(model), len(model.cluster_centers_)) == ("Pairs(pairs=2)", 4)
