"""Running the command on generated tables."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

SCHUSS = os.environ.get("SCHUSS", "schuss")
SCHUSS = os.path.abspath(shutil.which(SCHUSS) or SCHUSS)
PENGUINS = Path(__file__).resolve().parents[1] / "examples" / "penguins.csv"


def run(*args, status=0, **options):
    done = subprocess.run([SCHUSS, *map(str, args)], capture_output=True, encoding="utf-8", timeout=900, **options)
    assert done.returncode == status and "panicked" not in done.stderr, done.stderr
    return done


def saved(frame, name="data.csv"):
    """The path of a table, which is written first if it is a frame."""
    if not isinstance(frame, pd.DataFrame):
        return frame
    frame.to_csv(name, index=False)
    return name


def fit(table, *options, target="y"):
    return json.loads(run("fit", saved(table), "--target", target, "--out", "m.schuss", "--json", *options).stdout)


def predict(table, *options):
    return pd.read_csv(io.StringIO(run("predict", "m.schuss", saved(table, "new.csv"), *options).stdout))


def findings(summary, kind):
    return [finding for finding in summary["findings"] if finding["kind"] == kind]


def amounts(rows=600, seed=0):
    """A table whose `y` is linear in `a`, `b` and `kind`, give or take 1."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.normal(size=rows), "kind": rng.choice(["p", "q"], rows)})
    return frame.assign(y=2 * frame.a - frame.b + 2 * (frame.kind == "p") + rng.normal(size=rows)).round(4)


def answers(rows=600, seed=0, above=1.0):
    """The same with a `y` of yes or no."""
    frame = amounts(rows, seed)
    return frame.assign(y=np.where(frame.y > above, "yes", "no"))
