"""A trained recommender, and the job that chooses one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._arrow import as_frame
from ._columns import has_columns, parsed_labels, split_columns
from ._input import Array, Data, Floats
from ._reports import Diagnosis
from ._tables import Path, Reading, ReadingOptions, gather, is_path, names_files, new_rows, thread_count, to_reading

if TYPE_CHECKING:
    from typing_extensions import Unpack

Lists = tuple[list[int], NDArray[np.uintp], Floats]


class Sources(NamedTuple):
    """A log, its columns and the tables of its users and items, as the native module takes them."""

    log: _native.Table | list[Path]
    user: str
    item: str
    rating: str | None
    counts: str | None
    time: str | None
    users: _native.Table | Path | None
    items: _native.Table | Path | None
    title: str | None
    reading: Reading


def details(name: str, table: Data, threads: int) -> _native.Table | Path | None:
    """A table of users or items as the native module takes it."""
    if table is None or is_path(table) or isinstance(table, _native.Table):
        source: _native.Table | Path | None = table
        return source
    if not has_columns(table := as_frame(table)):
        raise TypeError(f"{name} is a path or a table whose first column is the id, not {type(table).__name__}")
    return gather(f"the table of {name}", split_columns(table), threads)


def _text(key: object) -> str:
    """An id as a column of such ids would give it."""
    is_whole = isinstance(key, float | np.floating) and float(key).is_integer()
    return str(int(key)) if is_whole else str(key)  # type: ignore[call-overload]


def _length(name: str, value: int) -> int:
    if not isinstance(value, Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, but it is {value!r}")
    return min(int(value), 2**32)


class Recommender:
    """Predictions, suggestions and similar items, by the ids of a log.

    Lists come as a dict of columns, which `pandas.DataFrame` takes. Ids are numbers if training had them in memory as
    numbers, and else text. A query may write either as the other.
    """

    def __init__(self, native: _native.Recommender, report: Diagnosis | None = None) -> None:
        self._native = native
        self._report = report

    @cached_property
    def users(self) -> Array:
        """Every user's id."""
        return self._ids(of_items=False)

    @cached_property
    def items(self) -> Array:
        """Every item's id."""
        return self._ids(of_items=True)

    @cached_property
    def _titles(self) -> Array:
        return np.array(self._native.titles(), object)

    def _ids(self, of_items: bool) -> Array:
        names, were_numbers = self._native.ids(of_items)
        return parsed_labels(names) if were_numbers else np.array(names, object)

    @property
    def summary(self) -> dict[str, Any]:
        """What `schuss recommend --json` prints."""
        return self._diagnosis().summary

    def save_report(self, path: Path) -> None:
        """Write the report, one offline HTML file."""
        self._diagnosis().save_report(path)

    def _diagnosis(self) -> Diagnosis:
        if self._report is None:
            raise AttributeError("only the model that schuss.recommend.fit returns has a summary and a report")
        return self._report

    def predict(self, table: Data, *, threads: int | None = None, **reading: Unpack[ReadingOptions]) -> Floats:
        """The rating, probability of a like or preference for the user and the item on each row.

        `table` has the log's two columns by name, or is an array of pairs. Unknown ids are answered, with a warning.
        """
        workers, names = thread_count(threads), self._native.columns()
        if not (names_files(table) or isinstance(table, _native.Table) or has_columns(table := as_frame(table))):
            table = dict(zip(names, two_columns(table), strict=True))
        rows = new_rows(table, names, reading, workers)
        return self._native.predict(rows[0] if isinstance(rows, tuple) else rows, to_reading(None, reading), workers)

    def suggest(
        self, users: Any = None, n: int = 10, *, every_item: bool = False, threads: int | None = None
    ) -> dict[str, Array]:
        """The `n` best items for one user, a list of users, or all: columns `user`, `rank`, `item` and `score`.

        None is an item that the user has. With `every_item`, all items are ranked, and not only the likely choices.
        """
        asked = None if users is None else _listed(users)
        texts = None if asked is None else list(map(_text, asked))
        lists = self._native.suggest(texts, _length("n", n), every_item, thread_count(threads))
        return self._columns("user", self.users if asked is None else np.fromiter(asked, object, len(asked)), lists)

    def suggest_for(
        self, ratings: Mapping[Any, float] | Iterable[Any], n: int = 10, *, user: Any = None, every_item: bool = False
    ) -> dict[str, Array]:
        """The `n` best items for someone with these `ratings`, by item, without training again.

        For implicit feedback they are counts, or a list of items. If a known `user` is named, they add to that user's.
        """
        if hasattr(ratings, "items"):
            pairs = [(_text(item), float(value)) for item, value in ratings.items()]
        elif self._native.is_implicit():
            pairs = [(_text(item), 1.0) for item in _listed(ratings)]
        else:
            raise TypeError(f"ratings is a dict from item to rating, not {type(ratings).__name__}")
        lists = self._native.fold_in(None if user is None else _text(user), pairs, _length("n", n), every_item)
        return self._columns("user", np.array(["new" if user is None else user], object), lists)

    def similar(self, item: Any, n: int = 10) -> dict[str, Array]:
        """The `n` items most like one, given by id or title: columns `like`, `rank`, `item` and `score`."""
        number, lists = self._native.similar(_text(item), _length("n", n))
        return self._columns("like", self.items[[number]], lists)

    def _columns(self, owner: str, owners: Array, lists: Lists) -> dict[str, Array]:
        lengths, items, scores = np.array(lists[0], np.intp), lists[1].astype(np.intp), lists[2]
        ranks = np.arange(1, len(items) + 1) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        columns = {owner: np.repeat(owners, lengths), "rank": ranks, "item": self.items[items], "score": scores}
        return columns | ({"title": self._titles[items]} if len(self._titles) else {})

    def save(self, path: Path) -> None:
        """Write a model file, which `schuss.load`, the command line and Rust open."""
        _native.write_file(path, self._native.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled, (self._native.to_bytes(), self._report)

    def __repr__(self) -> str:
        return f"<schuss.recommend.Recommender: {self._native.about()}>" if self._report is None else repr(self._report)

    def _repr_html_(self) -> str | None:
        return None if self._report is None else self._report._repr_html_()


Recommender.__module__ = "schuss.recommend"


def _unpickled(file: bytes, report: Diagnosis | None) -> Recommender:
    native = _native.File(file).recommender()
    assert native is not None
    return Recommender(native, report)


def _listed(keys: Any) -> list[Any]:
    return list(keys) if isinstance(keys, Iterable) and not isinstance(keys, str) else [keys]


def two_columns(pairs: Data) -> list[Array]:
    """The users and the items of an array or a list of pairs."""
    array = pairs if isinstance(pairs, np.ndarray) else np.array(pairs, object)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ValueError(f"each row must be a user and an item, but the shape is {array.shape}")
    return list(np.asarray(array).T)


def fit(
    table: Data,
    *,
    user: str,
    item: str,
    rating: str | None = None,
    count: str | None = None,
    time: str | None = None,
    users: Data = None,
    items: Data = None,
    title: str | None = None,
    model: Literal["factors", "towers"] = "factors",
    k: int = 10,
    seed: int = 0,
    threads: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> Recommender:
    """Choose and test a recommender on a log of who rated, clicked or bought what, and train it on every row.

    `table`, `users` and `items` are each a path, a `Table`, a data frame or a dict of columns. The options are those of
    the command `schuss recommend`.
    """
    if model not in ("factors", "towers"):
        raise ValueError(f'model must be "factors" or "towers", not {model!r}')
    workers, options = thread_count(threads), to_reading(None, reading)
    needed = [name for name in (user, item, rating, count, time) if name is not None]
    rows = new_rows(table, [*needed, *options.drop, *dict(options.kind)], {}, workers)
    log = rows[0] if isinstance(rows, tuple) else rows
    users, items = details("users", users, workers), details("items", items, workers)
    sources = Sources(log, user, item, rating, count, time, users, items, title, options)
    native, rendered = _native.choose_recommender(sources, model == "towers", _length("k", k), seed, workers)
    return Recommender(native, Diagnosis(*rendered))
