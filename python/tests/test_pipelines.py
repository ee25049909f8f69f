"""Pipelines, column transformers and many classes from two, beside their twins and mixed with them."""

import importlib
import inspect
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks
from sklearn.utils._test_common.instance_generator import PER_ESTIMATOR_XFAIL_CHECKS
from support import generated, houses, look_up, make

import schuss
from schuss.base import BaseEstimator, TransformerMixin, clone
from schuss.compose import ColumnTransformer, TransformedTargetRegressor
from schuss.linear_model import LogisticRegression, Ridge
from schuss.multiclass import OneVsOneClassifier, OneVsRestClassifier
from schuss.pipeline import FeatureUnion, Pipeline, make_pipeline
from schuss.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler

COMPOSITES = [
    Pipeline([("scale", MaxAbsScaler()), ("last", LogisticRegression())]),
    Pipeline([("scale", StandardScaler()), ("last", Ridge())]),
    FeatureUnion([("a", StandardScaler()), ("b", MaxAbsScaler())]),
    ColumnTransformer([("a", StandardScaler(), [0, 1])]),
    TransformedTargetRegressor(),
    OneVsRestClassifier(LogisticRegression()),
    OneVsOneClassifier(LogisticRegression()),
]


def twin_of(thing):
    return getattr(importlib.import_module(thing.__module__.replace("schuss", "sklearn")), thing.__name__)


def expected_failures(estimator):
    return PER_ESTIMATOR_XFAIL_CHECKS.get(twin_of(type(estimator)), {})


@pytest.mark.filterwarnings("ignore::UserWarning")
@estimator_checks.parametrize_with_checks(COMPOSITES, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("module", [schuss.pipeline, schuss.compose, schuss.multiclass])
def test_signatures_are_the_twins(module):
    for thing in (getattr(module, name) for name in module.__all__):
        ours, twin = (inspect.signature(own).parameters.values() for own in (thing, twin_of(thing)))
        assert {(p.name, p.kind, repr(p.default)) for p in ours} == {(p.name, p.kind, repr(p.default)) for p in twin}


def houses_model(package, **options):
    """The usual preprocessing of a table, written once for either library."""
    pipeline, selector = look_up(package, "pipeline.make_pipeline"), look_up(package, "compose.make_column_selector")
    numbers = pipeline(make("impute.SimpleImputer", package), make("preprocessing.StandardScaler", package))
    towns = make("preprocessing.OneHotEncoder", package, handle_unknown="ignore", sparse_output=False)
    parts = [(numbers, selector("area|rooms", dtype_include=np.number)), (towns, ["town"]), ("passthrough", [0])]
    return pipeline(
        look_up(package, "compose.make_column_transformer")(*parts, **options), make("linear_model.Ridge", package)
    )


@pytest.mark.parametrize("options", [{}, {"verbose_feature_names_out": False}, {"n_jobs": 2}])
def test_a_table_is_preprocessed_as_by_the_twin(options):
    frame = pd.DataFrame(houses(), index=np.arange(240) ** 2)
    ours, twin = (houses_model(package, **options).fit(frame, frame.price) for package in ("schuss", "sklearn"))
    shuffled = frame[frame.columns[::-1]].drop(columns="advert")
    assert_allclose(ours.predict(shuffled), twin.predict(frame))
    assert_array_equal(ours[:-1].get_feature_names_out(), twin[:-1].get_feature_names_out())
    assert ours[0].output_indices_ == twin[0].output_indices_
    assert set(ours.get_params()) == set(twin.get_params())
    frames = [model[:-1].set_output(transform="pandas").fit_transform(frame) for model in (ours, twin)]
    pd.testing.assert_frame_equal(*frames)
    with pytest.raises(ValueError, match=r"missing.*town"):
        ours.predict(frame.drop(columns="town"))


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.DataFrame, pa.table])
def test_text_and_categories_of_any_frame_join_sparsely(wrap):
    def joined(package, table):
        parts = [("words", look_up(package, "pipeline.make_pipeline")(text(package)), "advert")]
        parts += [("town", make("preprocessing.OneHotEncoder", package), ["town"])]
        return look_up(package, "compose.ColumnTransformer")(parts, sparse_threshold=1).fit_transform(table).toarray()

    def text(package):
        return importlib.import_module(f"{package}.feature_extraction.text").TfidfVectorizer()

    assert_allclose(joined("schuss", wrap(houses())), joined("sklearn", pd.DataFrame(houses())))


