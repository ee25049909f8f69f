"""Encoders, bins, splines, labels, imputers and the steps of a vectorizer against their twins."""

import inspect
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from real_data import real_table
from scipy import sparse
from sklearn.feature_extraction import text as their_text
from sklearn.utils import estimator_checks
from support import PATHS, generated, look_up, make

import schuss
from schuss.feature_extraction import text

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MODULES = ("preprocessing", "impute", "feature_selection")
PUBLIC = [f"{module}.{name}" for module in MODULES for name in getattr(schuss, module).__all__]
IN_PYTHON = [path for path in PUBLIC if path not in PATHS and "selection" not in path and not path.islower()]
NAMING = [path for path in IN_PYTHON if "Label" not in path and "Function" not in path]
X = generated(200, 3)[0]
NEW = 1.5 * generated(60, 3, seed=1)[0]
WEIGHTS = np.arange(200) % 4


def patchy(x, gap=np.nan):
    return np.where(np.random.default_rng(len(x)).random(x.shape) < 0.15, gap, x)


def thinned(x):
    return sparse.csr_matrix(np.maximum(x, 0))


def labels(rows, letters):
    rng = np.random.default_rng(rows)
    shares = np.arange(1, len(letters) + 1) ** 2
    town = rng.choice(np.array(letters, object), rows, p=shares / shares.sum())
    return pd.DataFrame({"town": town, "rooms": rng.poisson(2, rows), "lift": rng.random(rows) < 0.3})


LABELS, NEW_LABELS = labels(200, ["e", "a", np.nan, "d", "c"]), labels(90, ["a", np.nan, "e", "c", "new"])


def assert_same(found, expected, tolerance=1e-9):
    assert type(found) is type(expected)
    found, expected = (own.toarray() if sparse.issparse(own) else np.asarray(own) for own in (found, expected))
    assert found.shape == expected.shape
    if expected.dtype.kind in "OU":
        assert_array_equal(found.astype(str), expected.astype(str))
    else:
        assert_allclose(found, expected, tolerance, tolerance)


def assert_twins(name, params, train, new, tmp_path, **fit_params):
    path = next(path for path in PUBLIC if path.endswith(f".{name}"))
    ours, twin = (make(path, package, **params).fit(train, **fit_params) for package in ("schuss", "sklearn"))
    made = twin.transform(new)
    copies = [ours, pickle.loads(pickle.dumps(ours))]
    if not any(callable(own) and own is not int for own in params.values()):
        ours.save(tmp_path / "model.schuss")
        copies.append(schuss.load(tmp_path / "model.schuss"))
    for copy in copies:
        assert_same(copy.transform(new), made)
        assert len(copy.get_feature_names_out()) == made.shape[1]
        # The twin of `KNNImputer` gives the empty columns that it keeps no name.
        if not params.get("keep_empty_features"):
            assert_array_equal(copy.get_feature_names_out(), twin.get_feature_names_out())
    if hasattr(twin, "infrequent_categories_") and (name == "OrdinalEncoder" or params.get("drop")):
        # The twin's inverse confuses places before and after grouping.
        rows = ours.inverse_transform(ours.transform(train))
        frequent = rows != "infrequent_sklearn"
        assert_same(rows[frequent], np.asarray(train, object)[frequent])
    elif hasattr(twin, "inverse_transform") and getattr(twin, "add_indicator", True):
        assert_same(ours.inverse_transform(made), twin.inverse_transform(made))
    for key in (key for key in dir(twin) if key.endswith("_") and key[0] != "_" and hasattr(twin, key)):
        found, expected = getattr(ours, key), getattr(twin, key)
        if key in ("categories_", "infrequent_categories_", "bin_edges_"):
            for own, other in zip(found, expected, strict=True):
                assert_same(np.asarray(own), np.asarray(other))
        elif isinstance(expected, np.ndarray | int):
            assert_same(np.asarray(found), np.asarray(expected))


