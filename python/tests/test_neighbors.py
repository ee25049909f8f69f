"""Nearest neighbours against scikit-learn, where that is right, and against a full sort."""

import numpy as np
import pytest
import sklearn.neighbors
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine
from support import generated, make

from schuss import neighbors
from schuss.neighbors import KNeighborsRegressor, NearestNeighbors


def both(path, *data, **params):
    return [make(path, package, **params).fit(*data) for package in ("schuss", "sklearn")]


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, sparse.csr_matrix])
@pytest.mark.parametrize("params", [{}, {"p": 1, "weights": "distance"}, {"metric": "cosine", "n_neighbors": 8}])
def test_neighbours_agree(layout, params):
    (X, y), labels, new = generated(), generated(classes=3)[1], layout(generated(50, seed=1)[0])
    ours, twin = both("neighbors.KNeighborsClassifier", layout(X), labels, **params)
    assert_allclose(ours.predict_proba(new), twin.predict_proba(new))
    assert_array_equal(ours.predict(new), twin.predict(new))
    ours, twin = both("neighbors.KNeighborsRegressor", layout(X), y, **params)
    assert_allclose(ours.predict(new), twin.predict(new))
    for rows in (new, None):
        assert_array_equal(ours.kneighbors(rows, 3, False), twin.kneighbors(rows, 3, False), strict=True)
        assert_allclose(*(model.kneighbors_graph(rows, mode="distance").toarray() for model in (ours, twin)))


def test_copies_are_taken_in_order_and_no_row_is_its_own_neighbour():
    places = NearestNeighbors(n_neighbors=2).fit(np.full((4, 1), 1.7e9, np.float32)).kneighbors()[1]
    assert places.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]


def test_a_vote_that_cannot_be_held_is_refused():
    with pytest.raises(ValueError, match="from 1 to 2"):
        KNeighborsRegressor().fit([[0], [1]], [0, 1]).predict([[0]])


def test_the_vote_follows_a_change_of_parameters():
    model = KNeighborsRegressor(2).fit([[0], [1], [5]], [0, 1, 8])
    assert model.predict([[0]]) == 0.5
    assert model.set_params(n_neighbors=3).predict([[0]]) == 3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("columns, p", [(1, 2), (3, 2), (3, 1), (6, np.inf), (4, 3), (2, 0.5), (40, 2)])
@pytest.mark.parametrize("queries", [5, 250])
def test_every_way_of_searching_is_a_stable_sort(dtype, columns, p, queries):
    # Small whole numbers make many exact ties, also on the radius.
    rng = np.random.default_rng(columns)
    X, new = np.split(rng.integers(0, 12, (7001 + queries, columns)).astype(dtype) + 1e6, [7001])
    apart = cdist(new, X, "minkowski", p=p) if p != 2 else cdist(new, X)
    model, order = NearestNeighbors(p=p).fit(X), np.argsort(apart, axis=1, kind="stable")
    distances, places = model.kneighbors(new, 7)
    assert_allclose(distances, np.take_along_axis(apart, order[:, :7], 1), rtol=1e-13)
    if p in (1, 2, np.inf):
        assert_array_equal(places, order[:, :7])
        radius = np.sort(apart[0])[30]
        for found, row, nearest in zip(model.radius_neighbors(new, radius, False), apart, order, strict=True):
            assert_array_equal(found, nearest[: np.count_nonzero(row <= radius)])


def wines():
    X, y = load_wine(return_X_y=True)
    X = (X - X.mean(0)) / X.std(0)
    return X[::2], y[::2], X[1::2]


@pytest.mark.filterwarnings("ignore:Parameter p is found", "ignore:invalid value encountered in cast")
@pytest.mark.parametrize(
    "params",
    [
        {"metric": "chebyshev"},
        {"p": 3},
        {"p": 1.5, "metric_params": {"w": np.arange(13.0)}},
        {"metric": "sqeuclidean"},
        {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 14)}},
        {"metric": "mahalanobis", "metric_params": {"VI": np.eye(13) + 0.3}},
        {"metric": "mahalanobis", "metric_params": {"V": np.eye(13) + 0.3}, "algorithm": "ball_tree"},
        {"metric": "haversine"},
        {"metric": "correlation", "weights": "distance"},
        {"metric": lambda a, b: np.abs(a - b).sum() ** 2, "algorithm": "brute"},
        {"metric": "precomputed"},
        {"weights": lambda distances: 1 / (1 + distances)},
    ],
    ids=lambda params: str(params.get("metric", [*params]))[:9],
)
def test_metrics_and_weights_agree(params):
    X, y, new = wines()
    # The twin takes any of several rows that are equally near.
    X = X + np.random.default_rng(0).normal(0, 1e-4, X.shape)
    if params.get("metric") == "haversine":
        X, new = X[:, :2] / 3, new[:, :2] / 3
    elif params.get("metric") == "precomputed":
        X, new = cdist(X, X), cdist(new, X)
    ours, twin = both("neighbors.KNeighborsClassifier", X, y, **params)
    assert_allclose(ours.kneighbors(new)[0], twin.kneighbors(new)[0], atol=1e-7)
    for rows in (new, None):
        assert_allclose(ours.predict_proba(rows), twin.predict_proba(rows))
    radius = twin.kneighbors(new, 1)[0].max() * 1.01
    ours, twin = both("neighbors.RadiusNeighborsRegressor", X, y, radius=radius, **params)
    assert_allclose(ours.predict(new), twin.predict(new))


def test_a_graph_of_distances_serves_as_the_rows():
    X, y, new = wines()
    search = NearestNeighbors(n_neighbors=7).fit(X)
    graphs = [search.kneighbors_graph(rows, mode="distance") for rows in (X, new)]
    found = KNeighborsRegressor(metric="precomputed").fit(graphs[0], y)
    assert_allclose(found.predict(graphs[1]), KNeighborsRegressor().fit(X, y).predict(new))
    with pytest.raises(ValueError, match="8 neighbors per sample"):
        found.kneighbors(graphs[1], 8)
    for name, size in [("kneighbors_graph", 4), ("radius_neighbors_graph", 3.0)]:
        for options in [{}, {"mode": "distance"}, {"include_self": "auto"}]:
            ours, twin = (getattr(package, name)(X, size, **options) for package in (neighbors, sklearn.neighbors))
            assert_allclose(ours.toarray(), twin.toarray())


@pytest.mark.filterwarnings("ignore:Outlier label", "ignore:One or more samples", "ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name, params",
    [
        ("KNeighborsClassifier", {"weights": "distance"}),
        ("KNeighborsRegressor", {}),
        ("RadiusNeighborsClassifier", {"radius": 2.5, "outlier_label": "most_frequent"}),
        ("RadiusNeighborsClassifier", {"radius": 2.5, "outlier_label": [1, -1], "weights": "distance"}),
        ("RadiusNeighborsRegressor", {"radius": 2.5}),
    ],
)
def test_several_targets_and_rows_without_neighbours_agree(name, params):
    X, y, new = wines()
    ours, twin = both(f"neighbors.{name}", X, np.column_stack([y, X[:, 0] > 0]).astype(float), **params)
    assert_allclose(ours.predict(new), twin.predict(new))
    if hasattr(twin, "predict_proba"):
        assert_allclose(np.hstack(ours.predict_proba(new)), np.hstack(twin.predict_proba(new)))
