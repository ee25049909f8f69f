"""Arrow tables, seen as the data frames that the rest of the package knows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class Categories(np.ndarray[Any, Any]):
    """The cells of a column that Arrow holds as a dictionary."""


class ArrowFrame:
    """The named, typed columns of anything that exports an Arrow table. A column is an array."""

    def __init__(self, source: Any) -> None:
        import pyarrow  # type: ignore[import-untyped]

        table = pyarrow.table(source)
        # What pandas stores its index in is no column.
        indices = (table.schema.pandas_metadata or {}).get("index_columns", ())
        self._table = table.drop_columns([name for name in table.column_names if name in indices])
        self.columns: list[str] = self._table.column_names
        self.shape: tuple[int, int] = self._table.shape
        types = self._table.schema.types
        self.dtypes = ["category" if pyarrow.types.is_dictionary(kind) else str(kind) for kind in types]

    def __getitem__(self, key: str | tuple[slice, int]) -> NDArray[Any]:
        return _to_array(self._table.column(key if isinstance(key, str) else key[1]))

    def items(self) -> list[tuple[str, NDArray[Any]]]:
        """Each column's name and cells, which tell if they are categories."""
        return [(name, _to_cells(column)) for name, column in zip(self.columns, self._table.columns, strict=True)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        columns = [self[:, place] for place in range(self.shape[1])]
        # Beside other types, NumPy would turn a date into a number or a number into text.
        alike = all(column.dtype.kind in "biuf" for column in columns) or len({c.dtype for c in columns}) == 1
        return np.array(columns if alike else [column.astype(object) for column in columns], dtype).T


def _to_array(column: Any) -> NDArray[Any]:
    import pyarrow.compute  # type: ignore[import-untyped]

    if pyarrow.types.is_run_end_encoded(column.type):
        column = pyarrow.compute.run_end_decode(column)
    if pyarrow.types.is_dictionary(column.type):
        # pyarrow cannot decode a dictionary of views, which is what Polars exports.
        if pyarrow.types.is_string_view(column.type.value_type):
            column = column.cast(pyarrow.dictionary(column.type.index_type, pyarrow.large_string()))
        column = column.cast(column.type.value_type)
    array = np.asarray(column)
    # Integers with gaps become floats, which would round long keys into one another.
    is_rounded = pyarrow.types.is_integer(column.type) and array.dtype.kind == "f" and (np.abs(array) >= 2**53).any()
    if is_rounded or column.type == pyarrow.uuid():
        return np.array(column.to_pylist(), object)
    return array


def _to_cells(column: Any) -> NDArray[Any]:
    import pyarrow

    if not pyarrow.types.is_dictionary(column.type):
        return _to_array(column)
    # As floats, whole numbers would have other labels where there is a gap than where there is none.
    is_whole = pyarrow.types.is_integer(column.type.value_type)
    return (np.array(column.to_pylist(), object) if is_whole else _to_array(column)).view(Categories)


def without_views(data: Any) -> Any:
    """An Arrow table or column with plain strings for views of them, of which pyarrow cannot take rows."""
    import pyarrow

    def plain(kind: Any) -> Any:
        return pyarrow.large_string() if pyarrow.types.is_string_view(kind) else kind

    if not hasattr(data, "schema"):
        return data.cast(plain(data.type))
    fields = [field.with_type(plain(field.type)) for field in data.schema]
    return data.cast(pyarrow.schema(fields, data.schema.metadata))


def as_frame(X: Any) -> Any:
    """An Arrow table or record batch as a frame, and anything else as it is."""
    is_arrow = hasattr(X, "__arrow_c_stream__") and not hasattr(X, "dtypes") and len(getattr(X, "shape", ())) == 2
    return ArrowFrame(X) if is_arrow else X
