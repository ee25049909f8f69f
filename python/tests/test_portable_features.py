"""A transformer's native form does what `transform` does, or is refused by name."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import schuss
from schuss import _native
from schuss._estimator import Estimator
from schuss._portable import Columns, PythonOnlyError, chain, describe, piece_of
from schuss.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from schuss.feature_selection import RFE, SelectKBest, VarianceThreshold
from schuss.impute import KNNImputer, MissingIndicator, SimpleImputer
from schuss.linear_model import Ridge
from schuss.preprocessing import (
    Binarizer,
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    PowerTransformer,
    RobustScaler,
    StandardScaler,
    TargetEncoder,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RNG = np.random.default_rng(0)
X, Y = RNG.normal(3, 2, (120, 4)).round(1), RNG.normal(size=80)
PATCHY = np.where(RNG.random(X.shape) < 0.2, np.nan, X)
HOLLOW = PATCHY * np.where(np.arange(120)[:, None] < 80, [1, np.nan, 1, 1], 1)
LABELS = pd.DataFrame(
    {
        "town": [
            *RNG.choice(np.array(["b", "a", "?", "c", np.nan], object), 117, p=[0.4, 0.3, 0.1, 0.05, 0.15]),
            "new",
            np.nan,
            "?",
        ],
        "rooms": [*RNG.poisson(2, 118), 40, 2],
        "lift": RNG.random(120) < 0.7,
    }
)


def run_exported(model, new, path):
    model.export(path)
    session, feed = onnxruntime.InferenceSession(path), {}
    for place, given in enumerate(session.get_inputs()):
        cells = pd.DataFrame(new) if given.name == "X" else pd.DataFrame(new).iloc[:, [place]]
        is_text = given.type == "tensor(string)"
        feed[given.name] = (
            cells.map(lambda cell: "" if pd.isna(cell) else str(cell)).to_numpy(object)
            if is_text
            else cells.to_numpy(float)
        )
    return session.run(["features"], feed)[0], feed


def check(steps, table, path):
    """Fit the steps in turn to the first rows, and compare on the others in ONNX and natively."""
    train, expected = table[:80], table[80:]
    for step in steps:
        train, expected = step.fit(train, Y).transform(train), step.transform(expected)
    expected = expected.toarray() if sparse.issparse(expected) else np.asarray(expected, float)

    class InTurn(Estimator):
        __module__ = "schuss.in_turn"

        def _portable(self, columns):
            pieces = []
            for step in steps:
                columns.for_features = True
                pieces.append(piece_of(step, columns))
                columns = Columns(pieces[-1].columns)
            return chain(*pieces)

    whole = InTurn()
    whole.n_features_in_ = table.shape[1]
    found, feed = run_exported(whole, table[80:], path)
    assert_allclose(found, expected, 1e-9, 1e-9)
    columns = Columns()
    model, cells = piece_of(whole, columns).model, np.hstack(list(feed.values())).astype(object)
    for at, column in columns.known.items():
        if column.labels:
            cells[:, at] = [column.labels.get(cell, -1) if cell else np.nan for cell in cells[:, at]]
    assert_allclose(model.apply("embedding", cells.astype(float), 0), expected, 1e-9, 1e-9)


def ordinal(**params):
    return OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-5, **params)


CASES = [
    ([StandardScaler()], PATCHY),
    ([MinMaxScaler((-2, 5))], PATCHY),
    ([MaxAbsScaler(), RobustScaler(unit_variance=True), PowerTransformer(), PolynomialFeatures()], X),
    ([Normalizer()], X * (np.arange(120) % 9 > 0)[:, None]),
    ([SimpleImputer(add_indicator=True)], HOLLOW),
    ([SimpleImputer(strategy=np.max, keep_empty_features=True)], HOLLOW),
    ([SimpleImputer(missing_values=-9, add_indicator=True)], np.nan_to_num(HOLLOW, nan=-9)),
    ([MissingIndicator()], PATCHY),
    ([MissingIndicator()], LABELS),
    ([MissingIndicator(missing_values="?", features="all")], LABELS),
    ([OneHotEncoder(handle_unknown="ignore", drop="first")], LABELS),
    ([OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=3, drop="if_binary")], LABELS),
    ([OneHotEncoder(handle_unknown="warn")], PATCHY),
    ([ordinal()], LABELS),
    ([ordinal(encoded_missing_value=-1, min_frequency=10)], LABELS),
    ([TargetEncoder()], LABELS),
    ([FunctionTransformer(), ordinal()], LABELS),
    ([SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder(handle_unknown="ignore")], LABELS),
    ([SimpleImputer(strategy="constant"), ordinal()], LABELS),
    ([SimpleImputer(strategy="constant"), ordinal()], LABELS.assign(rooms=[1.0] * 119 + [np.nan])),
    ([SimpleImputer(strategy="most_frequent", missing_values="?"), ordinal()], LABELS),
    ([RFE(Ridge(), n_features_to_select=3), SelectKBest(schuss.feature_selection.f_regression, k=2)], X),
    ([VarianceThreshold()], HOLLOW),
]


@pytest.mark.parametrize("steps, table", CASES, ids=[type(steps[0]).__name__ for steps, _ in CASES])
def test_the_native_form_is_transform(steps, table, tmp_path):
    check(steps, table, tmp_path / "model.onnx")


def test_a_new_category_that_python_refuses_is_refused_in_the_graph(tmp_path):
    encoder = OneHotEncoder(sparse_output=False).fit(LABELS[:80])
    assert_allclose(run_exported(encoder, LABELS[:80], tmp_path / "model.onnx")[0], encoder.transform(LABELS[:80]))
    with pytest.raises(Exception, match="out of data bounds"):
        run_exported(encoder, LABELS[80:], tmp_path / "model.onnx")


@pytest.mark.parametrize(
    "model, x, words",
    [
        (MinMaxScaler(clip=True), X, "clip"),
        (MaxAbsScaler(clip=True), X, "clip"),
        (Normalizer("l1"), X, "norm='l1'"),
        (Binarizer(), X, "Binarizer"),
        (KNNImputer(), X, "KNNImputer"),
        (FunctionTransformer(np.exp), X, "'exp'"),
        (OneHotEncoder(), np.array([["a"], [None], [np.nan]], object), "None and NaN"),
        (OrdinalEncoder(), [["a"], [""]], "empty text"),
        (OrdinalEncoder(), [[2**53], [2**53 + 1]], "too large"),
        (SimpleImputer(strategy="constant", fill_value=""), [["a"]], "fills gaps with ''"),
        (CountVectorizer(strip_accents="ascii"), ["some text"], "strip_accents"),
        (TfidfVectorizer(token_pattern=r"\w"), ["some text"], "token_pattern"),
        (HashingVectorizer(analyzer=str.split), ["some text"], "analyzer"),
    ],
)
def test_what_python_must_do_is_named(model, x, words):
    with pytest.raises(PythonOnlyError, match=words):
        describe(model.fit(x))


@pytest.mark.parametrize("model", [TfidfVectorizer(stop_words=["the"]), HashingVectorizer(n_features=16)], ids=repr)
def test_a_vectorizer_is_its_native_model(model, tmp_path):
    texts = ["The cat sat", "the dog and the Cat"]
    expected = model.fit_transform(texts)
    assert_allclose(_native.transform_texts(describe(model)[0].model, texts)[3], expected.data)
    model.save(tmp_path / "model.schuss")
    assert_allclose(schuss.load(tmp_path / "model.schuss").transform(texts).toarray(), expected.toarray())
