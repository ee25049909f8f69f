"""Networks against their own weights, and against scikit-learn's."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, special
from sklearn.exceptions import ConvergenceWarning
from support import generated, make

from schuss.neural_network import MLPClassifier, MLPRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_the_weights_give_the_predictions():
    X, y = generated(classes=3)
    model = MLPClassifier((7, 4), "logistic", max_iter=5, random_state=0).fit(X, y)
    signal = X
    for weights, biases in zip(model.coefs_, model.intercepts_, strict=True):
        sums = signal @ weights + biases
        signal = special.expit(sums)
    assert_allclose(model.predict_log_proba(X), special.log_softmax(sums, 1))
    assert (model.n_iter_, model.t_, model.n_layers_, model.out_activation_) == (5, 1500, 4, "softmax")


@pytest.mark.parametrize("solver, batch_size", [("lbfgs", 300), ("sgd", 300), ("adam", 100)])
def test_alpha_means_what_it_means_in_scikit_learn(solver, batch_size):
    # Without hidden layers there is one minimum, which both must reach.
    X, y = generated(classes=2)
    options = {"hidden_layer_sizes": (), "alpha": 30.0, "solver": solver, "batch_size": batch_size, "tol": 0.0}
    options |= {"max_iter": 400, "n_iter_no_change": 400, "learning_rate_init": 0.1 if solver == "sgd" else 0.003}
    ours, twin = (make("neural_network.MLPClassifier", each, **options).fit(X, y) for each in ("schuss", "sklearn"))
    assert_allclose(ours.coefs_[0], twin.coefs_[0], atol=0.02 if solver == "adam" else 1e-4)


def test_sparse_rows_and_the_targets_units_change_nothing():
    X, y = generated()
    X[X < 1] = 0
    model = MLPRegressor(max_iter=10, random_state=0)
    expected = model.fit(X, y).predict(X)
    assert_array_equal(model.fit(sparse.csr_array(X), y).predict(X), expected)
    assert_allclose(model.fit(X, 1e6 * y + 1e9).predict(X), 1e6 * expected + 1e9, atol=1e3)


def test_training_stops_on_either_loss_or_warns():
    X, y = generated()
    early = MLPRegressor(early_stopping=True, learning_rate_init=0.02, random_state=0).fit(X, y)
    assert len(early.validation_scores_) == early.n_iter_ < 200
    assert early.best_validation_score_ > early.validation_scores_[-1]
    assert MLPRegressor(tol=1e9, n_iter_no_change=3).fit(X, y).n_iter_ == 5
    adaptive = MLPRegressor(solver="sgd", learning_rate="adaptive", tol=1e9, n_iter_no_change=1)
    assert adaptive.fit(X, y).n_iter_ == 1 + 2 * 6
    for options in ({}, {"early_stopping": True}, {"solver": "lbfgs"}):
        with pytest.warns(ConvergenceWarning, match="did not converge in 2"):
            MLPRegressor(max_iter=2, **options).fit(X, y)
    with pytest.raises(ValueError, match="validation_fraction"):
        MLPRegressor(early_stopping=True).fit(X[:3], y[:3])


@pytest.mark.parametrize("solver", ["adam", "sgd"])
@pytest.mark.parametrize("kind", [MLPClassifier, MLPRegressor])
def test_calls_of_partial_fit_are_the_epochs_of_one_fit(kind, solver):
    X = generated()[0]
    options = {"solver": solver, "shuffle": False, "random_state": 0, "learning_rate": "invscaling", "power_t": 0.1}
    options |= {"batch_size": 100, "hidden_layer_sizes": (20, 5)}
    listed = {"classes": [0, 1]} if kind is MLPClassifier else {}
    # Balanced classes give both the same start.
    y = (X[:, 0] > np.median(X[:, 0])).astype(int)
    whole, stream = kind(max_iter=6, **options).fit(X, y), kind(**options)
    for _ in range(6):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(X, y, **listed)))
    assert_allclose(stream.coefs_[0], whole.coefs_[0], atol=1e-5)
    assert_allclose(stream.loss_curve_, whole.loss_curve_, rtol=1e-5)
    assert (stream.n_iter_, stream.t_) == (1, whole.t_)


def test_a_stream_of_single_rows_is_learnt_in_any_units():
    X, y = generated(1500)
    labels = np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])]
    numbers, classes = MLPRegressor(random_state=0), MLPClassifier(random_state=0, learning_rate_init=0.003)
    for row in range(1000):
        numbers.partial_fit(X[[row]], 1e-6 * y[[row]] + 1)
        classes.partial_fit(X[[row]], labels[[row]], classes=labels[:50])
    assert numbers.score(X[1000:], 1e-6 * y[1000:] + 1) > 0.75
    assert classes.score(X[1000:], labels[1000:]) > 0.72


def test_a_warm_start_goes_on_from_the_weights():
    X, y = generated()
    model = MLPRegressor(max_iter=20, warm_start=True, random_state=0).fit(X, 100 * y).fit(X, 100 * y)
    assert (len(model.loss_curve_), model.n_iter_, model.t_) == (40, 20, 12000)
    assert model.loss_curve_[20] < 1.05 * model.loss_curve_[19] < model.loss_curve_[0] / 2
    with pytest.raises(ValueError, match="other layers"):
        model.set_params(hidden_layer_sizes=3).fit(X, y)
    with pytest.raises(ValueError, match="same classes"):
        MLPClassifier(max_iter=1, warm_start=True).fit(X, y > 0).fit(X, 2 * (y > 0))


def test_without_hidden_layers_each_target_has_its_linear_model():
    X, y = generated()
    counts = np.random.default_rng(0).poisson(np.exp(np.column_stack([y / 3, 5 + X[:, 1]])))
    options = {"hidden_layer_sizes": (), "solver": "lbfgs", "alpha": 0.0, "tol": 1e-8, "random_state": 0}
    for model, targets, twin in [
        (MLPRegressor(**options), counts, make("linear_model.LinearRegression", "sklearn")),
        (
            MLPRegressor("poisson", **options),
            counts,
            make("linear_model.PoissonRegressor", "sklearn", alpha=0, tol=1e-9),
        ),
        (MLPClassifier(**options), counts > [1, 150], make("linear_model.LogisticRegression", "sklearn", C=np.inf)),
    ]:
        expected = np.column_stack([twin.fit(X, column).predict(X) for column in targets.T])
        found = model.fit(X, targets).predict(X)
        assert found.dtype == expected.dtype
        assert np.isclose(found, expected, rtol=1e-4, atol=1e-3).mean() > 0.995
    with pytest.raises(ValueError, match="not negative"):
        MLPRegressor("poisson").fit(X, y)


def test_one_more_row_does_not_erase_a_fit():
    x = np.random.default_rng(0).normal(size=(300, 3))
    y = 100 * x[:, 0] + 5
    model = MLPRegressor(hidden_layer_sizes=20, learning_rate_init=0.01, random_state=0).fit(x, y)
    assert model.partial_fit(x[:1], y[:1]).score(x, y) > 0.9
