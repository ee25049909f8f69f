"""Score `schuss fit` on two real collections of text, as they are, averaged over five seeds.

    python text.py      exit 1 if either misses its target

SCHUSS names the binary (default `schuss`). The scores are those that `fit` reports for its test rows.
"""

from __future__ import annotations

import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

from healthy import schuss

DATA = Path(__file__).resolve().parents[2] / "shared" / "data" / "text"
SEEDS = range(5)
# File, options, metric and target. The id of a BBC article holds its topic.
TASKS = [
    ("SMSSpamCollection.tsv", ["--target", "column_1"], "f1", 0.95),
    ("bbc_news.csv.gz", ["--target", "topic", "--drop", "id"], "accuracy", 0.97),
]


def main() -> int:
    missed = False
    for file, options, metric, target in TASKS:
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as folder:
            runs = [schuss("fit", DATA / file, *options, "--seed", seed, "--out", folder, "--json") for seed in SEEDS]
        scores, seconds = [json.loads(run)["test"][metric] for run in runs], (time.perf_counter() - start) / len(SEEDS)
        print(f"{file}: {metric} {fmean(scores):.4f} ({min(scores):.4f} to {max(scores):.4f}), {seconds:.1f} s a fit")
        missed |= fmean(scores) < target
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
