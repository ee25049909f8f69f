"""Trees and forests beside scikit-learn's."""

import functools
import io
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from real_data import real_table
from scipy import sparse
from sklearn import metrics
from support import generated, make
from twins import assert_same

from schuss import ensemble
from schuss.tree import export_graphviz, export_text

LIMITS = [
    {"max_depth": 3},
    {"min_weight_fraction_leaf": 0.1},
    {"min_samples_leaf": 0.1},
    {"max_leaf_nodes": 6},
    {"min_impurity_decrease": 0.03},
]


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_a_tree_is_the_twins(criterion, limit):
    regression = criterion == "squared_error"
    X, y = generated(1000, classes=None if regression else 3)
    X, weights = X.astype(np.float32), np.random.default_rng(1).uniform(0.5, 2, len(X))
    path = "tree.DecisionTreeRegressor" if regression else "tree.DecisionTreeClassifier"
    ours, twin = (make(path, name, criterion=criterion, **limit).fit(X, y, weights) for name in ("schuss", "sklearn"))
    method = "predict" if regression else "predict_proba"
    assert_allclose(getattr(ours, method)(X), getattr(twin, method)(X), atol=1e-9)
    assert_allclose(ours.feature_importances_, twin.feature_importances_, atol=1e-9)
    assert (ours.get_depth(), ours.get_n_leaves()) == (twin.get_depth(), twin.get_n_leaves())


@pytest.mark.parametrize("kind", ["RandomForest", "ExtraTrees"])
@pytest.mark.parametrize("job", ["Classifier", "Regressor"])
def test_a_forest_scores_as_the_twin_does(kind, job):
    X, y = generated(3000, classes=3 if job == "Classifier" else None)
    ours, twin = (
        make(f"ensemble.{kind}{job}", name, n_estimators=50, bootstrap=True, oob_score=True).fit(X[:1000], y[:1000])
        for name in ("schuss", "sklearn")
    )
    assert ours.score(X[1000:], y[1000:]) == pytest.approx(twin.score(X[1000:], y[1000:]), abs=0.02)
    assert ours.oob_score_ == pytest.approx(twin.oob_score_, abs=0.03)


def test_a_tree_as_text():
    tree = make("tree.DecisionTreeClassifier").fit([[1], [2], [4]], ["low", "low", "high"])
    lines = ["all rows  [3]", "├─ size ≤ 3: low (100%)  [2]", "└─ size > 3: high (100%)  [1]"]
    assert export_text(tree, feature_names=["size"]).splitlines() == lines


@pytest.mark.parametrize("kind", ["HistGradientBoosting", "RandomForest"])
def test_one_row_of_any_kind_gets_the_answer_that_it_gets_in_a_batch(kind):
    X, y = generated(100, classes=3)
    X, model = X.astype(np.float32), getattr(ensemble, f"{kind}Classifier")().fit(X, y)
    X[0, 1] = np.nan
    row, masked = X[:1], np.ma.array(np.nan_to_num(X[:1], nan=-9), mask=np.isnan(X[:1]))
    for form in (row, row.astype(float), row.astype(">f8"), np.asfortranarray(X)[:1], row.tolist(), masked):
        assert_array_equal(model.predict_proba(form), model.predict_proba(X)[:1], strict=True)
        assert_array_equal(model.predict(form), model.predict(X)[:1], strict=True)
    with pytest.raises(ValueError, match="is expecting"):
        model.predict(row[:, 1:])


def test_one_row_has_its_categories_encoded():
    X = np.tile([[30.0], [10.0], [20.0]], (30, 1))
    model = ensemble.HistGradientBoostingClassifier(categorical_features=[0]).fit(X.astype(object), X[:, 0])
    assert [model.predict(row[None])[0] for row in X[:3]] == [30, 10, 20]


@functools.cache
def days():
    """The weather of each day in `float32`, which the twin's trees use; two counts of riders; and weights."""
    table = real_table("bike_day.csv")
    X = table[["temp", "hum", "windspeed", "weekday", "yr"]].to_numpy(np.float32)
    return X, table[["registered", "casual"]].to_numpy(float), np.random.default_rng(0).uniform(0.5, 2, len(X))


def twins_on_days(criterion, targets=1, **params):
    X, y, weights = days()
    is_classifier = criterion in ("gini", "entropy", "log_loss")
    y = np.digitize(y, [700, 2500, 4500]) if is_classifier else y
    y, path = y[:, 0] if targets == 1 else y, "tree.DecisionTree" + ("Classifier" if is_classifier else "Regressor")
    each = (make(path, name, criterion=criterion, min_samples_leaf=15, **params) for name in ("schuss", "sklearn"))
    return *(model.fit(X, y, weights) for model in each), (X, y, weights)


CRITERIA = [(name, targets) for name in ("gini", "log_loss", "squared_error") for targets in (1, 2)]
CRITERIA += [("absolute_error", 1), ("poisson", 1)]


