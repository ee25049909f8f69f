"""`schuss.dask` on a scheduler with two worker processes, against the same estimators on one machine."""

import copy
import os
import signal
import subprocess
import sys
import time
import uuid
import warnings

import dask.array as da
import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import schuss
import schuss.dask
from schuss.anomaly import Gaussian
from schuss.base import clone
from schuss.cluster import KMeans
from schuss.covariance import EmpiricalCovariance
from schuss.dask import _client, _crew
from schuss.decomposition import PCA, TruncatedSVD
from schuss.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor, RandomForestRegressor
from schuss.exceptions import ConvergenceWarning
from schuss.feature_extraction.text import TfidfVectorizer
from schuss.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from schuss.model_selection import GridSearchCV, GroupKFold, cross_val_score
from schuss.naive_bayes import BernoulliNB, ComplementNB, GaussianNB, MultinomialNB
from schuss.neural_network import MLPClassifier, MLPRegressor
from schuss.pipeline import make_pipeline
from schuss.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

pytestmark = pytest.mark.filterwarnings("ignore:the network did not converge")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
# The second partition is empty. The rows are sorted by class, so most partitions lack some.
HEIGHTS = (5000, 0, 1, 7999, 3000)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(sum(HEIGHTS), 6)) @ (np.eye(6) + 0.3 * RNG.normal(size=(6, 6))) + np.arange(6)
NUMBERS = X[:, 0] - 2 * X[:, 1] + np.sin(2 * X[:, 2]) + RNG.normal(size=len(X))
X, NUMBERS = X[np.argsort(NUMBERS)], np.sort(NUMBERS)
TWO, THREE = NUMBERS > -1, np.array(["low", "mid", "top"])[np.digitize(NUMBERS, [-4, 0])]
WEIGHTS = RNG.exponential(size=len(X)) * (RNG.random(len(X)) > 0.1) * (np.arange(len(X)) != 5000)


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        cluster.get_client() as own,
    ):
        yield own


def spread(values):
    """The partitions, on the two workers in turn."""
    if values is None:
        return None
    client = distributed.get_client()
    client.wait_for_workers(2)
    workers, ends = sorted(client.nthreads()), np.cumsum(HEIGHTS)
    name, graph = f"spread-{uuid.uuid4()}", {}
    for at, (height, end) in enumerate(zip(HEIGHTS, ends, strict=True)):
        place = {"workers": workers[at % 2], "allow_other_workers": True}
        key = (name, at, 0)[: 1 + values.ndim]
        graph[key] = client.submit(copy.copy, values[end - height : end], pure=False, **place)
    return da.Array(graph, name, (HEIGHTS, *zip(values.shape[1:])), meta=values[:0])


def both(estimator, x, y=None, weights=None):
    here = clone(estimator).fit(x, y, **({} if weights is None else {"sample_weight": weights}))
    return schuss.dask.fit(estimator, spread(x), spread(y), spread(weights)), here


def assert_same(there, here, *names, tolerance=1e-6):
    for name in names:
        found, expected = np.asarray(getattr(there, name), float), np.asarray(getattr(here, name), float)
        assert found.shape == expected.shape and np.abs(found - expected).max() <= tolerance * np.abs(expected).max()


