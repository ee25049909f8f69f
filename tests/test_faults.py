"""Kills, full disks and inputs past the limits: nothing is lost, and nothing is left behind."""

import gzip
import json
import os
import pty
import resource
import signal
import subprocess
import time
import zipfile
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from command import SCHUSS, amounts, fit, run

QUICK = ["--model", "linear", "--effort", "quick"]


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir() if path.is_file()}


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGINT])
def test_the_next_run_removes_what_a_killed_one_left(blow):
    fit(amounts(), *QUICK)
    Path("out.csv").write_text("old")
    before = folder()
    with subprocess.Popen([SCHUSS, "predict", "m.schuss", "-", "--out", "out.csv"], stdin=subprocess.PIPE) as process:
        process.stdin.write(amounts(20_000).to_csv(index=False).encode())
        process.stdin.flush()
        # The file that only shows that the folder can be written comes and goes first.
        while len(os.listdir()) == len(before) or time.sleep(0.1) or len(os.listdir()) == len(before):
            assert process.poll() is None
        process.send_signal(blow)
        assert process.wait() == -blow
    assert folder().items() > before.items()
    fit(amounts(), *QUICK)
    assert folder().keys() == before.keys()


@pytest.mark.parametrize("room", [100, 8000])
def test_a_full_disk_keeps_the_old_model_and_report(room):
    fit(amounts(), *QUICK)
    amounts(seed=1).to_csv("other.csv", index=False)
    before = folder()
    assert len(before["m.schuss"]) < 8000 < len(before["m.html"])

    def fill():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    done = run("fit", "other.csv", "--target", "y", "--out", "m", *QUICK, status=1, preexec_fn=fill)
    assert "cannot write m." in done.stderr and folder() == before


def test_an_input_is_never_an_output():
    fit(amounts(), *QUICK)
    Path("parts").mkdir()
    amounts().to_csv("parts/a.csv", index=False)
    Path("link.csv").symlink_to("data.csv")
    for source, out in [
        ("parts", "parts/a.csv"),
        ("-", "data.csv"),
        ("data.csv", "link.csv"),
        ("data.csv", "m.schuss"),
    ]:
        with open("data.csv") as table:
            assert "is an input" in run("predict", "m.schuss", source, "--out", out, status=1, stdin=table).stderr


def test_a_terminal_is_shown_control_characters():
    fit(amounts(), *QUICK)
    amounts(2).assign(note="\x1b[2J").to_csv("new.csv", index=False)
    ours, theirs = pty.openpty()
    subprocess.run([SCHUSS, "predict", "m.schuss", "new.csv", "--keep", "note"], stdout=theirs, check=True)
    shown = os.read(ours, 1000)
    os.close(ours), os.close(theirs)
    assert b"\x1b" not in shown and rb"\u{1b}[2J" in shown
    assert "\x1b[2J" in run("predict", "m.schuss", "new.csv", "--keep", "note").stdout


def text(content):
    Path("t").write_text(content)
    return ["inspect", "t"]


def gzip_bomb():
    Path("t").write_bytes(gzip.compress(b"a,b\n") + gzip.compress((b"x" * 5000 + b",2\n") * 1000) * 400)
    return ["inspect", "t"]


def workbook_bomb():
    with zipfile.ZipFile("t", "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive:
        archive.writestr("[Content_Types].xml", bytes(300 << 20))
    return ["inspect", "t"]


def parquet_bomb():
    pq.write_table(pa.table({f"c{column}": pa.nulls(1 << 22) for column in range(20)}), "t")
    return ["inspect", "t"]


def large_model():
    fit(amounts(), *QUICK)
    os.truncate("m.schuss", 17 << 30)
    return ["predict", "m.schuss", "data.csv"]


def many_classes():
    pd.DataFrame({"a": [row / 7 for row in range(6000)], "y": [f"c{row % 3000}" for row in range(6000)]}).to_csv(
        "t", index=False
    )
    return ["fit", "t", "--target", "y"]


def many_terms():
    amounts().to_csv("t", index=False)
    return ["fit", "t", "--target", "y", "--model", "linear", "--set", "degree=400"]


PAST_A_LIMIT = {
    "columns": lambda: text("a," * 200_000 + "\n" + "1," * 200_000),
    "keys": lambda: text(json.dumps({f"k{key}": 1 for key in range(200_000)})),
    "cells": lambda: text("".join(f'{{"k{key}": 1}}\n' for key in range(50_000))),
    "nesting": lambda: text('{"a":' * 100_000 + "1" + "}" * 100_000),
    "cell": lambda: text("a,b\n1,2\n3," + "x" * (17 << 20)),
    "json cell": lambda: text('{"a": "' + "x" * (17 << 20) + '"}'),
    "row": lambda: text('a,b\n1,2\n3,"' + "x\n" * (40 << 20)),
    "gzip": gzip_bomb,
    "workbook": workbook_bomb,
    "parquet": parquet_bomb,
    "model": large_model,
    "classes": many_classes,
    "terms": many_terms,
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory(name):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (768 << 20, 768 << 20))

    done = subprocess.run(
        [SCHUSS, *PAST_A_LIMIT[name](), "--threads", "2"], capture_output=True, text=True, preexec_fn=cap, timeout=60
    )
    assert done.returncode in (1, 2) and ("limit" in done.stderr or "at most" in done.stderr), done.stderr
