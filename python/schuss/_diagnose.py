"""The diagnosis of any estimator that has scikit-learn's `fit` and `predict`."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from . import _native
from ._auto import Effort, Fitting, Task
from ._columns import Column, as_series, split_columns, to_categories, to_column
from ._frames import is_frame
from ._input import Array, Data, Floats, as_vector, is_pandas, is_sparse, require_table
from ._reports import Diagnosis
from ._tables import gather, thread_count, typed_table
from ._tags import kind_of
from .base import clone

# Columns whose cells come from other rows than the rest: each one's place, and those rows.
Changed: TypeAlias = list[tuple[int, Array]]
Predictor: TypeAlias = Callable[[Array, Changed, list[str]], Floats]


class Subject(NamedTuple):
    """An estimator as the native module takes it. It gets the table's first `width` columns."""

    description: str
    train: Callable[[Array, Changed, list[str]], Predictor]
    width: int
    target: Column


def diagnose(
    estimator: Any,
    X: Data,
    y: Data,
    *,
    groups: Data = None,
    time: str | None = None,
    kind: Mapping[str, str] | None = None,
    metric: str | None = None,
    effort: Effort = "normal",
    seed: int = 0,
    threads: int | None = None,
) -> Diagnosis:
    """Test an estimator on rows that it has not seen, and say what is wrong and what to try next.

    Clones of `estimator` are fitted, one at a time on the calling thread, on rows of `X` and `y` in their own
    containers and types. Rows that share a value of `groups` stay on one side of every split. `time` and `kind`
    name columns of `X`, as for `fit`; an array's are x0, x1, ... Line n in a finding is the row at position n - 2.
    """
    task, workers = _task_of(estimator), thread_count(threads)
    columns = _columns_of(X)
    width, taken = len(columns), {name for name, _ in columns}
    target, answers = _unused(str(getattr(y, "name", None) or "y").strip(), taken), _one_column(y)
    columns.append((target, answers))
    group = None if groups is None else _unused("group", taken | {target})
    if group is not None:
        columns.append((group, groups))
    table = typed_table(gather("X", columns, workers), target, cast(Any, {"kind": kind or {}}), workers)
    exact, labels = to_categories(target, answers) if task == "classification" else (to_column(target, answers), [])
    texts = {label: str(label) for label in labels}

    def train(rows: Array, changed: Changed, classes: list[str]) -> Predictor:
        fitted = clone(estimator, safe=False)
        fitted.fit(_select(X, rows, changed), _select(y, rows, []))
        if task == "regression":
            return lambda rows, changed, _: _numbers(fitted, _select(X, rows, changed), len(rows))
        places = {text: place for place, text in enumerate(classes)}
        known = [places[texts[label]] for label in np.asarray(fitted.classes_).tolist()]
        return lambda rows, changed, _: _probabilities(
            fitted, _select(X, rows, changed), len(rows), known, len(classes)
        )

    fitting = Fitting(target, task=task, effort=effort, metric=metric, time=time, group=group)
    return Diagnosis(
        *_native.diagnose(Subject(_describe(estimator), train, width, exact), table, fitting, seed, workers)
    )


def _task_of(estimator: Any) -> Task:
    if isinstance(estimator, type):
        raise TypeError(f"diagnose takes an estimator, not a class: write {estimator.__name__}()")
    name, sort = type(estimator).__name__, _sort_of(estimator)
    if sort not in ("classifier", "regressor") or not all(hasattr(estimator, each) for each in ("fit", "predict")):
        raise TypeError(f"diagnose takes a classifier or a regressor with fit and predict, and {name} is neither")
    if sort == "regressor":
        return "regression"
    if not hasattr(estimator, "predict_proba"):
        raise TypeError(
            f"a diagnosis needs probabilities, and this {name} has no predict_proba: "
            "switch them on, or wrap it in scikit-learn's CalibratedClassifierCV"
        )
    return "classification"


def _sort_of(estimator: Any) -> str:
    told = kind_of(estimator)
    return told or ("classifier" if hasattr(estimator, "predict_proba") else "regressor")


def _describe(estimator: Any) -> str:
    steps = getattr(estimator, "steps", None)
    return type(estimator).__name__ + (f" ending in {type(steps[-1][1]).__name__}" if steps else "")


def _columns_of(X: Data) -> list[tuple[str, Data]]:
    if is_frame(X):
        require_table(X.shape)
        return split_columns(X)
    if is_sparse(X):
        raise TypeError("diagnose takes no sparse X: convert it with toarray(), or make it inside a Pipeline")
    if isinstance(X, list | tuple):
        X = np.array(X, object)
    elif not hasattr(X, "shape"):
        raise TypeError(f"X must be a data frame, a series, an array or a list, not {type(X).__name__}")
    if len(X.shape) == 1:
        return [(str(getattr(X, "name", None) or "x0"), X)]
    require_table(X.shape)
    return [(f"x{place}", X[:, place]) for place in range(X.shape[1])]


def _one_column(y: Data) -> Data:
    if is_frame(y) and y.shape[1] == 1:
        return split_columns(y)[0][1]
    return y[:, 0] if isinstance(y, np.ndarray) and y.shape[1:] == (1,) else as_series("y", y)


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _select(data: Data, rows: Array, changed: Changed) -> Data:
    """A copy of these rows, in the container and the types of `data`."""
    rows = rows.astype(np.intp)
    if isinstance(data, list | tuple):
        return _select(np.array(data, object), rows, changed).tolist()
    if len(data.shape) == 1 and changed:
        return _select(data, changed[0][1], [])
    part = data.take(rows) if is_pandas(data) else data[rows]
    for place, sources in changed:
        if is_pandas(data):
            part.isetitem(place, _select(data.iloc[:, place], sources, []).set_axis(part.index))
        elif is_frame(data):
            part = part.with_columns(data.to_series(place).gather(sources))
        else:
            part[:, place] = data[sources, place]
    return part


def _numbers(fitted: Any, X: Data, rows: int) -> Floats:
    numbers = as_vector(np.asarray(fitted.predict(X))).ravel()
    if len(numbers) != rows or not np.isfinite(numbers).all():
        raise ValueError(f"{type(fitted).__name__}.predict must give one finite number for each row")
    return numbers


def _probabilities(fitted: Any, X: Data, rows: int, known: list[int], classes: int) -> Floats:
    """The probabilities of all `classes`, row after row. The estimator has seen only those that are `known`."""
    given = np.asarray(fitted.predict_proba(X), np.float64)
    if given.shape != (rows, len(known)) or not (np.abs(given - 0.5) <= 0.5 + 1e-6).all():
        name = type(fitted).__name__
        raise ValueError(f"{name}.predict_proba must give each row a number from 0 to 1 for each of its classes_")
    probabilities = np.zeros((rows, classes))
    probabilities[:, known] = given.clip(0, 1)
    return probabilities.ravel()
