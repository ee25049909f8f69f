"""The real tables, which are kept outside the repository."""

import os
from pathlib import Path

import pandas as pd
import pytest

TABLES = Path(__file__).resolve().parents[3] / "shared" / "data" / "tables"


def real_table(name, **options):
    if not TABLES.exists():
        assert "SCHUSS_REQUIRE_DATA" not in os.environ, "../shared/data is required, but absent"
        pytest.skip("../shared/data is absent")
    return pd.read_csv(TABLES / name, **options)
