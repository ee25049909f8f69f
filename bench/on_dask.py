"""schuss.dask against dask-ml and xgboost.dask, on one scheduler with two worker processes of one thread each.

    python bench/on_dask.py [logistic] [boosting] [model] [--rows 2000000] [--direct]

`model` times each learner on one worker and on two, checks the cost model of docs/scale.md against the second,
and projects it to 100 machines.
"""

import argparse
import time
import warnings

import dask.array as da
import distributed
import numpy as np

import schuss.dask
from schuss.cluster import KMeans
from schuss.dask._crew import FAN, Crew
from schuss.decomposition import PCA
from schuss.ensemble import HistGradientBoostingClassifier
from schuss.linear_model import LogisticRegression
from schuss.metrics import log_loss

COLUMNS, PARTITIONS = 50, 8
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}


def cluster(workers, direct):
    return distributed.Client(n_workers=workers, threads_per_worker=1, direct_to_workers=direct, **LOOPBACK)


def partition(number, rows):
    """Correlated columns, and classes that depend on them in a straight line and through some bends."""
    fixed, rng = np.random.default_rng(0), np.random.default_rng(number + 1)
    x = rng.normal(size=(rows, COLUMNS)) @ (np.eye(COLUMNS) + 0.1 * fixed.normal(size=(COLUMNS, COLUMNS)))
    odds = x @ fixed.normal(size=COLUMNS) / 4 + x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + np.abs(x[:, 3]) - 1
    return x, (rng.logistic(size=rows) < odds).astype(np.int64)


def place(client, rows):
    """X and y in the workers' memory, in equal shares."""
    workers, height, graphs = sorted(client.nthreads()), rows // PARTITIONS, ({}, {})
    for number in range(PARTITIONS):
        here = {"workers": workers[number % len(workers)], "pure": False}
        pair = client.submit(partition, number, height, **here)
        graphs[0][f"x{rows}", number, 0] = client.submit(lambda own: own[0], pair, **here)
        graphs[1][f"y{rows}", number] = client.submit(lambda own: own[1], pair, **here)
    heights = (height,) * PARTITIONS
    x = da.Array(graphs[0], f"x{rows}", (heights, (COLUMNS,)), dtype=float).persist()
    y = da.Array(graphs[1], f"y{rows}", (heights,), dtype=np.int64).persist()
    distributed.wait([x, y])
    return x, y


def ours(estimator):
    return lambda client, x, y: schuss.dask.fit(estimator, x, y).predict_proba


def dask_ml(client, x, y):
    from dask_ml.linear_model import LogisticRegression

    model = LogisticRegression(solver="lbfgs").fit(x, y)
    return lambda rows: 1 / (1 + np.exp(-rows @ model.coef_ - model.intercept_))


def dask_ml_default(client, x, y):
    from dask_ml.linear_model import LogisticRegression

    model = LogisticRegression().fit(x, y)
    return lambda rows: 1 / (1 + np.exp(-rows @ model.coef_ - model.intercept_))


def xgboost(**shape):
    def fit(client, x, y):
        import xgboost.dask

        options = {"objective": "binary:logistic", "tree_method": "hist", "eta": 0.1, "max_bin": 255, **shape}
        # Its tracker would otherwise listen on the machine's outer address.
        tracker = xgboost.collective.Config(tracker_host_ip="127.0.0.1")
        rows = xgboost.dask.DaskQuantileDMatrix(client, x, y, max_bin=255)
        return xgboost.dask.train(client, options, rows, 100, coll_cfg=tracker)["booster"].inplace_predict

    return fit


def boosting(**shape):
    return HistGradientBoostingClassifier(early_stopping=False, **shape)


