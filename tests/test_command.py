"""The command line, on generated tables."""

import gzip
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import PENGUINS, SCHUSS, amounts, answers, findings, fit, predict, run, saved
from numpy.testing import assert_allclose

import schuss

FAMILIES = ["auto", "linear", "boosting", "forest", "tree", "network", "svm", "bayes", "neighbors", "sgd"]


def test_the_summary_ends_with_a_command_that_works():
    text = run("fit", PENGUINS, "--target", "species").stdout
    assert sorted(os.listdir()) == ["penguins.html", "penguins.schuss"] and len(text.splitlines()) < 30
    Path("new.csv").write_bytes(PENGUINS.read_bytes())
    lines = run(*shlex.split(text.splitlines()[-1])[2:]).stdout.splitlines()
    assert lines[0] == "prediction,p_Adelie,p_Chinstrap,p_Gentoo" and len(lines) == 345


@pytest.mark.parametrize("table", [amounts(3000), PENGUINS], ids=["amounts", "penguins"])
def test_one_seed_gives_one_model_file_on_any_number_of_threads(table):
    def files(*options):
        fit(table, *options, target="species" if table is PENGUINS else "y")
        return Path("m.schuss").read_bytes(), Path("m.html").read_bytes()

    one = files("--threads", 1)
    assert files("--threads", 2)[0] == one[0] != files("--seed", 1)[0]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_kind_of_model_learns_saves_and_explains(family):
    summary = fit(answers(), "--model", family)
    assert summary["test"]["log_loss"] < 0.7 * summary["baseline"]["log_loss"]
    rows = predict(answers(20, seed=1), "--explain")
    assert_allclose(rows.base + rows.filter(like="effect_").sum(axis=1), np.log(rows.p_yes / rows.p_no), atol=1e-5)
    if family != "bayes":
        assert fit(amounts(), "--model", family)["test"]["r2"] > 0.65


def test_the_saved_model_has_learnt_from_every_row():
    frame = amounts(100)
    fit(frame, "--model", "linear", "--set", "l2=0")
    design = np.c_[np.ones(100), frame.a, frame.b, frame.kind == "p"]
    assert_allclose(predict(frame).prediction, design @ np.linalg.lstsq(design, frame.y)[0], atol=1e-9)


def test_polynomial_terms_and_one_vs_all_are_settings():
    frame = amounts().eval("y = y + 3 * a * b")
    assert fit(frame, "--model", "linear", "--set", "degree=2")["test"]["rmse"] < 1.2
    summary = fit(PENGUINS, "--model", "linear", "--set", "one_vs_all=true", target="species")
    assert summary["test"]["accuracy"] > 0.95 and "one vs all" in run("inspect", "m.schuss").stdout


def test_weights_decide_which_rows_count():
    frame = amounts().assign(w=np.tile([1000.0, 0.001], 300))
    frame.loc[1::2, "y"] += 50
    summary = fit(frame, "--weight", "w", "--model", "linear")
    assert summary["test"]["rmse"] < 1.3 and not next(c for c in summary["columns"] if c["name"] == "w")["used"]


def test_groups_are_tested_whole():
    """Each patient has a level of their own, which their height gives away within a random split."""
    rng = np.random.default_rng(0)
    patient = rng.integers(80, size=1200)
    frame = pd.DataFrame({"patient": [f"p{i}" for i in patient], "height": rng.normal(170, 9, 80)[patient].round(3)})
    frame = frame.assign(
        dose=rng.normal(size=1200).round(3), y=3 * rng.normal(size=80)[patient] + rng.normal(size=1200)
    )
    grouped = fit(frame, "--group", "patient")
    assert (grouped["split"]["kind"], grouped["split"]["column"]) == ("group", "patient")
    assert grouped["test"]["rmse"] > 2 > fit(frame, "--effort", "quick")["test"]["rmse"]


