"""Every form of input gives the same model, is left unchanged, and is copied only if it must be."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import answers, generated, houses, in_new_process, make, suited

import schuss
from schuss._input import as_matrix
from schuss.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from schuss.linear_model import LogisticRegression, Ridge
from schuss.model_selection import train_test_split


def unaligned(array):
    shifted = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    shifted[...] = array
    assert not shifted.flags.aligned
    return shifted


def untidy_csr(X):
    """Each value in two halves, with the columns in falling order."""
    rows, columns = X.shape
    values, indices = np.repeat(X[:, ::-1] / 2, 2), np.tile(np.repeat(np.arange(columns)[::-1], 2), rows)
    return sparse.csr_matrix((values, indices, np.arange(rows + 1) * 2 * columns), shape=X.shape)


def wide_indices(X):
    matrix = sparse.csr_array(X)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


DENSE = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "reversed": lambda X: X[::-1].copy()[::-1],
    "unaligned": unaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "float32": lambda X: X.astype(np.float32),
    "float16": lambda X: X.astype(np.float16),
    "int8": lambda X: X.astype(np.int8),
    "object": lambda X: X.astype(object),
    "pandas": pd.DataFrame,
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "polars": pl.DataFrame,
    "arrow": lambda X: pa.table(dict(zip("abcdefgh", X.T, strict=False))),
}
SPARSE = {
    "csr": sparse.csr_array,
    "csr-float32": lambda X: sparse.csr_matrix(X, dtype=np.float32),
    "csr-int": lambda X: sparse.csr_matrix(X, dtype=np.int16),
    "csc": sparse.csc_matrix,
    "coo": sparse.coo_array,
    "untidy": untidy_csr,
    "int64-indices": wide_indices,
}


@pytest.mark.parametrize("form", DENSE | SPARSE)
@pytest.mark.parametrize("path", ["linear_model.Ridge", "ensemble.HistGradientBoostingRegressor"])
def test_every_form_gives_the_same_model_and_is_left_unchanged(path, form):
    X, y = generated()
    X = (3 * X).round()
    given = (DENSE | SPARSE)[form](X)
    if form in SPARSE and "Boosting" in path:
        with pytest.raises(TypeError, match="sparse"):
            make(path).fit(given, y)
        return

    def contents():
        return pickle.dumps([given.data, getattr(given, "indices", None)] if form in SPARSE else np.asarray(given))

    before = contents()
    model = make(path).fit(given, unaligned(y), sample_weight=unaligned(np.ones(len(y))))
    assert_allclose(model.predict(given), make(path).fit(X, y).predict(X), atol=1e-5)
    assert contents() == before


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_suitable_memory_is_borrowed(dtype):
    X = generated()[0].astype(dtype)
    for array in (X, np.asfortranarray(X), X[10:20]):
        assert np.shares_memory(as_matrix(array), array)
    assert np.shares_memory(as_matrix(pd.DataFrame(X, copy=False)), X)
    compressed = sparse.csr_matrix(X)
    assert np.shares_memory(as_matrix(compressed).values, compressed.data)
    assert np.shares_memory(as_matrix(compressed).indices, compressed.indices)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak of memory from /proc")
@pytest.mark.parametrize("dtype, order", [("float64", "C"), ("float32", "F")])
def test_the_native_code_makes_no_copy_either(dtype, order):
    growth = in_new_process(f"""
