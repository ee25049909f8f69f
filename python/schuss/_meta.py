"""What estimators that hold other estimators, of any library, share."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from types import MethodType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ._arrow import as_frame, without_views
from ._estimator_base import Estimator
from ._input import Array, Data, is_pandas, is_sparse
from ._params import Allowed
from ._tags import foreign_tags, input_tags
from .base import BaseEstimator

if TYPE_CHECKING:
    from typing_extensions import Self

ESTIMATOR = Allowed("an estimator", lambda value: hasattr(value, "fit") and not isinstance(value, type))


class _Conditional:
    def __init__(self, holds: Callable[[Any], object], method: Callable[..., Any], cause: str) -> None:
        self.holds, self.method, self.cause, self.__doc__ = holds, method, cause, method.__doc__

    def __get__(self, instance: object, owner: type) -> Callable[..., Any]:
        if instance is not None and not self.holds(instance):
            absence = f"This {owner.__name__!r} has no attribute {self.method.__name__!r}"
            raise AttributeError(f"{absence}: {self.cause}" if self.cause else absence)
        return self.method if instance is None else MethodType(self.method, instance)


def available_if(holds: Callable[[Any], object], cause: str = "") -> Callable[[Callable[..., Any]], Any]:
    """Make a method exist only while `holds` is true of its object, since callers ask with `hasattr`."""
    return lambda method: _Conditional(holds, method, cause)


def count_rows(data: Data) -> int:
    """The number of rows of anything."""
    shape = getattr(data, "shape", None)
    if shape is None and hasattr(data, "__array__"):
        shape = np.asarray(data).shape
    if shape == () or (shape is None and not hasattr(data, "__len__")):
        raise TypeError(f"Expected a collection of rows, got {data!r}")
    return int(shape[0]) if shape else len(data)


def take_rows(data: Data, rows: Array) -> Data:
    """These rows, by their numbers, in the container that they came in."""
    if data is None:
        return None
    if type(data).__module__.startswith("pyarrow"):
        return without_views(data).take(rows)
    if is_pandas(data) or hasattr(data, "__arrow_c_stream__"):
        return data.take(rows) if hasattr(data, "take") else data[rows]
    if isinstance(data, list | tuple):
        return [data[row] for row in rows.tolist()]
    return data.tocsr()[rows] if is_sparse(data) else np.asanyarray(data)[rows]


def take_params(params: Mapping[str, Any], rows: Array, height: int) -> dict[str, Any]:
    """Arguments of a `fit`, with only these rows of each that has a value for all `height` rows."""

    def is_by_row(value: Any) -> bool:
        is_sequence = isinstance(value, list | tuple) or (hasattr(value, "__array__") and np.asarray(value).ndim > 0)
        return (is_sequence or is_sparse(value)) and count_rows(value) == height

    return {name: take_rows(value, rows) if is_by_row(value) else value for name, value in params.items()}


def take_columns(X: Data, columns: Array | int) -> Data:
    """These columns by their numbers, or for one number that column alone, in the container that they came in."""
    if is_pandas(X):
        return X.iloc[:, columns]
    if as_frame(X) is not X:
        return np.asarray(as_frame(X)[:, columns]) if isinstance(columns, int) else X.select(columns.tolist())
    if hasattr(X, "dtypes"):
        return X[:, columns if isinstance(columns, int) else columns.tolist()]
    return X.tocsr()[:, columns] if is_sparse(X) else X[:, columns]


def takes_pairs(estimator: Any) -> bool:
    """Whether its X is a square of likenesses or distances, whose columns must be split as its rows are."""
    if (tags := foreign_tags(estimator)) is not None:
        return bool(tags.input_tags.pairwise)
    if not isinstance(estimator, BaseEstimator):
        return False
    if isinstance(estimator, Wrapper):
        return takes_pairs(estimator._first())
    return any(
        isinstance(way := getattr(estimator, name, None), str) and way == "precomputed" for name in ("kernel", "metric")
    )


def takes_weights(estimator: Any) -> bool:
    """Whether its `fit` names `sample_weight`."""
    return "sample_weight" in inspect.signature(estimator.fit).parameters


class Wrapper(Estimator):
    """An estimator that hands X as it is to another, which checks it."""

    def _first(self) -> Any:
        """The estimator that gets X, as it was given."""
        return cast(Any, self).estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = input_tags(self._first())
        return tags


class NamedParts(Estimator):
    """An estimator with a parameter, called `_parts`, that lists tuples of a name, an estimator and perhaps more."""

    _parts: str

    def _named(self) -> dict[str, Any]:
        parts = getattr(self, self._parts)
        is_sound = isinstance(parts, list | tuple) and all(isinstance(p, list | tuple) and len(p) > 1 for p in parts)
        return {part[0]: part[1] for part in parts} if is_sound else {}

    def _check_names(self) -> None:
        names = [part[0] for part in getattr(self, self._parts)]
        if len(set(names)) < len(names):
            raise ValueError(f"Names provided are not unique: {names!r}")
        if odd := [name for name in names if not isinstance(name, str) or "__" in name or name in self._defaults()]:
            raise ValueError(f"Estimator names must be texts without '__', and no constructor arguments: got {odd!r}")

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name and, if `deep`, each part and its own as `part__parameter`."""
        params = super().get_params(deep)
        for name, part in self._named().items() if deep else ():
            inner = part.get_params() if hasattr(part, "get_params") and not isinstance(part, type) else {}
            params |= {name: part} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, or whole parts, named as by `get_params`."""
        if self._parts in params:
            setattr(self, self._parts, params.pop(self._parts))
        if whole := {name: params.pop(name) for name in self._named() if name in params}:
            parts = [(name, whole.get(name, part), *rest) for name, part, *rest in getattr(self, self._parts)]
            setattr(self, self._parts, parts)
        for name, part in self._named().items():
            keys = [key for key in params if key.startswith(f"{name}__")]
            if keys:
                part.set_params(**{key.partition("__")[2]: params.pop(key) for key in keys})
        return super().set_params(**params)


def named_parts(size: int, words: str) -> Allowed:
    """A list of tuples of this size."""
    return Allowed(
        f"a list of tuples of {words}",
        lambda parts: (
            isinstance(parts, list | tuple) and all(isinstance(p, list | tuple) and len(p) == size for p in parts)
        ),
    )


def name_each(estimators: Any) -> list[tuple[str, Any]]:
    """Each estimator under its class's name in lower case, numbered if several share that."""
    names = [part if isinstance(part, str) else type(part).__name__.lower() for part in estimators]
    numbered = (
        f"{name}-{names[: at + 1].count(name)}" if names.count(name) > 1 else name for at, name in enumerate(names)
    )
    return list(zip(numbered, estimators, strict=True))


class Bunch(dict[str, Any]):
    """A dict whose items are also its attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value