UNKNOWN = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
CASES = [
    *(
        ("OneHotEncoder", own, LABELS, NEW_LABELS)
        for own in [
            {"min_frequency": 20, "handle_unknown": "infrequent_if_exist"},
            {"min_frequency": 0.1, "handle_unknown": "ignore", "drop": "first"},
            {"max_categories": 2, "handle_unknown": "warn", "drop": "if_binary"},
            {"max_categories": 1, "handle_unknown": "ignore", "sparse_output": False},
            {"max_categories": 3, "min_frequency": 5, "handle_unknown": "infrequent_if_exist", "drop": ["d", 2, True]},
        ]
    ),
    ("OrdinalEncoder", {}, LABELS, LABELS),
    ("OrdinalEncoder", UNKNOWN | {"encoded_missing_value": -2, "dtype": int}, LABELS, NEW_LABELS),
    ("OrdinalEncoder", UNKNOWN | {"max_categories": 3}, LABELS, NEW_LABELS),
    ("OrdinalEncoder", UNKNOWN | {"min_frequency": 20, "unknown_value": np.nan}, LABELS.dropna(), NEW_LABELS),
    ("OrdinalEncoder", {"categories": [["low", "mid", "high"]]}, [["mid"]], [["high"], ["low"]]),
    *(("Normalizer", {"norm": norm}, X, form(NEW)) for norm in ("l1", "l2", "max") for form in (np.array, thinned)),
    *(("Binarizer", {"threshold": 0.5}, X, form(NEW)) for form in (np.array, thinned)),
    *(
        ("KBinsDiscretizer", own, X.round(1), NEW)
        for own in [
            {},
            {"n_bins": [2, 30, 4], "encode": "ordinal"},
            {"strategy": "uniform", "encode": "onehot-dense"},
            {"quantile_method": "linear"},
            {"quantile_method": "inverted_cdf", "n_bins": 4},
        ]
    ),
    ("KBinsDiscretizer", {"strategy": "kmeans", "n_bins": 3}, X + 20 * (np.arange(200) % 3)[:, None], 20 * NEW),
    ("QuantileTransformer", {}, patchy(X), patchy(NEW)),
    ("QuantileTransformer", {"n_quantiles": 20, "output_distribution": "normal"}, X.round(), NEW.round(1)),
    *(("QuantileTransformer", {"ignore_implicit_zeros": own}, thinned(X), thinned(NEW)) for own in (True, False)),
    *(
        ("SplineTransformer", {"extrapolation": way, "degree": degree}, X, NEW)
        for way in ("constant", "linear", "continue", "periodic")
        for degree in (2, 3)
    ),
    ("SplineTransformer", {"knots": "quantile", "include_bias": False, "sparse_output": True}, X, NEW),
    ("SplineTransformer", {"knots": [[-1] * 3, [0] * 3, [2] * 3], "degree": 1}, X, NEW),
    ("SplineTransformer", {"handle_missing": "zeros"}, patchy(X), patchy(NEW)),
    ("FunctionTransformer", {"func": np.sinh, "inverse_func": np.arcsinh, "feature_names_out": "one-to-one"}, X, NEW),
    ("SimpleImputer", {"strategy": np.max, "add_indicator": True}, patchy(X), patchy(NEW)),
    ("SimpleImputer", {"strategy": np.max}, thinned(patchy(X)), patchy(NEW)),
    ("MissingIndicator", {}, LABELS, NEW_LABELS),
    ("MissingIndicator", {"missing_values": -1, "features": "all", "sparse": True}, X, patchy(NEW, -1)),
    ("MissingIndicator", {}, thinned(patchy(X)), thinned(patchy(NEW))),
    ("KNNImputer", {"add_indicator": True}, patchy(X), patchy(NEW)),
    ("KNNImputer", {"weights": "distance", "missing_values": 9}, patchy(X, 9), patchy(NEW, 9)),
    *(("KNNImputer", {"keep_empty_features": own}, X * [1, np.nan, 1], patchy(NEW)) for own in (True, False)),
]