LINEAR = ("coef_", "intercept_")
CASES = [
    (LinearRegression(), X, NUMBERS, None, LINEAR),
    (LinearRegression(), np.column_stack([X, X[:, 0] + X[:, 1], np.ones(len(X))]), NUMBERS, WEIGHTS, LINEAR),
    (LinearRegression(), np.float32(np.column_stack([X, X[:, 0] + X[:, 1]])), NUMBERS, None, LINEAR),
    (Ridge([1, 1e4], fit_intercept=False), X, np.column_stack([NUMBERS, X[:, 3] ** 2]), WEIGHTS, LINEAR),
    (Ridge(), X * 10.0 ** np.arange(-3, 3) + 1e4, NUMBERS, None, LINEAR),
    (Lasso(0.3), X, NUMBERS, WEIGHTS, LINEAR),
    (ElasticNet(0.1, positive=True), scipy.sparse.csr_matrix(X * (X > 2)), NUMBERS, None, LINEAR),
    (LogisticRegression(), X, TWO, None, (*LINEAR, "n_iter_")),
    (LogisticRegression(class_weight="balanced"), X, THREE, WEIGHTS, LINEAR),
    (LogisticRegression(C=0.01, l1_ratio=1), X, TWO, None, LINEAR),
    (LogisticRegression(), scipy.sparse.csr_matrix(X * (X > 2)), THREE, None, LINEAR),
    (PCA(3, whiten=True), X, None, None, ("components_", "explained_variance_", "noise_variance_", "n_samples_")),
    (PCA(0.9), X + 1e5, None, None, ("components_", "mean_", "singular_values_")),
    (TruncatedSVD(2, random_state=0), X, None, None, ("components_", "explained_variance_ratio_")),
    (GaussianNB(), X, THREE, WEIGHTS, ("theta_", "var_", "class_prior_")),
    (MultinomialNB(), np.int32(np.abs(X)), THREE, None, ("feature_log_prob_", "class_count_")),
    (ComplementNB(), np.abs(X), TWO, None, ("feature_log_prob_",)),
    (BernoulliNB(binarize=2.0), X, THREE, None, ("feature_log_prob_",)),
    (StandardScaler(), np.where(X > 4, np.nan, X), None, WEIGHTS, ("mean_", "scale_", "n_samples_seen_")),
    (MinMaxScaler(), X, None, None, ("min_", "scale_", "n_samples_seen_")),
    (MaxAbsScaler(), X, None, None, ("scale_",)),
    (EmpiricalCovariance(), X, None, None, ("location_", "covariance_")),
    (Gaussian("diagonal", contamination=0.05, ridge=0.1), X, None, WEIGHTS, ("offset_",)),
    (KMeans(4, random_state=0, max_iter=8, tol=0), X, None, WEIGHTS, ("cluster_centers_", "inertia_", "n_iter_")),
    (KMeans(3, init="random", n_init=2, random_state=1, tol=0.1), X, None, None, ("cluster_centers_",)),
    (KMeans(2, init=np.array([X[0], X[0] + 1e3]), tol=0.1), X, None, None, ("cluster_centers_",)),
    (MLPClassifier((5,), "tanh", solver="lbfgs", max_iter=20, random_state=0), X, THREE, WEIGHTS, ("loss_", "t_")),
    (MLPRegressor(hidden_layer_sizes=5, solver="lbfgs", max_iter=20, random_state=0), X, NUMBERS, None, ("loss_",)),
]


@pytest.mark.parametrize(
    ("estimator", "x", "y", "weights", "names"), CASES, ids=[type(own[0]).__name__ for own in CASES]
)
def test_results_are_those_of_one_machine(estimator, x, y, weights, names):
    there, here = both(estimator, x, y, weights)
    assert there is estimator and set(vars(there)) | {"labels_"} == set(vars(here)) | {"labels_"}
    assert_same(there, here, *names)


@pytest.mark.parametrize(
    ("kind", "y", "weights", "options"),
    [
        (HistGradientBoostingClassifier, TWO, None, {"max_features": 0.5}),
        (HistGradientBoostingClassifier, THREE, WEIGHTS, {"max_depth": 3, "class_weight": "balanced"}),
        (HistGradientBoostingRegressor, NUMBERS, None, {"early_stopping": False, "monotonic_cst": [1, -1, 0, 0, 0, 0]}),
        (HistGradientBoostingRegressor, np.abs(NUMBERS), None, {"loss": "poisson", "interaction_cst": "pairwise"}),
    ],
)
def test_boosting_grows_the_trees_of_one_machine(kind, y, weights, options):
    x = np.where(np.random.default_rng(1).random(X.shape) < 0.05, np.nan, X)
    there, here = both(kind(max_iter=5, random_state=0, **options), x, y, weights)
    scores = "decision_function" if kind is HistGradientBoostingClassifier else "predict"
    np.testing.assert_allclose(getattr(there, scores)(x), getattr(here, scores)(x), atol=1e-6)
    np.testing.assert_allclose(there.validation_score_, here.validation_score_)
    assert there.get_params() == here.get_params()


