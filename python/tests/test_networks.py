"""Networks against their own weights, and against scikit-learn's."""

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
