"""The vectorizers against their twins."""

import inspect
import io
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction import text as theirs
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import schuss
from schuss.feature_extraction import text as ours
from schuss.svm import LinearSVC

VECTORIZERS = ["CountVectorizer", "TfidfVectorizer", "HashingVectorizer"]
WORDS = "the The cat cats a I x_1 42 ½² naïve nai\u0308ve ÉCOLE İstanbul ΟΔΟΣ Straße 日本語 語 हिन्दी 😀 don't e-mail"
PIECES = [*WORDS.split(), "supercalifragilistic", "\0", "\x1c", "\u00a0", "\t", "\n\n", "\u2003 ", ",", "ⓐⓑ"]


def documents(count=150, seed=0):
    rng = np.random.default_rng(seed)
    return [
        "".join(PIECES[at] + " " * rng.integers(3) for at in rng.integers(len(PIECES), size=rng.integers(40)))
        for _ in range(count)
    ]


def assert_same_rows(found, expected):
    assert (type(found), found.shape, found.dtype) == (type(expected), expected.shape, expected.dtype)
    assert abs(found - expected).max() <= (1e-6 if found.dtype == np.float32 else 1e-14)


def assert_same(name, **params):
    mine, twin = getattr(ours, name)(**params), getattr(theirs, name)(**params)
    assert_same_rows(mine.fit_transform(documents()), twin.fit_transform(documents()))
    assert_same_rows(mine.transform(documents(seed=1)), twin.transform(documents(seed=1)))
    if name != "HashingVectorizer":
        assert mine.vocabulary_ == twin.vocabulary_
        assert_array_equal(mine.get_feature_names_out(), twin.get_feature_names_out())


@pytest.mark.parametrize("name", VECTORIZERS)
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"lowercase": False, "ngram_range": (2, 3)},
        {"stop_words": "english", "ngram_range": (1, 2), "binary": True},
        {"analyzer": "char", "ngram_range": (1, 3)},
        {"analyzer": "char_wb", "ngram_range": (4, 6), "strip_accents": "unicode"},
        {"strip_accents": "ascii", "dtype": np.float32},
        {"token_pattern": r"\S+", "stop_words": ["cat"], "ngram_range": (1, 2)},
        {"tokenizer": lambda text: text.split(","), "token_pattern": None, "preprocessor": str.upper},
        {"analyzer": str.split},
    ],
)
def test_terms(name, params):
    assert_same(name, **params)


@pytest.mark.parametrize(
    "name, params",
    [
        ("CountVectorizer", {"min_df": 3, "max_df": 20}),
        ("CountVectorizer", {"min_df": 0.02, "max_df": 0.2}),
        ("CountVectorizer", {"max_features": 3}),
        ("TfidfVectorizer", {"vocabulary": {"the": 1, "absent": 2, "cat": 0}}),
        ("TfidfVectorizer", {"sublinear_tf": True, "smooth_idf": False, "norm": "l1"}),
        ("TfidfVectorizer", {"use_idf": False, "norm": None}),
        ("HashingVectorizer", {"n_features": 7, "norm": None}),
        ("HashingVectorizer", {"n_features": 7, "binary": True}),
        ("HashingVectorizer", {"n_features": 2**31 - 2, "alternate_sign": False, "norm": "l1"}),
    ],
)
def test_limits_and_weights(name, params):
    assert_same(name, **params)


@pytest.mark.parametrize("params", [{}, {"sublinear_tf": True, "norm": None}])
def test_the_transformer_weighs_counts(params):
    counts = ours.CountVectorizer().fit_transform(documents())
    mine, twin = ours.TfidfTransformer(**params).fit(counts.toarray()), theirs.TfidfTransformer(**params).fit(counts)
    assert_same_rows(mine.transform(counts), twin.transform(counts))
    assert_allclose(mine.idf_, twin.idf_)


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks([getattr(ours, name)() for name in [*VECTORIZERS, "TfidfTransformer"]])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", [*VECTORIZERS, "TfidfTransformer"])
def test_the_signature_is_the_twins(name):
    mine, twin = (inspect.signature(getattr(module, name)).parameters.values() for module in (ours, theirs))
    assert {p.name: (p.kind, p.default) for p in mine} == {p.name: (p.kind, p.default) for p in twin}


@pytest.mark.parametrize("name", VECTORIZERS)
def test_a_vectorizer_survives_a_file_and_a_pickle(name, tmp_path):
    model = getattr(ours, name)(ngram_range=(1, 2), stop_words=["the"]).fit(documents())
    model.save(tmp_path / "text.schuss")
    for twin in (schuss.load(tmp_path / "text.schuss"), pickle.loads(pickle.dumps(model))):
        assert_same_rows(twin.transform(documents(seed=1)), model.transform(documents(seed=1)))


def test_documents_come_in_many_forms_and_others_are_refused(tmp_path):
    texts = ["né le", "le le"]
    paths = [tmp_path / "0", tmp_path / "1"]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(text.encode("latin-1"))
    for given, params in [
        (iter(texts), {}),
        (pd.Series(texts), {}),
        (np.array(texts), {}),
        ([text.encode() for text in texts], {}),
        (paths, {"input": "filename", "encoding": "latin-1"}),
        (map(io.StringIO, texts), {"input": "file"}),
    ]:
        assert ours.CountVectorizer(**params).fit_transform(given).toarray().tolist() == [[1, 1], [2, 0]]
    for given, cause in [
        ("one text", "Iterable"),
        (pd.DataFrame({"text": texts}), "one column"),
        (["ok", np.nan], "document 1"),
        (["a", ""], "empty vocabulary"),
    ]:
        with pytest.raises(ValueError, match=cause):
            ours.CountVectorizer().fit(given)
    with pytest.raises(NotFittedError):
        ours.TfidfVectorizer().transform(texts)


def test_a_given_vocabulary_needs_no_fit_and_emails_get_the_courses_words():
    model = ours.CountVectorizer(analyzer=ours.email_words, vocabulary=["httpaddr", "dollarnumb", "win"])
    rows = model.transform(["Subject: hi\n\n<b>Winning</b> $100", "see https://a.example"])
    assert [list(terms) for terms in model.inverse_transform(rows)] == [["dollarnumb", "win"], ["httpaddr"]]
    assert ours.email_words("Subject: Offers\n\nhi", headers=True) == ["subject:offer", ours.stem("hi")]


def test_a_search_over_a_text_pipeline():
    texts, y = ["dog bites man", "man bites dog"] * 10, [0, 1] * 10
    grid = {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)]}
    search = GridSearchCV(make_pipeline(ours.TfidfVectorizer(), LinearSVC()), grid).fit(texts, y)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1.0]
