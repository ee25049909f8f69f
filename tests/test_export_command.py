"""An exported graph says in onnxruntime what `schuss predict` says."""

import io
import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from command import PENGUINS, amounts, answers, fit, run, saved
from numpy.testing import assert_allclose

ROWS = 1500
# Each file's target and separator.
TABLES = {
    "AirQualityUCI.csv": ("CO(GT)", ";"),
    "AmesHousing.tsv": ("SalePrice", "\t"),
    "Telco-Customer-Churn.csv": ("Churn", ","),
    "adult.data": ("column_15", ","),
    "adult.test": ("column_15", ","),
    "bank-additional-full.csv": ("y", ";"),
    "bank.csv": ("y", ";"),
    "bike_day.csv": ("cnt", ","),
    "bike_hour.csv": ("cnt", ","),
    "california_housing.csv": ("median_house_value", ","),
    "oil-spill.csv": ("column_50", ","),
    "titanic.csv": ("Survived", ","),
    "winequality-red.csv": ("quality", ";"),
    "winequality-white.csv": ("quality", ";"),
}
MODELS = ["linear", "boosting", "forest", "tree", "network", "svm", "bayes", "sgd"]
JOBS = [(model, target) for model in MODELS for target in ("species", "sex", "body_mass_g")]


def cells(path, separator=",", names=None):
    """A table's cells as they are written."""
    options = {"dtype": str, "keep_default_na": False, "skipinitialspace": True, "comment": "|"}
    table = pd.read_csv(path, sep=separator, names=names, **options)
    return table[(table != "").any(axis=1)]


def numbers(texts):
    hours = texts.str.replace(r"^(\d\d):00:00$", r"\1", regex=True)
    return pd.to_numeric(hours.str.replace(",", "."), errors="coerce").to_numpy(float)


def compare(rows, separator=",", names=True):
    """Export `m.schuss` and apply both to these cells, with gaps and new categories put in. Returns the numbers."""
    run("export", "m.schuss")
    onnx.checker.check_model("m.onnx", full_check=True)
    session, rng = onnxruntime.InferenceSession("m.onnx"), np.random.default_rng(0)
    rows, feed = rows.sample(min(len(rows), 400), random_state=0), {}
    for port in session.get_inputs():
        draws, is_label = rng.random(len(rows)), port.type == "tensor(string)"
        draws[::2] = 1
        rows[port.name] = own = rows[port.name].mask(is_label & (draws < 0.2), "unheard of").mask(draws < 0.1, "")
        feed[port.name] = (own.str.strip().to_numpy(object) if is_label else numbers(own))[:, None]
    rows.to_csv("new.csv", sep=separator, index=False, header=names)
    printed = run("predict", "m.schuss", "new.csv").stdout
    expected, found = pd.read_csv(io.StringIO(printed), dtype=str), session.run(None, feed)
    if found[0].dtype == object:
        assert found.pop(0).tolist() == expected.pop("prediction").tolist()
        classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
        assert [f"p_{label}" for label in classes] == list(expected)
    found, expected = np.column_stack(found), expected.astype(float).to_numpy()
    assert np.isfinite(expected).all()
    assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
    return found, expected


def fit_and_compare(path, *options):
    target, separator = TABLES[path.name]
    lines = [line for line in path.read_text().splitlines() if not line.startswith("|")]
    Path("cut.csv").write_text("\n".join(lines[:: max(len(lines) // ROWS, 1)]))
    columns = json.loads(run("inspect", "cut.csv", "--json").stdout)["columns"]
    dropped = [f"--drop={column['name']}" for column in columns if column["kind"] in ("text", "date")]
    fit("cut.csv", *dropped, *options, target=target)
    names = [column["name"] for column in columns] if target.startswith("column_") else None
    return compare(cells(path, separator, names), separator, names is None)


@pytest.mark.parametrize("name", TABLES)
def test_real_tables(data, name):
    fit_and_compare(data / "tables" / name, "--effort", "quick")


@pytest.mark.parametrize("model, target", [job for job in JOBS if job != ("bayes", "body_mass_g")])
def test_each_model_and_task(model, target):
    fit(PENGUINS, "--model", model, "--effort", "quick", target=target)
    compare(cells(PENGUINS))


@pytest.mark.parametrize("options", [("--metric", "f1"), ("--model", "linear", "--set", "degree=2")])
def test_a_chosen_threshold_and_polynomial_terms(options):
    fit(answers(above=3), "--effort", "quick", *options)
    compare(cells("data.csv"))


def test_a_skewed_target_with_a_marker_of_gaps():
    frame = amounts().assign(y=lambda frame: np.exp(frame.y / 2), a=lambda frame: frame.a.mask(frame.a > 1.5, -999))
    fit(frame, "--missing=-999")
    compare(cells("data.csv"))


@pytest.mark.parametrize("name", ["titanic.csv", "winequality-red.csv"])
def test_blends(data, name):
    fit_and_compare(data / "tables" / name)
    assert len(json.loads(run("inspect", "m.schuss", "--json").stdout)["parts"]) > 1


@pytest.mark.parametrize("command", ["cluster", "reduce"])
def test_models_without_a_target(command):
    run(command, PENGUINS, "--out", "m.schuss")
    compare(cells(PENGUINS))


def test_a_column_may_have_the_name_of_an_output():
    fit(answers().rename(columns={"a": "prediction", "b": "t3"}), "--model", "linear", "--effort", "quick")
    compare(cells("data.csv"))


def refusal():
    message = run("export", "m.schuss", status=1).stderr
    assert not Path("m.onnx").exists()
    return message


def test_text_and_dates_are_refused_by_name():
    rng, frame = np.random.default_rng(0), amounts()
    frame["note"] = [" ".join(rng.choice(["old", "new", "big", "red", "far", "dry"], 8)) for _ in frame.index]
    frame["day"] = np.datetime64("2020-01-01") + rng.integers(0, 900, len(frame))
    fit(frame, "--model", "linear", "--effort", "quick")
    assert 'the text column "note" or the date column "day"' in refusal()


def test_neighbors_and_detectors_are_refused_by_name():
    fit(amounts(), "--model", "neighbors", "--effort", "quick")
    assert "neighbors" in refusal()
    run("anomalies", saved(amounts()), "--out", "m.schuss")
    assert "detector" in refusal()


def test_the_output_is_named_and_is_never_the_model():
    fit(amounts(), "--model", "linear", "--effort", "quick")
    summary = json.loads(run("export", "m.schuss", "--out", "other.onnx", "--json").stdout)
    assert summary == {"out": "other.onnx", "bytes": Path("other.onnx").stat().st_size}
    before = Path("m.schuss").read_bytes()
    run("export", "m.schuss", "--out", "m.schuss", status=1)
    assert Path("m.schuss").read_bytes() == before
