"""Tables that do not fit in the memory budget, against the same tables in memory."""

import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import SCHUSS, amounts, findings, fit, predict, run, saved

import schuss

SMALL = ("--memory", "16MiB")
QUICK = ("--effort", "quick")
ROWS = 60_000


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    (tmp_path / "cache").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "cache"))


def bent(rows=ROWS, seed=0):
    """A table whose `y` is not linear."""
    frame = amounts(rows, seed)
    return frame.assign(y=(frame.y + 2 * frame.a * frame.b).round(4))


def three_classes(rows=ROWS, seed=0, make=bent):
    frame = make(rows, seed)
    return frame.assign(y=np.array(["low", "middle", "high"])[np.digitize(frame.y, [0, 2])])


def straight_classes(rows=ROWS, seed=0):
    """Here the plain linear model clearly beats the robust one, so a sample and the whole table choose alike."""
    return three_classes(rows, seed, amounts)


def loss(table):
    scores = json.loads(run("evaluate", "m.schuss", saved(table, "new.csv"), "--json").stdout)["test"]
    return scores.get("rmse") or scores["log_loss"]


def job(command, table, *options):
    return json.loads(run(command, saved(table), "--out", "m.schuss", "--json", *options).stdout)


def least_squares(frame, weights=1.0):
    x = np.column_stack([frame.a, frame.b, frame.kind == "p", np.ones(len(frame))]).astype(float)
    roots = np.sqrt(weights) * np.ones(len(frame))
    return x @ np.linalg.lstsq(x * roots[:, None], frame.y * roots)[0]


def test_a_linear_model_is_that_of_every_row_and_the_report_tells_of_the_sample():
    frame = amounts(ROWS)
    frame.loc[::1000, "y"] = np.nan
    summary = fit(frame, "--model", "linear", "--set", "l2=0", *QUICK, *SMALL)
    known = frame.dropna()
    np.testing.assert_allclose(predict(known, *SMALL).prediction, least_squares(known), atol=1e-8)
    assert summary["rows"] == len(known) and summary["columns"][-1]["missing"] == 60
    assert summary["forecast"][0]["rows"] == pytest.approx(2 * ROWS, rel=0.01)
    [note] = findings(summary, "sample")
    assert "of the 60,000 rows" in note["message"] and "Larger than memory" in Path("m.html").read_text()
    assert os.listdir("cache") == []
    assert not findings(fit("data.csv", "--model", "linear", *QUICK), "sample")


def test_weights_count_on_every_page():
    frame = amounts(ROWS).assign(w=np.where(np.arange(ROWS) < 9000, 0, np.arange(ROWS) % 7))
    fit(frame, "--model", "linear", "--set", "l2=0", "--weight", "w", *QUICK, *SMALL)
    np.testing.assert_allclose(predict(frame).prediction, least_squares(frame, frame.w.to_numpy()), atol=1e-8)


@pytest.mark.parametrize(
    ("make", "options", "margin"),
    [
        (straight_classes, "linear --set l2=1", 0.001),
        (three_classes, "linear --set l2=1 --set one_vs_all=true --set degree=2", 0.001),
        (amounts, "linear --set l2=1 --set l1=3000", 0.001),
        (three_classes, "bayes --set variance_smoothing=0.001", 1e-6),
        (bent, "boosting --set rounds=40", 0.01),
        (three_classes, "boosting --set rounds=20", 0.01),
        (bent, "network --set epochs=3", 0.03),
        (three_classes, "sgd --set l2=0.0001", 0.02),
    ],
)
def test_each_learner_has_its_loss_in_memory_also_from_a_sorted_file(make, options, margin):
    path, new = saved(make(2 * ROWS).sort_values("y")), make(20_000, seed=1)
    options = ["--model", *options.split(), *QUICK]
    assert findings(fit(path, *options, *SMALL), "sample")
    from_disk = loss(new)
    fit(path, *options)
    assert from_disk == pytest.approx(loss(new), rel=margin)


def test_the_model_does_not_depend_on_the_threads_or_on_a_pipe():
    path, files = saved(bent()), set()
    options = ["--target", "y", "--model", "boosting", "--set", "rounds=5", "--out", "m.schuss", *QUICK, *SMALL]
    for threads in [1, 12]:
        run("fit", path, *options, "--threads", threads)
        files.add(Path("m.schuss").read_bytes())
    run("fit", "-", *options, input=Path(path).read_text() + "\n" * (2 << 20))
    assert files == {Path("m.schuss").read_bytes()}


