"""The command `anomalies`."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import findings, predict, run, saved
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score


def anomalies(table, *options):
    return json.loads(run("anomalies", saved(table), "--out", "m.schuss", "--json", *options).stdout)


def orders(rows=500):
    """Clean rows with an id, a date, gaps, a category and a total that follows the weight."""
    rng = np.random.default_rng(0)
    weight = rng.normal(20, 4, rows)
    return pd.DataFrame(
        {
            "order": [f"A{row:05}" for row in range(rows)],
            "day": (np.datetime64("2024-01-01") + rng.integers(0, 300, rows)).astype(str),
            "weight": weight.round(2),
            "total": (3 * weight + rng.normal(size=rows)).round(2),
            "age": np.where(rng.random(rows) < 0.2, np.nan, rng.integers(18, 70, rows)),
            "town": rng.choice(["Graz", "Linz", "Wien"], rows),
        }
    )


def test_planted_rows_lead_the_list_with_their_reasons():
    frame = orders()
    frame.loc[10, "age"], frame.loc[20, "town"], frame.loc[30, "day"] = 420, "<b>Wein", "2004-05-06"
    frame.loc[40, ["weight", "total"]] = 15, 77
    summary = anomalies(frame)
    assert set(summary["lines"][:4]) == {12, 22, 32, 42} and summary["anomalies"] < 10
    rows = {row["line"]: row for row in summary["strangest"]}
    assert [rows[line]["reasons"][0]["column"] for line in (12, 22, 32)] == ["age", "town", "day"]
    low, high = frame.age.quantile(0.05, "higher"), frame.age.quantile(0.95, "lower")
    assert (
        rows[12]["id"] == "A00010" and rows[12]["reasons"][0]["message"] == f"age is 420 (usually {low:g} to {high:g})"
    )
    total = next(reason for reason in rows[42]["reasons"] if reason["column"] == "total")
    assert float(total["expected"]) == pytest.approx(45, abs=2)
    page = Path("m.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;Wein" in page and "<b>Wein" not in page and "<script" not in page

    found = predict(frame.drop(columns="order"))
    assert list(found) == ["prediction", "score"]
    assert sorted(summary["lines"]) == list(found.index[found.prediction == 1] + 2)


def test_a_new_category_is_an_anomaly_and_its_effects_add_up():
    anomalies(orders())
    new = orders(2).assign(town=["Graz", "Bern"])
    found = predict(new, "--explain")
    effects = found.filter(like="effect_")
    assert list(found.prediction) == [0, 1] and effects.loc[1].idxmax() == "effect_town"
    assert_allclose(found.base + effects.sum(axis=1), found.score)
    assert "counts as a rare one" in run("predict", "m.schuss", saved(new)).stderr


def test_a_column_far_from_zero_changes_no_score_and_keeps_its_digits():
    frame = orders().assign(weight=lambda frame: (frame.weight * 4).round() / 4)
    frame.loc[7, "weight"] = 55.25
    near, far = anomalies(frame), anomalies(frame.assign(weight=frame.weight + 1.7e9))
    assert_allclose(*([row["score"] for row in summary["strangest"]] for summary in (near, far)), rtol=1e-6)
    assert far["strangest"][0]["reasons"][0]["value"].startswith("1700000055")


def test_a_share_sets_the_threshold():
    summary = anomalies(orders(), "--share", "0.02", "--top", "3", "--method", "forest")
    assert (summary["anomalies"], len(summary["strangest"]), summary["threshold_rule"]) == (10, 3, "share")


def test_a_constant_column_is_watched_only_on_request():
    frame = orders(100).assign(currency="EUR")
    assert [finding["columns"] for finding in findings(anomalies(frame), "reading")] == [["currency"]]
    anomalies(frame, "--kind", "currency=category")
    assert predict(frame[:1].assign(currency="USD")).prediction[0] == 1


def test_labels_choose_the_method_and_the_threshold_and_other_rows_test_them():
    frame = orders(1000).assign(status="fine")
    frame.loc[:23, "total"] += np.tile([9, -9], 12)
    frame.loc[:23, "status"] = "fraud"
    summary = anomalies(frame, "--labels", "status")
    assert summary["positive"] == "fraud" and summary["method"] in ("multivariate", "reshaped_multivariate", "pca")
    assert summary["test"]["f1"] > 0.8 and not findings(summary, "no_signal")
    assert len(summary["candidates"]) == 8 and not summary["supervised"]["better"]
    split = summary["split"]
    assert split["training_rows"] + split["validation_rows"] + split["test_rows"] == 1000
    assert split["validation_anomalies"] + split["test_anomalies"] == 24
    assert predict(frame.drop(columns="status")).prediction[:24].mean() > 0.9


def test_labels_that_mean_nothing_get_a_poor_score():
    summary = anomalies(orders(1000).assign(y=np.random.default_rng(1).random(1000) < 0.06), "--labels", "y")
    low, high = summary["test_interval"]["roc_auc"]
    assert low < 0.5 < high and summary["test"]["f1"] < 0.25 and not summary["supervised"]["better"]
    assert findings(summary, "no_signal")


def test_many_anomalies_of_one_kind_call_for_a_classifier():
    frame = orders(1000).assign(y=lambda frame: (frame.weight.between(21, 23) & (frame.town == "Linz")).astype(int))
    trial = anomalies(frame, "--labels", "y")["supervised"]
    assert trial["better"] and trial["f1"] > 0.8
    assert shlex.split(trial["command"])[:5] == ["schuss", "fit", "data.csv", "--target", "y"]


def test_a_common_class_is_called_a_job_for_fit():
    summary = anomalies(orders(200).assign(y=np.arange(200) % 4 == 0), "--labels", "y", "--method", "gaussian")
    assert "25% of the labelled rows" in findings(summary, "inconclusive")[0]["message"]


@pytest.mark.parametrize(
    ("frame", "options", "status", "cause"),
    [
        (pd.DataFrame({"a": [1] * 50, "b": "x"}), [], 1, "every column is constant"),
        (pd.DataFrame({"a": [1.5, 2.5, 9.5]}), [], 1, "at least 5"),
        (orders(), ["--labels", "town"], 1, "must have two values"),
        (orders().assign(y=np.arange(500) == 3), ["--labels", "y"], 1, "too few"),
        (orders(), ["--share", "5"], 2, "at most 0.5"),
    ],
)
def test_what_cannot_be_done_is_named(frame, options, status, cause):
    assert cause in run("anomalies", saved(frame), "--out", "m.schuss", *options, status=status).stderr
    assert not Path("m.schuss").exists()


def test_real_anomalies_are_found_despite_a_singular_covariance(data):
    frame = pd.read_csv(data / "anomaly" / "cardio.csv")
    for method in ("combined", "multivariate"):
        anomalies(frame.drop(columns="y"), "--method", method)
        assert roc_auc_score(frame.y, predict(frame).score) > 0.85
