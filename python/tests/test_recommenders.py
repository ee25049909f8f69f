"""The recommenders that know ids, against NumPy and the command."""

import io
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.model_selection import GridSearchCV

import schuss
from schuss.recommend import MatrixFactorization, TwoTower, UserRegressions

RNG = np.random.default_rng(0)
TRAITS = RNG.normal(size=(50, 2))
TRUTH = 3 + 0.6 * RNG.normal(size=(120, 2)) @ TRAITS.T
PAIRS = RNG.permutation(np.argwhere(RNG.random(TRUTH.shape) < 0.5))
Y = TRUTH[tuple(PAIRS.T)] + RNG.normal(0, 0.3, len(PAIRS))
ITEMS = {"id": np.arange(50), "a": TRAITS[:, 0], "b": TRAITS[:, 1]}
LOG = pd.DataFrame({"user": PAIRS[:, 0], "item": PAIRS[:, 1], "stars": Y})


def error(model, pairs):
    return np.sqrt(np.mean((model.predict(pairs) - TRUTH[tuple(pairs.T)]) ** 2))


@pytest.mark.parametrize("solver", ["als", "lbfgs"])
@pytest.mark.parametrize("likes", [False, True])
def test_the_factors_are_a_stationary_point_of_the_cost(solver, likes):
    y = Y > 3 if likes else Y
    model = MatrixFactorization(2, 1.5, 400, 0, center="zero", solver=solver).fit(PAIRS, y)
    users, items = model.user_factors_[np.argsort(model.users_)], model.item_factors_[np.argsort(model.items_)]
    scores, errors = (users @ items.T)[tuple(PAIRS.T)], np.zeros(TRUTH.shape)
    errors[tuple(PAIRS.T)] = (1 / (1 + np.exp(-scores)) if likes else scores) - y
    assert_allclose(errors @ items, -1.5 * users, atol=0.03)
    assert_allclose(errors.T @ users, -1.5 * items, atol=0.03)


@pytest.mark.parametrize(
    "model",
    [
        MatrixFactorization(2, 1.0, random_state=0),
        MatrixFactorization(solver="gibbs", random_state=0),
        UserRegressions(0.5),
        TwoTower(regularization=1.0, random_state=0),
    ],
    ids=repr,
)
def test_each_recovers_the_truth_for_known_and_new_items(model):
    is_new = PAIRS[:, 1] < 8
    model.fit(PAIRS[~is_new][300:], Y[~is_new][300:], items=ITEMS)
    assert error(model, PAIRS[~is_new][:300]) < 0.27
    with pytest.warns(UserWarning, match="unknown item"):
        assert error(model, PAIRS[is_new]) < 0.35
    top = model.suggest_for({item: TRUTH[0, item] for item in range(8, 25)}, n=50)
    assert len(top["item"]) == 33 and np.corrcoef(top["score"], TRUTH[0, top["item"]])[0, 1] > 0.9


def test_item_means_are_what_a_stranger_is_predicted_to_give():
    model = MatrixFactorization(center="item_means").fit(sparse.coo_array((Y, tuple(PAIRS.T))))
    with pytest.warns(UserWarning, match="unknown user"):
        assert_allclose(model.predict([("nobody", item) for item in range(50)]), LOG.groupby("item").stars.mean(), 1e-6)


def test_scikit_learn_can_choose_the_penalty():
    search = GridSearchCV(MatrixFactorization(2, random_state=0), {"regularization": [1.0, 1e3]}, cv=3)
    assert search.fit(LOG[["user", "item"]], Y).best_params_ == {"regularization": 1.0}


def test_the_job_agrees_with_the_command_and_survives_saving(tmp_path):
    model = schuss.recommend.fit(LOG, user="user", item="item", rating="stars")
    assert model.summary["test"]["rmse"] < 0.36 and "RMSE" in repr(model) and "iframe" in model._repr_html_()
    LOG.to_csv(log := tmp_path / "log.csv", index=False)
    model.save(saved := tmp_path / "ours.schuss")
    command = [sys.executable, "-m", "schuss"]
    options = ["--user", "user", "--item", "item", "--rating", "stars", "-q"]
    subprocess.run([*command, "recommend", log, *options, "--out", tmp_path / "theirs.schuss"], check=True)
    for other in (schuss.load(saved), schuss.load(tmp_path / "theirs.schuss"), pickle.loads(pickle.dumps(model))):
        assert_array_equal(other.predict(log), model.predict(LOG))
    listed = subprocess.run([*command, "suggest", saved, "--all-users"], check=True, capture_output=True, text=True)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(listed.stdout)), pd.DataFrame(model.suggest()))
    assert_array_equal(model.suggest("7")["item"], model.suggest([7.0])["item"])
    assert TRAITS[model.similar(4, 1)["item"][0]] @ TRAITS[4] > 0


def test_implicit_feedback_takes_a_list_of_items():
    model = MatrixFactorization(2, 1.0, random_state=0).fit(
        [(user, item) for user in "abc" for item in "xy"] + [("d", "z")]
    )
    assert list(model.suggest_for(["x"])["item"]) == ["y", "z"]


def test_what_does_not_apply_is_refused():
    for model, y, words in [
        (MatrixFactorization(solver="gibbs", regularization=1.0), Y, "regularization"),
        (MatrixFactorization(solver="gibbs"), Y > 3, "needs ratings"),
        (MatrixFactorization(center="item_means"), None, "center"),
        (MatrixFactorization(factors=-1), Y, "factors"),
        (TwoTower(regularization=-1), Y, "at least 0"),
        (UserRegressions(), Y, "features"),
        (TwoTower(), Y[1:], "rows"),
        (TwoTower(), ["good"] * len(Y), '"good" on line 2'),
    ]:
        with pytest.raises(ValueError, match=words):
            model.fit(PAIRS, y)
    with pytest.raises(schuss.exceptions.NotFittedError):
        TwoTower().suggest(0)