def test_a_pipeline_is_saved_whole_and_code_is_refused_by_name(tmp_path):
    frame, file = pd.DataFrame(houses()), tmp_path / "model.schuss"
    model = houses_model("schuss").fit(frame, frame.price)
    model.save(file)
    assert_array_equal(schuss.load(file).predict(frame), model.predict(frame))
    assert_array_equal(clone(schuss.load(file)).fit(frame, frame.price).predict(frame), model.predict(frame))
    X, y = generated()
    for step, name in (
        (FunctionTransformer(np.tanh), "'tanh'"),
        (sklearn.preprocessing.Normalizer(), "sklearn's Norm"),
    ):
        model = make_pipeline(step, Ridge()).fit(X, y)
        with pytest.raises(TypeError, match=name):
            model.save(file)
        assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_column_that_is_both_labels_and_numbers_is_not_exported(tmp_path):
    frame = pd.DataFrame({"size": ["1.5", "2.5", "4"] * 5})
    both = ColumnTransformer([("labels", OneHotEncoder(), ["size"]), ("numbers", StandardScaler(), ["size"])])
    with pytest.raises(ValueError, match="both as labels and as numbers"):
        both.fit(frame).export(tmp_path / "model.onnx")


class Doubler(BaseEstimator, TransformerMixin):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * np.asarray(X)


def test_ours_works_inside_the_twins_tools_with_steps_of_both_and_of_the_user():
    X, y = generated(classes=3)

    def results(pipeline):
        model = pipeline(Doubler(), sklearn.preprocessing.StandardScaler(), LogisticRegression())
        search = GridSearchCV(model, {"logisticregression__C": [0.01, 1], "doubler": ["passthrough"]}).fit(X, y)
        return np.r_[search.cv_results_["mean_test_score"], CalibratedClassifierCV(model).fit(X, y).predict_proba(X)[0]]

    assert_allclose(results(make_pipeline), results(sklearn.pipeline.make_pipeline))
    assert isinstance(Doubler().set_output(transform="pandas").fit_transform(X), pd.DataFrame)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["OneVsOneClassifier", "OneVsRestClassifier"])
def test_many_classes_and_several_labels_agree_with_the_twins(name):
    X, y = generated(classes=4)
    for target in [y, y > 1] + [np.c_[y > 1, y == 0, y < 0].astype(int)] * (name == "OneVsRestClassifier"):
        ours, twin = (
            look_up(own, f"multiclass.{name}")(LogisticRegression()).fit(X, target) for own in ("schuss", "sklearn")
        )
        assert_array_equal(ours.predict(X), twin.predict(X))
        assert ours.score(X, target) == twin.score(X, target)


@pytest.mark.parametrize("name", ["OneVsOneClassifier", "OneVsRestClassifier"])
def test_learning_in_parts_equals_one_fit(name):
    X, y = generated(classes=3)
    whole, parts = (look_up("schuss", f"multiclass.{name}")(make("naive_bayes.GaussianNB")) for _ in range(2))
    for rows in np.split(np.arange(len(y)), 3):
        parts.partial_fit(X[rows], y[rows], classes=[0, 1, 2])
    assert_array_equal(parts.predict(X), whole.fit(X, y).predict(X))


def test_a_transformed_target_agrees_with_the_twin():
    X, y = generated()
    ours, twin = (
        make("compose.TransformedTargetRegressor", own, func=np.log, inverse_func=np.exp)
        for own in ("schuss", "sklearn")
    )
    assert_allclose(ours.fit(X, np.exp(y)).predict(X), twin.fit(X, np.exp(y)).predict(X))


def test_ctrl_c_stops_the_workers_of_a_parallel_fit():
    code = """
import numpy as np, schuss
X = np.random.default_rng(0).standard_normal((3000, 5))
endless = schuss.linear_model.SGDClassifier(max_iter=10**9, tol=None)
print(flush=True)
schuss.multiclass.OneVsRestClassifier(endless, n_jobs=2).fit(X, np.arange(3000) % 4)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            assert b"KeyboardInterrupt" in child.communicate(timeout=60)[1]
        finally:
            child.kill()