CONTESTS = {
    "logistic": [{"schuss": ours(LogisticRegression()), "dask-ml, lbfgs": dask_ml}],
    "admm": [{"schuss": ours(LogisticRegression()), "dask-ml, its default": dask_ml_default}],
    "boosting": [
        {"schuss, depth 6": ours(boosting(max_depth=6, max_leaf_nodes=64)), "xgboost, depth 6": xgboost(max_depth=6)},
        {
            "schuss, 31 leaves": ours(boosting()),
            "xgboost, 31 leaves": xgboost(max_depth=0, max_leaves=31, grow_policy="lossguide"),
        },
    ],
}


def compare(client, names, rows):
    (x, y), few, (test_x, test_y) = place(client, rows), place(client, 800), partition(PARTITIONS, 200_000)
    for contest in (contest for name in names for contest in CONTESTS[name]):
        own = None
        for name, fit in contest.items():
            fit(client, *few)  # Imports and compilation are not timed.
            start = time.perf_counter()
            predict = fit(client, x, y)
            seconds = time.perf_counter() - start
            own = own or seconds
            loss = log_loss(test_y, predict(test_x))
            print(f"{name:22} {seconds:6.2f} s  {seconds / own:5.1f} x  test log loss {loss:.5f}", flush=True)


def traced(estimator, x, y):
    """A fit's seconds, its questions, and the bytes that one worker is sent and answers."""
    sizes, ask = [], Crew.ask

    def counted(crew, question):
        answer = ask(crew, question)
        sizes.append(len(question) + len(answer))
        return answer

    Crew.ask, start = counted, time.perf_counter()
    try:
        schuss.dask.fit(estimator, x, y)
    finally:
        Crew.ask = ask
    return time.perf_counter() - start, len(sizes), sum(sizes)


def costs(client):
    """The seconds that one worker's answer adds, for the call and for each byte."""

    class Echo:
        async def ask(self, size):
            return bytes(size)

    echo, seconds = client.submit(Echo, actor=True).result(), []
    for size in (0, 1_000_000):
        start = time.perf_counter()
        for _ in range(200):
            echo.ask(size).result()
        seconds.append((time.perf_counter() - start) / 200)
    return seconds[0], (seconds[1] - seconds[0]) / 1e6


def model(rows, direct):
    learners = {
        "logistic": LogisticRegression(),
        "PCA": PCA(10),
        "k-means": KMeans(8, max_iter=20, tol=0, random_state=0),
        "boosting": boosting(max_iter=30),
    }
    found = {}
    for workers in (1, 2):
        with cluster(workers, direct) as client:
            x, y = place(client, rows)
            schuss.dask.fit(PCA(), place(client, 800)[0])
            found[workers] = {name: traced(learner, x, y) for name, learner in learners.items()}
            if workers == 1:
                fixed, (call, byte) = traced(PCA(), *place(client, 800))[0], costs(client)
    print(f"start {fixed * 1e3:.0f} ms, call {call * 1e3:.2f} ms, {1e-6 / byte:.0f} MB/s")
    print("learner   questions      MB  1 worker  2: model  2: measured  100, with 100 times the rows of 1")
    for name, (seconds, questions, size) in found[1].items():
        talk = questions * call + size * byte
        work = seconds - fixed - talk
        # Three levels hold 100 workers, at 8 to a parent. Their link carries 10 Gbit/s, with 0.2 ms for a round trip.
        far = questions * (call + 2e-4) + size * (byte + 8e-10)
        projected = 100 * fixed + work + (2 * FAN + 4) * far
        print(
            f"{name:9} {questions:9} {size / 1e6:7.2f} {seconds:8.2f} s {fixed + work / 2 + 2 * talk:7.2f} s"
            f" {found[2][name][0]:10.2f} s {projected:8.0f} s"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["logistic", "boosting"])
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--direct", action="store_true", help="let the client reach the workers without the scheduler")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if contests := [name for name in args.names if name != "model"]:
        with cluster(2, args.direct) as client:
            compare(client, contests, args.rows)
    if "model" in args.names:
        model(args.rows, args.direct)


if __name__ == "__main__":
    main()
