"""The one-command jobs for a table without labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import _native
from ._auto import TableModel
from ._input import Data
from ._reports import Diagnosis
from ._tables import ReadingOptions, thread_count, training_table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Found = tuple[_native.TableModel, tuple[str, str, str]]


def discovered(
    job: Callable[[_native.Table, int], Found], table: Data, seed: int, threads: int | None, reading: ReadingOptions
) -> TableModel:
    """Read the table, and do a native `job` on it with so many threads."""
    workers = thread_count(threads)
    native, rendered = job(training_table(table, None, reading, seed, workers), workers)
    return TableModel(native, None, Diagnosis(*rendered))


def find_anomalies(
    table: Data,
    *,
    labels: str | None = None,
    method: str | None = None,
    share: float | None = None,
    top: int = 10,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> TableModel:
    """Find the strangest rows of a table, and learn a model whose `predict` gives 1 for an anomaly.

    The options are those of the command `schuss anomalies`. `outputs` gives each row's `score` too.
    """
    options = (labels, method, share, top)
    return discovered(
        lambda read, workers: _native.find_anomalies(read, options, seed, workers), table, seed, threads, reading
    )


def find_clusters(
    table: Data,
    *,
    clusters: int | None = None,
    by: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> TableModel:
    """Find segments in a table or topics in documents, and learn a model whose `predict` gives a row's cluster.

    The options are those of the command `schuss cluster`: `by` is "columns" or "text". `outputs` gives each row's
    `distance` too.
    """
    if clusters is not None and clusters < 1:
        raise ValueError(f"clusters must be at least 1, not {clusters}")
    if by not in (None, "columns", "text"):
        raise ValueError(f'by must be "columns" or "text", not {by!r}')
    by_text = None if by is None else by == "text"
    return discovered(
        lambda read, workers: _native.find_clusters(read, clusters, by_text, seed, workers),
        table,
        seed,
        threads,
        reading,
    )
