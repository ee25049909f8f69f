"""Workbooks, Parquet, JSON Lines, libsvm and several files, as other programs write them."""

import datetime as dt
import gzip
import json
import random
import subprocess
import uuid
import zipfile
from decimal import Decimal
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from command import SCHUSS, amounts, findings, fit, predict, run
from sklearn.datasets import dump_svmlight_file

import schuss


def sales(rows=120):
    rng = np.random.default_rng(1)
    frame = (
        amounts(rows)
        .round(3)
        .assign(
            day=pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            zip=rng.choice(["02134", "10001", "00501"], rows),
            country=rng.choice(["NA", "DE", "FR"], rows),
            order=[str(10**18 + 7 * row) for row in range(rows)],
        )
    )
    frame.loc[[3, 50], "a"] = np.nan
    return frame


def write_folder(frame, path):
    Path(path).mkdir()
    frame[:30].to_csv(f"{path}/part-2.csv", index=False)
    frame[30:50].iloc[:, ::-1].rename(columns=str.upper).to_csv(f"{path}/part-10.tsv.gz", index=False, sep="\t")
    frame[50:60].to_csv(f"{path}/part-11.csv", index=False, header=False)
    frame[60:90].to_parquet(f"{path}/part-12.parquet")
    frame[90:].to_excel(f"{path}/part-13.xlsx", index=False)
    for other in ["_SUCCESS", "README.txt", ".DS_Store", "~$part-13.xlsx"]:
        Path(path, other).write_text("Not a table.")


def as_python_writes_json(frame, path):
    Path(path).write_text("".join(json.dumps(row, default=str) + "\n" for row in frame.to_dict("records")))


WRITERS = {
    "sheet.xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "offset.xlsx": lambda frame, path: frame.to_excel(path, index=False, startrow=3, startcol=2),
    "pandas.parquet": lambda frame, path: frame.set_axis(frame.index[::-1].to_list()).to_parquet(
        path, row_group_size=50
    ),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "narrow.parquet": lambda frame, path: frame.astype({"a": "float32", "order": "int64"}).to_parquet(
        path, compression="gzip"
    ),
    "lines.jsonl.gz": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    "list.json": lambda frame, path: frame.to_json(path, orient="records", indent=2, date_format="iso"),
    "python.jsonl": as_python_writes_json,
    "folder": write_folder,
}


def piped(path, *arguments):
    with open(path, "rb") as file:
        return subprocess.run([SCHUSS, *arguments], input=file.read(), capture_output=True, check=True).stdout.decode()


@pytest.mark.parametrize("name", WRITERS)
def test_it_gives_the_model_that_csv_gives(name):
    frame, options = sales(), ["--model", "linear", "--effort", "quick"]
    expected, predicted = fit(frame, *options), predict(frame, "--keep", "order", "--keep", "b")
    WRITERS[name](frame, name)
    pd.testing.assert_frame_equal(predict(name, "--keep", "order", "--keep", "b"), predicted)
    if name != "folder":
        assert piped(name, "predict", "m.schuss", "-") == run("predict", "m.schuss", "data.csv").stdout
        assert json.loads(piped(name, "inspect", "-", "--json"))["rows"] == len(frame)
    found = fit(name, *options)
    assert (found["columns"], found["test"]) == (expected["columns"], expected["test"])
    pd.testing.assert_frame_equal(predict(frame, "--keep", "order", "--keep", "b"), predicted)


@pytest.mark.parametrize(
    "command", [["cluster", "--clusters", "2"], ["reduce"], ["anomalies"]], ids=lambda words: words[0]
)
def test_every_command_takes_several_files(command):
    frame = amounts(90)
    frame.to_csv("all.csv", index=False)
    frame[:40].to_excel("one.xlsx", index=False)
    frame[40:].to_parquet("two.parquet")
    run(*command, "all.csv"), run(*command, "one.xlsx", "two.parquet")
    assert (
        run("predict", "one.schuss", "one.xlsx", "two.parquet").stdout == run("predict", "all.schuss", "all.csv").stdout
    )


def cells(path, **options):
    return pa.table(schuss.read_table(path, **options)).to_pydict()


def refusal(*arguments):
    return run("inspect", *arguments, status=1).stderr