@pytest.mark.parametrize(("criterion", "targets"), CRITERIA)
def test_the_nodes_and_paths_are_the_twins(criterion, targets):
    ours, twin, (X, _, _) = twins_on_days(criterion, targets, max_depth=3)
    for name in (
        *("children_left", "children_right", "feature", "threshold", "value", "impurity", "n_node_samples"),
        *("weighted_n_node_samples", "node_count", "n_leaves", "max_depth", "n_classes", "n_outputs"),
    ):
        assert_allclose(getattr(ours.tree_, name), getattr(twin.tree_, name), 1e-6, 1e-9, err_msg=name)
    for method in ("predict", "predict_proba", "apply", "decision_path"):
        if hasattr(twin, method):
            assert_same(getattr(ours, method)(X), getattr(twin, method)(X))
    assert_same(ours.feature_importances_, twin.feature_importances_)


@pytest.mark.parametrize(("criterion", "targets"), CRITERIA)
def test_pruning_is_the_twins(criterion, targets):
    ours, twin, rows = twins_on_days(criterion, targets, max_depth=3)
    path = twin.cost_complexity_pruning_path(*rows)
    assert_same(ours.cost_complexity_pruning_path(*rows), path)
    for alpha in (path.ccp_alphas[1:] + path.ccp_alphas[:-1]) / 2:
        assert_same(*(model.set_params(ccp_alpha=alpha).fit(*rows).predict(rows[0]) for model in (ours, twin)))
    assert ours.set_params(ccp_alpha=path.ccp_alphas[-1]).fit(*rows).get_n_leaves() == 1


@pytest.mark.parametrize("class_weight", ["balanced", [{0: 3}, {1: 0.5}]], ids=str)
def test_class_weights_of_several_targets(class_weight):
    X, y, _ = days()
    y = (y > [2500, 700]).astype(int)
    if class_weight != "balanced":
        class_weight = [{0: 1, 1: 1} | own for own in class_weight]
    path, params = "tree.DecisionTreeClassifier", {"class_weight": class_weight, "max_depth": 2}
    assert_same(*(make(path, name, **params).fit(X, y).predict_proba(X) for name in ("schuss", "sklearn")))


@pytest.mark.parametrize(
    ("path", "params"),
    [
        ("tree.DecisionTreeRegressor", {}),
        ("tree.DecisionTreeRegressor", {"criterion": "poisson", "ccp_alpha": 0.001}),
        ("tree.DecisionTreeClassifier", {"max_leaf_nodes": 30}),
        ("ensemble.ExtraTreesClassifier", {"n_estimators": 30}),
        ("ensemble.RandomForestRegressor", {"n_estimators": 5}),
        ("ensemble.RandomForestClassifier", {"n_estimators": 5}),
        ("ensemble.ExtraTreesRegressor", {"n_estimators": 5}),
        ("ensemble.HistGradientBoostingRegressor", {"max_iter": 30}),
        ("ensemble.HistGradientBoostingRegressor", {"max_iter": 30, "loss": "poisson"}),
        ("ensemble.HistGradientBoostingClassifier", {"max_iter": 30}),
    ],
    ids=str,
)
def test_a_trend_is_kept_everywhere(path, params):
    X, y = generated(2000, classes=2 if "Classifier" in path else None)
    y = y if "Classifier" in path else y + 10
    ours, twin = (
        make(path, name, monotonic_cst=[1, 0, 0, 0, -1], **params).fit(X[:1000], y[:1000])
        for name in ("schuss", "sklearn")
    )
    assert ours.score(X[1000:], y[1000:]) > twin.score(X[1000:], y[1000:]) - 0.07
    for column, trend in ((0, 1), (4, -1)):
        grid = np.repeat(X[:200], 60, axis=0)
        grid[:, column] = np.tile(np.linspace(-3, 3, 60), 200)
        found = ours.predict_proba(grid)[:, 1] if "Classifier" in path else ours.predict(grid)
        steps = trend * np.diff(found.reshape(200, 60))
        assert steps.min() >= -1e-12 and steps.max() > 0


@pytest.mark.parametrize("job", ["Classifier", "Regressor"])
def test_a_forest_of_several_targets_out_of_bag(job):
    X, y, _ = days()
    y = np.where(y > [3500, 700], "many", "few") if job == "Classifier" else y
    codes = (y == "many").astype(int) if job == "Classifier" else y
    ours = make(f"ensemble.RandomForest{job}", n_estimators=40, oob_score=True).fit(X, y)
    twin = make(f"ensemble.RandomForest{job}", "sklearn", n_estimators=40, oob_score=True).fit(X, codes)
    name = "oob_decision_function_" if job == "Classifier" else "oob_prediction_"
    found, expected = getattr(ours, name), getattr(twin, name)
    assert found.shape == expected.shape and np.corrcoef(found.ravel(), expected.ravel())[0, 1] > 0.9
    assert ours.oob_score_ == pytest.approx(twin.oob_score_, abs=0.03)
    assert ours.score(X, y) > 0.95


