"""Fit generated tables that have nothing wrong with them: is `schuss fit` quiet, and honest?

    python healthy.py                                        200 tables
    python healthy.py --max-alarms 0.05 --min-coverage 0.9   exit 1 if it cries wolf or boasts

SCHUSS names the binary (default `schuss`). Each table is drawn from a seed, with its own size,
task, kinds of column, shape of truth and noise. An alarm is any finding of severity `problem`.
The true loss is that of the saved model on 20,000 further rows drawn in the same way.
"""

from __future__ import annotations

import argparse
import io
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

FRESH_ROWS = 20_000
WORDS = np.array("fast slow late clean broken cheap kind rude fresh stale loud calm new worn big thin".split())
SHAPES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "linear": lambda z, other: z,
    "curved": lambda z, other: 0.6 * z + np.sin(1.5 * z) + 0.3 * z * z,
    "steps": lambda z, other: 1.2 * (z > 0.3) + 0.8 * (z > -0.8),
    "interacting": lambda z, other: 0.7 * z + 0.7 * z * other,
}


def column(rng: np.random.Generator, kind: str, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells of a column driven by the normal numbers `z`, and what the target sees of them."""
    if kind == "normal":
        return (z * 10 ** rng.uniform(-1, 3) + rng.uniform(-50, 50)).round(3), z
    if kind == "skewed":
        return (100 * np.exp(z)).round(2), z
    if kind == "count":
        counts = np.clip(np.round(3 + 1.5 * z), 0, None).astype(int)
        return counts, (counts - 3) / 1.5
    if kind == "flag":
        return np.where(z > 0.4, "yes", "no"), 2.0 * (z > 0.4) - 0.7
    if kind == "category":
        levels = int(rng.choice([3, 5, 12, 40]))
        codes = np.searchsorted(np.sort(rng.normal(size=levels - 1)), z)
        return np.char.add("kind ", codes.astype(str)), rng.normal(size=levels)[codes]
    picks = rng.integers(len(WORDS), size=(len(z), 6))
    return np.array([" ".join(words) for words in WORDS[picks]]), rng.normal(size=len(WORDS))[picks].sum(axis=1) / 2.5


def draw(seed: int) -> tuple[pd.DataFrame, int, str]:
    """A table with the target `y`, how many of its rows to fit, and what kind of table it is."""
    rng = np.random.default_rng(seed)
    rows = int(np.exp(rng.uniform(np.log(100), np.log(10_000))))
    total, width = rows + FRESH_ROWS, int(rng.choice([2, 3, 5, 8, 12, 25]))
    shape, task = str(rng.choice(list(SHAPES))), str(rng.choice(["number", "number", "two", "two", "skewed", "many"]))
    shared = rng.choice([0, 0.3, 0.6])
    latent = np.sqrt(1 - shared) * rng.normal(size=(width, total)) + np.sqrt(shared) * rng.normal(size=total)
    kinds = ["normal", "skewed", "count", "flag", "category", "text"]
    made = [column(rng, str(rng.choice(kinds, p=[0.4, 0.15, 0.12, 0.1, 0.2, 0.03])), z) for z in latent]
    frame = pd.DataFrame({f"x{j}": cells for j, (cells, _) in enumerate(made)})

    def signal() -> np.ndarray:
        strengths = rng.normal(size=width) * np.r_[1, 1, rng.random(width - 2) < 0.6]
        mixed = sum(strengths[j] * SHAPES[shape](made[j][1], made[j - 1][1]) for j in range(width))
        return (mixed - mixed.mean()) / mixed.std()

    if task == "number":
        explained, mean = rng.uniform(0.2, 0.97), signal()
        noise = [rng.normal(size=total), rng.standard_t(6, total) / 1.22, rng.normal(size=total) * np.exp(0.3 * mean)]
        y = np.sqrt(explained) * mean + np.sqrt(1 - explained) * noise[rng.integers(3)]
        frame["y"] = (100 * np.exp(0.35 * y / (1 + np.abs(y) / 8)) if rng.random() < 0.3 else 50 + 10 * y).round(3)
    else:
        classes, sharpness = int(rng.integers(3, 6)) if task == "many" else 2, rng.uniform(1, 5)
        scores = np.stack([np.zeros(total), *(sharpness * signal() for _ in range(classes - 1))], axis=1)
        scores += rng.gumbel(size=scores.shape)
        if task == "skewed":
            scores[:, 1] -= np.quantile(scores[:, 1] - scores[:, 0], 1 - max(rng.uniform(0.03, 0.15), 15 / rows))
        frame["y"] = np.array(list("abcde"))[scores.argmax(axis=1)]

    for name in frame.columns[:-1][rng.random(width) < 0.15]:
        frame[name] = frame[name].mask(rng.random(total) < rng.uniform(0.01, 0.2))
    if rng.random() < 0.3:
        frame.insert(0, "id", np.arange(1, total + 1))
    if rng.random() < 0.25:
        days = np.r_[np.sort(rng.integers(700, size=rows)), rng.integers(700, size=FRESH_ROWS)]
        frame.insert(0, "date", np.datetime64("2022-01-01") + days)
    return frame, rows, f"{rows} x {width}, {task}, {shape}"


def schuss(*args: object) -> str:
    command = [os.environ.get("SCHUSS", "schuss"), *map(str, args)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)}: exit {done.returncode}\n{done.stderr}")
    return done.stdout


def trial(seed: int, folder: Path) -> tuple[list[dict[str, str]], str]:
    """Print what is amiss with one table's fit. Return its findings, and where the true loss lies."""
    frame, rows, kind = draw(seed)
    data, new, model = folder / "data.csv", folder / "new.csv", folder / "model.schuss"
    frame[:rows].to_csv(data, index=False)
    summary = json.loads(schuss("fit", data, "--target", "y", "--out", model, "--json", "--seed", seed))
    fresh = frame[rows:][frame["y"][rows:].isin(summary["classes"])] if "classes" in summary else frame[rows:]
    fresh.to_csv(new, index=False)
    predicted, truth = pd.read_csv(io.StringIO(schuss("predict", model, new))), fresh["y"].to_numpy()
    if "classes" in summary:
        right = sum(predicted[f"p_{label}"].to_numpy() * (truth == label) for label in summary["classes"])
        metric, loss = "log_loss", -np.log(np.maximum(right, 1e-15)).mean()
    else:
        metric, loss = "rmse", np.sqrt(np.mean((predicted["prediction"].to_numpy() - truth) ** 2))
    low, high = summary["test_interval"][metric]
    place = "below" if loss < low else "above" if loss > high else "inside"
    if place != "inside":
        print(f"{seed:>5} {kind}: the true {metric} {loss:.4g} is {place} [{low:.4g}, {high:.4g}]", flush=True)
    for finding in summary["findings"]:
        if finding["severity"] == "problem":
            print(f"{seed:>5} {kind}: {finding['message']}", flush=True)
    return summary["findings"], place


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--tables", type=int, default=200, metavar="N")
    parser.add_argument("--first-seed", type=int, default=0, metavar="N")
    parser.add_argument("--max-alarms", type=float, default=1.0, metavar="SHARE")
    parser.add_argument("--min-coverage", type=float, default=0.0, metavar="SHARE")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = [trial(options.first_seed + i, Path(folder)) for i in range(options.tables)]
    alarms = np.mean([any(finding["severity"] == "problem" for finding in findings) for findings, _ in results])
    places = Counter(place for _, place in results)
    coverage = places["inside"] / len(results)
    kinds = Counter(kind for findings, _ in results for kind in {finding["kind"] for finding in findings})
    print("tables with each kind of finding:", dict(kinds.most_common()))
    print(f"alarms {alarms:.3f}  coverage {coverage:.3f}  (true loss below {places['below']}, above {places['above']})")
    return 0 if alarms <= options.max_alarms and coverage >= options.min_coverage else 1


if __name__ == "__main__":
    sys.exit(main())
