"""Every estimator gives the same answers, within rounding, with each instruction set that the processor has."""

import os
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import is_classifier
from support import PATHS, answers, in_new_process, make

from schuss.recommend import ImplicitALS

ROWS, COLUMNS = 403, 19  # Neither fills a whole number of vectors.


def all_answers():
    warnings.simplefilter("ignore")
    rng, found = np.random.default_rng(0), {}
    X = rng.laplace(size=(ROWS, COLUMNS)) * np.linspace(0.5, 1.5, COLUMNS)
    y = X[:, 0] - X[:, -1] + np.sin(X[:, 1]) + rng.normal(size=ROWS)
    for path in PATHS:
        model = make(path)
        rows = np.abs(X) if model.__sklearn_tags__().input_tags.positive_only else X
        found[path] = answers(model.fit(rows, np.digitize(y, [-1, 1]) if is_classifier(model) else y), rows)
    found["recommend.ImplicitALS"] = ImplicitALS(factors=9, random_state=0).fit(sparse.csr_array(X > 1.0)).user_factors_
    return found


def answers_with(instruction_set, folder):
    """Those of a new process, or None if the processor lacks the set."""
    file = folder / "answers.pickle"
    code = f"""
import pickle, schuss
if schuss._native.instruction_set() == {instruction_set!r}:
    from test_instruction_sets import all_answers
    with open({str(file)!r}, "wb") as file:
        pickle.dump(all_answers(), file)
"""
    in_new_process(code, cwd=Path(__file__).parent, env=os.environ | {"SCHUSS_SIMD": instruction_set})
    return pickle.loads(file.read_bytes()) if file.exists() else None


@pytest.fixture(scope="module")
def portable(tmp_path_factory):
    return answers_with("portable", tmp_path_factory.mktemp("portable"))


@pytest.mark.parametrize("instruction_set", ["avx512", "avx2", "neon"])
def test_answers_are_those_of_the_portable_path(instruction_set, portable, tmp_path):
    found = answers_with(instruction_set, tmp_path)
    if found is None:
        pytest.skip(f"this processor lacks {instruction_set}")
    errors = {path: np.abs(found[path] - portable[path]).max() / np.abs(portable[path]).max() for path in portable}
    # Some learners work in single precision, whose rounding adds up over their rounds.
    assert {path: error for path, error in errors.items() if not error < 1e-4} == {}