def test_a_fault_in_one_of_several_files_names_it_and_its_own_line():
    Path("a.csv").write_text("x,y\n" + "".join(f"{row}.5,{row % 7}\n" for row in range(60)))
    Path("b.csv").write_text("x,y\n1.5,2\nlost,3\n")
    Path("c.csv").write_text("x,z\n1.5,2\n")
    Path("d.csv").write_text("x,y\n1.5,2\n2.5,3\n1,2,3\n")
    assert '"lost" on line 3 of b.csv' in run("inspect", "a.csv", "b.csv").stdout
    assert 'a.csv has no column "z", which c.csv has' in refusal("a.csv", "c.csv")
    assert "d.csv: line 4 has 3 cells" in refusal("a.csv", "d.csv")
    assert schuss.read_table(["a.csv", "c.csv"], drop=["y", "z"]).shape == (61, 1)


def test_the_folders_of_a_partitioned_table_are_columns():
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5], "city": ["Graz", "São Paulo", None]})
    frame.to_parquet("parts", partition_cols=["city"])
    assert cells("parts") == {"x": [1.5, 2.5, 3.5], "city": ["Graz", "São Paulo", None]}


def test_the_types_of_parquet():
    moments = [dt.datetime(2024, 3, 1, 18, 30), dt.datetime(1969, 12, 31), None]
    ends = [dt.datetime(9999, 12, 31, 23, 59, 59), dt.datetime(2024, 3, 1), None]
    keys = [uuid.UUID(int=7), uuid.UUID(int=2**128 - 2)]
    columns = {
        "wide": pa.array([Decimal("1234.1"), Decimal("-2.5"), Decimal("0.5")], pa.decimal256(76, 38)),
        "ends": pa.array(ends, pa.timestamp("us")),
        "key": pa.array([*(key.bytes for key in keys), None], pa.uuid()),
        "price": pa.array([Decimal("1.234"), Decimal("-5.001"), None], pa.decimal128(20, 3)),
        "nanos": pa.array(moments, pa.timestamp("ns")),
        "zoned": pa.array(moments, pa.timestamp("ms", "Asia/Tokyo")),
        "clock": pa.array([dt.time(18, 30), dt.time(0, 15), None], pa.time64("us")),
        "large": pa.array([2**32 - 1, 1, None], pa.uint32()),
        "half": pa.array(np.array([0.5, -2, np.nan], np.float16)),
        "flag": pa.array([True, False, None]),
        "inner": pa.array([{"x": 1.5}, {"x": 2.5}, None]),
        "tags": pa.array([[1], [2, 3], None]),
    }
    expected = {
        "wide": [1234.1, -2.5, 0.5],
        "ends": ends,
        "key": [*map(str, keys), None],
        "price": [1.234, -5.001, None],
        "nanos": moments,
        "zoned": moments,
        "clock": [18.5, 0.25, None],
        "large": [2**32 - 1, 1, None],
        "half": [0.5, -2, None],
        "flag": ["true", "false", None],
        "inner.x": [1.5, 2.5, None],
    }
    for old in (False, True):
        pq.write_table(
            pa.table(columns), "t.parquet", use_deprecated_int96_timestamps=old, compression="brotli" if old else "lz4"
        )
        assert cells("t.parquet") == expected
    assert '"tags" were left out' in schuss.read_table("t.parquet").notes[0]


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_durations_in_parquet_are_seconds_as_in_a_frame(unit):
    waits = pa.array([dt.timedelta(seconds=90), dt.timedelta(hours=-2), None], pa.duration(unit))
    table = pa.table({"inner": [{"a": 5, "b": 7}, {"a": 1, "b": 2}, None], "wait": waits, "count": [90, 3, None]})
    pq.write_table(table, "arrow.parquet")
    pl.from_arrow(table).write_parquet("polars.parquet")
    expected = {"inner.a": [5, 1, None], "inner.b": [7, 2, None], "wait": [90, -7200, None], "count": [90, 3, None]}
    assert cells("arrow.parquet") == cells("polars.parquet") == expected


