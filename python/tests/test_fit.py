"""The automatic fit, from files and from data frames."""

import datetime
import html
import json
import os
import pickle
import shutil
import subprocess

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import houses, in_new_process

import schuss
from schuss._tables import training_table

QUICK = {"effort": "quick", "model": "linear"}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("fit") / "houses.csv"
    pl.DataFrame(houses()).write_csv(path)
    return path


@pytest.fixture(scope="module")
def model(file):
    return schuss.fit(file, "price", effort="quick", drop="sold")


def typed(data, **reading):
    return training_table(data, "y", reading, 0, 0)


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, None])
def test_every_container_gives_the_files_model(file, model, container):
    data = container(houses()) if container else schuss.read_table(file)
    other = schuss.fit(data, target="price", effort="quick", drop="sold")
    kinds = [column["kind"] for column in other.summary["columns"]]
    assert kinds == ["id", "number", "category", "number", "date", "text", "constant", "number"]
    assert (other.summary["columns"], other.summary["test"]) == (model.summary["columns"], model.summary["test"])
    for found in (other.predict(data), other.predict(file), model.predict(data)):
        assert_array_equal(found, model.predict(file))
    assert model.summary["test"]["r2"] > 0.8


def test_awkward_columns_get_the_kinds_and_cells_of_a_file(tmp_path):
    rows = range(60)
    frame = pl.DataFrame(
        {
            "zip": [f"0{2100 + row % 7}" for row in rows],
            "day": [20240101 + 100 * (row % 12) for row in rows],
            "store_id": [row % 4 for row in rows],
            "card": [2**60 + row for row in rows],
            "cost": ["oops" if row == 5 else f"${row}.50" for row in rows],
            "answer": [["yes", " yes", "Yes", "no", "NA"][row % 5] for row in rows],
            "flag": [[True, False, None][row % 3] for row in rows],
            "date": [datetime.date(2024, 1, 1 + row % 28) for row in rows],
            "clock": [datetime.time(row % 24, 30) for row in rows],
            "nothing": pl.Series([None] * 60, dtype=pl.Float64),
            "y": [row * 0.1 for row in rows],
        }
    )
    # Polars would write booleans in lower case.
    frame.with_columns(pl.col("flag").cast(str).str.to_titlecase()).write_csv(tmp_path / "t.csv")
    expected = schuss.read_table(tmp_path / "t.csv", target="y")
    cells = frame.to_dict(as_series=False)
    for data in (frame, cells, pd.DataFrame(cells), pd.DataFrame(cells).convert_dtypes()):
        table = typed(data)
        assert (table.kinds, table.notes) == (expected.kinds, expected.notes)
        assert pl.DataFrame(table).rows() == pl.DataFrame(expected).rows()


def test_numbers_keep_every_bit_and_types_say_what_they_can():
    numbers = np.array([1.234, 0.1 + 0.2, 5e-324, np.pi * 1e300])
    moments = pd.to_datetime(["2024-03-01 12:00", None, "2024-07-01 12:00", "1900-01-01 00:00"], utc=True)
    frame = pd.DataFrame(
        {
            "y": numbers,
            "single": np.float32([0.1, 0.2, 0.3, 0.4]),
            "grade": pd.Categorical([1, 2, None, 1]),
            "when": moments.tz_convert(datetime.timezone(datetime.timedelta(hours=2))),
            "lasted": pd.to_timedelta([1.5, 60, None, 0], unit="s"),
        }
    )
    table = typed(frame, decimal="comma")
    found = pl.DataFrame(table)
    assert list(table.kinds.values()) == ["number", "number", "category", "date", "number"]
    assert (found["y"].to_list(), found["single"].to_list()) == (numbers.tolist(), frame["single"].tolist())
    assert found["when"].to_list()[:2] == [datetime.datetime(2024, 3, 1, 12), None]
    assert (found["grade"].to_list(), found["lasted"].to_list()) == (["1", "2", None, "1"], [1.5, 60, None, 0])
    assert typed(frame, kind={"grade": "number", "single": "category"}).kinds["grade"] == "number"
    with pytest.warns(UserWarning, match="'y' has infinity in 1 of"):
        typed({"y": [1.0, 2.0, np.inf]})


