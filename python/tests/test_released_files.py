"""Estimators that earlier releases saved still open, whole, and answer what they did then."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose
from support import answers

import schuss

FOLDER = Path(__file__).parents[2] / "tests" / "saved_models" / "estimators"
RECORD = json.loads((FOLDER / "answers.json").read_text())


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.schuss")), ids=lambda file: file.stem)
def test_it_answers_what_it_did_also_when_saved_again(file, tmp_path):
    model, expected = schuss.load(file), RECORD[file.stem]
    for name in dir(model):
        if name.endswith("_") and not name.startswith("_"):
            getattr(model, name, None)
    model.save(tmp_path / "again.schuss")
    for opened in (model, schuss.load(tmp_path / "again.schuss")):
        found = answers(opened, RECORD["documents" if "Vectorizer" in file.stem else "rows"])
        if found.dtype.kind in "UO":
            assert found.tolist() == expected
        else:
            assert_allclose(found, expected, rtol=1e-9, atol=1e-9)