@pytest.mark.parametrize("name, params, train, new", CASES, ids=[case[0] for case in CASES])
def test_a_transformer_and_its_saved_copies_match_the_twin(name, params, train, new, tmp_path):
    assert_twins(name, params, train, new, tmp_path)


@pytest.mark.parametrize("name, params", [("KBinsDiscretizer", {}), ("SplineTransformer", {"knots": "quantile"})])
def test_weighted_quantiles(name, params, tmp_path):
    assert_twins(name, params, X, NEW, tmp_path, sample_weight=WEIGHTS)


@pytest.mark.parametrize("name", ["Normalizer", "KBinsDiscretizer", "QuantileTransformer", "SplineTransformer"])
def test_on_wines(name, tmp_path):
    wines = real_table("winequality-red.csv", sep=";")
    assert_twins(name, {}, wines[:1200], wines[1200:], tmp_path)


def test_on_passengers(tmp_path):
    passengers = real_table("titanic.csv").rename(columns=str.lower)[["sex", "embarked", "cabin", "sibsp"]]
    rare = {"min_frequency": 3, "handle_unknown": "infrequent_if_exist"}
    for name, params in [("OneHotEncoder", rare), ("OrdinalEncoder", UNKNOWN | {"max_categories": 6})]:
        assert_twins(name, params, passengers[:600], passengers[600:], tmp_path)


@pytest.mark.parametrize("name", ["StandardScaler", "MinMaxScaler", "MaxAbsScaler"])
def test_partial_fit_is_fit(name):
    x = np.c_[patchy(X) + np.array([0, 1e6, -3]), np.full(200, 0.1)]
    x[:70, 0] = np.nan
    whole, pieces = make(f"preprocessing.{name}").fit(x), make(f"preprocessing.{name}")
    for part in np.split(x, [1, 70, 150]):
        pieces.partial_fit(part)
    assert_same(pieces.transform(x + 1), whole.transform(x + 1), 1e-8)
    assert_array_equal(pieces.n_samples_seen_, whole.n_samples_seen_)


@pytest.mark.parametrize(
    "name, x, params",
    [
        *(
            (name, X, {"axis": 1})
            for name in ("scale", "minmax_scale", "maxabs_scale", "robust_scale", "quantile_transform")
        ),
        ("scale", X[:, 0], {}),
        ("normalize", thinned(X), {"axis": 0, "norm": "l1"}),
        ("binarize", X, {}),
        ("power_transform", X, {}),
        ("add_dummy_feature", thinned(X), {"value": 2}),
        ("label_binarize", [1, 6, 9], {"classes": [6, 4, 1], "neg_label": -1}),
        ("label_binarize", ["yes", "no"], {"classes": ["yes", "no"]}),
    ],
)
def test_functions(name, x, params):
    assert_same(*(look_up(own, f"preprocessing.{name}")(x, **params) for own in ("schuss", "sklearn")), 1e-6)


@pytest.mark.parametrize(
    "name, params, y",
    [
        ("LabelEncoder", {}, ["b", "a", "c", "b"]),
        ("LabelEncoder", {}, LABELS.town),
        ("LabelEncoder", {}, [2.5, -1]),
        *(
            ("LabelBinarizer", own, y)
            for own in ({"neg_label": -2}, {"sparse_output": True})
            for y in ([3, 3], ["y", "n"], LABELS.rooms, np.eye(3, dtype=int))
        ),
        ("MultiLabelBinarizer", {}, [("b", "a"), (), ("c", "c")]),
        ("MultiLabelBinarizer", {"classes": [3, 1], "sparse_output": True}, [{1, 2}, {1, 3}]),
    ],
)
def test_labels(name, params, y):
    ours, twin = (make(f"preprocessing.{name}", package, **params) for package in ("schuss", "sklearn"))
    made = twin.fit_transform(y)
    assert_same(ours.fit_transform(y), made)
    assert_same(ours.classes_, twin.classes_)
    found, expected = ours.inverse_transform(made), twin.inverse_transform(made)
    if isinstance(expected, list):
        assert found == expected
    else:
        assert_same(found, expected)