def test_time_and_test_file_override_the_split():
    frame = amounts().assign(step=np.arange(600) // 3)
    frame.loc[480:, "y"] += 10
    assert fit(frame, "--time", "step", "--effort", "quick")["test"]["rmse"] > 9
    summary = fit(amounts(), "--test", saved(amounts(250, seed=1), "test.csv"))
    assert (summary["split"]["kind"], summary["split"]["test_rows"], summary["rows"]) == ("file", 250, 600)
    assert (
        findings(fit(amounts(), "--test", saved(amounts()[:100], "test.csv")), "duplicates")[0]["severity"] == "problem"
    )


def test_a_skewed_target_gets_a_saved_threshold_and_honest_probabilities():
    summary, fresh = fit(answers(4000, above=5), "--model", "linear"), answers(20_000, seed=1, above=5)
    rows, threshold = predict(fresh), summary["decision"]["threshold"]
    assert summary["metric"] == "f1" and threshold < 0.5
    assert ((rows.prediction == "yes") == (rows.p_yes > threshold)).all()
    assert rows.p_yes.mean() == pytest.approx((fresh.y == "yes").mean(), rel=0.15)
    assert (
        fit(answers(4000, above=5), "--metric", "balanced_accuracy", "--model", "linear")["decision"]["threshold"]
        < 0.15
    )


def test_advice_comes_with_a_command_that_gains_what_it_says():
    summary = fit(amounts(2000), "--model", "linear", "--set", "l2=3000")
    advice = next(advice for advice in summary["advice"] if advice["action"] == "less_regularization")
    better = json.loads(run(*shlex.split(advice["command"])[1:], "--json").stdout)
    assert summary["test"]["rmse"] - better["test"]["rmse"] == pytest.approx(np.mean(advice["gain"]), rel=0.3)


def test_a_model_that_memorises_is_not_called_too_simple():
    summary = fit(amounts(), "--model", "tree", "--set", "leaf_rows=1")
    assert findings(summary, "high_variance") and not findings(summary, "high_bias")


@pytest.mark.parametrize("rows", [6, 12, 30])
@pytest.mark.parametrize("table", [amounts, answers])
def test_few_rows_give_a_report_that_says_so(table, rows):
    summary = fit(table(rows))
    assert summary["forecast"] == [] and "too few" in findings(summary, "inconclusive")[0]["message"]
    assert "too few" in Path("m.html").read_text()


def test_evaluate_scores_new_rows_and_names_only_what_drifted():
    fit(amounts(), "--model", "linear")

    def evaluate(frame):
        return json.loads(run("evaluate", "m.schuss", saved(frame, "new.csv"), "--json").stdout)

    fresh = amounts(2000, seed=1)
    calm = evaluate(fresh)
    assert calm["findings"] == [] and calm["test_interval"]["rmse"][0] < 1.01 < calm["test_interval"]["rmse"][1]
    assert calm["test"]["rmse"] == pytest.approx(np.sqrt(np.mean((predict(fresh).prediction - fresh.y) ** 2)))
    moved = evaluate(fresh.assign(b=fresh.b + 3, kind=fresh.kind.replace("q", "r")))
    assert sorted(f["columns"][0] for f in findings(moved, "drift")) == ["b", "kind"]
    assert '"y"' in run("evaluate", "m.schuss", saved(fresh.drop(columns="y")), status=1).stderr


def test_predict_keeps_columns_and_defuses_formulas():
    fit(amounts(), "--model", "linear")
    new = saved(amounts(4).assign(note=["007", "=1+1", "-5", "a,b"]), "new.csv")
    done = run("predict", "m.schuss", new, "--keep", "note")
    assert [line.rpartition(",")[0] for line in done.stdout.splitlines()] == ["note", "007", "'=1+1", "-5", '"a,b"']
    assert "formula" in done.stderr
    as_json = json.loads(run("predict", "m.schuss", new, "--keep", "note", "--json").stdout)
    assert as_json["columns"] == ["note", "prediction"] and as_json["rows"][1][0] == "=1+1"


def test_gzip_and_standard_input_are_the_same_table():
    text = amounts().to_csv(index=False)
    Path("packed.csv.gz").write_bytes(gzip.compress(text.encode()))
    run("fit", "packed.csv.gz", "--target", "y", "--effort", "quick")
    run("fit", "-", "--target", "y", "--effort", "quick", input=text)
    assert Path("packed.schuss").read_bytes() == Path("model.schuss").read_bytes()
    assert (
        run("predict", "model.schuss", "-", input=text).stdout == run("predict", "model.schuss", "packed.csv.gz").stdout
    )


def test_inspect_shows_a_table_and_a_tree():
    table = json.loads(run("inspect", PENGUINS, "--json").stdout)
    assert table["rows"] == 344 and [c["missing"] for c in table["columns"] if c["name"] == "sex"] == [11]
    fit(PENGUINS, "--model", "tree", "--set", "depth=1", target="species")
    assert "├─ flipper_length_mm ≤ 206.5" in run("inspect", "m.schuss").stdout


def test_mistakes_name_their_cause_and_lose_nothing():
    fit(amounts(), "--model", "linear")
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    mistakes = [
        (1, 'did you mean "kind"', "fit data.csv --target kynd --out m.schuss"),
        (1, "nowhere/m.schuss", "fit data.csv --target y --out nowhere/m.schuss"),
        (1, "not a schuss model", "predict data.csv data.csv"),
        (1, "is an input", "predict m.schuss data.csv --out data.csv"),
        (1, "line 2", "fit data.csv --target kind --task regression --out m.schuss"),
        (2, 'did you mean "leaves"', "fit data.csv --target y --model boosting --set leafes=3 --out m.schuss"),
        (2, "at least 0", "fit data.csv --target y --set l2=-1 --out m.schuss"),
        (2, "does not score", "fit data.csv --target y --task regression --metric f1 --out m.schuss"),
        (2, "classification", "fit data.csv --target y --model bayes --out m.schuss"),
    ]
    for status, cause, words in mistakes:
        done = run(*words.split(), status=status)
        assert cause in done.stderr and done.stdout == "", words
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_the_python_package_runs_the_same_command():
    for words in (["inspect", PENGUINS], ["inspect", "absent.csv"], ["fit"]):
        ours, theirs = (
            subprocess.run([*program, *words], capture_output=True)
            for program in ([SCHUSS], [sys.executable, "-m", "schuss"])
        )
        assert (theirs.returncode, theirs.stdout, theirs.stderr) == (ours.returncode, ours.stdout, ours.stderr)


def test_a_closed_pipe_ends_quietly():
    fit(amounts(), "--model", "linear")
    command = [SCHUSS, "predict", "m.schuss", saved(amounts(50_000), "new.csv")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_number_far_outside_the_range_of_training_is_predicted_with_a_warning():
    fit(amounts(), "--model", "linear", "--effort", "quick")
    assert run("predict", "m.schuss", saved(amounts(3000, seed=1), "new.csv")).stderr == ""
    new = amounts(4).assign(a=[0, 1500, 4, -70])
    done = run("predict", "m.schuss", saved(new, "new.csv"))
    assert '2 rows have a value in "a" far outside' in done.stderr and "1500 on line 3" in done.stderr
    with pytest.warns(UserWarning, match='2 rows have a value in "a" far outside'):
        assert len(schuss.load("m.schuss").predict(new)) == len(done.stdout.splitlines()) - 1 == 4
