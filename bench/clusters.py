"""Measure how `schuss cluster` chooses the number of clusters, on seeded tables whose groups are known.

    python bench/clusters.py [--tables 40] [--seed 0]

For tables with groups, it prints how often the true number is chosen and how often each verdict is given. For tables
that are one cloud, it prints how often groups are claimed. Exits with 1 if that is more than 5% of them, or if fewer
than 90% of the choices that are called clear are right.
"""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.spatial.distance import pdist

import schuss

Table = dict[str, Any]


def shape(rng: Generator) -> tuple[int, int]:
    return int(rng.choice([60, 200, 600, 2000])), int(rng.choice([2, 3, 5, 10, 30]))


def table_of(rng: Generator, x: np.ndarray) -> Table:
    """Each column in a unit and at an offset of its own."""
    return {f"x{i}": column * 10.0 ** rng.integers(-2, 4) + rng.normal(0, 100) for i, column in enumerate(x.T)}


def groups(rng: Generator, apart: float, uneven: bool = False, mixed: bool = False) -> tuple[Table, int]:
    """From 2 to 9 Gaussian groups, whose nearest two centres are `apart` standard deviations apart."""
    rows, columns = shape(rng)
    count = int(rng.integers(2, min(10, rows // 12)))
    centres = max((rng.standard_normal((count, columns)) for _ in range(20)), key=lambda c: pdist(c).min() / c.std())
    shares = rng.uniform(1, 5 if uneven else 1, count)
    group = np.searchsorted(np.cumsum(shares) / shares.sum(), rng.permutation(rows) / rows, side="right")
    spreads = rng.uniform(0.5 if uneven else 1, 1, (count, columns))
    table = table_of(
        rng, (centres * apart / pdist(centres).min())[group] + spreads[group] * rng.normal(size=(rows, columns))
    )
    if mixed:
        told = np.where(rng.random(rows) < 0.8, group, rng.integers(count, size=rows))
        table |= {"kind": [f"kind {i}" for i in told], "town": rng.choice(["Graz", "Linz", "Wien"], rows).tolist()}
        table["x0"][rng.random(rows) < 0.02] = np.nan
    return table, count


def cloud(rng: Generator, draw: Callable[[Generator, tuple[int, int]], np.ndarray], categories: int = 0) -> Table:
    rows, columns = shape(rng)
    table = table_of(rng, draw(rng, (rows, columns)))
    return table | {f"c{i}": rng.choice(list("abcde"[: rng.integers(2, 6)]), rows).tolist() for i in range(categories)}


def correlated(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    return rng.normal(size=size) @ (rng.normal(size=(size[1], size[1])) / np.arange(1, size[1] + 1)[:, None])


def ratings(rng: Generator, size: tuple[int, int]) -> np.ndarray:
    return np.clip(np.round(3 + 0.7 * rng.normal(size=(size[0], 1)) + 0.8 * rng.normal(size=size)), 1, 5)


GROUPED = {
    "8 apart": partial(groups, apart=8),
    "5 apart": partial(groups, apart=5),
    "3 apart": partial(groups, apart=3),
    "6 apart, uneven": partial(groups, apart=6, uneven=True),
    "6 apart, categories and gaps": partial(groups, apart=6, mixed=True),
}
CLOUDS = {
    "Gaussian": partial(cloud, draw=lambda rng, size: rng.normal(size=size)),
    "correlated": partial(cloud, draw=correlated),
    "uniform": partial(cloud, draw=lambda rng, size: rng.random(size)),
    "log-normal": partial(cloud, draw=lambda rng, size: np.exp(correlated(rng, size) / 1.3)),
    "heavy tails": partial(cloud, draw=lambda rng, size: rng.standard_t(2, size)),
    "ratings of 1 to 5": partial(cloud, draw=ratings),
    "with unrelated categories": partial(cloud, draw=correlated, categories=2),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=int, default=40, help="of each kind")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def choices(make: Callable[[Generator], Any]) -> list[Any]:
        return [make(np.random.default_rng([options.seed, number])) for number in range(options.tables)]

    given, right, claimed = Counter[str](), Counter[str](), 0
    for name, make in GROUPED.items():
        found = [(schuss.find_clusters(table).summary["choice"], count) for table, count in choices(make)]
        verdicts = Counter(choice["verdict"] for choice, _ in found)
        hits = Counter(choice["verdict"] for choice, count in found if choice["suggested"] == count)
        given, right = given + verdicts, right + hits
        print(f"{name:32}true number in {hits.total()} of {options.tables}; verdicts {dict(sorted(verdicts.items()))}")
    for name, draw in CLOUDS.items():
        verdicts = Counter(schuss.find_clusters(table).summary["choice"]["verdict"] for table in choices(draw))
        claimed += verdicts["clear"] + verdicts["likely"]
        print(f"one cloud, {name:26}verdicts {dict(sorted(verdicts.items()))}")
    for verdict in sorted(given):
        print(f"the number is right in {right[verdict]} of the {given[verdict]} grouped tables called {verdict}")
    print(f"groups are claimed in {claimed} of {len(CLOUDS) * options.tables} clouds")
    return int(claimed > 0.05 * len(CLOUDS) * options.tables or right["clear"] < 0.9 * given["clear"])


if __name__ == "__main__":
    sys.exit(main())