@pytest.mark.parametrize(
    "path, params, x, words",
    [
        ("preprocessing.OrdinalEncoder", UNKNOWN | {"unknown_value": 1}, LABELS, "already used"),
        ("preprocessing.OrdinalEncoder", {"dtype": int}, LABELS, "holds the encoded_missing_value"),
        ("preprocessing.OneHotEncoder", {"min_frequency": 20, "drop": ["e", 2, True]}, LABELS, "not infrequent"),
        ("preprocessing.KBinsDiscretizer", {"n_bins": [2, 2]}, X, "each of the 3 columns"),
        ("preprocessing.SplineTransformer", {"knots": [[1] * 3, [0] * 3]}, X, "rising"),
        ("preprocessing.Binarizer", {"threshold": -1}, thinned(X), "sparse"),
        ("impute.KNNImputer", {"missing_values": 0}, patchy(X), "holds NaN"),
    ],
)
def test_refusals(path, params, x, words):
    with pytest.raises(ValueError, match=words):
        make(path, **params).fit_transform(x)


TEXTS = ["The  Café is a café, isn't it?", "", "a I\tgo to the 2nd NAÏVE cafe"]


@pytest.mark.parametrize(
    "params",
    [
        {"stop_words": "english", "ngram_range": (1, 3)},
        {"strip_accents": "ascii", "token_pattern": r"\w+", "lowercase": False},
        {"analyzer": "char", "ngram_range": (2, 3)},
        {"analyzer": "char_wb", "ngram_range": (4, 5)},
        {"analyzer": str.split},
    ],
)
def test_the_steps_of_a_vectorizer(params):
    ours, twin = text.CountVectorizer(**params), their_text.CountVectorizer(**params)
    assert ours.get_stop_words() == twin.get_stop_words()
    for step in ("build_analyzer", "build_tokenizer", "build_preprocessor"):
        assert list(map(getattr(ours, step)(), TEXTS)) == list(map(getattr(twin, step)(), TEXTS))
    assert set(ours.fit(TEXTS).vocabulary_) == {term for own in TEXTS for term in ours.build_analyzer()(own)}


def test_a_subclass_may_replace_a_step():
    class Initials(text.CountVectorizer):
        def build_tokenizer(self):
            return lambda words: [word[0] for word in words.split()]

    assert list(Initials(ngram_range=(1, 2)).fit(["Big cat"]).get_feature_names_out()) == ["b", "b c", "c"]


@estimator_checks.parametrize_with_checks([make(path) for path in IN_PYTHON])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        "dataframe_column_names_consistency",
        "get_feature_names_out_error",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform_pandas",
        "set_output_transform_polars",
        "global_output_transform_pandas",
    ],
)
@pytest.mark.parametrize("path", [*NAMING, "feature_selection.SelectKBest", "feature_selection.VarianceThreshold"])
def test_names_and_frames(path, check):
    # The checks' rows have no gaps.
    model = make(path, features="all") if path == "impute.MissingIndicator" else make(path)
    getattr(estimator_checks, f"check_{check}")(path.split(".")[1], model)


@pytest.mark.parametrize("path", PUBLIC)
def test_signatures_are_the_twins(path):
    def signature(function):
        parameters = inspect.signature(function).parameters.values()
        return {p.name: (p.kind, getattr(p.default, "__name__", repr(p.default))) for p in parameters}

    ours, twin = look_up("schuss", path), look_up("sklearn", path)
    assert signature(ours) == signature(twin)
    for method in ("fit", "partial_fit", "transform", "inverse_transform"):
        if hasattr(twin, method):
            assert signature(getattr(ours, method)) == signature(getattr(twin, method)), method
