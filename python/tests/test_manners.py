"""Threads, signals, processes, pickles, errors and warnings."""

import copy
import os
import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn.exceptions
from numpy.testing import assert_array_equal
from support import answers, generated, in_new_process, make, suited

from schuss import _native
from schuss.cluster import KMeans
from schuss.ensemble import HistGradientBoostingRegressor
from schuss.linear_model import LogisticRegression, Ridge


def test_working_imports_nothing_but_numpy():
    loaded = in_new_process("""
import sys, schuss
model = schuss.linear_model.LogisticRegression().fit([[0], [1]], ["a", "b"])
model.score([[0], [1]], ["a", "b"]), repr(model), model.coef_
schuss.cluster.KMeans(1).fit_transform([[0], [1]])
print(sorted({"sklearn", "scipy", "pandas", "polars", "typing_extensions"} & set(sys.modules)))
""")
    assert loaded == "[]"


def test_exceptions_exist_without_scikit_learn():
    caught = in_new_process("""
import sys
sys.modules["sklearn"] = None
import schuss
try:
    schuss.linear_model.Ridge().predict([[1]])
except schuss.exceptions.NotFittedError as error:
    print(type(error).__module__, isinstance(error, ValueError))
""")
    assert caught == "schuss.exceptions True"


def test_a_convergence_warning_is_scikit_learns_and_points_at_the_caller():
    with pytest.warns(sklearn.exceptions.ConvergenceWarning, match="converge") as seen:
        LogisticRegression(max_iter=1).fit(*generated(classes=3))
    assert [warning.filename for warning in seen] == [__file__]


def test_ctrl_c_stops_a_fit_that_has_released_the_gil():
    # The fit would take hours, and the thread that interrupts it needs the GIL.
    outcome = in_new_process("""
import signal, threading, numpy as np
from schuss.ensemble import HistGradientBoostingRegressor
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((50_000, 20))
model = HistGradientBoostingRegressor(max_iter=2, early_stopping=False).fit(X[:, :3], X[:, 0])
threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
try:
    model.set_params(max_iter=1_000_000, learning_rate=1e-6).fit(X, X[:, 0])
except KeyboardInterrupt:
    print(model.n_iter_, model.n_features_in_, model.set_params(max_iter=3).fit(X, X[:, 0]).n_iter_)
""")
    assert outcome == "2 3 3"


def test_a_failed_fit_leaves_the_last_model():
    X, y = generated(classes=2)
    model = LogisticRegression().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit([[np.nan], [1.0]], ["a", "b"])
    assert_array_equal(model.predict(X), before)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_child_process_fits_after_its_parent_has(method):
    same = in_new_process(f"""
import multiprocessing, numpy as np
from schuss.linear_model import LinearRegression
X = np.random.default_rng(0).random((50_000, 20))
model = LinearRegression(n_jobs=2).fit(X, X[:, 0])
with multiprocessing.get_context("{method}").Pool(1) as pool:
    print((pool.apply(model.fit, (X, X[:, 0])).coef_ == model.coef_).all())
""")
    assert same == "True"


def test_threads_share_a_model_and_its_input():
    X, y = generated(5000)
    model = HistGradientBoostingRegressor(max_iter=10).fit(X, y)
    with ThreadPoolExecutor(4) as pool:
        assert_array_equal(list(pool.map(model.predict, [X] * 8)), [model.predict(X)] * 8)


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads in /proc")
@pytest.mark.parametrize("limit, jobs, expected", [(1, None, 0), (3, None, 3), (3, 2, 2), (4, -2, 3), (3, 1, 0)])
def test_n_jobs_and_the_environment_limit_the_threads(limit, jobs, expected):
    code = f"""
import contextlib, pathlib, time, numpy as np
from schuss.linear_model import LinearRegression
X = np.random.default_rng(0).random((50_000, 20))
LinearRegression(n_jobs={jobs}).fit(X, X[:, 0]).predict(X)
# A thread that had no work may not have started yet, and so lack its name.
for _ in range(500):
    count = 0
    for task in pathlib.Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # The thread that a call waited for may be just ending.
            count += (task / "comm").read_text().startswith("schuss-")
    if count >= {expected}:
        break
    time.sleep(0.01)
print(count)
"""
    environment = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert in_new_process(code, env=environment | {"OMP_NUM_THREADS": str(limit)}) == str(expected)


