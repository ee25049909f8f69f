"""k-means beyond its twin's checks, silhouettes, and `find_clusters`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics

import schuss
from schuss.cluster import KMeans, KMedians, MiniBatchKMeans, SphericalKMeans
from schuss.metrics import silhouette_samples, silhouette_score


def blobs(rows=300, groups=3, columns=4, apart=8):
    group = np.arange(rows) % groups
    return np.random.default_rng(0).normal(size=(rows, columns)) + apart * np.eye(columns)[group], group


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, np.float32])
def test_many_centres_take_the_steps_of_the_twin(layout):
    X = layout(blobs(3000, 12, 21, apart=2)[0])
    params = {"n_clusters": 25, "init": np.float64(X[:25]), "max_iter": 12, "tol": 0, "n_init": 1}
    ours, twin = KMeans(**params).fit(X), cluster.KMeans(**params).fit(np.float64(X))
    assert_array_equal(ours.labels_, twin.labels_)
    assert_allclose(ours.cluster_centers_, twin.cluster_centers_, atol=1e-11)
    assert ours.inertia_ == pytest.approx(twin.inertia_, rel=1e-11)


@pytest.mark.parametrize(("kind", "metric"), [(SphericalKMeans, "cosine"), (KMedians, "cityblock")])
def test_the_variants_measure_by_their_own_distance(kind, metric, tmp_path):
    X, group = blobs()
    model = kind(3, n_init=3, random_state=0).fit(X)
    distances = cdist(X, model.cluster_centers_, metric)
    assert metrics.adjusted_rand_score(group, model.labels_) == 1
    assert_allclose(model.transform(X), distances, atol=1e-12)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum()) == -model.score(X)
    model.save(tmp_path / "m.schuss")
    assert_array_equal(schuss.load(tmp_path / "m.schuss").transform(X), model.transform(X))


def test_batches_given_one_by_one_end_near_the_means(tmp_path):
    X, group = blobs(3000)
    model = MiniBatchKMeans(3, random_state=0)
    for batch in np.split(X, 10):
        model.partial_fit(batch).save(tmp_path / "m.schuss")
        model = schuss.load(tmp_path / "m.schuss")
    assert model.n_steps_ == model.n_iter_ == 10
    assert_allclose(
        model.cluster_centers_[model.predict(X[:3])], [X[group == i].mean(axis=0) for i in range(3)], atol=0.01
    )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_silhouettes_agree_with_their_twin(metric, container):
    X, group = blobs(130, apart=2)
    labels = np.where(np.arange(130) == 0, "alone", np.array(["a", "b", "c"])[group])
    expected = metrics.silhouette_samples(X, labels, metric=metric)
    assert_allclose(silhouette_samples(container(X), labels, metric=metric), expected, atol=1e-9)
    sampled = silhouette_score(container(X), labels, metric=metric, sample_size=100, random_state=0)
    assert 0 < abs(sampled - expected.mean()) < 0.1


def test_silhouettes_survive_a_shift_and_refuse_one_cluster():
    X, group = blobs()
    assert silhouette_score(X + 1.7e9, group) == pytest.approx(metrics.silhouette_score(X, group), abs=1e-6)
    with pytest.raises(ValueError, match="Number of labels is 1"):
        silhouette_score(X, np.zeros(len(X)))
    with pytest.raises(ValueError, match="metric"):
        silhouette_score(X, group, metric="nearness")


def test_find_clusters_gives_a_model_of_tables(tmp_path):
    X, group = blobs()
    table = dict(zip("abcd", X.T, strict=True))
    model = schuss.find_clusters(table)
    assert model.summary["choice"]["suggested"] == 3
    assert metrics.adjusted_rand_score(group, model.predict(table)) == 1
    model.save(tmp_path / "m.schuss")
    assert_array_equal(schuss.load(tmp_path / "m.schuss").outputs(table)["distance"], model.outputs(table)["distance"])
    for bad in [{"clusters": -1}, {"clusters": 5000}, {"by": "colour"}, {"by": "text"}]:
        with pytest.raises(ValueError, match=r"clusters|text"):
            schuss.find_clusters(table, **bad)


def test_first_centres_may_come_from_a_function_or_be_drawn_alone():
    X = np.repeat([[0.0, 0], [9, 0], [0, 9]], 20, axis=0) + np.random.default_rng(0).normal(size=(60, 2)) / 9
    centres, places = schuss.cluster.kmeans_plusplus(X, 3, random_state=0)
    assert sorted(places // 20) == [0, 1, 2] and (centres == X[places]).all()
    starts = iter([X[:3], centres, X[:3]])
    best = KMeans(3, init=lambda *_, random_state: next(starts), n_init=3, max_iter=1, tol=0).fit(X)
    assert best.inertia_ == pytest.approx(schuss.cluster.k_means(X, 3, random_state=0)[2])