def test_the_row_numbers_that_dask_saves_are_no_column():
    frame = pd.DataFrame({"x": [0.5, 2.5, 1.5, 4.5]})
    dd.from_pandas(frame, 2).to_parquet("parts", write_metadata_file=True, compute_kwargs={"scheduler": "sync"})
    assert cells("parts") == frame.to_dict("list")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def test_a_sheet_is_read_as_it_is_shown():
    rows = [
        ["north", 0.07, 2134, 1.234, "1,5", "=1+1"],
        [None, 0.125, 501, "2,5", "2,5", 3],
        ["south", 1, 10001, 3.125, "3,5", 4],
    ]
    book = workbook(data=[["Sales by region"], [], ["region", "share", "zip", "mixed", "comma", "sum"], *rows])
    book["data"].merge_cells("A4:A5")
    for row in book["data"].iter_rows(min_row=4):
        row[1].number_format, row[2].number_format = "0.0%", "00000"
    book.save("b.xlsx")
    assert cells("b.xlsx") == {
        "region": ["north", "north", "south"],
        "share": [7, 12.5, 100],
        "zip": ["02134", "00501", "10001"],
        "mixed": [1.234, 2.5, 3.125],
        "comma": [1.5, 2.5, 3.5],
        "sum": [None, 3, 4],
    }
    assert any("no saved result (line 4)" in note for note in schuss.read_table("b.xlsx").notes)


def test_the_sheet_is_the_one_with_the_table_or_is_asked_for():
    table = [["x", "y"], *[[row / 2, row % 3] for row in range(30)]]
    workbook(about=[["Sales"], ["By Ann"]], data=table).save("one.xlsx")
    assert schuss.read_table("one.xlsx").shape == (30, 2)
    workbook(first=table, second=[["x", "z"], *table[1:21]]).save("two.xlsx")
    assert '"first", "second"' in refusal("two.xlsx") and "--sheet" in refusal("two.xlsx")
    for options in [{"sheet": "Second"}, {"sheet": 2}, {"target": "z"}]:
        assert schuss.read_table("two.xlsx", **options).shape == (20, 2)
    assert 'did you mean "second"' in refusal("two.xlsx", "--sheet", "secnd")


def test_json_with_absent_late_and_inner_keys():
    rows = [{"a": row / 2} for row in range(30_000)] + [{"b": {"c": "NaN é"}, "n": 10**18 + 1}]
    Path("t.jsonl").write_text("\r\n".join(map(json.dumps, rows)), encoding="utf-8-sig")
    last = {name: values[-2:] for name, values in cells("t.jsonl").items()}
    assert last == {"a": [14_999.5, None], "b.c": [None, "NaN é"], "n": [None, str(10**18 + 1)]}


@pytest.mark.parametrize(
    "text, cause",
    [
        ('{"a": 1}\n{"a": 2\n{"a": 3}\n', "begins on line 2 is not valid JSON"),
        ('{"a": 1}\n\n{"a": 2, "a": 3}\n', 'line 3 has the key "a" twice'),
        ('{"a": 1}\n[1, 2]\n', 'line 2 has "1", which is not an object'),
        ('[{"a": 1},\n{"a": 2},\n', "cut short"),
        ("1 1:2\n0 2:1\n1 3:x\n", 'line 3 has "3:x"'),
        ("1 1:2\n0 2:1\n1 3:1 3:2\n", "line 3 has the index 3 twice"),
    ],
)
def test_a_broken_row_is_located(text, cause):
    Path("t").write_text(text)
    assert cause in refusal("t")


def test_libsvm_with_few_indices_is_a_table_of_numbers():
    frame = amounts(200).assign(kind=lambda rows: 1.0 * (rows.kind == "p"))
    expected, predicted = fit(frame, "--model", "linear"), predict(frame)
    dump_svmlight_file(frame.drop(columns="y"), frame.y, "t.svm", zero_based=False, comment="Amounts")
    assert fit("t.svm", "--model", "linear")["test"] == pytest.approx(expected["test"])
    pd.testing.assert_frame_equal(predict("t.svm"), predicted)
    # A row need not have every index, nor a label.
    row = frame.index[frame.kind == 0][0]
    Path("new.svm").write_text(f"1:{frame.a[row]} 2:{frame.b[row]} 9:5\n")
    assert predict("new.svm").prediction[0] == pytest.approx(predicted.prediction[row])