def test_a_pickle_carries_the_model_file_and_predicts_the_same_bits(path):
    X, y = suited(path, classes=3)
    model = make(path).fit(X, y)
    file, _ = model.__getstate__()
    assert file in pickle.dumps(model) and _native.Model(file).to_bytes() == model._model.to_bytes()
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(answers(twin, X), answers(model, X))


def test_a_damaged_pickle_is_refused():
    model = Ridge().fit(*generated())
    number = model.coef_[:1].tobytes()
    assert pickle.dumps(model).count(number) == 1
    with pytest.raises(ValueError, match="damaged"):
        pickle.loads(pickle.dumps(model).replace(number, bytes(8)))


def test_a_model_survives_its_archive(path):
    model = make(path).fit(*suited(path, classes=3))
    model = getattr(model, "_counts", model._model)
    assert _native.Model.from_archive(*model.to_archive()).to_bytes() == model.to_bytes()


def test_learnt_numbers_cannot_drift_from_the_model():
    X, y = generated()
    model = Ridge().fit(X, y)
    with pytest.raises(ValueError, match="read-only"):
        model.coef_[0] = 0
    with pytest.raises(AttributeError, match="cannot be set"):
        model.coef_ = np.zeros(5)
    first = model.coef_
    assert_array_equal(model.fit(X, -y).coef_, -first)


def test_every_parameter_refuses_nonsense_by_name(path):
    X, y = generated(classes=2)
    for name in make(path).get_params():
        is_cell = name in ("missing_values", "fill_value", "outlier_label")
        for nonsense in [object()] if is_cell else [object(), "nonsense", np.nan]:
            with pytest.raises(ValueError, match=f"The '{name}' parameter of {path.split('.')[1]} must be"):
                make(path).set_params(**{name: nonsense}).fit(X, y)


@pytest.mark.parametrize(
    "path, name, value",
    [
        ("linear_model.Ridge", "alpha", [-1.0]),
        ("linear_model.LogisticRegression", "l1_ratio", 1.5),
        ("linear_model.LogisticRegression", "C", 0),
        ("linear_model.LogisticRegression", "class_weight", {"0": 2}),
        ("ensemble.HistGradientBoostingRegressor", "monotonic_cst", np.ones(4)),
        ("ensemble.GradientBoostingClassifier", "ccp_alpha", 0.1),
        ("cluster.KMeans", "init", np.zeros((2, 2))),
        ("svm.SVR", "max_iter", 0),
    ],
)
def test_what_is_not_supported_is_refused(path, name, value):
    with pytest.raises(ValueError, match=name):
        make(path, **{name: value}).fit(*generated(classes=2))


def test_numpy_scalars_are_parameters():
    X, y = generated()
    plain = HistGradientBoostingRegressor(max_iter=3, learning_rate=0.5, early_stopping=True, random_state=1)
    scalars = {name: np.array(value)[()] for name, value in plain.get_params().items()}
    assert_array_equal(HistGradientBoostingRegressor(**scalars).fit(X, y).predict(X), plain.fit(X, y).predict(X))
    assert Ridge(fit_intercept=np.False_).fit(X, y).intercept_ == 0


def test_random_state_takes_a_seed_a_generator_or_numpys_own():
    def centres(random_state):
        return KMeans(random_state=random_state).fit(generated()[0]).cluster_centers_.tolist()

    def from_global(seed):
        np.random.seed(seed)

    for source in (int, np.random.RandomState, np.random.default_rng, from_global):
        assert centres(source(1)) == centres(source(1)) != centres(source(2))


def test_only_verbose_prints(capfd):
    X, y = generated()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        LogisticRegression(max_iter=1).fit(X, y > 0)
    assert capfd.readouterr() == ("", "")
    HistGradientBoostingRegressor(max_iter=7, verbose=1).fit(X, y)
    assert "done after 7 iterations" in capfd.readouterr().out


def test_progress_is_shown_while_a_fit_runs(monkeypatch):
    def stop(text, **_):
        raise InterruptedError(text)

    monkeypatch.setattr("builtins.print", stop)
    with pytest.raises(InterruptedError, match=r"boosting: \d+ of at most 1000000"):
        HistGradientBoostingRegressor(max_iter=1_000_000, verbose=1).fit(*generated())


def test_r2_of_a_constant_target_ignores_rounding():
    model = Ridge().fit(*generated(columns=1))
    assert model.score([[0], [1], [2]], [0.1] * 3) == 0
