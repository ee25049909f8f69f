"""The transformers and the linear support vector machines against their twins."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, cross_val_score
from sklearn.utils import estimator_checks
from support import PATHS, generated, look_up, make

import schuss

TRANSFORMERS = [path for path in PATHS if path.startswith(("preprocessing", "impute"))]


def dense(X):
    return X.toarray() if sparse.issparse(X) else X


def patchy(gaps=True):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(200, 4)).round(1) * rng.choice([-1, 0, 1, 1], (200, 4))
    return np.where(gaps & (rng.random(X.shape) < 0.1), np.nan, X)


def twins(path, **params):
    return look_up("schuss", path)(**params), look_up("sklearn", path)(**params)


def assert_same(ours, twin, X, new, tolerance=1e-12):
    ours.fit(X), twin.fit(X)
    found, expected = ours.transform(new), twin.transform(new)
    assert type(found) is type(expected)
    assert_allclose(dense(found), dense(expected), rtol=tolerance, atol=tolerance)
    assert_array_equal(ours.get_feature_names_out(), twin.get_feature_names_out())
    for name, value in vars(twin).items():
        if name.endswith("_") and isinstance(value, np.ndarray):
            assert_allclose(getattr(ours, name), value.astype(float), rtol=tolerance, atol=tolerance, err_msg=name)


@pytest.mark.parametrize(
    "path, params, container",
    [
        ("StandardScaler", {}, np.array),
        ("StandardScaler", {"with_mean": False}, sparse.csr_matrix),
        ("StandardScaler", {"with_std": False}, np.asfortranarray),
        ("MinMaxScaler", {"feature_range": (-2, 3)}, np.array),
        ("MinMaxScaler", {"clip": True}, np.array),
        ("MaxAbsScaler", {"clip": True}, sparse.csr_array),
        ("RobustScaler", {"quantile_range": (10, 80), "unit_variance": True}, np.array),
        ("PowerTransformer", {}, np.array),
        ("PowerTransformer", {"standardize": False}, np.array),
        ("PowerTransformer", {"method": "box-cox"}, lambda X: abs(X) + 0.1),
    ],
)
def test_scalers(path, params, container):
    ours, twin = twins(f"preprocessing.{path}", **params)
    X = container(patchy())
    assert_same(ours, twin, X, 2 * X, 1e-6 if "Power" in path else 1e-12)
    assert_allclose(dense(ours.inverse_transform(ours.transform(X))), dense(X), atol=1e-12)


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(
    "params", [{}, {"degree": 0}, {"degree": (2, 4), "include_bias": False}, {"degree": 5, "interaction_only": True}]
)
def test_polynomial_features(params, container):
    ours, twin = twins("preprocessing.PolynomialFeatures", **params)
    assert_same(ours, twin, container(patchy(False)), container(patchy(False)))
    assert_array_equal(ours.powers_, twin.powers_)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("gap", [np.nan, -99])
@pytest.mark.parametrize("strategy", ["mean", "median", "most_frequent", "constant"])
def test_imputer(strategy, gap, keep):
    X = np.nan_to_num(np.c_[patchy(), np.full(200, np.nan), np.ones(200)], nan=gap)
    params = {"strategy": strategy, "missing_values": gap, "add_indicator": True, "keep_empty_features": keep}
    ours, twin = twins("impute.SimpleImputer", **params)
    assert_same(ours, twin, X, X)
    assert_allclose(ours.fit_transform(sparse.csr_array(X)).toarray(), twin.transform(X))


@pytest.mark.parametrize("params", [{"strategy": "most_frequent"}, {"strategy": "constant", "add_indicator": True}])
def test_imputer_fills_text(params):
    X = pd.DataFrame({"town": ["b", np.nan, "a", "b"], "rooms": [np.nan, 3, 3, 1]})
    ours, twin = twins("impute.SimpleImputer", **params)
    assert ours.fit_transform(X).tolist() == twin.fit_transform(X).tolist()


CATEGORIES = pd.DataFrame(
    {
        "town": pd.Series(["Köln", "Graz", None, "Graz", "Linz", np.nan], dtype=object),
        "rooms": [2.0, np.nan, 1.0, 2.0, 2.0, 1.0],
        "sold": [True, False, True, True, False, False],
        "key": [2**60, 2**60 + 1, 2**60, 5, 5, 5],
    }
)


@pytest.mark.filterwarnings("ignore:Found unknown categories")
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"drop": "first", "sparse_output": False, "dtype": np.int8},
        {"drop": "if_binary"},
        {"drop": ["Graz", np.nan, True, 5]},
        {"categories": [["Linz", "Wien"], [1.0, 7.0], [False, True], [5]]},
    ],
)
def test_one_hot(params):
    ours, twin = twins("preprocessing.OneHotEncoder", handle_unknown="ignore", **params)
    new = CATEGORIES.assign(town=pd.Series(["Wien", "Graz", None] * 2, dtype=object))
    found, expected = ours.fit(CATEGORIES).transform(new), twin.fit(CATEGORIES).transform(new)
    assert (type(found), found.dtype) == (type(expected), expected.dtype)
    assert_array_equal(dense(found), dense(expected))
    assert_array_equal(ours.get_feature_names_out(), twin.get_feature_names_out())
    assert_array_equal(ours.inverse_transform(found).astype(str), twin.inverse_transform(expected).astype(str))


def test_one_hot_names_a_new_category_and_keeps_its_own_through_a_file(tmp_path):
    make("preprocessing.OneHotEncoder").fit(CATEGORIES).save(tmp_path / "encoder.schuss")
    encoder = schuss.load(tmp_path / "encoder.schuss")
    assert_array_equal(encoder.transform(CATEGORIES).sum(axis=1), 4)
    with pytest.raises(ValueError, match=r"\['Wien'\] in column 0"):
        encoder.transform(CATEGORIES.assign(town="Wien"))
    polars = make("preprocessing.OneHotEncoder").fit_transform(pl.DataFrame({"town": ["b", None, "a"]}))
    assert_array_equal(polars.toarray(), np.eye(3)[[1, 2, 0]])


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("classes", [None, 2, 3])
@pytest.mark.parametrize("params", [{"cv": KFold(4, shuffle=True, random_state=0)}, {"smooth": 3.0, "shuffle": False}])
def test_target_encoder(params, classes):
    X, y = generated(classes=classes)
    X = X[:, :2].round().astype(str)
    ours, twin = twins("preprocessing.TargetEncoder", **params)
    found, expected = ours.fit_transform(X, y), twin.fit_transform(X, y)
    # Without a splitter, the twins deal the odd rows of each class into different folds.
    assert_allclose(found, expected, atol=1e-12 if "cv" in params or classes is None else 0.15)
    assert_allclose(ours.transform([["new", "1.0"]]), twin.transform([["new", "1.0"]]))
    assert_allclose(np.concatenate(ours.encodings_), np.concatenate(twin.encodings_), atol=1e-12)
    assert_array_equal(ours.get_feature_names_out(), twin.get_feature_names_out())


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("path", TRANSFORMERS)
@pytest.mark.parametrize(
    "check",
    [
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_global_output_transform_pandas",
    ],
)
def test_further_checks(check, path):
    getattr(estimator_checks, check)(path.split(".")[1], make(path))


def test_transformers_work_in_a_column_transformer():
    def made(package):
        parts = [
            ("towns", make("preprocessing.OneHotEncoder", package, sparse_output=False), ["town"]),
            ("rooms", make("impute.SimpleImputer", package), ["rooms"]),
        ]
        return ColumnTransformer(parts).set_output(transform="pandas").fit_transform(CATEGORIES)

    pd.testing.assert_frame_equal(made("schuss"), made("sklearn"))


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize(
    "path, classes, params",
    [
        ("LinearSVC", 2, {"loss": "hinge", "class_weight": "balanced"}),
        ("LinearSVC", 3, {}),
        ("LinearSVR", None, {"epsilon": 0.2}),
        ("LinearSVR", None, {"loss": "squared_epsilon_insensitive"}),
    ],
)
def test_linear_machines_without_an_intercept(path, classes, params, container):
    X, y = generated(classes=classes)
    ours, twin = twins(f"svm.{path}", C=0.1, fit_intercept=False, tol=1e-8, max_iter=10**6, random_state=0, **params)
    assert_allclose(ours.fit(container(X), y).coef_, twin.fit(X, y).coef_, atol=1e-5)


def test_a_linear_machines_intercept_is_not_penalised():
    X, y = generated(classes=2)
    expected = make("svm.SVC", "sklearn", kernel="linear", tol=1e-8).fit(X, y).decision_function(X)
    found = make("svm.LinearSVC", loss="hinge").fit(X + 1000, y).decision_function(X + 1000)
    assert_allclose(found, expected, atol=5e-3)


@pytest.mark.parametrize("path, classes", [("svm.SVC", 3), ("svm.SVR", None)])
def test_precomputed_and_callable_kernels(path, classes, tmp_path):
    X, y = generated(classes=classes)
    expected = cross_val_score(make(path, "sklearn", gamma="auto", tol=1e-8), X, y)
    assert_allclose(cross_val_score(make(path, kernel="precomputed", tol=1e-8), rbf_kernel(X), y), expected, 1e-5)
    assert_allclose(cross_val_score(make(path, kernel=rbf_kernel, tol=1e-8), X, y), expected, 1e-5)
    model = make(path, kernel=rbf_kernel).fit(X, y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    with pytest.raises(TypeError, match=r"SV.\.kernel"):
        model.save(tmp_path / "model.schuss")


def test_a_callable_kernel_may_compare_texts():
    def shared_letters(some, others):
        return [[len(set(a) & set(b)) for b in others] for a in some]

    model = make("svm.SVC", kernel=shared_letters).fit(["abc", "abd", "xyz", "wxy"], ["early", "early", "late", "late"])
    assert model.predict(["cab", "zyx"]).tolist() == ["early", "late"]
