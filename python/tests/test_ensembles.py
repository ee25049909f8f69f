"""Boosting, voting, stacking and bagging beside scikit-learn's."""

import functools
import inspect
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from real_data import real_table
from sklearn import metrics
from sklearn.base import clone
from sklearn.utils import estimator_checks
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from support import generated, look_up, make
from twins import assert_same

import schuss

BOTH = ("schuss", "sklearn")
HIST, PLAIN = "ensemble.HistGradientBoosting", "ensemble.GradientBoosting"
METAS = [kind + job for kind in ("Voting", "Stacking", "Bagging") for job in ("Classifier", "Regressor")]
LOSSES = [
    (HIST + "Regressor", {"loss": "absolute_error"}, metrics.mean_absolute_error),
    (HIST + "Regressor", {"loss": "poisson"}, metrics.mean_poisson_deviance),
    (HIST + "Regressor", {"loss": "gamma"}, metrics.mean_gamma_deviance),
    (
        HIST + "Regressor",
        {"loss": "quantile", "quantile": 0.8},
        functools.partial(metrics.mean_pinball_loss, alpha=0.8),
    ),
    (PLAIN + "Regressor", {}, metrics.mean_squared_error),
    (PLAIN + "Regressor", {"subsample": 0.5, "max_features": 0.7}, metrics.mean_squared_error),
    (PLAIN + "Regressor", {"loss": "absolute_error"}, metrics.mean_absolute_error),
    (PLAIN + "Regressor", {"loss": "huber"}, metrics.mean_absolute_error),
    (PLAIN + "Regressor", {"loss": "quantile", "alpha": 0.8}, functools.partial(metrics.mean_pinball_loss, alpha=0.8)),
    (PLAIN + "Classifier", {}, metrics.log_loss),
    (PLAIN + "Classifier", {"loss": "exponential"}, metrics.log_loss),
]


@functools.cache
def hours():
    table = real_table("bike_hour.csv").sample(4000, random_state=0)
    return table[["hr", "temp", "hum", "workingday", "yr", "season"]].to_numpy(), table["cnt"].to_numpy(float)


def rounds(path, count):
    return {"max_iter" if HIST in path else "n_estimators": count}


