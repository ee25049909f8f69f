"""Decompositions against their twins, and the jobs `reduce` and `separate`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.io import wavfile
from sklearn import decomposition as twin
from support import houses

import schuss
from schuss.decomposition import PCA, FastICA, TruncatedSVD

RNG = np.random.default_rng(0)
TALL = RNG.normal(size=(200, 12)) @ RNG.normal(size=(12, 12)) + 3
SOURCES = np.c_[RNG.laplace(size=3000), RNG.uniform(size=(3000, 2))]
MIXES = SOURCES @ RNG.normal(size=(3, 3))
SHARED = ["components_", "explained_variance_", "explained_variance_ratio_", "singular_values_"]


@pytest.mark.parametrize("X", [TALL, TALL.T], ids=["tall", "wide"])
@pytest.mark.parametrize("params", [{"n_components": 0.9}, {"n_components": 4, "whiten": True}])
def test_pca_agrees_with_its_twin(X, params):
    ours, theirs = PCA(**params).fit(X), twin.PCA(**params, svd_solver="full").fit(X)
    for name in [*SHARED, "mean_", "n_components_", "noise_variance_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-9)
    assert_allclose(ours.inverse_transform(ours.transform(X)), theirs.inverse_transform(theirs.transform(X)), atol=1e-9)
    # Whitening changes the coordinates, not the density of the rows.
    theirs.set_params(whiten=False)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X))
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-9)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-9)


def test_truncated_svd_agrees_with_its_twin():
    X = sparse.random(80, 200, density=0.1, format="csr", random_state=0)
    ours, theirs = TruncatedSVD(5).fit(X), twin.TruncatedSVD(5, algorithm="arpack").fit(X)
    for name in SHARED:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)


@pytest.mark.parametrize("params", [{}, {"fun_args": {"alpha": 2}}, {"fun": "exp"}, {"fun": "cube"}])
def test_ica_reaches_the_fixed_point_of_its_twin(params):
    ours, theirs = (kind(tol=1e-10, random_state=0, **params).fit(MIXES) for kind in (FastICA, twin.FastICA))
    assert_allclose(np.sort(np.abs(ours.components_ @ theirs.mixing_)), [[0, 0, 1]] * 3, atol=1e-4)
    assert_allclose(ours.components_ @ ours.mixing_, np.eye(3), atol=1e-12)
    assert_allclose(ours.whitening_, theirs.whitening_, atol=1e-9)


def test_ica_takes_white_rows_and_a_start():
    white = FastICA(tol=1e-10, random_state=0).fit_transform(MIXES)
    model = FastICA(whiten=False, w_init=np.eye(3)).fit(white)
    assert model.n_iter_ == 1
    assert_allclose(model.components_, np.eye(3), atol=1e-4)


def test_reduce_gives_a_model_of_tables(tmp_path):
    model = schuss.reduce(houses(), components=3, colour="sold")
    assert model.summary["components"] == 3 and "sold" not in model.columns
    found = model.predict(houses())
    shares = np.array(model.summary["variance_shares"][:3])
    assert_allclose(np.cov(found.T) / found[:, 0].var(ddof=1), np.diag(shares / shares[0]), atol=1e-9)
    with pytest.raises(ValueError, match="not both"):
        schuss.reduce(houses(), components=3, variance=0.5)


def test_separate_gives_the_sources_and_writes_them(tmp_path):
    wavfile.write(tmp_path / "mix.wav", 8000, MIXES / 100)
    found = schuss.separate(tmp_path / "mix.wav", tmp_path / "out")
    assert np.abs(np.corrcoef(SOURCES.T, found.sources.T)[:3, 3:]).max(axis=1).min() > 0.99
    rate, second = wavfile.read(tmp_path / "out" / "source_2.wav")
    assert rate == found.rate == 8000
    assert_allclose(second, found.sources[:, 1], atol=1e-7)
    assert_allclose(found.model.transform(MIXES / 100), found.sources / found.sources.std(axis=0), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_minkas_choice_is_the_twins(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(150, 12)) * np.maximum(1, 6 * 0.6 ** np.arange(-seed, 12 - seed) ** 1.0)
    assert PCA("mle").fit(X).n_components_ == twin.PCA("mle").fit(X).n_components_