def test_frames_keep_their_names_and_categories(tmp_path):
    frame = pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(kind=pd.Series(THREE).astype("category"), y=X[:, 2])
    parts = dd.from_pandas(frame.astype({"kind": str}), 5).map_partitions(lambda own: own.loc[4000:])
    parts, frame = parts.astype({"kind": "category"}), frame.loc[4000:]
    estimator = HistGradientBoostingRegressor(max_iter=3, random_state=0)
    here = clone(estimator).fit(frame.drop(columns="y"), frame.y)
    schuss.dask.fit(estimator, parts.drop(columns="y"), frame.y.to_numpy()).save(tmp_path / "m.schuss")
    found = schuss.dask.predict(schuss.load(tmp_path / "m.schuss"), parts.drop(columns="y"))
    np.testing.assert_allclose(found.compute(), here.predict(frame.drop(columns="y")))
    line = schuss.dask.fit(LinearRegression(), parts[["a", "b"]], parts.y)
    assert_same(line, LinearRegression().fit(frame[["a", "b"]], frame.y), *LINEAR)
    assert list(line.feature_names_in_) == ["a", "b"]


def test_a_pipeline_is_fitted_and_applied_by_partitions():
    pipeline = make_pipeline(StandardScaler(), PCA(4), LogisticRegression())
    here = clone(pipeline).fit(X, THREE)
    schuss.dask.fit(pipeline, da.from_array(X, (7000, 4)), da.from_array(THREE, 999))
    labels, chances = schuss.dask.predict(pipeline, spread(X)), schuss.dask.predict_proba(pipeline, spread(X))
    assert labels.chunks == (HEIGHTS,) and chances.shape == (len(X), 3)
    np.testing.assert_array_equal(labels.compute(), here.predict(X))
    np.testing.assert_allclose(chances.compute(), here.predict_proba(X), atol=1e-6)


def test_rows_stay_with_their_targets_when_their_order_is_left_to_chance():
    frame = pd.DataFrame({"a": X[:400, 0], "y": 2 * X[:400, 0]})
    parts = dd.from_pandas(frame, 2).map_partitions(lambda own: own.sample(frac=1))
    x, y = parts[["a"]], parts.y
    pipeline = schuss.dask.fit(make_pipeline(StandardScaler(), LinearRegression()), x, y)
    assert pipeline.score(frame[["a"]], frame.y) == pytest.approx(1)
    assert schuss.dask.cross_val_score(LinearRegression(), x, y, cv=2) == pytest.approx(1)
    assert schuss.dask.fit(GridSearchCV(Ridge(), {"alpha": [0]}, cv=2), x, y).best_score_ == pytest.approx(1)


def test_lazy_predictions_are_those_of_the_estimator_as_it_was(client):
    line, before = LinearRegression().fit(X, NUMBERS), set(client.who_has())
    lazy, expected = schuss.dask.predict(line, X), line.predict(X)
    wait_until(lambda: set(client.who_has()) <= before)
    line.fit(X, -NUMBERS)
    np.testing.assert_allclose(lazy.compute(), expected)


@pytest.mark.parametrize(
    "wrap", [lambda texts: da.from_array(texts, 3), lambda texts: pd.Series(texts, ["a", None] * 4)]
)
def test_rows_of_one_dimension_give_a_table(wrap):
    texts = np.array(["win cash", "lunch notes"] * 4, object)
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, [1, 0] * 4)
    np.testing.assert_array_equal(schuss.dask.predict(model, wrap(texts)).compute(), model.predict(texts))
    np.testing.assert_allclose(schuss.dask.predict_proba(model, wrap(texts)).compute(), model.predict_proba(texts))