@pytest.mark.parametrize("model", ["linear", "boosting"])
def test_a_large_category_is_learnt_from_every_row(model):
    def shops(rows, seed):
        effects, shop = (
            np.random.default_rng(9).normal(size=3000) * 3,
            np.random.default_rng(seed + 5).integers(3000, size=rows),
        )
        frame = amounts(rows, seed)
        return frame.assign(shop=[f"s{number}" for number in shop], y=frame.y + effects[shop])

    fit(shops(2 * ROWS, 0), "--model", model, *QUICK, *SMALL)
    # The sample has about two rows of each shop, from which the error would be over 2.
    assert loss(shops(5000, 1)) < 1.25
    assert run("predict", "m.schuss", "new.csv").stderr == ""


def test_what_only_late_or_rare_rows_show_is_not_missed():
    rows = np.arange(4 * ROWS)
    frame = three_classes(len(rows)).assign(
        id=rows,
        later=np.where(rows < 200_000, np.nan, rows % 977 / 7),
        era=np.where(rows < 200_000, "old", "new"),
        code=np.where(rows < 200_000, (rows % 5).astype(str), "other"),
        user_id=rows * 7919 % 100_003 % 1000,
    )
    frame.loc[222_222, ["y", "kind", "a"]] = ["unique", "r", np.nan]
    frame["b"] = frame.b.astype(object).mask(rows % 50_000 == 49_999, "oops")
    path = saved(frame)
    sampled, whole = (json.loads(run("inspect", path, "--json", *options).stdout) for options in [SMALL, ()])
    assert sampled["rows"] == len(rows)
    for key in ["kind", "missing"]:
        assert [column[key] for column in sampled["columns"]] == [column[key] for column in whole["columns"]]
    assert findings(sampled, "bad_cells")[0]["lines"] == findings(whole, "bad_cells")[0]["lines"]
    assert "unique" in fit(path, "--model", "bayes", *QUICK, *SMALL)["classes"]
    assert run("predict", "m.schuss", saved(frame[222_000:223_000], "new.csv")).stderr == ""


def test_a_last_row_of_totals_is_left_out():
    frame = amounts(ROWS)
    totals = frame.drop(columns="kind").sum().to_frame().T.assign(kind="Total")
    summary = fit(pd.concat([frame, totals]), "--model", "linear", *QUICK, *SMALL)
    assert summary["rows"] == ROWS and findings(summary, "reading")[0]["lines"] == [ROWS + 2]


@pytest.mark.parametrize("option", ["--group", "--time", None])
def test_the_tested_model_has_not_seen_the_kin_of_the_test_rows(option):
    """Each block of rows has a target of its own, which only its other rows can give away."""
    rng, block = np.random.default_rng(0), np.arange(ROWS) // 600
    frame = pd.DataFrame({"mark": rng.permutation(100)[block] / 7, "y": rng.normal(size=100)[block]})
    frame = frame.assign(other=rng.normal(size=100)[block], block=block / 3)
    frame = frame.assign(other=rng.normal(size=ROWS)) if option else pd.concat([frame[::600]] * 600)
    split = [option, "block"] if option else []
    summary = fit(frame, "--model", "boosting", "--set", "rounds=30", *split, *QUICK, *SMALL)
    assert summary["test"]["rmse"] > 0.5 > loss(frame[:3000])


def test_a_learner_that_needs_all_rows_names_a_budget_that_is_enough():
    arguments = ["fit", saved(amounts(30_000)), "--target", "y", "--model", "tree", *QUICK]
    refusal = run(*arguments, *SMALL, status=1).stderr
    assert "decision tree needs all 30,000 rows in memory" in refusal and not Path("data.schuss").exists()
    run(*arguments, "--memory", re.search(r"--memory (\S+),", refusal)[1])
    assert "at least 16MiB" in run(*arguments, "--memory", "512", status=2).stderr


def test_components_are_those_of_every_row():
    frame = amounts(ROWS).drop(columns="kind")
    summary = job("reduce", frame, "--components", 2, *SMALL)
    variances = np.linalg.eigvalsh(frame.corr())[::-1]
    np.testing.assert_allclose(summary["variance_shares"], variances / 3, rtol=1e-9)
    assert summary["rows"] == ROWS and findings(summary, "sample")