def finest(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def assert_travels(model, X, folder):
    """It comes back the same from a file and from a pickle."""
    model.save(folder / "model.schuss")
    for copy in (schuss.load(folder / "model.schuss"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert_same(finest(copy, X), finest(model, X))


@pytest.mark.parametrize(("path", "params", "cost"), LOSSES, ids=[f"{own[0][9:]}{own[1]}" for own in LOSSES])
def test_each_loss_is_as_low_as_the_twins(path, params, cost, tmp_path):
    X, y = hours()
    y = y > 150 if "Classifier" in path else y
    ours, twin = (make(path, name, **params, **rounds(path, 40)).fit(X[:2000], y[:2000]) for name in BOTH)
    X, y = X[2000:], y[2000:]
    assert cost(y, finest(ours, X)) < 1.05 * cost(y, finest(twin, X))
    if params.get("loss") == "quantile":
        assert np.mean(y <= ours.predict(X)) == pytest.approx(0.8, abs=0.05)
    if PLAIN in path:
        assert_allclose(ours.train_score_[-1], twin.train_score_[-1], rtol=0.15)
        assert_allclose(ours.feature_importances_, twin.feature_importances_, atol=0.08)
    if "Classifier" in path:
        # The splits differ, but the unit of the scores must not.
        assert ours.decision_function(X).std() == pytest.approx(twin.decision_function(X).std(), rel=0.25)
    assert_allclose(list(ours.staged_predict(X))[-1], ours.predict(X))
    assert_travels(ours, X, tmp_path)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("path", [HIST + "Classifier", PLAIN + "Classifier"])
def test_each_stage_is_a_shorter_fit(path, classes):
    X, y = generated(classes=classes)
    models = {count: make(path, **rounds(path, count)).fit(X, np.array(list("abc"))[y]) for count in (1, 4, 6)}
    for method in ("predict", "predict_proba", "decision_function"):
        stages = list(getattr(models[6], f"staged_{method}")(X))
        assert len(stages) == 6
        for count, model in models.items():
            assert_same(stages[count - 1], getattr(model, method)(X))


@pytest.mark.parametrize(
    ("path", "params"),
    [(path, params) for path, params, _ in LOSSES if "subsample" not in params] + [(HIST + "Classifier", {})],
    ids=str,
)
def test_boosting_goes_on_to_what_one_fit_gives(path, params):
    X, y = generated(classes=(2 if PLAIN in path else 3) if "Classifier" in path else None)
    whole = make(path, **params, **rounds(path, 12)).fit(X, y + 10)
    parts = make(path, **params, **rounds(path, 5), warm_start=True).fit(X, y + 10)
    parts.set_params(**rounds(path, 12)).fit(X, y + 10)
    assert_allclose(finest(parts, X), finest(whole, X), rtol=1e-4)
    assert_allclose(parts.train_score_, whole.train_score_, rtol=1e-4)
    with pytest.raises(ValueError, match="must be at least the 12"):
        parts.set_params(**rounds(path, 3)).fit(X, y + 10)


@pytest.mark.parametrize(
    ("groups", "pairs"),
    [("no_interactions", []), ([{0, 1}], [(0, 1), (2, 3)]), ([[0, 1], [1, 2]], [(0, 1), (1, 2)])],
    ids=str,
)
def test_columns_interact_only_within_their_groups(groups, pairs):
    X = np.random.default_rng(0).uniform(size=(2000, 4))
    model = make(HIST + "Regressor", max_iter=20, interaction_cst=groups).fit(X, X.sum(axis=1) ** 3)

    def moved(*columns):
        return model.predict(np.where(np.isin(range(4), columns), X[100:200], X[:100]))

    each = ((a, b) for a in range(4) for b in range(a + 1, 4))
    assert [(a, b) for a, b in each if np.abs(moved(a, b) - moved(a) - moved(b) + moved()).max() > 1e-9] == pairs


@pytest.mark.parametrize("scoring", ["neg_mean_absolute_error", None, "accuracy"])
def test_early_stopping_keeps_the_scorers_best_round(scoring):
    X, y = generated(600, classes=3 if scoring == "accuracy" else None)
    path = HIST + ("Classifier" if scoring == "accuracy" else "Regressor")
    params = {"learning_rate": 0.5, "scoring": scoring, "n_iter_no_change": 4, "early_stopping": True}
    model = make(path, **params).fit(X[:400], y[:400], X_val=X[400:], y_val=y[400:])
    scorer = metrics.check_scoring(model, scoring)
    fits = (
        make(path, learning_rate=0.5, max_iter=count).fit(X[:400], y[:400]) for count in range(1, model.n_iter_ + 5)
    )
    scores = [scorer(own, X[400:], y[400:]) for own in fits]
    assert np.argmax(scores) + 1 == model.n_iter_
    assert_allclose(model.validation_score_[1:], scores[:-4], rtol=1e-5)
    assert model.train_score_[-1] == pytest.approx(scorer(model, X[:400], y[:400]))
    assert 0 < make(path, **params).fit(X, y).n_iter_ < 50


def test_a_fit_that_a_scorer_stopped_does_not_go_on():
    X, y = generated(600)
    params = {"early_stopping": True, "scoring": "r2", "learning_rate": 0.5}
    whole = make(HIST + "Regressor", **params).fit(X, y)
    parts = make(HIST + "Regressor", **params, max_iter=2, warm_start=True).fit(X, y).set_params(max_iter=100)
    for _ in range(2):
        assert_allclose(parts.fit(X, y).validation_score_, whole.validation_score_, rtol=1e-5)


def test_a_scorer_sees_a_sample_of_many_training_rows():
    (X, y), heights = generated(30_000), set()

    def scorer(model, X, y):
        heights.add(len(X))
        return model.score(X, y)

    make(HIST + "Regressor", scoring=scorer, max_iter=2).fit(X, y)
    assert heights == {3000, 10_000}


@pytest.mark.parametrize("kind", ["RandomForest", "GradientBoosting", "Bagging"])
def test_warm_start_needs_the_same_classes_and_columns(kind):
    X, y = generated(classes=3)
    model = make(f"ensemble.{kind}Classifier", n_estimators=2, warm_start=True).fit(X, y).set_params(n_estimators=4)
    before = model.predict(X)
    for rows, cause in (((X, y + 1), "goes on from the classes"), ((X[:, 1:], y), "expecting 5 features")):
        with pytest.raises(ValueError, match=cause):
            model.fit(*rows)
        assert_array_equal(model.predict(X), before)


def meta(name, package="schuss", **params):
    """One with members that are the same in both packages."""
    job = "Classifier" if name.endswith("Classifier") else "Regressor"
    tree = make(f"tree.DecisionTree{job}", package, max_depth=2)
    other = make("naive_bayes.GaussianNB" if job == "Classifier" else "linear_model.Ridge", package)
    members = {} if name.startswith("Bagging") else {"estimators": [("tree", tree), ("other", other)]}
    return make(f"ensemble.{name}", package, **members | params)


def expected_failures(estimator):
    return PER_ESTIMATOR_XFAIL_CHECKS.get(look_up("sklearn", f"ensemble.{type(estimator).__name__}"), {})


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(
    [*map(meta, METAS), meta("VotingClassifier", voting="soft")], expected_failed_checks=expected_failures
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", METAS)
def test_the_signatures_are_the_twins(name):
    def signatures(model):
        each = (inspect.signature(function).parameters.values() for function in (type(model), model.fit))
        return [{p.name: (p.kind, repr(p.default)) for p in parameters} for parameters in each]

    assert signatures(meta(name)) == signatures(meta(name, "sklearn"))
    estimator_checks.check_dataframe_column_names_consistency(name, meta(name))


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("VotingClassifier", {}),
        ("VotingClassifier", {"voting": "soft", "weights": [1, 3]}),
        ("VotingRegressor", {"weights": [1, 3]}),
        ("StackingClassifier", {}),
        ("StackingClassifier", {"stack_method": "predict", "cv": 3}),
        ("StackingRegressor", {"passthrough": True}),
    ],
    ids=str,
)
def test_voting_and_stacking_are_the_twins(name, params, tmp_path):
    table = real_table("bike_day.csv")
    X, y = table[["temp", "hum", "windspeed", "yr"]].astype(np.float32).astype(float), table["cnt"]
    y = np.array(["few", "some", "many"])[np.digitize(y, [3000, 5500])] if "Classifier" in name else y
    ours, twin = (meta(name, package, **params) for package in BOTH)
    if name == "StackingClassifier":
        for model, package in zip((ours, twin), BOTH, strict=True):
            model.set_params(final_estimator=make("linear_model.LogisticRegression", package, tol=1e-10))
    for model in (ours, twin):
        model.fit(X, y, sample_weight=np.random.default_rng(0).uniform(0.5, 2, len(X)))
    assert_allclose(ours.transform(X), twin.transform(X), atol=1e-6)
    assert_array_equal(ours.get_feature_names_out(), twin.get_feature_names_out())
    if name == "VotingClassifier":
        assert_array_equal(ours.predict(X), twin.predict(X))
    if params or name != "VotingClassifier":
        assert_allclose(finest(ours, X), finest(twin, X), rtol=1e-4)
    assert_travels(ours, X, tmp_path)


def test_members_may_be_dropped_fitted_or_scikit_learns():
    X, y = generated()
    voting = meta("VotingRegressor", weights=[1, 3]).set_params(tree="drop", other__alpha=5).fit(X, y)
    ridge = make("linear_model.Ridge", "sklearn", alpha=5).fit(X, y)
    assert_allclose(voting.predict(X), ridge.predict(X))
    assert voting.named_estimators_.tree == "drop"
    ours, twin = (meta("StackingRegressor", name, estimators=[("ridge", ridge)], cv="prefit") for name in BOTH)
    assert_allclose(ours.fit(X[:50], y[:50]).predict(X), twin.fit(X[:50], y[:50]).predict(X))


@pytest.mark.parametrize("member", [None, "neighbors.KNeighbors"])
@pytest.mark.parametrize("job", ["Classifier", "Regressor"])
def test_bagging_scores_as_the_twin_does(job, member, tmp_path):
    X, y = generated(1500, classes=3 if job == "Classifier" else None)
    params = {"n_estimators": 30, "max_samples": 0.7, "oob_score": True}
    ours, twin = (
        meta(f"Bagging{job}", name, estimator=member and make(member + job, name), **params).fit(X[:600], y[:600])
        for name in BOTH
    )
    assert ours.score(X[600:], y[600:]) == pytest.approx(twin.score(X[600:], y[600:]), abs=0.03)
    assert ours.oob_score_ == pytest.approx(twin.oob_score_, abs=0.04)
    assert np.shape(ours.estimators_samples_) == np.shape(twin.estimators_samples_)
    assert_travels(ours, X[:50], tmp_path)


@pytest.mark.parametrize("member", ["tree.DecisionTreeClassifier", "neighbors.KNeighborsClassifier"])
def test_bagging_takes_draws_that_miss_a_rare_class(member):
    X, y = generated(100)[0], np.arange(100) == 0
    model = meta("BaggingClassifier", estimator=make(member)).fit(X, y)
    drew_it = np.mean([0 in rows for rows in model.estimators_samples_])
    assert 0 < model.predict_proba(X)[0, 1] < drew_it + 1e-9 < 1


def test_bagging_goes_on_to_what_one_fit_gives():
    X, y = generated()
    whole = meta("BaggingRegressor", max_features=3, bootstrap_features=True).fit(X, y)
    parts = clone(whole).set_params(n_estimators=4, warm_start=True).fit(X, y).set_params(n_estimators=10).fit(X, y)
    assert_array_equal(parts.predict(X), whole.predict(X))
    assert parts.set_params(n_estimators=12, max_features=5).fit(X, y).score(X, y) > whole.score(X, y)


@pytest.mark.parametrize("path", ["tree.DecisionTreeClassifier", "ensemble.RandomForestRegressor"])
def test_a_model_of_several_targets_travels(path, tmp_path):
    X, y = generated(100, classes=3)
    assert_travels(make(path).fit(X, np.column_stack([y, y > 0])), X, tmp_path)