import re, numpy as np
from schuss.linear_model import Ridge
peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
X = np.empty((400_000, 64), "{dtype}", order="{order}")
np.random.default_rng(0).random(dtype=X.dtype, out=X)
y, before = X[:, 0].astype(float), peak()
Ridge(alpha=0.5).fit(X, y).predict(X)
print((peak() - before) / X.nbytes)
""")
    assert float(growth) < 0.5


@pytest.mark.parametrize(
    "labels",
    [
        np.array([0, 1, 2]),
        np.array([-128, 5, 127], np.int8),
        np.array([False, True]),
        np.array([-1.0, 3.0], np.float32),
        np.array([7, 10**12]),
        np.array([2**53, 2**53 + 1]),
        np.array([2**64 - 2, 2**64 - 1], np.uint64),
        np.array([2**70, 2**70 + 1], object),
        np.array(["no", "yes", "émigré"]),
        np.array(["a", "b"], object),
    ],
    ids=str,
)
def test_labels_come_back_unchanged(labels):
    codes = np.arange(30)[::-1] % len(labels)
    X = 10 * np.eye(len(labels))[codes]
    model = LogisticRegression().fit(X, labels[codes])
    assert_array_equal(model.classes_, labels, strict=True)
    assert_array_equal(model.predict(X), labels[codes], strict=True)


@pytest.mark.parametrize("wrap", [list, pd.Series, pd.Categorical], ids=["list", "series", "categorical"])
@pytest.mark.parametrize("labels", [["b", "a", "c"], [-1, 2**63, 2**63 + 1]], ids=["text", "huge"])
def test_labels_in_other_containers(labels, wrap):
    X = 10 * np.eye(3)
    assert LogisticRegression().fit(X, wrap(labels)).predict(X).tolist() == labels


@pytest.mark.parametrize(
    "y", [["a", "b", np.nan], ["a", None, "b"], ["a", 1, 2], [0, 1, np.nan], [0, 0.5, 1], pd.array(["a", "b", None])]
)
def test_gaps_and_mixtures_are_not_labels(y):
    with pytest.raises(ValueError, match=r"label|NaN"):
        LogisticRegression().fit(np.eye(3), y)


@pytest.mark.parametrize(
    "X, cause",
    [
        (np.ma.masked_equal([[1.0], [2.0], [3.0]], 2), "NaN at row 1"),
        (pd.DataFrame({"a": pd.array([1, 2, None], "Int64")}), "NaN at row 2"),
        (pd.DataFrame({"a": pd.to_datetime(["2020-01-01", None, "2020-01-03"])}), "dates"),
        ([["1"], ["two"], ["3"]], "two"),
        (np.ones((3, 1, 1)), "two dimensions"),
        (np.ones((4, 1)), "4 in X, but 3 in y"),
    ],
)
def test_unusable_rows_are_refused_by_their_cause(X, cause):
    with pytest.raises(ValueError, match=cause):
        Ridge().fit(X, [1, 2, 3])


@pytest.mark.parametrize("dtype, index", [(np.int32, -1), (np.int32, 7), (np.int64, 2**32)])
def test_a_sparse_index_outside_the_matrix_is_refused(dtype, index):
    X = sparse.csr_array(np.eye(3))
    X.indices, X.indptr = np.array([0, 1, index], dtype), X.indptr.astype(dtype)
    with pytest.raises(ValueError, match="column indices"):
        Ridge().fit(X, [1, 2, 3])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_column_names_are_kept_checked_and_forgotten(frame):
    X, y = generated(columns=2)
    table = frame({"a": X[:, 0], "b": X[:, 1]})
    model = Ridge().fit(table, y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["b", "a"]])
    with pytest.warns(UserWarning, match="does not have valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X, y), "feature_names_in_")


TOWNS = ["Oslo", "Bern", "Rome", None] * 50
PRICES = np.tile([1.0, 5.0, 2.0, 9.0], 50)


@pytest.mark.parametrize(
    "wrap, chosen",
    [
        (lambda towns: pd.DataFrame({"town": pd.Categorical(towns), "n": 1}), "from_dtype"),
        (lambda towns: pl.DataFrame({"town": pl.Series(towns, dtype=pl.Categorical), "n": 1}), "from_dtype"),
        (lambda towns: pd.DataFrame({"town": towns, "n": 1}), ["town"]),
        (lambda towns: [[town, 1] for town in towns], [0]),
        (lambda towns: np.array([[ord(town[0]) if town else np.nan, 1] for town in towns]), [True, False]),
    ],
    ids=["pandas", "polars", "named", "list", "numbers"],
)
def test_categories_are_matched_by_value_and_new_ones_are_gaps(wrap, chosen):
    model = HistGradientBoostingRegressor(categorical_features=chosen, learning_rate=0.5).fit(wrap(TOWNS), PRICES)
    assert model.is_categorical_.tolist() == [True, False]
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert_allclose(copy.predict(wrap(["Rome", "Accra", None, "Oslo"])), [2, 9, 9, 1], atol=1e-3)


@pytest.mark.parametrize("chosen", [[5], [-1], ["town"], [True], [0.5], "all"])
def test_categorical_features_must_name_columns(chosen):
    with pytest.raises(ValueError, match="categorical_features"):
        HistGradientBoostingRegressor(categorical_features=chosen).fit(*generated())


def test_validation_labels_are_matched_by_value():
    X, y = generated(classes=3)
    names, late = np.array(["x", "y", "z"]), y > 0
    by_name = HistGradientBoostingClassifier(max_iter=5).fit(X, names[y], X_val=X[late], y_val=names[y[late]])
    expected = np.log(by_name.predict_proba(X)[late, y[late]]).mean()
    assert by_name.validation_score_[-1] == pytest.approx(expected)
    with pytest.raises(ValueError, match="'w' is not among"):
        by_name.fit(X, names[y], X_val=X[:1], y_val=["w"])


def test_one_row_gives_what_it_gives_among_many(path):
    X, y = suited(path, 3000, classes=3)
    lenient = {"OneHot": {"handle_unknown": "ignore"}, "Radius": {"radius": 9.0}}
    lenient["Ordinal"] = {"handle_unknown": "use_encoded_value", "unknown_value": -1}
    model = make(path, **next((own for name, own in lenient.items() if name in path), {})).fit(X[:300], y[:300])
    assert_allclose(answers(model, X[7:8]), answers(model, X)[7:8], rtol=1e-12)


@pytest.mark.parametrize("wrap", [pa.Table.from_pandas, pa.RecordBatch.from_pandas, pl.from_pandas])
def test_other_tables_are_read_as_pandas_frames_are(wrap):
    frame = pd.DataFrame(houses(), index=np.arange(240) ** 2).astype({"town": "category", "country": str})
    frame.loc[frame.index[::9], "town"] = None
    X, y = frame[["area", "rooms", "town"]], frame["sold"].map({True: "yes", False: "no"})
    expected = make("ensemble.HistGradientBoostingClassifier", max_iter=5).fit(X, y)
    found = make("ensemble.HistGradientBoostingClassifier", max_iter=5).fit(wrap(X), pa.array(y))
    assert_array_equal(found.feature_names_in_, expected.feature_names_in_)
    assert_array_equal(found.predict_proba(wrap(X)), expected.predict_proba(X))
    assert_array_equal(found.predict(wrap(X)), expected.predict(X))
    words = frame[["country", "house_id"]][:3]
    names = [make("preprocessing.OneHotEncoder").fit(table).get_feature_names_out() for table in (words, wrap(words))]
    assert_array_equal(*names)
    with pytest.raises(ValueError, match="dates"):
        make("linear_model.Ridge").fit(wrap(frame[["area", "built"]].astype({"built": "M8[s]"})), frame["price"])


def test_arrow_dictionaries_are_categories_and_views_can_be_split():
    codes = [10, 20, 30, None] * 25
    table = pa.table({"code": pa.array(codes).dictionary_encode(), "y": [1.0, 5.0, 2.0, 3.0] * 25})
    model = schuss.fit(table, "y", model="linear", effort="quick")
    assert model.summary["columns"][0]["kind"] == "category"
    np.testing.assert_allclose(model.predict(table.slice(0, 3)), [1, 5, 2], atol=0.1)

    words = pa.table(pl.DataFrame({"word": list("abcd"), "x": range(4)}))
    train, _, labels, _ = train_test_split(words, words["word"], test_size=1, shuffle=False)
    assert train["word"].to_pylist() == labels.to_pylist() == list("abc")
