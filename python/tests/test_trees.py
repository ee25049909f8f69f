"""Trees and forests beside scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import generated, make

from schuss.tree import export_text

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
