"""Scores, distances and scorers against their twins, and where those are wrong, against closed forms."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics as twin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import scale
from twins import assert_same, wine

from schuss import metrics
from schuss.exceptions import UndefinedMetricWarning

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
rng = np.random.default_rng(0)
WEIGHTS, WORDS = rng.integers(0, 4, 60) / 2, np.array(["ant", "bee", "cat", "dog"])
TWO, FOUR, FLAGS = (tuple(rng.integers(0, top, shape)) for top, shape in [(2, (2, 60)), (4, (2, 60)), (2, (2, 60, 4))])
TEXTS = WORDS[FOUR[0]].tolist(), WORDS[FOUR[1] % 3].astype(object)
TIED, CHANCES, TIED_TABLE = rng.random(60).round(1), rng.dirichlet(np.ones(4), 60), rng.random((60, 4)).round(1)
ONE, SEVERAL, X, Y = tuple(rng.gamma(2, size=(2, 60))), tuple(rng.gamma(2, size=(2, 60, 3))), *rng.random((2, 60, 5))
THIN = sparse.csr_matrix(X * (X > 0.6)), sparse.csr_array(Y[:9] * (Y[:9] > 0.6))
GAPS = np.where(X > 0.4, np.nan, X)


def each(name, *values):
    return [{name: value} for value in values]


PER_CLASS = "precision_score recall_score f1_score jaccard_score precision_recall_fscore_support"
AVERAGES = each("average", "micro", "macro", "weighted", None)
SOME = [way | {"labels": ["dog", "ant", "elk"], "zero_division": zero} for way in AVERAGES for zero in (0, 1, np.nan)]
OUTPUTS = each("multioutput", "uniform_average", "raw_values", [1, 2, 3])
CURVE = "roc_curve precision_recall_curve det_curve"
# The functions, the arguments that each is given, and the options that each of those is tried with.
CASES = [
    ("accuracy_score zero_one_loss", [TWO, TEXTS, FLAGS], each("normalize", True, False)),
    ("hamming_loss multilabel_confusion_matrix classification_report", [TWO, TEXTS, FLAGS], [{}]),
    ("multilabel_confusion_matrix", [FLAGS], [{"samplewise": True, "labels": [2, 0]}]),
    (
        "classification_report",
        [FOUR, FLAGS],
        [{"output_dict": True}, {"labels": [2, 1], "target_names": ["x", "y"], "digits": 4}],
    ),
    ("confusion_matrix", [TEXTS], [*each("normalize", "true", "pred", "all"), {"labels": ["dog", "elk", "ant"]}]),
    ("confusion_matrix balanced_accuracy_score matthews_corrcoef cohen_kappa_score", [TWO, TEXTS], [{}]),
    ("balanced_accuracy_score", [FOUR], [{"adjusted": True}]),
    ("cohen_kappa_score", [FOUR], each("weights", "linear", "quadratic")),
    ("class_likelihood_ratios", [TWO], each("labels", None, [1, 0])),
    (PER_CLASS, [TWO, TEXTS, FLAGS, tuple(map(sparse.csr_matrix, FLAGS))], AVERAGES),
    (PER_CLASS, [TWO], [{"average": "binary"}, {"average": "binary", "pos_label": 0}]),
    (PER_CLASS, [FLAGS], [{"average": "samples"}, {"average": "samples", "zero_division": 1}]),
    ("precision_recall_fscore_support", [TEXTS], SOME),
    ("fbeta_score", [TWO], each("beta", 0, 0.5, 2, np.inf)),
    ("log_loss d2_log_loss_score brier_score_loss d2_brier_score", [(TWO[0], TIED), (TEXTS[0], CHANCES)], [{}]),
    ("log_loss brier_score_loss top_k_accuracy_score hinge_loss", [(FOUR[0] % 3, CHANCES)], [{"labels": [0, 1, 2, 3]}]),
    ("hinge_loss", [(TWO[0], TIED - 0.5), (FOUR[0], TIED_TABLE)], [{}]),
    ("top_k_accuracy_score", [(TWO[0], TIED), (FOUR[0], TIED_TABLE)], each("k", 1, 2, 3)),
    (CURVE, [(TWO[0], TIED), (TWO[0], X[:, 0] + TWO[0] / 2)], each("drop_intermediate", True, False)),
    (
        f"{CURVE} confusion_matrix_at_thresholds average_precision_score brier_score_loss",
        [(WORDS[TWO[0]], TIED)],
        each("pos_label", "ant", "bee"),
    ),
    ("metric_at_thresholds", [(TWO[0], TIED, twin.f1_score)], [{}]),
    ("roc_auc_score", [(WORDS[TWO[0]], TIED), (FLAGS[0], TIED_TABLE)], each("max_fpr", None, 0.3)),
    ("roc_auc_score average_precision_score", [(FLAGS[0], TIED_TABLE)], AVERAGES),
    ("average_precision_score", [(FOUR[0], CHANCES)], [*AVERAGES, {"average": "samples"}]),
    ("roc_auc_score", [(TEXTS[0], CHANCES)], [way | {"multi_class": "ovr"} for way in AVERAGES]),
    ("auc", [([1, 2, 4], [3, 1, 2]), ([4, 2, 1], [3, 1, 2])], [{}]),
    ("dcg_score ndcg_score", [(FLAGS[0] + FLAGS[1], TIED_TABLE)], each("k", None, 2)),
    ("dcg_score", [(FLAGS[0], CHANCES)], [{"log_base": 10, "ignore_ties": True}]),
    ("coverage_error label_ranking_loss label_ranking_average_precision_score", [(FLAGS[0], TIED_TABLE)], [{}]),
    (
        "mean_squared_error root_mean_squared_error mean_absolute_error median_absolute_error r2_score",
        [SEVERAL],
        OUTPUTS,
    ),
    ("mean_squared_log_error root_mean_squared_log_error mean_absolute_percentage_error", [SEVERAL], OUTPUTS),
    ("r2_score explained_variance_score", [ONE, SEVERAL], each("multioutput", "variance_weighted", "raw_values")),
    ("mean_pinball_loss d2_pinball_score", [ONE, SEVERAL], each("alpha", 0.1, 0.5)),
    ("max_error mean_poisson_deviance mean_gamma_deviance d2_absolute_error_score", [ONE], [{}]),
    ("mean_tweedie_deviance d2_tweedie_score", [ONE], each("power", -1, 0, 1, 1.5, 2, 3)),
    (
        "rand_score adjusted_rand_score pair_confusion_matrix fowlkes_mallows_score mutual_info_score",
        [TEXTS, ([0, 0], [1, 1]), ([0, 1], [1, 1])],
        [{}],
    ),
    ("homogeneity_score completeness_score v_measure_score", [TEXTS, ([0, 0], [1, 1]), ([0, 1], [1, 1])], [{}]),
    (
        "adjusted_mutual_info_score normalized_mutual_info_score",
        [TEXTS, ([0, 0], [1, 1])],
        each("average_method", "min", "max", "geometric", "arithmetic"),
    ),
    ("calinski_harabasz_score davies_bouldin_score", [(X, TEXTS[0])], [{}]),
    ("silhouette_samples", [(X, FOUR[0])], each("metric", "l1", "chebyshev")),
    ("silhouette_score", [(cdist(X, X), FOUR[0])], [{"metric": "precomputed", "sample_size": 30, "random_state": 1}]),
    ("pairwise_distances", [(X,), (X, Y[:9]), THIN, (THIN[0], Y)], each("metric", "euclidean", "manhattan", "cosine")),
    (
        "pairwise_distances",
        [(X,)],
        each("metric", "seuclidean", "mahalanobis", "canberra", "correlation", "hamming", lambda a, b: a @ b),
    ),
    ("pairwise_distances", [(X, Y)], [{"metric": "minkowski", "p": 3}]),
    ("pairwise_distances", [(X > 0.3, Y > 0.3)], each("metric", "jaccard", "dice")),
    ("pairwise_distances", [(X[:, :2], Y[:, :2])], each("metric", "haversine")),
    ("pairwise_distances", [(GAPS, Y)], each("metric", "nan_euclidean")),
    ("pairwise_distances_argmin pairwise_distances_argmin_min", [(X, Y[:9])], each("axis", 0, 1)),
    ("pairwise_kernels", [(X, Y[:9])], each("metric", *twin.pairwise.kernel_metrics())),
    (
        "pairwise_kernels",
        [THIN],
        [way | {"gamma": 2, "filter_params": True} for way in each("metric", "rbf", "cosine")],
    ),
    ("paired_distances", [(X, Y)], each("metric", "l1", "l2", "cosine")),
]


@pytest.mark.parametrize(
    ("name", "inputs", "options"), [(name, *rest) for names, *rest in CASES for name in names.split()]
)
def test_a_function_agrees_with_its_twin(name, inputs, options):
    ours, theirs = (getattr(module, name, None) or getattr(module.pairwise, name) for module in (metrics, twin))
    weighings = (
        each("sample_weight", None, WEIGHTS) if "sample_weight" in inspect.signature(theirs).parameters else [{}]
    )
    for given in inputs:
        for named in [option | weights for option in options for weights in weighings]:
            assert_same(ours(*given, **named), theirs(*given, **named))


@pytest.mark.parametrize("name", twin.get_scorer_names())
def test_a_scorer_agrees_with_its_twin_on_wine(name, fitted_to_wine):
    scored = 0
    for model, rows, y in fitted_to_wine:
        try:
            expected = twin.get_scorer(name)(model, rows, y)
        except (ValueError, AttributeError):
            continue
        assert_same(metrics.get_scorer(name)(model, rows, y), expected)
        scored += 1
    assert scored or name.endswith("_samples")


@pytest.fixture(scope="module")
def fitted_to_wine():
    rows, quality = wine()
    tasks = [(LogisticRegression(), quality), (LogisticRegression(), (quality > 5).astype(int)), (Ridge(), quality)]
    return [(model.fit(scale(rows), y), scale(rows), y) for model, y in tasks]


def test_distances_are_right_far_from_the_origin():
    far = np.r_[X + 1.7e9, Y - 1.7e9]
    for rows in (far, sparse.csr_matrix(far)):
        assert_allclose(metrics.pairwise_distances(rows), cdist(far, far), rtol=1e-10)
    assert_allclose(metrics.nan_euclidean_distances(far), cdist(far, far), rtol=1e-10)


def test_an_undefined_score_warns():
    with pytest.warns(UndefinedMetricWarning, match="Precision"):
        assert metrics.precision_score([0, 1], [0, 0]) == 0
    with pytest.warns(UndefinedMetricWarning, match="one class"):
        assert np.isnan(metrics.roc_auc_score([1, 1], [0.2, 0.4]))


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("accuracy_score", ([0, 1], [0.5, 1]), "mix of binary and continuous"),
        ("accuracy_score", ([0, 1], ["0", "1"]), "string and number"),
        ("accuracy_score", ([0, 1], [0]), "inconsistent"),
        ("accuracy_score", ([], []), "empty"),
        ("f1_score", FOUR, "average"),
        ("r2_score", ([0, np.nan], [0, 1]), "NaN"),
        ("log_loss", ([0, 1], [0.5, 1.5]), "greater than 1"),
        ("roc_curve", (["a", "b"], [0, 1]), "pos_label"),
        ("get_scorer", ("best",), "not a valid scoring"),
        ("check_scoring", (None, metrics.r2_score), "make_scorer"),
    ],
)
def test_bad_input_is_refused(name, given, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(metrics, name)(*given)
