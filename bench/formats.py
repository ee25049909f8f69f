"""Time and memory of reading each format, at a usual size and at ten times its rows and its columns.

    python formats.py

Each time is the best of three runs of `schuss.read_table`, beside Polars (scikit-learn for libsvm, pandas with
calamine for workbooks). Memory is the peak of `schuss inspect`. Run it on an idle machine.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import schuss

SCHUSS = os.environ.get("SCHUSS", "schuss")


def write_libsvm(frame, path):
    dump_svmlight_file(frame[:, 2:].to_numpy(), frame[:, 1], path)


# How to write it, the peer's reader, and the usual number of rows.
FORMATS = {
    "csv": (pl.DataFrame.write_csv, pl.read_csv, 50_000),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet, 50_000),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson, 20_000),
    "svm": (write_libsvm, load_svmlight_file, 10_000),
    "xlsx": (pl.DataFrame.write_excel, lambda path: pd.read_excel(path, engine="calamine"), 2_000),
}
# A child's peak includes its parent's size when it starts, so a small process starts it.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def table(rows, columns):
    rng = np.random.default_rng(0)
    numbers = {f"x{column}": rng.normal(size=rows).round(4) for column in range(1, columns)}
    return pl.DataFrame({"city": rng.choice(["Graz", "Köln", "Malmö"], rows), **numbers})


def best(read, path):
    return min(timeit.repeat(lambda: read(path), number=1, repeat=3))


def main():
    print(f"{'format':8}{'rows':>8}{'columns':>8}{'seconds':>9}{'peer':>9}{'ratio':>7}{'MiB':>6}")
    with tempfile.TemporaryDirectory() as folder:
        for ending, (write, peer, usual) in FORMATS.items():
            for rows, columns in [(usual, 20), (10 * usual, 20), (usual, 200)]:
                path = str(Path(folder, f"table.{ending}"))
                write(table(rows, columns), path)
                assert len(schuss.read_table(path)) == rows
                ours, theirs = best(schuss.read_table, path), best(peer, path)
                peak = int(subprocess.check_output([sys.executable, "-c", PEAK, SCHUSS, "inspect", path])) // 1024
                print(f"{ending:8}{rows:8}{columns:8}{ours:9.3f}{theirs:9.3f}{theirs / ours:7.2f}{peak:6}", flush=True)


if __name__ == "__main__":
    main()
