"""Reading files, and handing them on through Arrow."""

import datetime
import gc
import uuid

import polars as pl
import pyarrow as pa
import pytest

import schuss
from schuss._tables import training_table

TEXT = """customer_id,size,town,day,note,blank
c1,0.1,Graz,2024-03-01,,
c2,,,2024-03-02 12:30:00,née,
c3,-3e300,Köln,,"a, b",
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "t.csv").write_text(TEXT, encoding="utf-8")
    return tmp_path / "t.csv"


def test_a_table_knows_its_shape_and_kinds(file):
    table = schuss.read_table(file, kind={"note": "text"})
    assert (table.shape, len(table), table.columns) == ((3, 6), 3, TEXT.split("\n")[0].split(","))
    assert list(table.kinds.values()) == ["id", "number", "category", "date", "text", "empty"]
    assert "3 rows" in repr(table)


def test_polars_gets_every_cell_and_keeps_it_after_the_table_is_gone(file):
    table = schuss.read_table(file, kind={"note": "text"})
    table.__arrow_c_stream__()  # One that nobody reads must be freed without harm.
    frame, again = pl.DataFrame(table), pl.DataFrame(table)["size"]
    del table
    gc.collect()
    assert frame.to_dict(as_series=False) == {
        "customer_id": ["c1", "c2", "c3"],
        "size": [0.1, None, -3e300],
        "town": ["Graz", None, "Köln"],
        "day": [datetime.datetime(2024, 3, 1), datetime.datetime(2024, 3, 2, 12, 30), None],
        "note": [None, "née", "a, b"],
        "blank": [None] * 3,
    }
    assert frame["town"].dtype == pl.Categorical
    del frame
    assert again.to_list() == [0.1, None, -3e300]


def test_a_category_of_nothing_but_gaps_is_exported(file):
    assert pl.DataFrame(schuss.read_table(file, kind={"blank": "category"}))["blank"].to_list() == [None] * 3


def test_the_export_is_valid_arrow(file):
    pa.table(schuss.read_table(file, kind={"note": "text", "blank": "category"})).validate(full=True)


def taken_in(column):
    return pa.table(training_table(pa.table({"c": column}), None, {}, 0, 1))["c"].to_pylist()


def test_the_encodings_of_arrow_are_taken_in():
    views = pa.table(pl.DataFrame({"c": ["a", None, "b"]}, {"c": pl.Categorical}))["c"]
    assert taken_in(views) == ["a", None, "b"]
    assert taken_in(pa.RunEndEncodedArray.from_arrays([2, 3], [1.5, None])) == [1.5, 1.5, None]
    assert taken_in([2**60 + 1, 2**60 + 2, None]) == [str(2**60 + 1), str(2**60 + 2), None]
    keys = [uuid.UUID(int=7 << shift) for shift in (0, 100)]
    assert taken_in(pa.array([key.bytes for key in keys], pa.uuid())) == list(map(str, keys))
    with pytest.raises(TypeError, match="column 'c' must hold numbers, text or dates"):
        taken_in([[1], [2, 3]])


def test_the_reading_options_act(tmp_path):
    (tmp_path / "t.txt").write_bytes("Köln|1,500|03/04/2024|x\nGraz|-999|05/04/2024|y\n".encode("latin-1"))
    options = {"delimiter": "|", "encoding": "latin1", "header": False, "decimal": "comma", "date_order": "dmy"}
    table = schuss.read_table(tmp_path / "t.txt", missing=-999, drop="column_4", threads=1, **options)
    assert pl.DataFrame(table).rows() == [
        ("Köln", 1.5, datetime.datetime(2024, 4, 3)),
        ("Graz", None, datetime.datetime(2024, 4, 5)),
    ]


@pytest.mark.parametrize(
    "options, error, cause",
    [
        ({"sep": ","}, TypeError, "no option 'sep'"),
        ({"drop": ["twon"]}, ValueError, 'did you mean "town"'),
        ({"kind": {"town": "categry"}}, ValueError, 'did you mean "category"'),
        ({"delimiter": "::"}, ValueError, "one ASCII character"),
        ({"threads": 0}, ValueError, "at least 1"),
    ],
)
def test_a_wrong_option_is_named(file, options, error, cause):
    with pytest.raises(error, match=cause):
        schuss.read_table(file, **options)


def test_an_absent_file_is_pythons_own_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.csv"):
        schuss.read_table(tmp_path / "absent.csv")
