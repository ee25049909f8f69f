"""The one-command jobs for a table without labels."""

from __future__ import annotations

from collections.abc import Callable

from . import _native
from ._auto import TableModel
from ._input import Data
from ._reports import Diagnosis
from ._tables import ReadingOptions, thread_count, training_table

Found = tuple[_native.TableModel, tuple[str, str, str]]


def _discovered(
    job: Callable[[_native.Table, int], Found], table: Data, threads: int | None, reading: ReadingOptions
) -> TableModel:
    """Read the table, and do a native `job` on it with so many threads."""
    workers = thread_count(threads)
    native, rendered = job(training_table(table, None, reading, workers), workers)
    return TableModel(native, None, Diagnosis(*rendered))
