"""Time schuss beside its peers on other shapes of input than those of versus.py, whose options it takes.

    python shapes.py --min-ratio 1        wide, tiny, column-major and other-precision input, and categories
    python shapes.py ridge-wide svc-tiny

Every peer of a workload runs, since the fastest on one shape is often not the fastest on another.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import default_rng

import versus
import workloads as w
from workloads import Array, Contender, Data, Generate, Job, Problem, Workload

USUAL = dict(w.WORKLOADS)
SHAPES: dict[str, Workload] = {}
TINY_FITS = 50


def add(name: str, like: str, generate: Generate, peers: str, **changes: Any) -> None:
    """A workload that is judged as `like` is, among some of its contenders."""
    contenders = changes.pop("contenders", USUAL[like].contenders)
    kept = {contender: contenders[contender] for contender in [*peers.split(), "schuss"]}
    SHAPES[name] = replace(USUAL[like], generate=generate, quick=peers.split(), contenders=kept, **changes)


# The usual problems at half their size, stored otherwise


def stored(like: str, manner: str, convert: Callable[[Array], Array], seed: int, scale: float, folder: Path) -> Problem:
    size, data, score = USUAL[like].generate(seed, scale / 2, folder)
    return Problem(f"{size}; given {manner}", data | {"X": convert(data["X"])}, score)


PEERS = {
    "ridge": "numpy sklearnex sklearn",
    "logistic": "sklearnex/lbfgs sklearn/lbfgs sklearn/newton-cholesky",
    "kmeans": "sklearn sklearnex",
    "pca": "sklearn sklearnex",
    "boosting": "xgboost daal4py",
}
for usual, rivals in PEERS.items():
    add(f"{usual}-columns", usual, partial(stored, usual, "column-major", np.asfortranarray), rivals)
for usual, tolerance in [("ridge", 1e-3), ("logistic", 1e-5)]:
    single = partial(stored, usual, "as float32", partial(np.asarray, dtype=np.float32))
    add(f"{usual}-f32", usual, single, PEERS[usual], tolerance=tolerance)
for usual in ["kmeans", "pca"]:
    add(f"{usual}-f64", usual, partial(stored, usual, "as float64", partial(np.asarray, dtype=float)), PEERS[usual])


# Few rows with many columns, and tiny tables


def factored(seed: int, n: int, d: int) -> tuple[Array, Array]:
    """Columns that are noisy views of a few factors, and a signal that those factors decide."""
    rng, factors = default_rng(seed), min(d, 20)
    latent = rng.standard_normal((n, factors))
    X = latent @ rng.standard_normal((factors, d)) / np.sqrt(factors) + rng.standard_normal((n, d))
    return X, latent @ (rng.standard_normal(factors) / np.arange(1, factors + 1))


def by_rows(X: Array, y: Array) -> tuple[Array, float]:
    """Ridge from the products of rows, which is the smaller system when columns outnumber them."""
    mean = X.mean(axis=0)
    centred = X - mean
    coef = np.linalg.solve(centred @ centred.T + np.eye(len(y)), y - y.mean()) @ centred
    return coef, y.mean() - mean @ coef


def ridge(n: int, d: int, seed: int) -> Problem:
    X, y = factored(seed, n, d)
    exact = np.r_[by_rows(X, y)]
    return Problem("", {"X": X, "y": y}, lambda out: np.abs(np.r_[out] - exact).max() / np.abs(exact).max())


def logistic(n: int, d: int, seed: int) -> Problem:
    X, signal = factored(seed, n, d)
    return w.logistic_problem("", X / d**0.25, w.labels(default_rng(seed), signal), solver="newton-cg", tol=1e-10)


def classes(n: int, d: int, seed: int) -> Problem:
    X, signal = factored(seed, n + 2000, d)
    y = w.labels(default_rng(seed), signal)
    return w.held_out("", X, y, n, lambda y, p: ((p[:, 1] - y) ** 2).mean())


def kmeans(n: int, d: int, seed: int) -> Problem:
    X, k = factored(seed, n, d)[0], 8
    data = {"X": X, "params": {"n_clusters": k, "init": X[:k].copy()}}
    return Problem("", data, lambda found: w.squared_distances(X, found).min(axis=1).mean())


def pca(n: int, d: int, seed: int) -> Problem:
    X, k = factored(seed, n, d)[0], min(10, d // 2)
    centred = X - X.mean(axis=0)
    most = np.linalg.eigvalsh(centred @ centred.T)[-k:].sum()

    def missed(found: Array) -> float:
        return 1 - ((centred @ np.linalg.qr(np.asarray(found, float).T)[0]) ** 2).sum() / most

    return Problem("", {"X": X, "params": {"n_components": k}}, missed)


def svc(n: int, d: int, seed: int) -> Problem:
    X, signal = factored(seed, n, d)
    y, gamma = w.labels(default_rng(seed), signal), 0.5 / d

    def primal(output: tuple[Array, Array, Array]) -> float:
        support, alpha, intercept = map(np.ravel, output)
        f = np.exp(-gamma * w.squared_distances(X, X[support])) @ alpha
        return alpha @ f[support] / 2 + np.maximum(0, 1 - (2 * y - 1) * (f + intercept)).sum()

    return Problem("", {"X": X, "y": y, "params": {"gamma": gamma}}, primal)


def sized(make: Callable[[int, int, int], Problem], n: int, d: int, fits: int, seed: int, scale: float, _: Path) -> Any:
    size = f"{int(n * scale)} x {d} float64" + f", {fits} fits" * (fits > 1)
    return make(int(n * scale), d, seed)._replace(size=size)


def repeated(contender: Contender, fits: int, data: Data) -> Job:
    job = contender(data)
    return Job(lambda: [job.run() for _ in range(fits)][-1], job.output)


def numpy_ridge(data: Data) -> Job:
    rows, columns = data["X"].shape
    return Job(partial(by_rows if rows < columns else w.normal_equations, data["X"], data["y"]))


OWN: dict[str, dict[str, Contender]] = {
    "ridge": {"numpy": numpy_ridge},
    "pca": w.each("sklearn sklearnex schuss", "decomposition.PCA", w.components, random_state=0),
}
BRIER = {"metric": "held-out Brier score", "tolerance": 0.15, "reference": "sklearn"}  # Few rows make it noisy.
SMALL: list[tuple[str, Callable[[int, int, int], Problem], int, str, dict[str, Any]]] = [
    ("ridge", ridge, 20_000, "numpy sklearn", {}),
    ("logistic", logistic, 20_000, "sklearnex/lbfgs sklearn/lbfgs sklearn/newton-cg", {"tolerance": 1e-4}),
    ("svc", svc, 20_000, "sklearnex sklearn", {}),
    ("kmeans", kmeans, 20_000, "sklearn sklearnex", {}),
    ("pca", pca, 20_000, "sklearn sklearnex", {"tolerance": 1e-4}),
    ("forest", classes, 5000, "sklearn sklearnex", BRIER),
    ("boosting", classes, 2000, "sklearn lightgbm xgboost", BRIER),
]
for usual, make, columns, rivals, judging in SMALL:
    once = USUAL[usual].contenders | OWN.get(usual, {})
    add(f"{usual}-wide", usual, partial(sized, make, 500, columns, 1), rivals, contenders=once, **judging)
    fits = TINY_FITS // 5 if make is classes else TINY_FITS
    often = {name: partial(repeated, contender, fits) for name, contender in once.items()}
    add(f"{usual}-tiny", usual, partial(sized, make, 100, 5, fits), rivals, contenders=often, **judging)


# Neighbours, networks and PCA's transform


def neighbours(n: int, d: int, queries: int, seed: int, scale: float, _: Path) -> Problem:
    n = int(n * scale)
    X, Q = np.split(w.clustered(default_rng(seed), n + queries, d, 100, spread=0.6)[0], [n])
    exact = w.squared_distances(Q[:200], X).argpartition(w.NEIGHBOURS, axis=1)[:, : w.NEIGHBOURS, None].copy()
    size = f"{queries} queries in {n} x {d} float32"
    return Problem(size, {"X": X, "Q": Q}, lambda found: 1 - (exact == found[:200, None]).any(axis=2).mean())


def own_choice(package: str, data: Data) -> Job:
    make = partial(w.load(f"{package}.neighbors.NearestNeighbors"), n_neighbors=w.NEIGHBOURS, n_jobs=w.THREADS)
    return Job(lambda: make().fit(data["X"]).kneighbors(data["Q"])[1])


SEARCHES = {"faiss": w.faiss_knn} | {name: partial(own_choice, name) for name in ("sklearn", "sklearnex", "schuss")}
for shape, sizes in {"narrow": (100_000, 3, 10_000), "few": (200_000, 64, 100), "wide": (2000, 5000, 500)}.items():
    add(f"knn-{shape}", "knn", partial(neighbours, *sizes), "faiss sklearn sklearnex", contenders=SEARCHES)
often = {name: partial(repeated, contender, TINY_FITS) for name, contender in SEARCHES.items()}
add("knn-tiny", "knn", partial(neighbours, 100, 5, 100), "faiss sklearn sklearnex", contenders=often)

for shape, rows, columns, batch in [("wide", 500, 10_000, 100), ("tiny", 100, 5, 100), ("batch", 10_000, 784, 10_000)]:
    settings = w.MLP | {"batch_size": batch, "max_iter": 200 if shape == "tiny" else 20, "n_iter_no_change": 200}
    networks = w.each("sklearn schuss", "neural_network.MLPClassifier", w.probabilities, random_state=0, **settings)
    add(f"mlp-{shape}", "mlp", partial(sized, classes, rows, columns, 1), "sklearn", contenders=networks, **BRIER)


def projection(seed: int, scale: float, _: Path) -> Problem:
    X = factored(seed, int(100_000 * scale), 400)[0]
    sample = X[:2000] - X[:2000].mean(axis=0)
    most = np.linalg.eigvalsh(sample.T @ sample)[-20:].sum()
    size = f"{len(X)} x 400 float64 onto 20 components"
    return Problem(size, {"X": X}, lambda found: abs(1 - (found[:2000] ** 2).sum() / most))


def transform(package: str, data: Data) -> Job:
    model = w.load(f"{package}.decomposition.PCA")(20, svd_solver="full").fit(data["X"][:2000])
    return Job(lambda: model.transform(data["X"]))


TRANSFORMS = {name: partial(transform, name) for name in ("sklearn", "sklearnex", "schuss")}
add("pca-transform", "pca", projection, "sklearn sklearnex", contenders=TRANSFORMS, tolerance=1e-6)


# A booster that grows its best leaf first, on a table with categories

LEVELS = [3, 8, 20, 50, 100, 200]
CATEGORIES = list(range(len(LEVELS)))


def categories(seed: int, scale: float, _: Path) -> Problem:
    rng, n, d = default_rng(seed), int(200_000 * scale), 14
    X = w.correlated(rng, n + 50_000, d, np.float32)
    codes = [w.zipf(rng, len(X), levels) for levels in LEVELS]
    signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2]
    for column, (code, levels) in enumerate(zip(codes, LEVELS, strict=True)):
        signal += rng.normal(0, 0.5, levels)[code] + rng.normal(0, 0.3, levels)[code] * X[:, 3 + column]
    size = f"{n} rows, {d} float32 and {len(LEVELS)} category columns, 100 trees of 31 leaves"
    return w.held_out(size, np.column_stack([*codes, X]).astype(np.float32), w.labels(rng, signal), n)


def lightgbm_leaves(data: Data) -> Job:
    make = partial(w.load("lightgbm.LGBMClassifier"), n_jobs=w.THREADS, verbose=-1)
    return Job(
        lambda: make().fit(data["X"], data["y"], categorical_feature=CATEGORIES),
        lambda model: w.probabilities(model, data),
    )


LEAVES: dict[str, Any] = {"categorical_features": CATEGORIES, "early_stopping": False, "random_state": 0}
add(
    "boosting-categories",
    "boosting",
    categories,
    "lightgbm sklearn",
    reference="lightgbm",
    contenders={
        "lightgbm": lightgbm_leaves,
        **w.each("sklearn schuss", "ensemble.HistGradientBoostingClassifier", w.probabilities, **LEAVES),
    },
)

if __name__ == "__main__":
    # The harness starts its own file for each contender, and there too these workloads must replace its own.
    w.WORKLOADS.clear()
    w.WORKLOADS.update(SHAPES)
    versus.__file__, versus.__doc__ = __file__, __doc__
    if sys.argv[1:2] == ["--child"]:
        versus.child(*sys.argv[2:])
    else:
        sys.exit(versus.main())
