"""What scikit-learn and code written for it expect of estimators, scorers and splitters, run against both."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import base, model_selection, pipeline
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.utils.validation import check_is_fitted
from support import generated, look_up, make
from twins import assert_same

import schuss
from schuss.linear_model import Ridge
from schuss.metrics import check_scoring

PACKAGES = ("schuss", "sklearn")
(X, Y), CLASSES = generated(60), generated(60, classes=2)[1]
WEIGHTS, GROUPS = np.linspace(0.1, 3, 60) ** 3, np.arange(60) % 6


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def agree(call):
    assert_same(*map(call, PACKAGES))


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("fit", [True, False, "other"])
def test_the_twins_router_gives_each_part_what_it_requests(fit):
    def scores(package):
        model = make("linear_model.Ridge", package).set_fit_request(sample_weight=fit)
        scorer = look_up(package, "metrics.get_scorer")("r2").set_score_request(sample_weight=True)
        params = {"sample_weight": WEIGHTS, "groups": GROUPS} | ({"other": WEIGHTS[::-1]} if fit == "other" else {})
        cv = look_up(package, "model_selection.GroupKFold")(2)
        return model_selection.cross_val_score(model, X, Y, scoring=scorer, cv=cv, params=params)

    agree(scores)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("silent", ["estimator", "scorer", "pipeline"])
def test_weights_are_never_dropped_unasked(silent):
    model, scorer = Ridge(), schuss.metrics.get_scorer("r2")
    if silent == "scorer":
        model.set_fit_request(sample_weight=True)
    else:
        scorer.set_score_request(sample_weight=True)
    model = schuss.pipeline.make_pipeline(model) if silent == "pipeline" else model
    with pytest.raises(UnsetMetadataPassedError):
        model_selection.cross_validate(model, X, Y, scoring=scorer, params={"sample_weight": WEIGHTS})


@pytest.mark.usefixtures("routing")
def test_the_twins_pipeline_scores_while_routing_is_on():
    agree(lambda package: pipeline.make_pipeline(make("linear_model.Ridge", package)).fit(X, Y).score(X, Y))


@pytest.mark.usefixtures("routing")
def test_requests_are_checked_and_saved_and_our_searches_refuse_to_ignore_them(tmp_path):
    with pytest.raises(TypeError, match="takes no 'weight'"):
        Ridge().set_fit_request(weight=True)
    model = Ridge().set_fit_request(sample_weight=False)
    model.fit(X, Y).save(tmp_path / "model")
    assert schuss.load(tmp_path / "model").get_metadata_routing().fit.requests == {"sample_weight": False}
    with pytest.raises(ValueError, match="does not route 'sample_weight'"):
        schuss.model_selection.GridSearchCV(model, {}).fit(X, Y, sample_weight=WEIGHTS)


def test_a_request_needs_routing():
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        Ridge().set_fit_request(sample_weight=True)


def test_the_twins_search_weighs_an_estimators_own_score():
    def best(scorer):
        search = model_selection.GridSearchCV(Ridge(), {}, scoring={"own": scorer}, refit="own")
        return search.fit(X, Y, sample_weight=WEIGHTS).best_score_

    assert_allclose(best(check_scoring(Ridge())), best("r2"))


class Tagged(schuss.base.BaseEstimator):
    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        return tags


class TheirMixin(base.ClassifierMixin, schuss.base.BaseEstimator):
    pass


class OurMixin(schuss.base.ClassifierMixin, base.BaseEstimator):
    pass


@pytest.mark.parametrize("kind", [Tagged, TheirMixin, OurMixin])
def test_both_libraries_know_a_users_classifier(kind):
    assert schuss.base.is_classifier(kind()) and base.is_classifier(kind())


@pytest.mark.parametrize("package", PACKAGES)
def test_an_estimator_that_alters_its_parameter_is_not_cloned(package):
    class Doubling(schuss.base.BaseEstimator):
        def __init__(self, size=1):
            self.size = 2 * size

    with pytest.raises(RuntimeError, match="size"):
        look_up(package, "base.clone")(Doubling())


@pytest.mark.parametrize("package", PACKAGES)
@pytest.mark.parametrize("join", ["pipeline.make_pipeline", "pipeline.make_union"])
def test_steps_that_learn_nothing_need_no_fit_and_hide_none_that_do(join, package):
    join = look_up("schuss", join)
    stateless = join(make("preprocessing.Normalizer", package))
    check_is_fitted(stateless)
    assert_allclose(np.linalg.norm(stateless.transform(X), axis=1), 1)
    with pytest.raises(NotFittedError):
        check_is_fitted(
            join(*(make(f"preprocessing.{name}", package) for name in ("FunctionTransformer", "MinMaxScaler")))
        )


class NeedsGroups:
    def split(self, X, y, *, groups):
        return model_selection.KFold(2).split(X)

    def get_n_splits(self, X=None, y=None, groups=None):
        return 2


def test_a_splitter_always_gets_groups_by_name():
    agree(lambda own: look_up(own, "model_selection.cross_val_score")(Ridge(), X, Y, cv=NeedsGroups()))
    agree(lambda own: look_up(own, "feature_selection.RFECV")(Ridge(), cv=NeedsGroups()).fit(X, Y).ranking_)


@pytest.mark.parametrize(
    ("name", "hook", "given"), [("KFold", "_iter_test_indices", [1]), ("BaseShuffleSplit", "_iter_indices", ([0], [1]))]
)
def test_a_subclass_of_a_splitter_chooses_the_rows(name, hook, given):
    def splits(package):
        kind = type("Mine", (look_up(package, f"model_selection.{name}"),), {hook: lambda *_: iter([given])})
        return list(kind().split(X))

    agree(splits)


@pytest.mark.parametrize("interface", ["spmatrix", "sparray"])
def test_sparse_results_follow_the_configuration(interface):
    def kinds(package):
        results = [
            look_up(package, "neighbors.kneighbors_graph")(X, 2),
            make("linear_model.Lasso", package).fit(X, Y).sparse_coef_,
            make("linear_model.LogisticRegression", package).fit(X, CLASSES).sparsify().coef_,
            make("tree.DecisionTreeRegressor", package).fit(X, Y).decision_path(X),
            make("ensemble.RandomForestRegressor", package, n_estimators=2).fit(X, Y).decision_path(X)[0],
            make("svm.SVC", package).fit(sparse.csr_array(X), CLASSES).support_vectors_,
        ]
        return [type(result).__name__ for result in results]

    with sklearn.config_context(sparse_interface=interface):
        agree(kinds)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "BaggingRegressor"])
def test_an_ensemble_is_the_list_of_its_members(name):
    model = make(f"ensemble.{name}", n_estimators=3)
    assert model
    assert (len(model.fit(X, Y)), model[1]) == (3, model.estimators_[1])
    assert_allclose(np.mean([tree.predict(X, check_input=False) for tree in model], axis=0), model.predict(X))


def test_rare_arguments_mean_what_the_twins_do():
    agree(lambda own: make("cluster.KMeans", own, n_clusters=2, init=X[:2], tol=0).fit_predict(X, None, WEIGHTS))
    agree(lambda own: make("cluster.KMeans", own, n_clusters=2, init=X[:2], tol=0).fit_transform(X, None, WEIGHTS))
    rows = np.exp(X)
    model = make("decomposition.FastICA").fit(rows)
    assert_allclose(model.inverse_transform(model.transform(rows, copy=False), copy=False), rows)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("params", [{"n_alphas": 3}, {"n_alphas": 3, "alphas": [0.2, 0.1]}])
def test_listed_penalties_overrule_their_number(params):
    agree(lambda package: look_up(package, "linear_model.lasso_path")(X, Y, **params)[0])