def test_only_sums_travel_and_workers_forget(client, monkeypatch):
    sizes, ask = [], _crew.Crew.ask
    monkeypatch.setattr(_crew.Crew, "ask", lambda crew, question: sizes.append(len(own := ask(crew, question))) or own)
    x, y = da.random.default_rng(0).normal(size=(400_000, 10), chunks=(100_000, 10)).persist(), np.arange(400_000) % 2
    distributed.wait(x)
    holders = client.who_has(x)
    schuss.dask.fit(LogisticRegression(), x, y)
    assert 0 < sum(sizes) < x.nbytes / 100 and client.who_has(x) == holders
    wait_until(lambda: not any(client.run(lambda dask_worker: len(dask_worker.state.actors)).values()))


def test_workers_merge_the_answers_of_others(monkeypatch):
    monkeypatch.setattr(_crew, "FAN", 1)
    assert_same(*both(LogisticRegression(), X, THREE), *LINEAR)


def wait_until(holds):
    for _ in range(600):
        if holds():
            return
        time.sleep(0.1)
    raise AssertionError("it never came to pass")


@pytest.mark.parametrize(
    ("estimator", "question", "fan"),
    [(LogisticRegression(), 7, 1), (HistGradientBoostingClassifier(max_iter=4, random_state=0), 30, 8)],
)
def test_a_fit_outlives_a_killed_worker(client, monkeypatch, estimator, question, fan):
    asked, killed, ask = [], [], _crew.Crew.ask

    def ask_and_kill(crew, given):
        asked.append(given)
        if len(asked) == question:
            worker = crew.hired[0].result()._address
            killed.append(worker)
            os.kill(client.run(os.getpid, workers=[worker])[worker], signal.SIGKILL)
        return ask(crew, given)

    monkeypatch.setattr(_crew.Crew, "ask", ask_and_kill)
    monkeypatch.setattr(_crew, "FAN", fan)
    there, here = both(estimator, X, TWO)
    assert len(asked) > question and killed[0] not in client.nthreads()
    np.testing.assert_allclose(there.decision_function(X), here.decision_function(X), atol=1e-6)


def test_searches_and_cross_validation_run_on_the_workers(client):
    client.wait_for_workers(2)
    x, y, groups = X[::20], THREE[::20], np.arange(800) % 7
    search = GridSearchCV(LogisticRegression(), {"C": [1e-4, 1.0]}, cv=GroupKFold(3))
    here = clone(search).fit(x, y, groups=groups)
    schuss.dask.fit(search, da.from_array(x, 300), y, groups=da.from_array(groups))
    np.testing.assert_array_equal(search.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])
    assert search.best_params_ == {"C": 1.0} and search.score(x, y) == here.score(x, y)
    np.testing.assert_array_equal(schuss.dask.cross_val_score(GaussianNB(), x, y), cross_val_score(GaussianNB(), x, y))
    with pytest.warns(ConvergenceWarning):
        places = schuss.dask.cross_validate(LogisticRegression(max_iter=1), x, y, cv=8, scoring=lambda *_: os.getpid())
    assert set(places["test_score"]) == set(client.run(os.getpid).values())


def test_warnings_still_show_after_tasks_that_overlap(tmp_path):
    def first_in_first_out(estimator, x, y):
        try:
            (tmp_path / "first").touch(exist_ok=False)
            order = 0
        except FileExistsError:
            order = 1
        (tmp_path / f"in{order}").touch()
        wait_until((tmp_path / ("out0" if order else "in1")).exists)
        warnings.warn(f"task {order}", stacklevel=1)
        time.sleep(0.2 * order)
        (tmp_path / f"out{order}").touch()
        return 0

    with (
        distributed.Client(processes=False, n_workers=1, threads_per_worker=2, protocol="tcp", **LOOPBACK),
        pytest.warns(UserWarning) as caught,
    ):
        schuss.dask.cross_val_score(Ridge(), X, NUMBERS, cv=2, scoring=first_in_first_out)
        warnings.warn("later", stacklevel=1)
    assert {"task 0", "task 1", "later"} <= {str(own.message) for own in caught}


