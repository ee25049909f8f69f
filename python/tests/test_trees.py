"""Trees and forests beside scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import generated, make

from schuss import ensemble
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
