"""Model files of earlier releases still open, and predict what they did then.

Each file in saved_models/ was fitted on rows of examples/penguins.csv; the CSV beside it is its output for rows.csv.
The one of topics had their words joined in the column `island`.
Those of pairs learnt from generated rows like rows.svm.
Add files for a new format or model type; never replace one.
"""

import io
import re
from pathlib import Path

import pandas as pd
import pytest
from command import run

FOLDER = Path(__file__).with_name("saved_models")


@pytest.mark.parametrize("model", sorted(FOLDER.glob("*.schuss")), ids=lambda path: path.stem)
def test_it_predicts_what_it_did(model):
    rows = FOLDER / ("rows.svm" if "pair" in model.stem else "rows.csv")
    found = pd.read_csv(io.StringIO(run("predict", model, rows).stdout))
    # The last digits depend on the instruction set, and a network works in single precision.
    pd.testing.assert_frame_equal(found, pd.read_csv(model.with_suffix(".csv")), rtol=1e-4, atol=1e-7)


def test_every_type_of_model_has_a_file():
    sources = "".join(path.read_text() for path in FOLDER.parents[1].glob("crates/*/src/**/*.rs"))
    types = set(re.findall(r'const KIND: &str = "(\w+)"', sources))
    files = b"".join(path.read_bytes() for path in FOLDER.rglob("*.schuss"))
    assert len(types) > 30
    assert {name for name in types if rf'"kind\":\"{name}\"'.encode() not in files} == set()