def test_clusters_have_the_centres_and_sizes_of_every_row():
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2], [30_000, 20_000, 10_001])
    frame = pd.DataFrame(
        np.array([[0, 0], [20, 0], [0, 20]])[group] + rng.normal(size=(len(group), 2)), columns=[*"uv"]
    )
    summary = job("cluster", frame, *SMALL)
    assert [cluster["rows"] for cluster in summary["clusters"]] == [30_000, 20_000, 10_001]
    assert (predict(frame).prediction == group).all()


def test_documents_are_classified_and_clustered_from_disk():
    rng, topic = np.random.default_rng(0), np.arange(12_000) // 6000
    words = np.array([f"{stem}{letter}" for stem in ["sport", "money"] for letter in "abcdefghijklmnopqrst"])
    texts = [" ".join(words[rng.integers(20, size=8) + 20 * own]) for own in topic]
    frame = pd.DataFrame({"text": texts, "y": np.where(topic, "money", "sport")})
    summary = fit(frame, "--model", "linear", *QUICK, *SMALL)
    assert findings(summary, "sample") and (predict(frame, *SMALL).prediction == frame.y).all()
    summary = job("cluster", frame[["text"]], "--clusters", 2, *SMALL)
    assert [cluster["rows"] for cluster in summary["clusters"]] == [6000, 6000]


@pytest.mark.parametrize(
    "options", [(), ("--share", 0.001), ("--method", "reshaped_multivariate"), ("--labels", "bad")]
)
def test_every_row_is_scored_for_anomalies(options):
    frame, planted = amounts(ROWS), [17, 31_000, 59_990]
    frame.loc[planted, "a"] = [90, -80, 70]
    if "--labels" in options:
        frame = frame.assign(bad=(np.arange(ROWS) % 100 == 1).astype(int))
        frame.loc[frame.bad == 1, "b"] += 9
    summary = job("anomalies", frame, *options, *SMALL)
    assert {row["line"] - 2 for row in summary["strangest"][:3]} == set(planted)
    assert sorted(summary["lines"]) == list(np.flatnonzero(predict(frame).prediction) + 2)
    assert summary["anomalies"] == len(summary["lines"]) and ("--share" not in options or summary["anomalies"] == 60)


def test_scoring_takes_a_sample_and_knows_the_training_rows():
    fit(amounts(ROWS), "--model", "linear", *QUICK, *SMALL)
    scored = json.loads(run("evaluate", "m.schuss", "data.csv", "--json", *SMALL).stdout)
    assert 5000 < scored["rows"] < ROWS and scored["test"]["rmse"] == pytest.approx(1, abs=0.03)
    assert findings(scored, "sample") and "100%" in findings(scored, "duplicates")[0]["message"]


def test_python_reads_from_disk_too():
    frame = amounts(ROWS)
    frame.to_parquet("data.parquet", row_group_size=7000)
    model = schuss.fit("data.parquet", "y", model="linear", set={"l2": 0}, effort="quick", memory="16MiB")
    assert model.summary["rows"] == ROWS and findings(model.summary, "sample")
    np.testing.assert_allclose(model.predict("data.parquet", memory=16 << 20), least_squares(frame), atol=1e-8)
    with pytest.raises(ValueError, match="no amount of memory"):
        schuss.fit("data.parquet", "y", memory="plenty")


def test_a_full_disk_is_named_and_leaves_nothing():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    arguments = ["fit", saved(amounts(ROWS)), "--target", "y", *SMALL]
    error = run(*arguments, status=1, preexec_fn=limit_files).stderr
    assert f"cannot write the temporary cache in {os.environ['TMPDIR']}" in error and "TMPDIR" in error
    assert sorted(os.listdir()) == ["cache", "data.csv"] and os.listdir("cache") == []
    assert "cannot make a temporary cache in absent" in run(*arguments, status=1, env={"TMPDIR": "absent"}).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it looks at the process's open files")
def test_a_kill_leaves_no_cache():
    def has_cache(process):
        links = Path(f"/proc/{process.pid}/fd").iterdir()
        return any(os.path.realpath(link).startswith(os.environ["TMPDIR"]) for link in links)

    endless = ["--model", "boosting", "--set", "rounds=1000000"]
    with subprocess.Popen([SCHUSS, "fit", saved(amounts(ROWS)), "--target", "y", *endless, *SMALL]) as process:
        while process.poll() is None and not has_cache(process):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and os.listdir("cache") == []
