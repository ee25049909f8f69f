"""Tables from files and from data frames."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias, TypedDict

from . import _native
from ._arrow import as_frame
from ._columns import has_columns, split_columns, to_column
from ._input import Data
from ._native import Table

if TYPE_CHECKING:
    from typing_extensions import Unpack

Path: TypeAlias = str | os.PathLike[str]

_FRAME = "the data frame"


class ReadingOptions(TypedDict, total=False):
    """The command line's options for reading a table."""

    drop: str | Iterable[str]
    kind: Mapping[str, Literal["number", "category", "text", "date", "id"]]
    missing: str | float | Iterable[str | float]
    delimiter: str
    encoding: str
    header: bool
    sheet: str | int
    decimal: Literal["point", "comma"]
    date_order: Literal["dmy", "mdy", "ymd"]
    memory: str | int


class Reading(NamedTuple):
    """Those options as the native module takes them."""

    target: str | None
    drop: list[str]
    kind: list[tuple[str, str]]
    missing: list[str]
    delimiter: str | None
    encoding: str | None
    header: bool | None
    sheet: str | None
    decimal: str | None
    date_order: str | None
    memory: str | None


NewRows: TypeAlias = Table | tuple[list[Path], Reading]


def read_table(
    path: Path | Iterable[Path],
    *,
    target: str | None = None,
    threads: int | None = None,
    **reading: Unpack[ReadingOptions],
) -> Table:
    """Read a file, a folder or several files as one table, and find the kind of each column.

    The formats are CSV and TSV, Excel, Parquet, JSON Lines and libsvm. Sheets count from 1.
    `target` names the column to be predicted, if that is known, so that it is never taken for an id.
    """
    return _native.read_file(_paths(path), to_reading(target, reading), thread_count(threads))


def thread_count(threads: int | None) -> int:
    """The number of threads, or 0 for the default."""
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, or None for every core, but it is {threads}")
    return threads or 0


def training_table(data: Data, target: str | None, reading: ReadingOptions, seed: int, threads: int) -> Table:
    """A path, a table, a data frame or a dict of columns as a table whose kinds are known, for one job.

    Of a file that does not fit in memory it shows a sample, and the job finds the other rows on disk.
    """
    options = to_reading(target, reading)
    if names_files(data):
        return _native.open_file(_paths(data), options, seed, threads)
    if isinstance(data, Table):
        _allow_only(reading, ["drop"], "a table that has been read: give it to read_table")
        return _native.drop_columns(data, options.drop)
    _allow_only(reading, ["drop", "kind", "missing", "decimal", "date_order"], "a data frame")
    # A dropped column may hold anything, so it is not converted.
    columns, dropped = _split(data), set(options.drop) - {target}
    options = options._replace(drop=[name for name in options.drop if name not in dropped & dict(columns).keys()])
    kept = [(name, cells) for name, cells in columns if name not in dropped]
    return _native.read_columns(gather(_FRAME, kept, threads), options, threads)


def new_rows(data: Data, needed: Collection[str], reading: ReadingOptions, threads: int) -> NewRows:
    """Rows for a model, which reads them as it read its training rows. Only the `needed` columns are converted."""
    options = to_reading(None, reading)
    if names_files(data):
        return _paths(data), options
    _allow_only(reading, [], "rows in memory: the model reads them as it read its training rows")
    if isinstance(data, Table):
        return data
    columns, wanted = _split(data), {name.lower() for name in needed}
    # If one is absent, the others' names make the hint in the error.
    if wanted <= {name.lower() for name, _ in columns}:
        columns = [(name, cells) for name, cells in columns if name.lower() in wanted]
    return gather(_FRAME, columns, threads)


def is_path(data: Data) -> bool:
    """Whether this names a file."""
    return isinstance(data, str | os.PathLike)


def names_files(data: Data) -> bool:
    """Whether this is a path, or a list of paths."""
    return is_path(data) or (isinstance(data, list | tuple) and len(data) > 0 and all(map(is_path, data)))


def _paths(data: Data) -> list[Path]:
    return [data] if is_path(data) else list(data)


def gather(source: str, columns: Iterable[tuple[str, Data]], threads: int) -> Table:
    """A table of these columns as they are. Messages call it `source`."""
    return _native.gather_columns(source, [to_column(name, cells) for name, cells in columns], threads)


def typed_table(table: Table, target: str, reading: ReadingOptions, threads: int) -> Table:
    """A table from `gather` with the kind of each column found."""
    return _native.read_columns(table, to_reading(target, reading), threads)


def _split(data: Data) -> list[tuple[str, Data]]:
    if not has_columns(data := as_frame(data)):
        raise TypeError(
            f"a table is a path or a list of them, a schuss.Table, a pandas, Polars or Arrow table "
            f"or a dict of columns, not {type(data).__name__}"
        )
    return split_columns(data)


def to_reading(target: str | None, options: ReadingOptions) -> Reading:
    """The options as the native module takes them."""
    if unknown := [name for name in options if name not in ReadingOptions.__annotations__]:
        raise TypeError(f"there is no option {unknown[0]!r}; those for reading are {[*ReadingOptions.__annotations__]}")
    return Reading(
        target,
        _texts(options.get("drop", ())),
        [(str(name), kind) for name, kind in options.get("kind", {}).items()],
        _texts(options.get("missing", ())),
        options.get("delimiter"),
        options.get("encoding"),
        options.get("header"),
        str(options["sheet"]) if "sheet" in options else None,
        options.get("decimal"),
        options.get("date_order"),
        None if options.get("memory") is None else str(options["memory"]),
    )


def _texts(given: object) -> list[str]:
    return list(map(str, given if isinstance(given, Iterable) and not isinstance(given, str) else [given]))


def _allow_only(reading: ReadingOptions, allowed: list[str], what: str) -> None:
    if others := [name for name in reading if name not in allowed]:
        raise ValueError(f"the option {others[0]!r} does not apply to {what}")