@pytest.mark.parametrize(
    "labels, convert",
    [
        ([False, True], np.array),
        ([-1, 10], lambda y: np.array(y, np.int8)),
        ([0.1, 0.7], lambda y: np.array(y, np.float32)),
        ([0.0, 1.0], pd.Series),
        ([2**62, 2**62 + 1], pl.Series),
        ([3, 4], lambda y: pd.Series(y, dtype="category")),
        ([False, True], lambda y: pd.Series(y, dtype="boolean")),
        (["0", "1"], list),
        (["no", " yes"], pl.Series),
    ],
)
def test_labels_come_back_in_the_targets_own_type(labels, convert, tmp_path):
    x = np.random.default_rng(0).normal(size=80)
    y = convert([labels[int(value > 0)] for value in x])
    model = schuss.fit({"x": x, "y": y}, "y", **QUICK)
    model.save(tmp_path / "m.schuss")
    expected = np.asarray(y)[[x.argmin(), x.argmax()]].tolist()
    for each in (model, schuss.load(tmp_path / "m.schuss"), pickle.loads(pickle.dumps(model))):
        found = each.predict({"x": [-3, 3]})
        assert repr(found.tolist()) == repr(expected)
        assert_array_equal(each.classes_[each.predict_proba({"x": [-3, 3]}).argmax(axis=1)], found)


def test_a_files_labels_are_booleans_or_numbers_where_written_so(file):
    def classes(target):
        return schuss.fit(file, target, task="classification", drop=["advert", "built"], **QUICK).classes_

    assert classes("sold").dtype == bool
    assert classes("rooms").tolist() == [1, 2, 3, 4, 5, 6]
    assert classes("town").tolist() == ["Graz", "Köln", "Linz"]


def test_effects_add_up_and_new_rows_are_scored(model):
    new = pd.DataFrame(houses(seed=1))
    base, effects, columns = model.explain(new)
    assert_allclose(base + effects.sum(axis=1), model.predict(new))
    assert columns[np.abs(effects).mean(axis=0).argmax()] == "area"
    evaluation = model.evaluate(new)
    assert evaluation.summary["test"]["rmse"] == pytest.approx(np.sqrt(np.mean((model.predict(new) - new.price) ** 2)))
    assert "RMSE" in repr(evaluation)
    assert any(each["kind"] == "drift" for each in model.evaluate(new.assign(area=new.area * 3)).summary["findings"])


def test_columns_are_found_by_name_and_doubts_are_told(model):
    new = pd.DataFrame(houses(20, seed=1))
    shuffled = new[new.columns[::-1]].drop(columns="price").assign(other=[[1]] * 20)
    assert_array_equal(model.predict(shuffled), model.predict(new))
    assert_array_equal(model.predict(new[:1]), model.predict(new)[:1])
    assert model.predict(new[:0]).shape == model.explain(new[:0]).base.shape == (0,)
    with pytest.raises(ValueError, match='did you mean "aera"'):
        model.predict(new.rename(columns={"area": "aera"}))
    with pytest.warns(UserWarning, match="'?Wien'?.* on line 2") as seen:
        model.predict(new.assign(town="Wien"))
    assert seen[0].filename == __file__
    assert not hasattr(model, "classes_")


def test_the_options_act(file):
    data = pd.DataFrame(houses())[["area", "town", "built", "price"]].assign(street=np.arange(240) % 30, trust=1.5)

    def summary(**options):
        return schuss.fit(data, "price", **QUICK | options).summary

    assert summary(group="street")["split"]["kind"] == "group"
    assert summary(time="built")["split"]["kind"] == "time"
    assert summary(metric="mae", weight="trust")["metric"] == "mae"
    assert summary(set={"l2": 1e9})["test"]["r2"] < 0.1
    assert summary(seed=1)["test"] != summary()["test"] == summary(threads=1)["test"]
    assert summary(test=data[:50])["split"]["test_rows"] == 50
    assert summary(test=file, drop=["street", "trust"])["split"]["test_rows"] == 240


