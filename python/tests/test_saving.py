"""Estimators in model files."""

import collections
import datetime
import decimal
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from support import answers, generated, make, suited

import schuss
from schuss import _native
from schuss._portable import PythonOnlyError, describe
from schuss.cluster import KMeans
from schuss.ensemble import HistGradientBoostingClassifier
from schuss.linear_model import LogisticRegression, Ridge


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.schuss"


def reloaded(model, file):
    model.save(file)
    return schuss.load(file)


def test_every_estimator_comes_back_whole(path, file):
    X, y = suited(path, classes=3)
    X = pd.DataFrame(X, columns=list("abcdé"))
    model = make(path).fit(X, y)
    twin = reloaded(model, file)
    assert (type(twin), twin.get_params()) == (type(model), model.get_params())
    for name in dir(model):
        if name.endswith("_") and not name.startswith(("_", "sparse_", "tree_", "estimator")) and hasattr(model, name):
            assert_equal(getattr(twin, name), getattr(model, name), name)
    assert_array_equal(answers(twin, X), answers(model, X))
    try:
        portable = describe(model)[0].model
    except PythonOnlyError:
        with pytest.raises(ValueError, match="only Python can run"):
            _native.Model(file.read_bytes())
    else:
        assert _native.Model(file.read_bytes()).to_bytes() == portable.to_bytes()


@pytest.mark.parametrize(
    "labels", [np.array(["né", "b"]), np.array(["a", "b"], object), [True, False], [2**70, 1], np.uint8([7, 200])]
)
def test_labels_keep_their_type(labels, file):
    X, y = generated(classes=2)
    model = LogisticRegression().fit(X, np.asarray(labels)[y])
    found = reloaded(model, file).predict(X)
    assert (found.dtype, found.tolist()) == (model.classes_.dtype, model.predict(X).tolist())


def test_categories_are_matched_by_value_after_loading(file):
    X, y = generated(classes=2)
    days = [datetime.date(2024, 1, 1 + int(value > 0)) for value in X[:, 2]]
    columns = {"word": np.where(X[:, 0] > 0, "a", "b"), "band": pd.cut(X[:, 4], 3), "day": days}
    frame = pd.DataFrame(columns | {"moment": pd.to_datetime(days)}).astype("category")
    model = HistGradientBoostingClassifier(max_iter=5).fit(frame, y)
    twin = reloaded(model, file)
    assert twin._categories == model._categories
    assert_array_equal(twin.predict_proba(frame), model.predict_proba(frame))


def test_several_targets_share_one_file(file):
    X, y = generated()
    model = Ridge(alpha=pd.Series([1.0, 50.0, 0.0])).fit(X, np.c_[y, -y, X[:, 0]])
    twin = reloaded(model, file)
    assert_array_equal(twin.predict(X), model.predict(X))
    assert twin.alpha.tolist() == [1, 50, 0]


def test_unusual_parameters_survive(file):
    X, y = generated(classes=2)
    weights = collections.OrderedDict({np.int64(0): 2, 1: 0.5})
    twin = reloaded(LogisticRegression(C=np.inf, class_weight=weights, tol=np.float32(1e-3)).fit(X, y), file)
    assert (twin.C, twin.class_weight, repr(twin.tol)) == (np.inf, weights, repr(np.float32(1e-3)))
    for source in (np.random.RandomState, np.random.default_rng):
        model = KMeans(3, random_state=source(1)).fit(X)
        assert reloaded(model, file).random_state.bytes(16) == model.random_state.bytes(16)


class Mine(Ridge):
    pass


def test_what_a_file_cannot_hold_is_refused_by_save_and_kept_by_pickle(file):
    X, y = generated()
    model = Ridge().fit(X, y)
    model.note = decimal.Decimal(1)
    for each, cause in ((model, r"Ridge\.note"), (Mine().fit(X, y), "subclass")):
        with pytest.raises(TypeError, match=cause):
            each.save(file)
        assert vars(pickle.loads(pickle.dumps(each))).keys() == vars(each).keys()
    with pytest.raises(schuss.exceptions.NotFittedError):
        Ridge().save(file)
    assert not file.exists()


def test_a_model_that_rust_saved_from_a_matrix_is_loaded(file):
    X, y = generated(classes=3)
    model = LogisticRegression().fit(X, y)
    file.write_bytes(model._model.to_bytes())
    loaded = schuss.load(file)
    assert isinstance(loaded, schuss.MatrixModel)
    assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_a_file_that_is_no_sound_model_is_refused_by_name(file):
    model = Ridge().fit(*generated())
    model.save(file)
    contents = {
        "damaged": file.read_bytes()[:-9],
        "not a schuss model": pickle.dumps([1]),
        "no estimator": _native.pack(model._model, None, [], '{"estimator": "builtins.dict", "attributes": {}}', b""),
        "Python part": _native.pack(
            model._model, None, [], '{"estimator": null, "attributes": {"a": ["new", 1]}}', b""
        ),
    }
    for cause, content in contents.items():
        file.write_bytes(content)
        with pytest.raises(ValueError, match=rf"model\.schuss: .*{cause}"):
            schuss.load(file)
