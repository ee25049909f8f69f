"""How the time of schuss changes with a second core, with ten times the rows, and with no more than AVX2.

python scaling.py [WORKLOAD ...]      the workloads of versus.py, without their peers
"""

from __future__ import annotations

import math
import os
import pickle
import sys
import tempfile
from pathlib import Path

import versus
from workloads import WORKLOADS

CORES = sorted(os.sched_getaffinity(0))


def seconds(name: str, scale: float, setups: list[tuple[int, str]]) -> list[float]:
    """The best time on each number of cores, with at most that instruction set."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, times = Path(temporary), []
        problem = WORKLOADS[name].generate(0, scale, folder)._replace(score=lambda _: 0.0)
        with open(folder / "data.pickle", "wb") as file:
            pickle.dump(problem.data, file, protocol=5)
        for threads, instructions in setups:
            versus.THREADS, os.environ["SCHUSS_SIMD"] = threads, instructions
            os.sched_setaffinity(0, CORES[:threads])
            row = versus.spawn(name, "schuss", problem, folder, sys.executable, math.inf)
            os.sched_setaffinity(0, CORES)
            if row.problem:
                sys.exit(f"{name} {row.problem}")
            times.append(row.best)
        return times


if __name__ == "__main__":
    print(f"{'':16}{'1 core s':>10}{'2 cores s':>11}{'gain':>7}{'10x rows':>10}{'AVX2 s':>9}")
    for workload in sys.argv[1:] or WORKLOADS:
        one, two, narrow = seconds(workload, 1.0, [(1, "avx512"), (2, "avx512"), (2, "avx2")])
        (tenth,) = seconds(workload, 0.1, [(2, "avx512")])
        print(f"{workload:16}{one:10.3f}{two:11.3f}{one / two:7.2f}{two / tenth:9.1f}x{narrow:9.3f}", flush=True)