@pytest.mark.parametrize(
    "data, options, error, cause",
    [
        (np.eye(9), {}, TypeError, "not ndarray"),
        ({"x": [1, 2], "y": [1]}, {}, ValueError, '"y" has 1 rows'),
        ({"x": [], "y": []}, {}, ValueError, "no rows"),
        ({"x": [[1], [2]], "y": [1, 2]}, {}, TypeError, "column 'x'"),
        ({"x": [1, 2], "yy": [1, 2]}, {}, ValueError, 'no column "y"'),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), {}, ValueError, "used twice"),
        ({"x": [1, 2], "y": [1, 2]}, {"delimiter": ";"}, ValueError, "does not apply to a data frame"),
        ({"x": [1, 2], "y": [1, 2]}, {"effort": "quik"}, ValueError, 'did you mean "quick"'),
    ],
)
def test_bad_input_is_refused_with_its_cause(data, options, error, cause):
    with pytest.raises(error, match=cause):
        schuss.fit(data, "y", **options)


def test_the_report_is_saved_and_shown_in_a_frame_of_its_own(model, tmp_path):
    model.save_report(tmp_path / "report.html")
    frame, page = model._repr_html_(), (tmp_path / "report.html").read_text(encoding="utf-8")
    assert frame.startswith("<iframe ") and " sandbox " in frame and frame.count("<") == 2
    framed = html.unescape(frame.split('srcdoc="')[1].split('"')[0])
    assert framed.split('<base href="about:srcdoc">') == [page[: page.index("<meta")], page[page.index("<meta") :]]
    assert "price" in repr(model) and "RMSE" in repr(model)


def test_a_pickle_is_the_model_file_and_the_report(model, file, tmp_path):
    model.save(tmp_path / "m.schuss")
    assert (tmp_path / "m.schuss").read_bytes() in pickle.dumps(model)
    twin, loaded = pickle.loads(pickle.dumps(model)), schuss.load(tmp_path / "m.schuss")
    assert (twin.summary, repr(twin)) == (model.summary, repr(model))
    assert_array_equal([twin.predict(file), loaded.predict(file)], [model.predict(file)] * 2)
    assert not hasattr(loaded, "summary") and loaded._repr_html_() is None and "price" in repr(loaded)


@pytest.mark.skipif(not shutil.which(os.environ.get("SCHUSS", "schuss")), reason="needs the schuss command")
def test_the_command_line_and_python_read_each_others_files(model, file, tmp_path):
    def command(*words):
        done = subprocess.run([os.environ.get("SCHUSS", "schuss"), *words, "--json"], capture_output=True, check=True)
        return json.loads(done.stdout)

    theirs, ours = tmp_path / "theirs.schuss", tmp_path / "ours.schuss"
    summary = command("fit", file, "--target", "price", "--effort", "quick", "--drop", "sold", "--out", theirs)
    assert (summary.keys(), summary["columns"]) == (model.summary.keys(), model.summary["columns"])
    model.save(ours)
    for path, each in ((theirs, schuss.load(theirs)), (ours, model)):
        assert_array_equal(each.predict(file), np.ravel(command("predict", path, file)["rows"]))


def test_ctrl_c_stops_a_fit_and_pandas_is_not_needed():
    # The thread that interrupts the fit needs the GIL.
    outcome = in_new_process("""
import signal, sys, threading, numpy as np, schuss
signal.signal(signal.SIGINT, signal.default_int_handler)
columns = dict(enumerate(np.random.default_rng(0).random((30, 300_000))))
threading.Timer(1, signal.raise_signal, [signal.SIGINT]).start()
try:
    schuss.fit(columns, 0, effort="thorough")
except KeyboardInterrupt:
    print("stopped", sorted({"sklearn", "pandas", "polars"} & set(sys.modules)))
""")
    assert outcome == "stopped []"
