"""The diagnosis of other people's estimators."""

import threading

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor
from support import generated, houses, in_new_process

import schuss


def found(diagnosis, kind):
    return [finding for finding in diagnosis.summary["findings"] if finding["kind"] == kind]


class Watched:
    """Predicts twice the area, and shows `watch` all that it is given."""

    def __init__(self, watch):
        self.watch = watch

    def fit(self, X, y):
        self.watch(X, y)

    def predict(self, X):
        self.watch(X, None)
        return 2 * np.asarray(X, object)[:, 1].astype(float)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_over_strings(container):
    frame = container(houses())
    X, y = frame[["house_id", "area", "town", "advert", "country"]], frame["sold"]
    columns = make_column_transformer((OneHotEncoder(), ["town", "country"]), (StandardScaler(), ["area"]))
    pipeline = make_pipeline(columns, LogisticRegression())
    diagnosis = schuss.diagnose(pipeline, X, y)
    summary = diagnosis.summary
    assert (summary["target"], summary["classes"]) == ("sold", ["False", "True"])
    assert summary["model"] == "Pipeline ending in LogisticRegression" and summary["test"]["roc_auc"] > 0.85
    rises = {each["column"]: each["rise"] for each in summary["details"]["importance"]}
    assert rises["area"] > rises["town"] > rises["advert"] == 0
    assert "The estimator is given it" in found(diagnosis, "id")[0]["message"]
    assert "LogisticRegression" in repr(diagnosis) and diagnosis._repr_html_().startswith("<iframe ")
    assert not hasattr(pipeline[-1], "coef_") and X.equals(container(houses())[list(X.columns)])


def test_the_estimator_gets_the_callers_own_columns_and_types_on_the_calling_thread():
    frame = pd.DataFrame(houses(), index=np.arange(240)[::-1] // 2).drop(columns="sold")
    X = frame.astype({"town": "category", "rooms": "Int8", "built": "datetime64[s]", "advert": object})
    y, before, calls = X.pop("price").astype(np.float32), X.copy(), []
    by_id = X.assign(y=y).set_index("house_id")

    def watch(part, answers):
        assert part.dtypes.equals(X.dtypes)
        own = by_id.loc[part.house_id].set_axis(part.index)
        changed = [name for name in X.columns[1:] if not part[name].equals(own[name])]
        assert len(changed) <= (answers is None) and (answers is None or answers.equals(own.y))
        calls.append((threading.get_ident(), *changed))
        part.iloc[:, 0] = -1  # An estimator may spoil what it is given.

    summary = schuss.diagnose(Watched(watch), X, y).summary
    assert {call[0] for call in calls} == {threading.get_ident()}
    assert {name for call in calls for name in call[1:]} == {"area", "town", "rooms", "built", "advert"}
    curve = summary["details"]["dependence"][0]
    assert_allclose(curve["predictions"], 2 * np.array(curve["positions"]))
    assert X.equals(before)


@pytest.mark.parametrize("convert", [lambda X: X.astype(np.float32), lambda X: X.astype(object), np.ndarray.tolist])
def test_an_array_or_a_list_stays_one(convert):
    X, _ = generated(100)
    given, seen = convert(X), set()
    watched = Watched(lambda part, _: seen.add((type(part), getattr(part, "dtype", None))))
    summary = schuss.diagnose(watched, given, 2 * X[:, 1] + 0.5 * X[:, 0]).summary
    assert seen == {(type(given), getattr(given, "dtype", None))}
    assert summary["details"]["importance"][0]["column"] == "x1"


def test_documents_alone():
    texts = houses()["advert"]
    labels = ["NA" if "garden" in text else "na" for text in texts]
    summary = schuss.diagnose(make_pipeline(CountVectorizer(), LogisticRegression()), texts, labels).summary
    assert (summary["rows"], summary["classes"]) == (240, ["NA", "na"]) and summary["test"]["accuracy"] > 0.9


def test_faults_of_estimators_are_found():
    X, y = generated(1500, 3)
    memorised = schuss.diagnose(DecisionTreeRegressor(random_state=0), X, y).summary["details"]["learning_curve"]
    assert memorised[-1]["training"] == 0 < memorised[-1]["validation"] < memorised[0]["validation"]
    curved = schuss.diagnose(LinearRegression(), X, y + 3 * X[:, 0] * X[:, 1])
    assert found(curved, "high_bias") and curved.summary["advice"][0]["action"] == "richer_model"
    assert found(schuss.diagnose(LinearRegression(), np.c_[X, 3 * y], y), "leak")[0]["columns"] == ["x3"]


def test_lightgbm_with_labels_in_another_order():
    lightgbm = pytest.importorskip("lightgbm")
    X, y = generated(600, classes=3)
    estimator = lightgbm.LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1)
    summary = schuss.diagnose(estimator, X, np.array(["10", "9", "100"])[y]).summary
    assert summary["classes"] == ["9", "10", "100"] and summary["test"]["accuracy"] > 0.6


def test_a_line_is_the_rows_position_plus_two():
    X, y = generated(100)
    X[40], y[40], y[7] = X[3], y[3], np.nan
    diagnosis = schuss.diagnose(LinearRegression(), X, y)
    assert (found(diagnosis, "duplicates")[0]["lines"], found(diagnosis, "bad_cells")[0]["lines"]) == ([42], [9])


def test_groups_stay_together_and_threads_change_nothing():
    X, y = generated()
    one, many = (schuss.diagnose(LinearRegression(), X, y, groups=np.arange(300) // 10, threads=n) for n in (1, 3))
    assert one.summary == many.summary
    assert (one.summary["split"]["kind"], one.summary["split"]["test_rows"] % 10) == ("group", 0)


@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()])
@pytest.mark.parametrize("failing_call", [1, 4, 20])
def test_an_exception_reaches_the_caller_unchanged_and_ends_the_work(error, failing_call):
    calls = []

    def watch(*_):
        calls.append(None)
        if len(calls) == failing_call:
            raise error

    with pytest.raises(type(error)) as caught:
        schuss.diagnose(Watched(watch), *generated())
    assert caught.value is error and len(calls) == failing_call


def test_our_own_estimator_needs_no_scikit_learn_and_finds_our_threads_free():
    outcome = in_new_process("""
import sys, numpy as np
sys.modules["sklearn"] = None
import schuss
X = np.random.default_rng(0).normal(size=(20_000, 3))
estimator = schuss.ensemble.HistGradientBoostingRegressor(max_iter=5, learning_rate=0.5)
print(schuss.diagnose(estimator, X, X[:, 0] + X[:, 1], effort="quick").summary["test"]["r2"] > 0.9)
""")
    assert outcome == "True"


def test_what_cannot_be_diagnosed_is_refused_with_its_cause():
    X, y = generated(classes=2)
    for estimator, given, error, cause in [
        (LinearSVC(), X, TypeError, "no predict_proba.*CalibratedClassifierCV"),
        (schuss.svm.SVC(), X, TypeError, "no predict_proba"),
        (schuss.cluster.KMeans(), X, TypeError, "neither"),
        (LinearRegression, X, TypeError, "not a class"),
        (LinearRegression(), scipy.sparse.csr_matrix(X), TypeError, "sparse"),
        (LinearRegression(), X[:-1], ValueError, "has 300 rows"),
        (Watched(lambda *_: None), X * [1, np.nan, 1, 1, 1], ValueError, "finite number"),
    ]:
        with pytest.raises(error, match=cause):
            schuss.diagnose(estimator, given, y)
    assert_array_equal(X, generated()[0])
