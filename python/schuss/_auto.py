"""The main job: choose, train, test and diagnose a model for a table."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np

from . import _native
from ._columns import as_series, has_columns, own_labels, parsed_labels, split_columns, to_categories
from ._files import pack, unpack
from ._input import Array, Data, Floats
from ._reports import Diagnosis, Evaluation
from ._tables import Path, ReadingOptions, names_files, new_rows, thread_count, training_table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Effort: TypeAlias = Literal["quick", "normal", "thorough"]
Task: TypeAlias = Literal["regression", "classification"]


class Fitting(NamedTuple):
    """The options of a fit, as the native module takes them."""

    target: str
    model: str = "auto"
    set: tuple[tuple[str, object], ...] = ()
    task: str | None = None
    effort: str = "normal"
    metric: str | None = None
    time: str | None = None
    group: str | None = None
    weight: str | None = None


class Explanation(NamedTuple):
    """Each row's `base` and `effects`, one for each of `columns`, add up to its predicted number or log-odds."""

    base: Floats
    effects: Floats
    columns: list[str]


def fit(
    table: Data,
    target: str,
    *,
    model: str = "auto",
    set: Mapping[str, object] | None = None,
    task: Task | None = None,
    effort: Effort = "normal",
    metric: str | None = None,
    test: Data = None,
    time: str | None = None,
    group: str | None = None,
    weight: str | None = None,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> TableModel:
    """Choose, test and diagnose a model that predicts the column `target`, and train it on every row.

    `table` and `test` are each a path, a `Table`, a pandas or Polars data frame, or a dict of columns.
    The options are those of the command `schuss fit`; `set` and `kind` are dicts.
    """
    if not isinstance(target, str | int):
        raise TypeError(f"target is the name of one of the table's columns, not {type(target).__name__}")
    target, workers = str(target), thread_count(threads)
    fitting = Fitting(target, model, tuple((set or {}).items()), task, effort, metric, time, group, weight)
    training = training_table(table, target, reading, workers)
    if test is not None:
        test = new_rows(test, _shared_columns(training, test), reading if names_files(test) else {}, workers)
    native, rendered = _native.fit(training, fitting, test, seed, workers)
    labels = None
    if native.classes and has_columns(table):
        cells = as_series(target, dict(split_columns(table))[native.target or target])
        labels = own_labels(native.classes, to_categories(target, cells)[1], cells.dtype)
    return TableModel(native, labels, Diagnosis(*rendered))


def _shared_columns(training: _native.Table, test: Data) -> list[str]:
    given = {name.lower() for name, _ in split_columns(test)} if has_columns(test) else ()
    return [name for name in training.columns if name.lower() in given]


class TableModel:
    """A model with its preprocessing, from `fit`, `load` or a job without labels. It finds its columns by name.

    Its methods take a path, a `Table`, a pandas or Polars data frame, or a dict of columns, and for a path
    the options of `read_table`.
    """

    def __init__(self, native: _native.TableModel, labels: Array | None, diagnosis: Diagnosis | None = None) -> None:
        self._native, self._diagnosis = native, diagnosis
        self._labels = parsed_labels(native.classes) if labels is None and native.classes else labels

    @property
    def classes_(self) -> Array:
        """The labels, in the order of `predict_proba`'s columns."""
        if self._labels is None:
            raise AttributeError("this model predicts numbers, so it has no classes")
        return self._labels.copy()

    @property
    def columns(self) -> list[str]:
        """The columns that it needs."""
        return self._native.columns

    @property
    def summary(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return self._diagnosed().summary

    def predict(self, table: Data, *, threads: int | None = None, **reading: Unpack[ReadingOptions]) -> Array:
        """Each row's number, label or cluster, its coordinates after `reduce`, or 1 for an anomaly and else 0.

        Two classes are told apart at the model's own threshold.
        """
        if self._native.target is None:
            outputs = self.outputs(table, threads=threads, **reading)
            if "prediction" in outputs:
                return outputs["prediction"].astype(np.intp)
            return np.column_stack(list(outputs.values()))
        workers = thread_count(threads)
        values, classes = self._native.predict(new_rows(table, self.columns, reading, workers), workers)
        return values if self._labels is None else self._labels[classes]

    def outputs(
        self, table: Data, *, threads: int | None = None, **reading: Unpack[ReadingOptions]
    ) -> dict[str, Floats]:
        """The columns of numbers that `schuss predict` prints, such as `distance`, `score` or `pc1`, by name."""
        workers = thread_count(threads)
        names, values = self._native.outputs(new_rows(table, self.columns, reading, workers), workers)
        return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))

    def predict_proba(self, table: Data, *, threads: int | None = None, **reading: Unpack[ReadingOptions]) -> Floats:
        """Each row's probability of each of `classes_`."""
        if self._labels is None:
            raise ValueError("this model predicts numbers, so it gives no probabilities")
        workers = thread_count(threads)
        values, _ = self._native.predict(new_rows(table, self.columns, reading, workers), workers)
        return values.reshape(-1, len(self._labels))

    def explain(self, table: Data, *, threads: int | None = None, **reading: Unpack[ReadingOptions]) -> Explanation:
        """Each column's effect on each row's prediction.

        With two classes the log-odds are those of the class that is looked for; with more, of the row's
        predicted class against all others.
        """
        columns, workers = self.columns, thread_count(threads)
        base, effects = self._native.explain(new_rows(table, columns, reading, workers), workers)
        return Explanation(base, effects.reshape(len(base), len(columns)), columns)

    def evaluate(
        self, table: Data, *, seed: int = 0, threads: int | None = None, **reading: Unpack[ReadingOptions]
    ) -> Evaluation:
        """Score the model on new rows that have the target, and say what has drifted."""
        needed, workers = [*self.columns, self._native.target or ""], thread_count(threads)
        return Evaluation(*self._native.evaluate(new_rows(table, needed, reading, workers), seed, workers))

    def save(self, path: Path) -> None:
        """Write the model file, which `schuss.load` and the command line read."""
        _native.write_file(path, self._to_bytes())

    def export(self, path: Path) -> None:
        """Write the model, with its preprocessing, as an ONNX graph. What that cannot express is refused by name."""
        _native.write_file(path, _native.to_onnx(self._native, None))

    def save_report(self, path: Path) -> None:
        """Write the report, one offline HTML file."""
        self._diagnosed().save_report(path)

    def _to_bytes(self) -> bytes:
        # Labels of a type that the file cannot hold come back as their text.
        return pack({"_native": self._native, "_labels": self._labels}, self._native)[0]

    def _diagnosed(self) -> Diagnosis:
        if self._diagnosis is None:
            raise AttributeError("a model file holds no summary or report: only a model that was just fitted has them")
        return self._diagnosis

    def __getstate__(self) -> tuple[bytes, Array | None, Diagnosis | None]:
        return self._to_bytes(), self._labels, self._diagnosis

    def __setstate__(self, state: tuple[bytes, Array | None, Diagnosis | None]) -> None:
        file, self._labels, self._diagnosis = state
        self._native = unpack(file).attributes["_native"]

    def __repr__(self) -> str:
        if self._diagnosis is not None:
            return repr(self._diagnosis)
        subject = "without a target," if self._native.target is None else f"of {self._native.target!r}"
        return f"<schuss.TableModel {subject} from {len(self.columns)} columns>"

    def _repr_html_(self) -> str | None:
        return None if self._diagnosis is None else self._diagnosis._repr_html_()


# Pickles name a class by its module, and should outlive a private one.
TableModel.__module__ = Diagnosis.__module__ = Evaluation.__module__ = Explanation.__module__ = "schuss"