@pytest.mark.parametrize("model, least", [("linear", 0.85), ("boosting", 0.85)])
def test_libsvm_with_a_million_indices_stays_sparse(model, least):
    rng = np.random.default_rng(0)
    noise = scipy.sparse.random_array((800, 1_000_000), density=2e-5, rng=rng)
    signal = rng.normal(size=(800, 4))
    x = scipy.sparse.csr_matrix(scipy.sparse.hstack([noise, signal]))
    x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
    labels = np.where(signal @ [2, -1, 1, 0] > 0, 1, -1)
    dump_svmlight_file(x, labels, "wide.svm")
    assert fit("wide.svm", "--model", model, "--effort", "quick", target="label")["test"]["accuracy"] > least
    assert (predict("wide.svm").prediction == labels).mean() > least


@pytest.mark.parametrize("name", ["sheet.xlsx", "pandas.parquet", "polars.parquet"])
def test_a_damaged_file_is_read_or_refused_without_a_panic(name):
    WRITERS[name](sales(), name)
    whole, rng, refused = Path(name).read_bytes(), random.Random(0), 0
    for _ in range(60):
        at = rng.randrange(8, len(whole))
        Path(name).write_bytes(whole[:at] + (bytes([rng.randrange(256)]) + whole[at + 1 :] if at % 9 else b""))
        done = subprocess.run([SCHUSS, "inspect", name], capture_output=True, timeout=60)
        assert done.returncode in (0, 1) and b"panicked" not in done.stderr, (at, done.stderr)
        refused += done.returncode
    assert refused > 5


def test_other_archives_are_named():
    with zipfile.ZipFile("t.zip", "w") as archive:
        archive.writestr("t.csv", "a,b\n1,2\n")
    assert "zip archive" in refusal("t.zip")
    amounts(5).to_csv("t.csv.xz")
    assert "xz" in refusal("t.csv.xz")
    Path("cut.csv.gz").write_bytes(gzip.compress(amounts(500).to_csv().encode())[:-200])
    assert "damaged gzip" in refusal("cut.csv.gz")
    Path("t.csv").write_text("PAR1,PAR2\n1.5,2\n2.5,3\n")
    assert schuss.read_table("t.csv").columns == ["PAR1", "PAR2"]


def test_a_stand_in_for_a_gap_is_a_finding_until_it_is_named():
    frame = amounts(200)
    frame.loc[[5, 9], "a"] = frame.loc[[9, 20], "y"] = -200
    [found] = findings(fit(frame, "--effort", "quick"), "stand_in")
    assert (found["columns"], found["lines"], found["severity"]) == (["a", "y"], [7, 11, 22], "problem")
    assert "--missing -200" in found["message"]
    assert not findings(fit(frame, "--effort", "quick", "--missing", "-200"), "stand_in")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_units_and_totals_are_no_rows(name):
    frame, options = sales(), ["--model", "linear", "--effort", "quick"]
    expected = fit(frame, *options)
    units, totals = {"a": "m²", "b": "-", "y": "$"}, {**frame[["a", "b", "y"]].sum().round(3), "kind": "Total"}
    dressed = pd.DataFrame([units, *frame.to_dict("records"), totals], columns=frame.columns)
    dressed.to_csv(name, index=False) if name == "t.csv" else dressed.to_excel(name, index=False)
    found = fit(name, *options)
    assert (found["columns"], found["test"]) == (expected["columns"], expected["test"])
    assert sorted(finding["lines"] for finding in findings(found, "reading")) == [[2], [len(frame) + 3]]
    scores = [json.loads(run("evaluate", "m.schuss", path, "--json").stdout)["test"] for path in (name, "data.csv")]
    assert scores[0] == scores[1]


def test_new_rows_in_another_spelling():
    frame = sales().replace({"kind": {"p": "Köln"}})
    frame["income"] = (40_000 + 9000 * frame.y).round()
    fit(frame.astype({"income": int}), "--model", "linear", "--effort", "quick")
    respelt = frame.assign(
        day=frame.day.dt.strftime("%d/%m/%Y"),
        kind=frame.kind.str.normalize("NFD"),
        income=frame.income.map(lambda amount: f"{amount:,.0f}".replace(",", ".")),
    )
    respelt = respelt[frame.income.between(10_000, 60_000)]
    respelt.to_excel("new.xlsx", index=False)
    pd.testing.assert_frame_equal(predict("new.xlsx"), predict(frame.loc[respelt.index]))
