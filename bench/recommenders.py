"""The recommenders at scale: memory while training on a large log, and the time to list every user's top ten.

    python recommenders.py              both
    python recommenders.py memory       or top-ten

SCHUSS names the binary (default `schuss`). Needs NumPy, SciPy, pandas and `implicit`, and Linux or macOS.
Exits with 1 if a claim fails.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

ITEMS = 100_000
MOST_GIB = 1.5
SCHUSS = os.environ.get("SCHUSS", "schuss")


def generated(rows: int, users: int) -> pd.DataFrame:
    """Users of 50 tastes, who mostly choose and like their own taste's items. Popularity has a long tail."""
    rng = np.random.default_rng(0)
    user = (users * rng.random(rows) ** 1.5).astype(np.int32)
    taste = np.where(rng.random(rows) < 0.7, user % 50, rng.integers(50, size=rows))
    item = (ITEMS // 50 * rng.random(rows) ** 3).astype(np.int32) * 50 + taste
    item[:ITEMS] = np.arange(ITEMS)
    quality, affinity = rng.normal(0, 0.4, ITEMS), rng.normal(0, 0.4, (50, 3))
    rating = 3.4 + quality[item] + 2 * (affinity[user % 50] * affinity[item % 50]).sum(1) + rng.normal(0, 0.7, rows)
    stars, seconds = rating.round().clip(1, 5).astype(np.int8), rng.integers(10**9, 2 * 10**9, rows)
    return pd.DataFrame({"user": user, "item": item, "rating": stars, "time": seconds})


def write_log(path: Path, rows: int) -> None:
    generated(rows, rows // 50).to_csv(path, index=False)


def measured(*arguments: object) -> tuple[float, float, float]:
    """The command's seconds, processor seconds and peak GiB."""
    start = time.perf_counter()
    process = subprocess.Popen([SCHUSS, *map(str, arguments), "--quiet"])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"schuss {arguments[0]} failed")
    peak = usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def memory(rows: int) -> bool:
    """The whole command: reading, search, test, final fit and saving."""
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        log, model = Path(folder, "log.csv"), Path(folder, "model.schuss")
        # A child starts with its parent's peak, so the log is made elsewhere.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_log, log, rows).result()
        for name, options in [("clicks", []), ("ratings by time", ["--rating", "rating", "--time", "time"])]:
            seconds, cpu, peak = measured("recommend", log, "--user", "user", "--item", "item", *options, "-o", model)
            print(f"{rows:,} {name}: {peak:.2f} GiB, {seconds:.0f} s, {cpu:.0f} processor s", flush=True)
            peaks.append(peak)
    return max(peaks) < MOST_GIB


def timed(work: Callable[[], Any]) -> tuple[float, float, Any]:
    """The least seconds and processor seconds of three runs, and the result."""
    runs = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return min(run[0] for run in runs), min(run[1] for run in runs), result


def top_ten(users: int, case: str) -> bool:
    """Both libraries rank with the same 64 factors, and leave out what each user has."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy import sparse
    from schuss.recommend import MatrixFactorization, TwoTower

    log = generated(50 * users, users).drop_duplicates(["user", "item"])
    if case == "trained":
        ours: Any = MatrixFactorization(factors=64, random_state=0).fit(log[["user", "item"]])
    else:
        # Untrained towers give vectors of like length, so schuss can pass over no item: its worst case.
        ours = TwoTower(63, epochs=1, learning_rate=1e-12, random_state=0).fit(log[["user", "item"]], log["rating"])
    places = [pd.Index(ours.users_).get_indexer(log["user"]), pd.Index(ours.items_).get_indexer(log["item"])]
    has = sparse.csr_matrix((np.ones(len(log), np.float32), tuple(places)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = AlternatingLeastSquares(factors=64)
    theirs.user_factors, theirs.item_factors = ours.user_factors_.copy(), ours.item_factors_.copy()

    own = timed(ours.suggest)
    peer = timed(lambda: theirs.recommend(np.arange(has.shape[0]), has, N=10))
    same = np.allclose(own[2]["score"].reshape(-1, 10) - ours.item_offsets_[0], peer[2][1], rtol=1e-3, atol=1e-5)
    print(
        f"top ten of {has.shape[1]:,} items for {has.shape[0]:,} users, {case} vectors: "
        f"schuss {own[0]:.2f} s ({own[1]:.2f} processor s), implicit {peer[0]:.2f} s ({peer[1]:.2f}), "
        f"{peer[0] / own[0]:.1f} times as fast; {'the same' if same else 'OTHER'} scores",
        flush=True,
    )
    return same and own[0] < peer[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("claim", nargs="?", choices=["memory", "top-ten"])
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the log whose memory is measured")
    parser.add_argument("--users", type=int, default=20_000, help="whose top ten are timed")
    options = parser.parse_args()
    met = [memory(options.rows)] if options.claim != "top-ten" else []
    met += [top_ten(options.users, case) for case in ("trained", "random") if options.claim != "memory"]
    print("every claim holds" if all(met) else "a claim FAILED")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