def test_targets_with_fewer_classes_are_padded_out_of_bag():
    X, y = generated(classes=3)
    forest = make("ensemble.RandomForestClassifier", oob_score=True).fit(X, np.column_stack([y, y > 0]))
    assert_allclose(forest.oob_decision_function_.sum(axis=1), np.ones((len(X), 2)))
    assert not forest.oob_decision_function_[:, 2, 1].any()


@pytest.mark.parametrize(
    ("params", "targets", "cause"),
    [
        ({"criterion": "poisson"}, 2, "'criterion'.*several targets"),
        ({"monotonic_cst": [1]}, 2, "monotonic.*several targets"),
        ({"monotonic_cst": [1], "criterion": "absolute_error"}, 1, "monotonic.*absolute error"),
    ],
)
def test_what_does_not_go_together_is_refused(params, targets, cause):
    with pytest.raises(ValueError, match=cause):
        make("tree.DecisionTreeRegressor", **params).fit([[1], [2]], np.ones((2, targets)).squeeze())


def test_the_out_of_bag_score_may_be_any_function():
    X, y = generated()
    forest = make("ensemble.RandomForestRegressor", oob_score=metrics.mean_absolute_error).fit(X, y)
    assert forest.oob_score_ == pytest.approx(np.abs(forest.oob_prediction_ - y).mean())


@pytest.mark.parametrize("targets", [1, 2])
@pytest.mark.parametrize("kind", ["RandomForestClassifier", "ExtraTreesRegressor"])
def test_a_forest_is_the_mean_of_its_trees(kind, targets):
    X, y = generated(classes=3)
    y = y if targets == 1 else np.column_stack([y, y[::-1]])
    forest = make(f"ensemble.{kind}", n_estimators=4, max_depth=4).fit(X, y)
    method, trees = "predict_proba" if "Classifier" in kind else "predict", forest.estimators_
    assert_allclose(np.mean([getattr(own, method)(X) for own in trees], axis=0), getattr(forest, method)(X))
    assert_allclose(np.mean([own.feature_importances_ for own in trees], axis=0), forest.feature_importances_)
    assert_array_equal(forest.apply(X), np.transpose([own.apply(X) for own in trees]))
    paths, starts = forest.decision_path(X)
    assert_array_equal(paths[:, starts[1] : starts[2]].toarray(), trees[1].decision_path(X).toarray())
    assert export_graphviz(trees[0], filled=True).count("->") == trees[0].tree_.node_count - 1


@pytest.mark.parametrize("kind", ["RandomForestClassifier", "ExtraTreesRegressor"])
def test_a_forest_goes_on_to_what_one_fit_gives(kind):
    (X, y), params = generated(classes=3), {"bootstrap": True, "oob_score": True, "max_depth": 5}
    whole = make(f"ensemble.{kind}", n_estimators=30, **params).fit(X, y)
    parts = make(f"ensemble.{kind}", n_estimators=20, warm_start=True, **params).fit(X, y)
    parts.set_params(n_estimators=30).fit(X, y)
    assert_same(*([own.predict(X), own.oob_score_, own.feature_importances_] for own in (parts, whole)))
    with pytest.raises(ValueError, match="n_estimators=5 must be at least the 30"):
        parts.set_params(n_estimators=5).fit(X, y)


def test_balanced_subsample_balances_every_draw():
    X, y = np.zeros((200, 1)), np.arange(200) < 30
    forest = make("ensemble.RandomForestClassifier", n_estimators=5, class_weight="balanced_subsample").fit(X, y)
    assert_allclose([own.predict_proba(X[:1]) for own in forest.estimators_], 0.5)


@pytest.mark.parametrize(
    "path", ["tree.DecisionTreeRegressor", "ensemble.RandomForestRegressor", "ensemble.GradientBoostingRegressor"]
)
def test_sparse_rows_give_the_same_model(path):
    X, y = generated(100)
    X[np.abs(X) < 0.7] = 0
    assert_array_equal(
        make(path).fit(sparse.csc_array(X), y).predict(sparse.csr_array(X)), make(path).fit(X, y).predict(X)
    )


def test_a_tree_as_a_graph_keeps_names_as_text():
    tree = make("tree.DecisionTreeClassifier").fit([[1], [2], [4]], ["low", "low", "high"])
    options = {
        "feature_names": ['a "b"] ; <i>\\'],
        "class_names": ["x\ny", "z"],
        "filled": True,
        "leaves_parallel": True,
    }
    text, file = export_graphviz(tree, **options), io.StringIO()
    root = r'0 [label="a \"b\"] ; <i>\\ <= 3.0\ngini = 0.444\nsamples = 3\nvalue = [1.0, 2.0]\nclass = z"'
    assert root in text and r"class = x\ny" in text
    attributes = r"( \[\w+=(Q|box)(, \w+=Q)*\])?"
    first, *statements, last = re.sub(r'"(\\.|[^"\\\n])*"', "Q", text).splitlines()
    assert (first, last) == ("digraph Tree {", "}")
    assert all(re.fullmatch(rf"(node|edge|\d( -> \d)?|{{rank=same ; 1; 2}}){attributes} ;", own) for own in statements)
    assert export_graphviz(tree, file, **options) is None and file.getvalue() == text
