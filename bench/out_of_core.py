"""A table far larger than the memory budget, against the same table in memory.

python out_of_core.py [--rows 20000000] [--memory 512MiB] [--models linear boosting] [--classes 0] [--rounds N]

It writes a CSV of 210 bytes a row, and fits each model twice: within the budget, and with memory enough for every
row, of which the default table takes about 19 GiB. Both are scored on a million new rows. It fails unless the first
fit keeps under 1.5 times its budget, within 1% of the second's loss and within 3 times its time.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

SCHUSS = os.environ.get("SCHUSS", "schuss")
AMPLE = "1TiB"
# A child's peak counts that of the process that starts it, so a small one does.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def generate(path: Path, rows: int, classes: int, seed: int, part: int) -> None:
    """Sixteen numbers, one with gaps, and categories of 6 and 12 levels. The target is partly not linear."""
    truth, rng = np.random.default_rng(seed), np.random.default_rng([seed, part + 1])
    slopes, of_plans, of_shops = truth.normal(size=16) / 3, truth.normal(size=6) / 2, truth.normal(size=12) / 2
    plans, shops = pl.Series([f"plan {i}" for i in range(6)]), pl.Series([f"shop {i}" for i in range(12)])
    with open(path, "wb") as file:
        for first in range(0, rows, 500_000):
            count = min(500_000, rows - first)
            x, plan, shop = rng.normal(size=(16, count)), rng.integers(6, size=count), rng.integers(12, size=count)
            y = slopes @ x + of_plans[plan] + of_shops[shop] + x[0] * x[1] + np.sin(2 * x[2]) + rng.normal(size=count)
            x[3, rng.random(count) < 0.02] = np.nan
            target = np.digitize(y, np.linspace(-2, 2, classes + 1)[1:-1]) if classes else y
            columns = {f"x{i}": values for i, values in enumerate(x)}
            frame = pl.DataFrame(columns | {"plan": plans.gather(plan), "shop": shops.gather(shop), "y": target})
            frame.fill_nan(None).write_csv(file, include_header=first == 0, float_precision=8)


def fit(folder: Path, memory: str, options: list[str]) -> tuple[float, float, float]:
    """The seconds, the peak resident MiB, and the loss on new rows."""
    model = str(folder / "model.schuss")
    command = [SCHUSS, "fit", str(folder / "rows.csv"), "--target", "y", "--memory", memory, "--out", model, "--json"]
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-S", "-c", MEASURED, *command, *options], text=True)
    seconds, (summary, peak) = time.perf_counter() - start, printed.splitlines()
    if any(finding["kind"] == "sample" for finding in json.loads(summary)["findings"]) == (memory == AMPLE):
        sys.exit(f"the table must fit in {AMPLE}, and not in the budget")
    evaluate = [SCHUSS, "evaluate", model, str(folder / "new.csv"), "--memory", AMPLE, "--json"]
    scores = json.loads(subprocess.check_output(evaluate))["test"]
    return seconds, float(peak), scores.get("rmse") or scores["log_loss"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--memory", default="512MiB", help="in MiB")
    parser.add_argument("--models", nargs="+", default=["linear", "boosting"])
    parser.add_argument("--classes", type=int, default=0, help="0 for a target of numbers")
    parser.add_argument("--rounds", type=int, help="of boosting; without, they are chosen")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, help="where to keep the tables, or to find them from an earlier run")
    args, is_met = parser.parse_args(), True
    with tempfile.TemporaryDirectory() as temporary:
        folder = args.folder or Path(temporary)
        for part, (name, rows) in enumerate([("rows.csv", args.rows), ("new.csv", 1_000_000)]):
            if not (folder / name).exists():
                generate(folder / name, rows, args.classes, args.seed, part)
        print(f"{args.rows:,} rows, {(folder / 'rows.csv').stat().st_size / 1e9:.2f} GB")
        print(f"{'':10}{'memory':>8}{'seconds':>9}{'peak MiB':>10}{'loss':>10}")
        for model in args.models:
            options = ["--model", model, "--seed", str(args.seed)]
            options += ["--set", f"rounds={args.rounds}"] if model == "boosting" and args.rounds else []
            results = []
            for memory in [args.memory, AMPLE]:
                results.append(fit(folder, memory, options))
                print(f"{model:10}{memory:>8}" + "{:9.1f}{:10.0f}{:10.5f}".format(*results[-1]), flush=True)
            (seconds, peak, loss), (own_seconds, _, own_loss) = results
            print(f"{'':10}{seconds / own_seconds:.2f} times the time, {loss / own_loss - 1:+.3%} of loss")
            budget = float(args.memory.removesuffix("MiB"))
            is_met &= peak < 1.5 * budget and loss <= 1.01 * own_loss and seconds <= 3 * own_seconds
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
