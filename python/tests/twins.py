"""Comparing whatever a function returns with what its twin does."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse


def assert_same(ours, theirs):
    if isinstance(theirs, Mapping):
        assert set(ours) == set(theirs)
        for key in theirs:
            if not str(key).endswith("_time"):
                assert_same(ours[key], theirs[key])
    elif isinstance(theirs, list | tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    elif isinstance(theirs, np.ma.MaskedArray):
        assert ours.tolist() == theirs.tolist()
    else:
        ours, theirs = (own.toarray() if sparse.issparse(own) else np.asarray(own) for own in (ours, theirs))
        assert ours.shape == theirs.shape
        if theirs.dtype.kind == "f":
            assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)
        else:
            assert_array_equal(ours, theirs)


def wine():
    """The red wines' measurements, and their quality from 3 to 8."""
    path = Path(__file__).parents[3] / "shared/data/tables/winequality-red.csv"
    if not path.exists():
        pytest.skip("the shared tables are absent")
    table = pd.read_csv(path, sep=None, engine="python")
    return table.iloc[:, :-1], table.iloc[:, -1]
