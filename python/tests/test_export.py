"""A fitted estimator gives the same answers as an ONNX graph, and as a model file on the command line."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from support import generated, make

import schuss
from schuss.base import clone
from schuss.compose import ColumnTransformer
from schuss.ensemble import VotingClassifier, VotingRegressor
from schuss.feature_extraction.text import TfidfVectorizer
from schuss.impute import KNNImputer, SimpleImputer
from schuss.linear_model import LogisticRegression, Ridge
from schuss.multiclass import OneVsRestClassifier
from schuss.pipeline import make_pipeline
from schuss.preprocessing import OneHotEncoder, StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SCHUSS = os.path.abspath(shutil.which(os.environ.get("SCHUSS", "schuss")) or "schuss")
FEW, KERNELS = {"n_estimators": 8}, ["linear", "rbf", "poly", "sigmoid"]
TREE = make("tree.DecisionTreeClassifier", max_depth=3)
CLASSIFIERS = [
    *(make(f"linear_model.{name}") for name in ("LogisticRegression", "RidgeClassifier", "Perceptron")),
    *(make(f"linear_model.{name}", cv=3) for name in ("LogisticRegressionCV", "RidgeClassifierCV")),
    *(make("linear_model.SGDClassifier", loss=loss) for loss in ("hinge", "log_loss")),
    make("linear_model.SGDClassifier", average=True),
    *(make("svm.SVC", kernel=kernel, probability=chances) for kernel in KERNELS for chances in (False, True)),
    make("svm.SVC", break_ties=True),
    make("svm.LinearSVC"),
    make("tree.DecisionTreeClassifier"),
    make("tree.DecisionTreeClassifier", min_samples_split=1000),
    *(make(f"ensemble.{name}Classifier", **FEW) for name in ("RandomForest", "ExtraTrees", "GradientBoosting")),
    make("ensemble.HistGradientBoostingClassifier", max_iter=8),
    *(make("neural_network.MLPClassifier", activation=name, max_iter=8) for name in ("relu", "tanh", "logistic")),
    *(make(f"naive_bayes.{name}NB") for name in ("Gaussian", "Multinomial", "Bernoulli", "Complement")),
    make("ensemble.BaggingClassifier", max_features=0.6, **FEW),
    make("ensemble.BaggingClassifier", estimator=make("svm.LinearSVC"), **FEW),
    *(VotingClassifier([("a", LogisticRegression()), ("b", TREE)], voting=way) for way in ("hard", "soft")),
    OneVsRestClassifier(LogisticRegression()),
]
REGRESSORS = [
    *(make(f"linear_model.{name}") for name in ("LinearRegression", "Ridge", "RidgeCV", "LassoCV", "SGDRegressor")),
    *(make(f"linear_model.{name}", alpha=0.01) for name in ("Lasso", "ElasticNet")),
    *(make("svm.SVR", kernel=kernel) for kernel in KERNELS),
    make("svm.SVR", epsilon=1000),
    make("svm.LinearSVR"),
    make("tree.DecisionTreeRegressor"),
    *(make(f"ensemble.{name}Regressor", **FEW) for name in ("RandomForest", "ExtraTrees", "Bagging")),
    *(
        make("ensemble.GradientBoostingRegressor", loss=loss, **FEW)
        for loss in ("squared_error", "absolute_error", "huber", "quantile")
    ),
    *(
        make("ensemble.HistGradientBoostingRegressor", loss=loss, quantile=0.7, max_iter=8)
        for loss in ("squared_error", "absolute_error", "poisson", "gamma", "quantile")
    ),
    make("neural_network.MLPRegressor", hidden_layer_sizes=(7, 2), activation="identity", max_iter=8),
    make("neural_network.MLPRegressor", loss="poisson", max_iter=8),
    VotingRegressor([("a", Ridge()), ("b", make("svm.SVR"))], weights=[1, 3]),
]
UNSUPERVISED = [
    *(make(f"cluster.{name}", n_clusters=4) for name in ("KMeans", "MiniBatchKMeans", "KMedians", "SphericalKMeans")),
    *(make(f"decomposition.{name}", n_components=3) for name in ("PCA", "TruncatedSVD", "FastICA")),
    make("decomposition.PCA", whiten=True),
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def named(model):
    return "".join(repr(model).split())[:80]


def from_graph(model, X):
    model.export("m.onnx")
    onnx.checker.check_model("m.onnx", full_check=True)
    session = onnxruntime.InferenceSession("m.onnx")

    def column(port):
        own = X[port.name].to_frame()
        return own.astype(object).fillna("").to_numpy() if port.type == "tensor(string)" else own.to_numpy(float)

    feed = {port.name: column(port) for port in session.get_inputs()} if hasattr(X, "columns") else {"X": X}
    return dict(zip((port.name for port in session.get_outputs()), session.run(None, feed), strict=True))


def command(*args, status=0):
    done = subprocess.run([SCHUSS, *args], capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == status and "panicked" not in done.stderr, done.stderr
    return done.stderr if status else done.stdout


def from_command(model, X, *options):
    model.save("m.schuss")
    (X if hasattr(X, "columns") else pd.DataFrame(X).add_prefix("c")).to_csv("new.csv", index=False)
    table = pd.read_csv(io.StringIO(command("predict", "m.schuss", "new.csv", *options)))
    found = {"probabilities": table.filter(regex="^p_"), "features": table.filter(regex=r"^(pc|feature_)\d")}
    return {name: own.to_numpy() for name, own in (found | dict(table)).items() if own.size}


def assert_same(found, model, X):
    if not hasattr(model, "predict"):
        return assert_allclose(found["features"], model.transform(X), rtol=1e-9, atol=1e-9)
    if hasattr(model, "classes_"):
        assert_array_equal(found["prediction"], model.predict(X))
    else:
        assert_allclose(found["prediction"], model.predict(X), rtol=1e-9, atol=1e-9)
    if hasattr(model, "predict_proba"):
        assert_allclose(found["probabilities"], model.predict_proba(X), rtol=1e-9, atol=1e-9)
    if hasattr(model, "cluster_centers_"):
        assert_allclose(found["distance"], model.transform(X).min(axis=1), rtol=1e-9, atol=1e-9)


def assert_travels(model, X):
    assert_same(from_graph(model, X), model, X)
    assert_same(from_command(model, X), model, X)


@pytest.mark.parametrize("labels", [[3, 7], ["a", "b", "c", "d"]], ids=len)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=named)
def test_classifiers(model, labels):
    X, y = generated(classes=len(labels))
    X = np.maximum(X + 0.5, 0)
    assert_travels(clone(model).fit(X[:200], np.array(labels)[y[:200]]), X)


@pytest.mark.parametrize("model", REGRESSORS + UNSUPERVISED, ids=named)
def test_other_estimators(model):
    X, y = generated()
    assert_travels(clone(model).fit(X[:200], np.exp(y[:200] / 3)), X)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_machine_of_sparse_rows(kernel):
    X, y = generated(classes=3)
    X = np.maximum(X, 0)
    assert_travels(make("svm.SVC", kernel=kernel).fit(sparse.csr_array(X), y), X)


def houses():
    """Rows with gaps to train on, their labels, and rows with a town that is new."""
    X, y = generated(400, 2, classes=3)
    frame = pd.DataFrame(X, columns=["area", "age"])
    towns = np.array(["Graz", "Köln", "Linz", "Wien", "Zug"])[y + np.random.default_rng(1).integers(0, 3, 400)]
    frame = frame.assign(town=towns).mask(np.random.default_rng(2).random((400, 3)) < 0.1)
    frame.loc[390:, "town"] = "Bern"
    return frame[:300], np.array(["low", "mid", "top"])[y[:300]], frame[300:]


@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_boosting_with_categories_and_gaps(task):
    X, y, new = houses()
    model = make(f"ensemble.HistGradientBoosting{task}", max_iter=10, min_samples_leaf=5)
    model.fit(X.astype({"town": "category"}), y if task == "Classifier" else 1.0 * (y == "mid"))
    assert_travels(model, new.astype({"town": "category"}))


def test_a_forest_with_gaps():
    X, y, new = houses()
    assert_travels(make("ensemble.RandomForestClassifier", **FEW).fit(X[["area", "age"]], y), new[["area", "age"]])


@pytest.mark.parametrize("fill", [{"strategy": "most_frequent"}, {"strategy": "constant", "fill_value": "none"}])
def test_a_pipeline_over_labels_and_numbers(fill):
    X, y, new = houses()
    labels = make_pipeline(SimpleImputer(**fill), OneHotEncoder(handle_unknown="ignore"))
    amounts = make_pipeline(SimpleImputer(), StandardScaler())
    columns = ColumnTransformer([("labels", labels, ["town"]), ("amounts", amounts, ["age", "area"])])
    assert_travels(make_pipeline(columns, LogisticRegression()).fit(X, y), new)


@pytest.mark.parametrize(
    "last", [LogisticRegression(), make("ensemble.BaggingClassifier", bootstrap_features=True, **FEW)], ids=named
)
def test_a_pipeline_over_texts_runs_on_the_command_line_but_is_not_exported(last):
    rng, words = np.random.default_rng(0), ["win", "cash", "now", "lunch", "notes", "Draft,", "née"]
    texts = [" ".join(rng.choice(words, 6)) for _ in range(100)]
    model = make_pipeline(TfidfVectorizer(), clone(last)).fit(texts, [int("cash" in text) for text in texts])
    new = [*texts, "nothing known", "NA"]
    assert_same(from_command(model, new), model, new)
    with pytest.raises(ValueError, match="the terms of a text"):
        model.export("m.onnx")


def test_the_command_finds_columns_by_name_and_shows_them():
    X, y, _ = houses()
    X = X[["area", "age"]].fillna(0)
    model = LogisticRegression().fit(X, y)
    found = from_command(model, X[["age", "area"]].assign(key=X.index), "--keep", "key")
    assert_same(found, model, X)
    assert_array_equal(found["key"], X.index)
    assert "Columns: area, age\nClasses: low, mid, top" in command("inspect", "m.schuss")
    assert json.loads(command("inspect", "m.schuss", "--json"))["signature"]["names"] == ["area", "age"]
    command("export", "m.schuss", "--out", "own.onnx")
    model.export("m.onnx")
    assert Path("own.onnx").read_bytes() == Path("m.onnx").read_bytes()
    Path("new.csv").write_text("age,area\n1,2\n3,\n5,6\n")
    assert 'line 3 has a gap in "area"' in command("predict", "m.schuss", "new.csv", status=1)
    Path("new.csv").write_text("age,size\n1,2\n")
    assert '"area"' in command("predict", "m.schuss", "new.csv", status=1)


def test_without_names_the_command_takes_the_columns_in_order():
    X, y = generated()
    model, wider = Ridge().fit(X, y), pd.DataFrame(X).add_prefix("c").assign(y=y)
    assert_same(from_command(model, wider, "--drop", "y"), model, X)
    assert "has 6 columns" in command("predict", "m.schuss", "new.csv", status=1)
    assert "linear on 5 features" in command("inspect", "m.schuss")
    Path("new.csv").write_text("a,b,c,d,e\n1,2,3,4,5\n1,2,three,4,5\n")
    assert 'line 3 has a gap in "c"' in command("predict", "m.schuss", "new.csv", status=1)


def test_labels_that_a_table_cannot_tell_apart_are_refused():
    X = pd.DataFrame({"kind": ["a", " a", "b"]})
    OneHotEncoder().fit(X).save("m.schuss")
    X.to_csv("new.csv", index=False)
    assert '"kind" has labels that differ only' in command("predict", "m.schuss", "new.csv", status=1)


@pytest.mark.parametrize("names, part", [(["a", "a"], 'two columns named "a"'), (["", "a"], "a column without a name")])
def test_names_that_a_graph_cannot_have_are_refused(names, part):
    X, y = generated()
    with pytest.raises(ValueError, match=f"cannot express {part}"):
        Ridge().fit(pd.DataFrame(X[:, :2], columns=names), y).export("m.onnx")


def test_a_file_that_only_python_can_run_says_so():
    X, y = generated()
    model = make_pipeline(KNNImputer(), Ridge()).fit(X, y)
    model.save("m.schuss")
    assert_array_equal(schuss.load("m.schuss").predict(X), model.predict(X))
    pd.DataFrame(X).to_csv("new.csv", index=False)
    for args in (["predict", "m.schuss", "new.csv"], ["export", "m.schuss"], ["inspect", "m.schuss"]):
        assert "KNNImputer" in command(*args, status=1)


def test_a_network_of_several_targets_is_refused():
    X, y = generated()
    make("neural_network.MLPRegressor", max_iter=2).fit(X, np.c_[y, -y]).save("m.schuss")
    pd.DataFrame(X).add_prefix("c").to_csv("new.csv", index=False)
    assert "several targets" in command("predict", "m.schuss", "new.csv", status=1)
    assert "several targets" in command("export", "m.schuss", status=1)


@pytest.mark.parametrize(
    "model, part",
    [
        (make("neighbors.KNeighborsRegressor"), "neighbors"),
        (make("linear_model.SGDClassifier", loss="modified_huber"), "modified_huber"),
        (make("ensemble.IsolationForest", **FEW), "detector"),
        (make("svm.SVR", kernel=lambda a, b: a @ b.T), "a kernel of your own"),
        (make_pipeline(KNNImputer(), Ridge()), "KNNImputer"),
    ],
)
def test_refusals_name_the_part(model, part):
    with pytest.raises(ValueError, match=f"cannot express .*{part}"):
        model.fit(*generated(classes=2)).export("m.onnx")
    assert not Path("m.onnx").exists()