def test_a_search_outlives_a_killed_worker(tmp_path):
    def score_or_die(estimator, x, y):
        try:
            (tmp_path / "died").touch(exist_ok=False)
        except FileExistsError:
            return estimator.score(x, y)
        os.kill(os.getpid(), signal.SIGKILL)

    found = schuss.dask.cross_val_score(GaussianNB(), X, THREE, scoring=score_or_die)
    np.testing.assert_array_equal(found, cross_val_score(GaussianNB(), X, THREE))
    assert (tmp_path / "died").exists()


@pytest.mark.parametrize(
    ("estimator", "x", "y", "message"),
    [
        (RandomForestRegressor(), X, NUMBERS, "RandomForestRegressor cannot learn from partitions.*Ridge"),
        (MLPRegressor(), X, NUMBERS, "use the solver lbfgs"),
        (HistGradientBoostingRegressor("absolute_error"), X, NUMBERS, "absolute.* needs all rows on one machine"),
        (HistGradientBoostingRegressor("gamma"), X, NUMBERS, "strictly positive"),
        (LogisticRegression(l1_ratio=1), X, THREE, "L1 penalty.* needs all rows on one machine"),
        (LogisticRegression(C=-1), X, TWO, "'C' parameter"),
        (LogisticRegression(), X, np.zeros(len(X)), "only one class"),
        (LogisticRegression(), X, None, "requires y"),
        (LogisticRegression(), np.where(np.arange(len(X))[:, None] == 5003, np.nan, X), TWO, "partition 3: .*NaN"),
        (Ridge(), X, NUMBERS[1:], "16000 in X, but 15999 in y"),
        (Ridge(), X[:0], NUMBERS[:0], "0 sample"),
        (Ridge(), X[:, 0], NUMBERS, "two dimensions"),
        (KMeans(3), X * 0, None, "fewer distinct rows than clusters"),
    ],
)
def test_what_cannot_be_fitted_is_refused_by_name(estimator, x, y, message):
    before = vars(estimator).copy()
    with pytest.raises((TypeError, ValueError), match=message):
        schuss.dask.fit(estimator, spread(x) if len(x) else da.from_array(x), y)
    assert vars(estimator) == before


def test_a_failing_partition_and_a_cluster_without_workers_are_errors(monkeypatch):
    with pytest.raises(ZeroDivisionError):
        schuss.dask.fit(PCA(), spread(X).map_blocks(lambda block: 1 // 0, meta=X[:0]))
    monkeypatch.setattr(_client, "DESERTED_SECONDS", 0.1)
    with distributed.Client(n_workers=0, **LOOPBACK), pytest.raises(RuntimeError, match="has had no worker"):
        schuss.dask.fit(PCA(), X)


def test_without_a_client_one_starts_on_loopback(tmp_path):
    script = """
import sys, numpy, psutil, schuss
assert "dask" not in sys.modules
print(schuss.dask.fit(schuss.linear_model.LinearRegression(), numpy.arange(4.0)[:, None], [1, 3, 5, 7]).coef_.round(9))
print({own.laddr.ip for own in psutil.Process().net_connections() if own.status == "LISTEN"})
"""
    (tmp_path / "unguarded.py").write_text(script)
    done = subprocess.run([sys.executable, tmp_path / "unguarded.py"], capture_output=True, text=True, timeout=300)
    assert (done.stdout.splitlines(), done.returncode) == (["[2.]", "{'127.0.0.1'}"], 0), done.stderr
