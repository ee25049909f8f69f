"""What the tests of the command share. SCHUSS names the command."""

import os
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture
def data():
    """The folder of real test data, which is kept outside the repository."""
    if not DATA.is_dir():
        assert "SCHUSS_REQUIRE_DATA" not in os.environ, "../shared/data is required, but absent"
        pytest.skip("../shared/data is absent")
    return DATA


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
